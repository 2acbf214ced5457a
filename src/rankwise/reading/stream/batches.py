"""The steps of one pass over a table's batches. They run on this machine or on a worker.

Batches are typed separately, so joining them must reconcile their types, and renumber their notes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.text import cleaned, is_text, is_word
from rankwise.reading.messages import (
    AmbiguousColumnsError,
    Cell,
    DetailedNote,
    Line,
    LocatedError,
    Message,
    detailed_note,
)
from rankwise.reading.readings import ColumnReading, Readings
from rankwise.reading.table import Table

T = TypeVar("T")

# The column of row numbers, from 0. It cannot clash, as no other name starts with a space.
NUMBER = " number"
ROWS_TO_MERGE = 2_000_000

RowNumber = Callable[[int], int]  # From a row of the batch to a row of the table, both from 1.


@dataclass(frozen=True)
class Batch(Table):
    """What is kept of some batches, and how each column was read in all of their rows."""

    seen: Readings = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class RowFilter:
    """Lets an engine skip rows before it decodes them. The result is the same if it does not.

    Attributes:
        column: The filter applies only where this column holds plain numbers.
        passes: Gives the test, from an expression for the rows' numbers.
        first: The number of the part's first row.
    """

    column: str
    passes: Callable[[pl.Expr], pl.Expr]
    first: int = 0


# A part yields at least one batch. A batch that it has filtered already has the column `NUMBER`.
# Parts are pickled to be sent to workers.
Part = Callable[[RowFilter | None], Iterator[Table]]


@dataclass(frozen=True)
class Fold(Generic[T]):
    """A pass over some `columns`. Its result must not depend on where the batches begin.

    Attributes:
        take: Gives what is to be kept of a batch, which also has the column `NUMBER`.
        merge: Shrinks what was kept of several batches. None keeps it all.
        finish: Turns what is left into the result.
        rows_to_merge: How many rows are kept before the first merge, if not `ROWS_TO_MERGE`.
    """

    columns: list[str]
    take: Callable[[pl.DataFrame], pl.DataFrame]
    finish: Callable[[pl.DataFrame], T]
    merge: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    row_filter: RowFilter | None = None
    rows_to_merge: int | None = None


def unchanged(frame: pl.DataFrame) -> pl.DataFrame:
    return frame


def numbered(part: Part, first: int, row_filter: RowFilter | None) -> Iterator[Batch]:
    """Yield a part's batches with the column `NUMBER`, which starts at `first`."""
    for batch in part(row_filter and replace(row_filter, first=first)):
        frame = batch.frame
        if NUMBER not in frame.columns:
            numbers = pl.int_range(first, first + frame.height, eager=True).alias(NUMBER)
            frame, first = frame.hstack([numbers]), first + frame.height
        yield Batch(frame, batch.notes, seen=readings_in(batch))


def height(part: Part) -> int:
    return sum(batch.frame.height for batch in part(None))


def keep_of_part(job: Fold[Any], part: Part, first: int) -> Batch:
    return keep(job, numbered(part, first, job.row_filter))


def keep(job: Fold[Any], batches: Iterable[Batch]) -> Batch:
    """Apply the job to each batch, and merge what it keeps.

    A merge waits until the number of rows kept has doubled, so the total cost stays linear.
    """
    fewest = job.rows_to_merge or ROWS_TO_MERGE
    kept, n_rows, due = [], 0, fewest
    for batch in batches:
        kept.append(replace(batch, frame=job.take(batch.frame)))
        n_rows += kept[-1].frame.height
        if job.merge and n_rows >= due:
            kept = [merge(job, kept)]
            n_rows = kept[0].frame.height
            due = n_rows + max(n_rows, fewest)
    return merge(job, kept)


def merge(job: Fold[Any], kept: list[Batch]) -> Batch:
    joined = join(kept)
    return replace(joined, frame=job.merge(joined.frame)) if job.merge else joined


def finish(job: Fold[T], kept: list[Batch]) -> tuple[T, tuple[Note, ...], Readings]:
    merged = kept[0] if len(kept) == 1 else merge(job, kept)
    return job.finish(merged.frame), merged.notes, merged.seen


def readings_in(batch: Table) -> Readings:
    """How a batch read its columns. Text that has only gaps and markers shows nothing."""
    seen = {}
    for column in batch.frame:
        if is_text(column.dtype):
            if has_words(column):
                known = batch._readings.get(column.name)  # A sheet's own numbers have a known mark.
                mark = known.decimal if known and known.kind == "text" else None
                seen[column.name] = ColumnReading("text", mark)
        elif column.name in batch._readings and column.count():
            seen[column.name] = batch._readings[column.name]
    return seen


def has_words(column: pl.Series) -> bool:
    """Whether a column of text has any cell that is neither a gap nor a marker such as `NA`."""
    return any(map(is_word, column.head(5).to_list())) or not _only_markers(column)


def agreed(all_seen: Iterable[Readings]) -> Readings:
    """Combine the readings of batches, or raise an error if they read a column differently."""
    combined: dict[str, ColumnReading] = {}
    for seen in all_seen:
        for name, new in seen.items():
            old = combined.setdefault(name, new)
            marks, orders = {old.decimal, new.decimal}, {old.date_order, new.date_order}
            if (
                (old.kind, old.unit) != (new.kind, new.unit)
                or len(marks - {None}) > 1
                or len(orders - {None}) > 1
            ):
                raise _type_changes([name])
            combined[name] = replace(
                old,
                decimal=old.decimal or new.decimal,
                date_order=old.date_order or new.date_order,
                has_typos=old.has_typos or new.has_typos,
            )
    return combined


def _type_changes(names: list[str]) -> AmbiguousColumnsError:
    return AmbiguousColumnsError(
        f"The type of {listed(names)} changes from one part of the table to another. Give each "
        "column one type throughout.",
        columns=names,
    )


def join(tables: Sequence[Batch]) -> Batch:
    """Stack the batches without copying. A column whose types differ gets one that fits all."""
    notes = distinct_notes(note for table in tables for note in table.notes)
    seen = agreed(table.seen for table in tables)
    frames = [table.frame for table in tables if table.frame.height] or [tables[0].frame]
    schema = frames[0].schema
    if all(frame.schema == schema for frame in frames):
        return Batch(pl.concat(frames, rechunk=False), notes, seen=seen)

    columns = {name: _blanked([frame[name] for frame in frames]) for name in schema}
    dtypes = {name: _common_type(pieces) for name, pieces in columns.items()}
    if mixed := [name for name, dtype in dtypes.items() if dtype is None]:
        raise _type_changes(mixed)
    stacked = (_stacked(columns[name], dtype) for name, dtype in dtypes.items() if dtype)
    return Batch(pl.DataFrame(stacked), notes, seen=seen)


def _blanked(pieces: list[pl.Series]) -> list[pl.Series]:
    """Make a piece null if it has only markers such as `NA`, and others have numbers or dates."""
    if all(is_text(piece.dtype) or not piece.count() for piece in pieces):
        return pieces
    return [piece.clear(len(piece)) if _only_markers(piece) else piece for piece in pieces]


def _only_markers(piece: pl.Series) -> bool:
    return is_text(piece.dtype) and not cleaned(piece.unique()).count()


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
