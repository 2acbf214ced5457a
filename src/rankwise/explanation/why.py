"""Why one row stands where it does, by the summary."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.errors import InputError
from rankwise.explanation.conditions import from_dict
from rankwise.explanation.matching import column_for, meets
from rankwise.explanation.study import Study
from rankwise.report.safety import printable
from rankwise.report.story import Rule


@dataclass(frozen=True)
class Place:
    id: Any
    position: int | None  # From 1, within its group. Tied rows share the first. None if unranked.
    out_of: int
    end: str | None  # "top", "bottom", or None for the middle.


@dataclass(frozen=True)
class Miss:
    """A summary rule that a row would meet, but for one condition."""

    end: str
    rule: str
    condition: str
    column: str
    value: Any


@dataclass(frozen=True)
class Why:
    place: Place | None  # None for a record that was not in the table.
    met: list[Rule]
    missed: list[Miss]

    def to_dict(self) -> dict[str, Any]:
        """As plain data. A date, or a number that JSON lacks, becomes text."""
        return json.loads(json.dumps(asdict(self), default=str), parse_constant=str)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        lines = []
        if place := self.place:
            where = f"in the {place.end}" if place.end else "between the ends"
            stands = f"is number {place.position or 0:,} of {place.out_of:,}, {where}"
            lines.append(f"Row {place.id} {stands if place.position else 'is not ranked'}.")
        lines += [f"It meets a rule for the {rule['end']}: {rule['rule']}" for rule in self.met]
        if not self.met:
            lines.append("It meets no rule of the summary.")
        for miss in self.missed:
            value = "missing" if miss.value is None else miss.value
            lines.append(f"It just misses a rule for the {miss.end}: {miss.rule}")
            lines.append(f"  That needs {miss.condition}, and its {miss.column} is {value}.")
        return "\n".join(map(printable, lines))


def account_for(record: pl.DataFrame, place: Place | None, summary: list[Rule]) -> Why:
    """A row of one end is not told how it misses the other."""
    met, missed = [], []
    for rule in summary:
        failed = [c for c in map(from_dict, rule["conditions"]) if not meets(c, record)[0]]
        if not failed:
            met.append(rule)
        elif len(failed) == 1 and (place is None or place.end in (None, rule["end"])):
            value = column_for(failed[0], record).item()
            known = value if value == value else None
            missed.append(Miss(rule["end"], rule["rule"], str(failed[0]), failed[0].column, known))
    return Why(place, met, missed)


def as_record(row: Any) -> pl.DataFrame:
    """A dict or a pandas Series as one row, with each kind of gap as null."""

    def plain(value: Any) -> Any:
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        return value.item() if isinstance(value, np.number | np.bool_) else value

    return pl.DataFrame({str(name): [plain(value)] for name, value in row.items()})


def find_row(study: Study, wanted: Any) -> int:
    """The row with this id, as it is or as text. With no id column, the row of this number."""
    name, n = study.roles.id, study.frame.height
    ids = pl.int_range(n, eager=True) if name is None else study.frame[name]
    text = str(wanted).strip()
    rows = (
        ids.cast(pl.String)
        .is_in([text, f"{text}.0"] if ids.dtype.is_float() else [text])
        .arg_true()
    )
    if len(rows) == 1:
        return int(rows[0])
    if name is None:
        raise InputError(
            f"There is no row {wanted!r}. Rows are numbered from 0 to {n - 1:,}, unless `id` names "
            "a column."
        )
    if len(rows):
        raise InputError(
            f"{len(rows):,} rows have {wanted!r} in {name!r}. Give `id` a unique column."
        )
    raise InputError(f"No row has {wanted!r} in {name!r}, whose first value is {ids[0]!r}.")


def place_of(study: Study, row: int, end: str | None) -> Place:
    values, groups = study.ranking.values, study.groups
    own = values[row]
    peers = values if groups is None else values.filter(groups.eq_missing(groups.gather([row])))
    position = None
    if own is not None:
        position = int((peers > own if study.ranking.kind == "score" else peers < own).sum()) + 1
    name = study.roles.id
    return Place(row if name is None else study.frame[name][row], position, peers.count(), end)
