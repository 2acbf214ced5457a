"""A table that is read in batches, as often as needed, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, Generic, TypeVar

import polars as pl

from rankwise.report.progress import Progress, no_progress
from rankwise.scanning.batches import distinct_notes, stack
from rankwise.scanning.cluster import connect
from rankwise.tables import Table

T = TypeVar("T")
Part = Callable[[], Iterator[Table]]  # Yields at least one batch. Workers get it pickled.

_ROWS_TO_MERGE = 2_000_000
_FAN_IN = 8


@dataclass(frozen=True)
class Fold(Generic[T]):
    """One pass over some `columns`. Its result must not depend on where the batches begin.

    Attributes:
        take: Gets a batch and the number of its first row, and gives what is to be kept of it.
        merge: Shrinks what was kept of several batches. None keeps it all.
        finish: Turns what is left into the result.
    """

    columns: list[str]
    take: Callable[[pl.DataFrame, int], pl.DataFrame]
    finish: Callable[[pl.DataFrame], T]
    merge: Callable[[pl.DataFrame], pl.DataFrame] | None = None


@dataclass(frozen=True)
class Source:
    """The parts of a table, in order.

    Attributes:
        parts: For some of the columns, a `Part` for each file or partition, or a task making one.
        typed: Gives stacked batches their last types, as `read_table` would.
        scheduler: The cluster whose workers do the reading, if any.
        is_graph: Whether the parts are tasks of Dask, which needs no cluster to run them.
        n_bytes: Of its files, if it has any.
        notes: What the reader said of the batches so far.
    """

    columns: list[str]
    parts: Callable[[list[str]], Sequence[Any]]
    typed: Callable[[pl.DataFrame], Table]
    scheduler: Any = None
    is_graph: bool = False
    n_bytes: int = 0
    notes: list[str] = field(default_factory=list)

    def fold(self, job: Fold[T], doing: str = "", progress: Progress = no_progress) -> T:
        """On a cluster, only the result comes back."""
        parts = self.parts(job.columns)
        if self.is_remote:
            progress(doing, 0)
            result, notes = self._fold_on_workers(job, parts)
        else:
            result, notes = _finish(job, [_keep(job, _batches(parts, doing, progress), 0)])
        self.notes[:] = distinct_notes([*self.notes, *notes])
        return result

    def whole(self, is_small: Callable[[int], bool] | None = None) -> Table | None:
        """The typed table, unless its number of rows proves not to be small."""
        if self.is_remote:
            if is_small and not is_small(sum(self._heights)):
                return None
            frame = self.fold(Fold(self.columns, _all_rows, as_it_is))
        else:
            batches, n_rows = [], 0
            for batch in _batches(self.parts(self.columns)):
                batches.append(batch)
                n_rows += batch.frame.height
                if is_small and not is_small(n_rows):
                    return None
            joined = _join(batches)
            frame = joined.frame
            self.notes.extend(joined.notes)
        table = self.typed(frame.rechunk())
        return Table(table.frame, distinct_notes([*self.notes, *table.notes]))

    @property
    def is_remote(self) -> bool:
        return self.is_graph or self.scheduler is not None

    @cached_property
    def _heights(self) -> list[int]:
        from dask import delayed

        parts = self.parts(self.columns[:1])
        return self._compute([delayed(_height)(_opaque(part)) for part in parts])

    def _fold_on_workers(self, job: Fold[T], parts: Sequence[Any]) -> tuple[T, tuple[str, ...]]:
        """A task for each part. With `merge`, a tree of tasks joins what they kept."""
        from dask import delayed

        shared, firsts = _opaque(job), accumulate(self._heights[:-1], initial=0)
        tasks = [
            delayed(_keep_of_part)(shared, _opaque(part), first)
            for part, first in zip(parts, firsts, strict=True)
        ]
        if job.finish is as_it_is and job.merge is None:  # No worker need hold it all.
            return _finish(job, self._compute(tasks))
        while len(tasks) > _FAN_IN:
            starts = range(0, len(tasks), _FAN_IN)
            tasks = [delayed(_merge)(shared, tasks[k : k + _FAN_IN]) for k in starts]
        result: tuple[T, tuple[str, ...]] = self._compute([delayed(_finish)(shared, tasks)])[0]
        return result

    def _compute(self, tasks: list[Any]) -> list[Any]:
        from dask import compute

        with connect(self.scheduler) as client:
            return list(compute(*tasks, scheduler=client))


def as_it_is(frame: pl.DataFrame) -> pl.DataFrame:
    return frame


def _all_rows(batch: pl.DataFrame, first: int) -> pl.DataFrame:
    return batch


def _batches(
    parts: Sequence[Part], doing: str = "", progress: Progress = no_progress
) -> Iterator[Table]:
    for k, part in enumerate(parts):
        for batch in part():
            progress(doing, k / len(parts))
            yield batch


def _keep(job: Fold[Any], batches: Iterable[Table], first: int) -> Table:
    """Merging waits until the rows kept have doubled, so its cost stays linear."""
    kept, n_rows, due = [], 0, _ROWS_TO_MERGE
    for batch in batches:
        kept.append(Table(job.take(batch.frame, first), batch.notes))
        first += batch.frame.height
        n_rows += kept[-1].frame.height
        if job.merge and n_rows >= due:
            kept = [_merge(job, kept)]
            n_rows = kept[0].frame.height
            due = n_rows + max(n_rows, _ROWS_TO_MERGE)
    return _merge(job, kept)


def _keep_of_part(job: Fold[Any], part: Part, first: int) -> Table:
    return _keep(job, part(), first)


def _merge(job: Fold[Any], kept: list[Table]) -> Table:
    joined = _join(kept)
    return Table(job.merge(joined.frame), joined.notes) if job.merge else joined


def _finish(job: Fold[T], kept: list[Table]) -> tuple[T, tuple[str, ...]]:
    merged = kept[0] if len(kept) == 1 else _merge(job, kept)
    return job.finish(merged.frame), merged.notes


def _join(tables: list[Table]) -> Table:
    notes = distinct_notes(chain.from_iterable(table.notes for table in tables))
    return Table(stack([table.frame for table in tables]), notes)


def _height(part: Part) -> int:
    return sum(batch.frame.height for batch in part())


def _opaque(value: Any) -> Any:
    """As one task, which Dask neither looks into nor calls."""
    from dask import delayed

    return delayed(value, traverse=False)
