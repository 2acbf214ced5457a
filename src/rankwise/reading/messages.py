"""Notes and errors that point at a cell or a line.

A large table is read in batches, and a reader knows only its own batch. So a message keeps its
places as data, beside its text, and `stream/batches.py` can move them to their place in the table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rankwise.core.errors import InputError
from rankwise.core.notes import Note, Severity


@dataclass(frozen=True)
class Cell:
    """A cell's value and its row, counted from 1. It prints as "'abc' in row 3"."""

    value: object
    row: int

    def __str__(self) -> str:
        return f"{self.value!r} in row {self.row:,}"


@dataclass(frozen=True)
class Line:
    """A line of a file, or a row of a sheet, counted from 1. It prints as "line 3"."""

    number: int
    noun: str = "line"

    def __str__(self) -> str:
        return f"{self.noun} {self.number:,}"


Message = tuple[str | Cell | Line, ...]


def as_text(message: Message) -> str:
    """Join the parts of a message, and start it with a capital letter."""
    text = "".join(map(str, message))
    return text[:1].upper() + text[1:]


class DetailedNote(Note):
    """A note with the details that are needed to combine the notes of several batches.

    Attributes:
        message: The parts of its text, with each place as data.
        variant: What tells it from another note with the same code and columns, such as a unit.
    """

    message: Message
    variant: tuple[str, ...]


def detailed_note(
    *message: str | Cell | Line,
    code: str,
    severity: Severity = "info",
    columns: Iterable[str] = (),
    variant: Iterable[str] = (),
) -> DetailedNote:
    """Make a note from the parts of its text."""
    note = DetailedNote(as_text(message), code, severity=severity, columns=columns)
    note.message, note.variant = message, tuple(variant)
    return note


class LocatedError(InputError):
    """An error that is made from the parts of its `message`, with each place as data."""

    def __init__(self, *message: str | Cell | Line) -> None:
        super().__init__()
        self.set_message(message)

    def set_message(self, message: Message) -> None:
        self.message, self.args = message, (as_text(message),)


class AmbiguousColumnsError(LocatedError):
    """The cells seen so far do not show what these `columns` hold. More cells might."""

    def __init__(self, *message: str | Cell | Line, columns: Sequence[str] = ()) -> None:
        super().__init__(*message)
        self.columns = columns
