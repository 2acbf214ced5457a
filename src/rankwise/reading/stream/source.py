"""A table that can be read in batches as often as needed, on this machine or on a cluster."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from operator import call
from typing import Any, TypeVar

import polars as pl

from rankwise.core.cluster import Cluster, checked, connect
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress, no_progress
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.readings import Readings
from rankwise.reading.stream.batches import (
    NUMBER,
    Batch,
    Fold,
    Part,
    distinct_notes,
    finish,
    height,
    join,
    keep,
    keep_of_part,
    merge,
    numbered,
    renumbered,
    renumbering_errors,
    unchanged,
)
from rankwise.reading.stream.column_types import Settled, Typing, decides_text, sampling
from rankwise.reading.table import Originals, Table

T = TypeVar("T")

_FAN_IN = 8


class ChangedError(InputError):
    """Two passes over a source gave different rows."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "The table changed between two readings. Write its rows to Parquet first, and leave "
            "the files alone until the run ends."
        )


def _keep_nothing() -> None:
    pass


@dataclass
class Source:
    """The parts of a table, in order.

    Attributes:
        parts: For some of the columns, a `Part` for each file or partition, or a task making one.
        typed: Gives joined batches their final types, as `read_table` would.
        cluster: The cluster whose workers do the reading, if any.
        recover: Returns a new source that avoids the cause of an error, or raises that error.
        close: Frees what is kept to make later passes faster. The source can still be read.
        is_query: Whether an engine computes the rows, and so may give other rows next time.
        is_graph: Whether the parts are tasks of Dask, which needs no cluster to run them.
        n_bytes: The size of its files, if it has any.
        notes: The notes on the batches that have been read so far.
        heights: The number of rows in each part, once they are known.
        seen: How the batches so far read each column. They all agreed.
        types_batches: Whether each batch types its own text, as the blocks of a text file do.
        originals: The user's own names and, of a text file, the cells of its first batch.
        declared: The fields of `Table` that a format for rankings sets.
    """

    columns: list[str]
    parts: Callable[[list[str]], Sequence[Any]]
    typed: Typing
    cluster: Cluster | None = None
    recover: Callable[[InputError], "Source"] | None = None
    close: Callable[[], None] = _keep_nothing
    is_query: bool = False
    is_graph: bool = False
    n_bytes: int = 0
    notes: tuple[Note, ...] = ()
    heights: list[int] = field(default_factory=list)
    seen: Readings = field(default_factory=dict)
    types_batches: bool = False
    originals: Originals = field(default_factory=Originals)
    declared: Mapping[str, Any] = field(default_factory=dict)

    @property
    def readings(self) -> Readings:
        """How the text of each column was read, as far as the table has been read."""
        return {**self.seen, **self._decided}

    def settle(self, decide: Callable[[pl.DataFrame], Table]) -> "Source":
        """Make a pass to `decide` how the text is read. From then on, `typed` applies that."""
        sample = self.fold(sampling(self.columns))

        def in_table(row: int) -> int:
            return int(sample[NUMBER][row - 1]) + 1

        with renumbering_errors(row=in_table):
            typed = decide(sample.drop(NUMBER))
            settled = Settled.of(sample.drop(NUMBER), typed, self.typed.options.strict)
        notes = (renumbered(note, row=in_table) for note in typed.notes)
        self.notes = distinct_notes([*self.notes, *notes])
        if self.originals.is_text_file:  # The sample has more spellings than the first batch.
            texts = Originals.of({}, sample, typed.frame).texts
            self.originals = replace(self.originals, texts=texts)
        self.typed = replace(self.typed, settled=settled)
        return self

    def typed_as_whole(self, rows: pl.DataFrame) -> Table:
        """Type some rows. If their text may hold values, the whole table decides what they are."""
        table = self.typed(rows)
        if self.typed.settled is not None or not decides_text(rows, table):
            return table
        if self.types_batches:
            raise unsettled([])
        return self.settle(self.typed).typed(rows)

    def attempt(self, work: Callable[["Source"], T]) -> T:
        """Run `work`, and run it again on a new source each time that `recover` provides one."""
        try:
            return work(self)
        except (ChangedError, AmbiguousColumnsError) as error:
            if self.recover is None:
                raise
            recovered = self.recover(error)
        return recovered.attempt(work)

    def fold(self, job: Fold[T], doing: str = "", progress: Progress = no_progress) -> T:
        """Make one pass over the table. From a cluster, only the result is sent back."""
        if self.is_remote:
            progress(doing, 0)
            result, notes, seen = self._fold_on_workers(job)
        else:
            batches = self._batches(job, lambda share: progress(doing, share))
            with closing(_read_ahead(batches)) as ahead:
                result, notes, seen = finish(job, [keep(job, ahead)])
        self.notes = distinct_notes([*self.notes, *notes])
        self.seen = {**self.seen, **seen}
        return result

    def whole(self, most_rows: int | None) -> Table | None:
        """Read and type the whole table, or return None if it has more than `most_rows` rows."""
        job = Fold(self.columns, unchanged, unchanged)
        if self.is_remote:
            if most_rows is not None and sum(self._count_on_workers()) > most_rows:
                return None
            read = Batch(self.fold(job), seen=self.seen)
        else:
            batches, n_rows = [], 0
            for batch in self._batches(job, lambda _: None):
                batches.append(batch)
                n_rows += batch.frame.height
                if most_rows is not None and n_rows > most_rows:
                    return None
            read = join(batches)
        frame = read.frame.drop(NUMBER).rechunk()
        table = self.typed_as_whole(frame) if self.types_batches else self.typed(frame)
        notes = distinct_notes([*self.notes, *read.notes, *table.notes])
        readings = {**read.seen, **table._readings, **self._decided}
        originals = self.originals.completed(table._originals)
        return Table(table.frame, notes, _readings=readings, _originals=originals, **self.declared)

    @property
    def _decided(self) -> Readings:
        return (self.typed.settled or Settled()).readings

    @property
    def is_remote(self) -> bool:
        return self.is_graph or self.cluster is not None

    def _batches(self, job: Fold[Any], report: Callable[[float], None]) -> Iterator[Batch]:
        """Yield the batches. The first pass counts the rows, so it cannot use the row filter."""
        parts: Sequence[Part] = self.parts(job.columns)
        heights, first = [], 0
        for k, part in enumerate(parts):
            n_rows = 0
            for batch in numbered(part, first, job.row_filter if self.heights else None):
                report(k / len(parts))
                n_rows += batch.frame.height
                yield batch
            heights.append(self.heights[k] if self.heights else n_rows)
            first += heights[-1]
        self.heights = heights

    def _count_on_workers(self) -> list[int]:
        if not self.heights:
            count, parts = _remote(height), self.parts(self.columns[:1])
            self.heights = self._compute([count(_as_one_task(part)) for part in parts])
        return self.heights

    def _fold_on_workers(self, job: Fold[T]) -> tuple[T, tuple[Note, ...], Readings]:
        """Run a task for each part, and then a tree of tasks that merge their results."""
        firsts = accumulate(self._count_on_workers()[:-1], initial=0)
        keeping, merging, finishing = (
            _remote(partial(step, job)) for step in (keep_of_part, merge, finish)
        )
        tasks = [
            keeping(_as_one_task(part), first)
            for part, first in zip(self.parts(job.columns), firsts, strict=True)
        ]
        if job.finish is unchanged and job.merge is None:  # Then no worker has to hold it all.
            return finish(job, self._compute(tasks))
        while len(tasks) > _FAN_IN:
            starts = range(0, len(tasks), _FAN_IN)
            tasks = [merging(tasks[k : k + _FAN_IN]) for k in starts]
        finished: list[tuple[T, tuple[Note, ...], Readings]]
        finished = self._compute([finishing(tasks)])
        return finished[0]

    def _compute(self, tasks: list[Any]) -> list[Any]:
        from dask import compute

        with engine_errors(), connect(self.cluster) as client:
            return list(compute(*tasks, scheduler=client))


def unsettled(columns: list[str]) -> AmbiguousColumnsError:
    """The error that makes a source decide how its text is read, and start again."""
    return AmbiguousColumnsError(
        "The parts of the table do not show how their text is to be read. Read the table with "
        "`read_table`, or save it as Parquet.",
        columns=columns,
    )


@contextmanager
def engine_errors(fault: str = "The frame cannot be read") -> Iterator[None]:
    """Turn any error of a frame's engine into an `InputError`. They have no common base class."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{fault}: {reason}") from error


def _read_ahead(batches: Iterator[Batch]) -> Generator[Batch, None, None]:
    """Read the next batch in a thread while the caller works on the current one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _remote(function: Callable[..., Any]) -> Any:
    """Return a function that makes Dask tasks. They share one copy of `function`."""
    from dask import delayed

    return partial(delayed(call), _as_one_task(function))


def _as_one_task(function: Any) -> Any:
    """Wrap a function so that Dask neither looks into it nor calls it. A task stays as it is."""
    from dask import delayed, is_dask_collection

    return function if is_dask_collection(function) else delayed(checked(function), traverse=False)
