"""What `segments` found, as its views show it and `save` keeps it. It holds no row."""

from dataclasses import asdict, dataclass, fields
from types import NoneType
from typing import Any, Self

from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.shapes import check_shape, count, finite, share
from rankwise.reading.readings import Readings, readings_from_state, readings_to_state
from rankwise.rules.conditions import Condition
from rankwise.rules.stored_columns import Stored, StoredColumns


@dataclass(frozen=True)
class Change:
    """How often `label` comes before `other_label`, among the rankings that order the two."""

    label: str
    other_label: str
    share: float  # In the segment, where it is higher,
    other_share: float  # and in the rows that are in no segment.
    n_votes: float
    other_n_votes: float


@dataclass(frozen=True)
class Segment:
    conditions: tuple[Condition, ...]
    n_rows: int
    share_all: float
    order: list[str]  # Best first, without the labels that its rows never compare.
    changes: list[Change]  # The clearest first.
    p_adjusted: float

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def sql(self, stored: Stored) -> str:
        return " AND ".join(condition.sql(stored) for condition in self.conditions)

    def to_dict(self, stored: Stored) -> dict[str, Any]:
        conditions = [condition.to_dict(stored) for condition in self.conditions]
        head = {"rule": str(self), "sql": self.sql(stored), "conditions": conditions}
        return head | self._figures()

    def to_state(self) -> dict[str, Any]:
        return {"conditions": [one.to_state() for one in self.conditions], **self._figures()}

    def _figures(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "share_all": self.share_all,
            "order": list(self.order),
            "changes": [asdict(change) for change in self.changes],
            "p_adjusted": self.p_adjusted,
        }


@dataclass(frozen=True)
class Sensitivity:
    """The change in a share of wins that a segment of this size would probably have shown.

    It is None if it is over 50 points.
    """

    share_all: float
    label: float | None  # If one label gains that much against every other label.
    pair: float | None  # If only one pair changes.


@dataclass(frozen=True)
class Searched:
    columns: list[str]
    n_conditions: int
    max_length: int
    alpha: float
    sensitivity: list[Sensitivity]


@dataclass(frozen=True)
class Content:
    n_rows: int
    labels: list[str]
    segments: list[Segment]
    n_other_rows: int  # Those in no segment,
    other_order: list[str]  # and their order.
    searched: Searched
    notes: list[Note]
    stored: StoredColumns
    readings: Readings
    array_width: int | None  # The columns of X, if it was an array.

    def to_state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "segments": [segment.to_state() for segment in self.segments],
            "searched": asdict(self.searched),
            "notes": note_records(self.notes),
            "stored": self.stored.to_state(),
            "readings": readings_to_state(self.readings),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, _CONTENT)
        segments = [
            _build(
                Segment,
                one,
                conditions=tuple(map(Condition.from_state, one["conditions"])),
                changes=[_build(Change, change) for change in one["changes"]],
            )
            for one in state["segments"]
        ]
        if not all(segment.conditions for segment in segments):
            raise ValueError("a segment has no condition")
        sensitivity = [_build(Sensitivity, one) for one in state["searched"]["sensitivity"]]
        return _build(  # type: ignore[no-any-return]
            cls,
            state,
            segments=segments,
            searched=_build(Searched, state["searched"], sensitivity=sensitivity),
            notes=list(notes_from_records(state["notes"])),
            stored=StoredColumns.from_state(state["stored"]),
            readings=readings_from_state(state["readings"]),
        )


def _build(kind: Any, state: dict[str, Any], **parts: Any) -> Any:
    return kind(**{field.name: state[field.name] for field in fields(kind)} | parts)


_CHANGE = {
    "label": str,
    "other_label": str,
    "share": share,
    "other_share": share,
    "n_votes": finite,
    "other_n_votes": finite,
}
_SEGMENT = {
    "conditions": list,
    "n_rows": count,
    "share_all": share,
    "order": [str],
    "changes": [_CHANGE],
    "p_adjusted": share,
}
_SEARCHED = {
    "columns": [str],
    "n_conditions": count,
    "max_length": count,
    "alpha": share,
    "sensitivity": [{"share_all": share, "label": (NoneType, share), "pair": (NoneType, share)}],
}
_CONTENT = {
    "n_rows": count,
    "labels": [str],
    "segments": [_SEGMENT],
    "n_other_rows": count,
    "other_order": [str],
    "searched": _SEARCHED,
    "notes": [dict],
    "stored": list,
    "readings": dict,
    "array_width": (NoneType, count),
}
