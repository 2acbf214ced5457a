"""Turn the notes and errors about single batches into those about the whole table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from rankwise.core.notes import Note
from rankwise.reading.messages import Cell, DetailedNote, Line, LocatedError, Message, detailed_note

RowNumber = Callable[[int], int]  # From a row of the batch to a row of the table, both from 1.


def renumbered(note: Note, *, row: RowNumber, lines_before: int = 0) -> Note:
    """Return the note with the row and line numbers of the whole table."""
    if not isinstance(note, DetailedNote):
        return note
    return _with_message(note, _moved(note.message, row, lines_before))


@contextmanager
def renumbering_errors(*, row: RowNumber, lines_before: int = 0) -> Iterator[None]:
    """Give an error that is raised inside the row and line numbers of the whole table."""
    try:
        yield
    except LocatedError as error:
        error.set_message(_moved(error.message, row, lines_before))
        raise


def with_file_name(note: Note, name: object) -> Note:
    """Add the name of its file to a note that points at a cell or a line."""
    if not isinstance(note, DetailedNote) or all(isinstance(part, str) for part in note.message):
        return note
    return _with_message(note, (*note.message, f" That is in {name}."))


def with_column_names(note: Note, names: Mapping[str, str]) -> Note:
    """Return the note with its `columns` under the names that they have in the whole table."""
    renamed = copy(note)
    renamed.columns = tuple(names.get(name, name) for name in note.columns)
    return renamed


def distinct_notes(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Keep the first of the notes that have the same code, columns and variant."""
    first: dict[object, Note] = {}
    for note in notes:
        variant = note.variant if isinstance(note, DetailedNote) else ()
        first.setdefault((note.code, frozenset(note.columns), variant), note)
    return tuple(first.values())


def _moved(message: Message, row: RowNumber, lines_before: int) -> Message:
    def moved(part: str | Cell | Line) -> str | Cell | Line:
        if isinstance(part, Cell):
            return replace(part, row=row(part.row))
        return replace(part, number=part.number + lines_before) if isinstance(part, Line) else part

    return tuple(map(moved, message))


def _with_message(note: DetailedNote, message: Message) -> Note:
    return detailed_note(
        *message, code=note.code, severity=note.severity, columns=note.columns, variant=note.variant
    )
