"""The steps of one pass over a table's batches. They run on this machine or on a worker."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading.batches.joining import Batch, join, readings_in
from rankwise.reading.readings import Readings
from rankwise.reading.table import Table

T = TypeVar("T")

# The column of row numbers, from 0. It cannot clash, as no other name starts with a space.
NUMBER = " number"
ROWS_TO_MERGE = 2_000_000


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
