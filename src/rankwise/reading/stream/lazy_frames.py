"""Read the lazy frames of polars, DuckDB and Dask in batches.

The engine only selects the columns and hands over the rows, in batches that narwhals accepts.
"""

import shutil
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from tempfile import mkdtemp
from typing import Any

import narwhals as nw
import polars as pl

from rankwise.core.cluster import Cluster, checked
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.pandas_frames import from_pandas, index_levels, pandas_columns
from rankwise.reading.layout.names import tidy_names
from rankwise.reading.limits import check_width
from rankwise.reading.stream.batches import NUMBER, Part, RowFilter
from rankwise.reading.stream.column_types import Typing
from rankwise.reading.stream.source import ChangedError, Source, engine_errors
from rankwise.reading.table import Originals, Table, tidied

_BATCH_ROWS, _BATCH_CELLS = 1_000_000, 6_000_000  # The most in one batch.


def open_frame(data: Any, options: FileOptions, cluster: Cluster | None) -> Source | None:
    """Return a source for a lazy frame, or None for any other frame."""
    data = nw.to_native(data, pass_through=True)
    is_graph = nw.dependencies.is_dask_dataframe(data)
    if is_graph:
        levels = index_levels(data._meta)
        labels = [*levels.values(), *data.columns]
        categories = [c.dtype.name == "category" for c in pandas_columns(data._meta, list(levels))]
    elif isinstance(data, pl.LazyFrame) or nw.dependencies.is_duckdb_relation(data):
        with engine_errors():
            schema = nw.from_native(data).collect_schema()
        labels = schema.names()
        spans = [name for name in labels if schema[name] == nw.Duration]
        if spans and not isinstance(data, pl.LazyFrame):
            raise InputError(
                f"Polars has no type for the intervals in {listed(spans)}. Select their epoch()."
            )
        categories = [dtype in (nw.Categorical, nw.Enum) for dtype in schema.dtypes()]
    else:
        return None
    check_width(len(labels))
    notes: list[Note] = []
    names = tidy_names(labels, notes)
    keep = [name for name, kept in zip(names, categories, strict=True) if kept]
    source = Source(
        names,
        partial(_dask_parts, data, names) if is_graph else partial(_lazy_parts, [data], names),
        Typing(options, keep),
        cluster if is_graph else None,
        is_graph=is_graph,
        is_query=True,
        notes=tuple(notes),
        originals=Originals(tidied(labels)),
    )
    return _with_recovery(source, data)


def lazy_batches(
    data: Any, names: list[str], chosen: list[str], columns: list[str], row_filter: RowFilter | None
) -> Iterator[pl.DataFrame]:
    """Yield the `chosen` columns of a polars or DuckDB frame, renamed to `columns`.

    `names` lists all the columns of the frame, in order.
    """
    frame = nw.from_native(data)
    if chosen != names:
        frame = frame.select(nw.nth(*_places(chosen, names)))
    yield _named(frame.head(0).collect(backend="polars").to_native(), columns)
    native = frame.to_native()
    if isinstance(native, pl.LazyFrame):
        batches = _polars_batches(native, columns, row_filter)
    else:
        batches = _arrow_batches(native)
    for batch in batches:
        yield _named(batch, columns)


def _places(chosen: list[str], names: list[str]) -> list[int]:
    places = {name: place for place, name in enumerate(names)}
    return [places[name] for name in chosen]


def _lazy_parts(frames: list[Any], names: list[str], columns: list[str]) -> list[Part]:
    return [partial(_lazy_part, frame, names, columns) for frame in frames]


def _lazy_part(
    frame: Any, names: list[str], columns: list[str], row_filter: RowFilter | None
) -> Iterator[Table]:
    with engine_errors():
        yield from map(Table, lazy_batches(frame, names, columns, columns, row_filter))


