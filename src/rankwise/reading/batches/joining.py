"""Join batches into one table: their columns, which were typed separately, and their notes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.text import is_text, without_markers
from rankwise.reading.messages import (
    AmbiguousColumnsError,
    Cell,
    DetailedNote,
    Line,
    LocatedError,
    Message,
    detailed_note,
)
from rankwise.reading.table import Table

RowNumber = Callable[[int], int]  # From a row of the batch to a row of the table, both from 1.


def join(tables: Sequence[Table]) -> Table:
    """Stack the batches without copying. A column whose types differ gets one that fits all."""
    notes = distinct_notes(note for table in tables for note in table.notes)
    frames = [table.frame for table in tables if table.frame.height] or [tables[0].frame]
    schema = frames[0].schema
    if all(frame.schema == schema for frame in frames):
        return Table(pl.concat(frames, rechunk=False), notes)

    columns = {name: _blanked([frame[name] for frame in frames]) for name in schema}
    dtypes = {name: _common_type(pieces) for name, pieces in columns.items()}
    if mixed := [name for name, dtype in dtypes.items() if dtype is None]:
        raise AmbiguousColumnsError(
            f"The type of {listed(mixed)} changes from one part of the table to another. Give each "
            "column one type throughout.",
            columns=mixed,
        )
    stacked = (_stacked(columns[name], dtype) for name, dtype in dtypes.items() if dtype)
    return Table(pl.DataFrame(stacked), notes)


def _blanked(pieces: list[pl.Series]) -> list[pl.Series]:
    """Make a piece null if it has only markers such as `NA`, and others have numbers or dates."""
    if all(is_text(piece.dtype) or not piece.count() for piece in pieces):
        return pieces
    return [piece.clear(len(piece)) if _only_markers(piece) else piece for piece in pieces]


def _only_markers(piece: pl.Series) -> bool:
    return is_text(piece.dtype) and not without_markers(piece.unique().cast(pl.String)).count()


def _common_type(pieces: list[pl.Series]) -> pl.DataType | None:
    dtypes = list(dict.fromkeys(piece.dtype for piece in pieces if piece.count()))
    if len(dtypes) < 2:
        return (dtypes or [pieces[0].dtype])[0]
    if all(map(is_text, dtypes)):
        return pl.String()
    is_local = (d == pl.Date or (isinstance(d, pl.Datetime) and not d.time_zone) for d in dtypes)
    if not (all(dtype.is_numeric() for dtype in dtypes) or all(is_local)):
        return None
    empty = [pl.DataFrame(schema={"any": dtype}) for dtype in dtypes]
    return pl.concat(empty, how="vertical_relaxed").dtypes[0]


def _stacked(pieces: list[pl.Series], dtype: pl.DataType) -> pl.Series:
    blank = pl.Series(pieces[0].name, [], dtype)
    cast = (piece.cast(dtype) if piece.count() else blank.clear(len(piece)) for piece in pieces)
    return pl.concat(cast, rechunk=False)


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
