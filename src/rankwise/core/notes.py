"""Notes tell the user what was assumed, what was skipped and what looks wrong."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, Self, get_args

from rankwise.core.shapes import check_shape, one_of

Severity = Literal["info", "warning"]

_RECORD = {"text": str, "code": str, "severity": one_of(*get_args(Severity)), "columns": [str]}
_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]  # The folder, with its closing separator.
_collected: ContextVar["list[Note] | None"] = ContextVar("collected", default=None)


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


class RankwiseWarning(UserWarning):
    """The Python warning of a call whose result has no place for notes, such as `predict`.

    Attributes:
        note: The `Note`, whose `code` says what kind of warning it is.

    Examples:
        >>> import rankwise
        >>> note = rankwise.Note("1 row is far away.", "rows-outside-training", severity="warning")
        >>> rankwise.RankwiseWarning(note).note.code
        'rows-outside-training'
    """

    def __init__(self, note: Note) -> None:
        super().__init__(note)
        self.note = note


def note_records(notes: Iterable[Note]) -> list[dict[str, Any]]:
    """The notes as plain data, for `to_dict` and for a saved file."""
    return [
        {"text": str(one), "code": one.code, "severity": one.severity, "columns": [*one.columns]}
        for one in notes
    ]


def notes_from_records(records: Iterable[dict[str, Any]]) -> tuple[Note, ...]:
    """The inverse of `note_records`. Data of another shape raises a ValueError."""
    notes = []
    for one in records:
        check_shape(one, _RECORD)
        notes.append(
            Note(one["text"], one["code"], severity=one["severity"], columns=one["columns"])
        )
    return tuple(notes)


def warn(note: Note) -> None:
    """Issue `note` as a Python warning at the user's line, unless notes are being collected."""
    if (notes := _collected.get()) is not None:
        notes.append(note)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(RankwiseWarning(note), stacklevel=level)


def warn_of(notes: Iterable[Note]) -> None:
    """`warn` of each note whose severity is "warning"."""
    for note in notes:
        if note.severity == "warning":
            warn(note)


@contextmanager
def collect_warnings() -> Iterator[list[Note]]:
    """Gather the notes that `warn` gets in this thread, instead of issuing them."""
    notes: list[Note] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