def _polars_batches(
    frame: pl.LazyFrame, columns: list[str], row_filter: RowFilter | None
) -> Iterator[pl.DataFrame]:
    if frame.collect_schema().names() != columns:
        frame = frame.select(pl.nth(k).alias(name) for k, name in enumerate(columns))
    dtype = frame.collect_schema()[row_filter.column] if row_filter else pl.Null()
    if row_filter and dtype != pl.Float16 and (dtype.is_integer() or dtype.is_float()):
        number = pl.col(NUMBER).cast(pl.Int64) + row_filter.first
        frame = (
            frame.with_row_index(NUMBER).filter(row_filter.passes(number)).select(*columns, number)
        )
    n_rows = min(_BATCH_CELLS // len(columns) + 1, _BATCH_ROWS)
    return iter(frame.collect_batches(chunk_size=n_rows))


def _arrow_batches(relation: Any) -> Iterator[Any]:
    import pyarrow as pa

    return (pa.table(batch) for batch in pa.RecordBatchReader.from_stream(relation))


def _dask_parts(frame: Any, names: list[str], columns: list[str]) -> list[Any]:
    """Make a task for each partition.

    Dask's full optimiser is not used: it would fuse partitions, and differently for each choice of
    columns.
    """
    from dask import delayed

    levels, places = list(index_levels(frame._meta)), _places(columns, names)
    n_levels = len(levels)
    own = [place for place in places if place >= n_levels] or range(n_levels, len(names))[:1]
    with engine_errors():
        chosen = frame[[frame.columns[place - n_levels] for place in own]]
        partitions = chosen.simplify().to_delayed(optimize_graph=False)
    order = [place if place < n_levels else n_levels + own.index(place) for place in places]
    read = checked(partial(_one_batch, levels, order, columns))
    return [delayed(partial)(read, one) for one in partitions]


def _one_batch(
    levels: list[int], order: list[int], names: list[str], partition: Any, _: RowFilter | None
) -> Iterator[Table]:
    """Convert a partition as a pandas frame is converted. `order` picks from index and columns."""
    notes: list[Note] = []
    columns = pandas_columns(partition, levels)
    yield Table(from_pandas([columns[place] for place in order], names, notes), tuple(notes))


def _named(batch: Any, columns: list[str]) -> pl.DataFrame:
    frame: pl.DataFrame = nw.from_native(batch, eager_only=True).to_polars().clone()
    frame.columns = [*columns, NUMBER][: frame.width]
    return frame


def _with_recovery(source: Source, data: Any) -> Source:
    return replace(source, recover=partial(_recovered, source, data))


def _recovered(source: Source, data: Any, error: InputError) -> Source:
    """Return a source whose text is settled, or whose rows are stored. Each is done only once."""
    if isinstance(error, ChangedError):
        stored = _stored(source, data, error)
        return stored if stored.typed.settled else stored.settle(stored.typed)
    if source.typed.settled:
        raise error
    return _with_recovery(replace(source).settle(source.typed), data)


def _stored(source: Source, data: Any, error: InputError) -> Source:
    """Run a query once and store its rows, because they differ from run to run.

    A join or a sum of floats can cause that. Dask keeps the rows on its workers, if their client
    stays open. Other engines write them to a temporary folder, which lasts as long as the new
    source.
    """
    scheduler = source.cluster.scheduler if source.cluster else None
    if isinstance(scheduler, str):
        raise error
    if source.is_graph:
        kept = data.persist(scheduler=scheduler)
        return replace(source, parts=partial(_dask_parts, kept, source.columns), heights=[])
    frames: list[pl.LazyFrame] = []
    stored = replace(source, parts=partial(_lazy_parts, frames, source.columns), heights=[])
    folder = mkdtemp(prefix="rankwise-")
    weakref.finalize(stored.parts, shutil.rmtree, folder, ignore_errors=True)
    with engine_errors(f"The query's rows cannot be kept in {folder}"):
        for k, batch in enumerate(_lazy_part(data, source.columns, source.columns, None)):
            batch.frame.write_ipc(f"{folder}/{k}.arrow", compression="lz4")
            frames.append(pl.scan_ipc(f"{folder}/{k}.arrow", glob=False))
    return stored
