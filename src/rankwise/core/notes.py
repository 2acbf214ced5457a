"""Notes tell the user what was assumed, what was skipped and what looks wrong."""

from collections.abc import Iterable
from typing import Any, Literal, Self, get_args

from rankwise.core.shapes import check_shape

Severity = Literal["info", "warning"]


class Note(str):
    """A sentence for the user, with fields for programs. Its wording may change; its code does not.

    Attributes:
        code: A stable name for the kind of note, such as "score-copied". The docs list them all.
        severity: "info", or "warning" if the result may mislead.
        columns: The names of the columns that it concerns.

    Examples:
        >>> import polars as pl, rankwise
        >>> table = pl.DataFrame({"size": [9, 8, 9, 1, 2, 1]})
        >>> note = rankwise.explain(table).notes[0]
        >>> note.code, note.severity, note.columns
        ('ranked-by-row-order', 'info', ())
    """

    code: str
    severity: Severity
    columns: tuple[str, ...]

    def __new__(
        cls, text: str, code: str, *, severity: Severity = "info", columns: Iterable[str] = ()
    ) -> Self:
        note = super().__new__(cls, text)
        note.code, note.severity, note.columns = code, severity, tuple(columns)
        return note

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        """Let `pickle` and `copy` call `__new__`. They then restore the other fields."""
        return str(self), self.code

    def to_state(self) -> dict[str, Any]:
        """As plain data, for a saved file."""
        fields = {"code": self.code, "severity": self.severity, "columns": list(self.columns)}
        return {"text": str(self), **fields}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, {"text": str, "code": str, "severity": _is_severity, "columns": [str]})
        return cls(
            state["text"], state["code"], severity=state["severity"], columns=state["columns"]
        )


def _is_severity(value: Any) -> bool:
    return type(value) is str and value in get_args(Severity)
