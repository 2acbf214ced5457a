"""Lazy frames as sources: those of polars, DuckDB and Dask.

An engine only picks the columns and hands over its rows, in batches that narwhals takes.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import polars as pl

from rankwise.errors import InputError
from rankwise.scanning.folding import NUMBER, Sieve
from rankwise.scanning.source import Source
from rankwise.tables import Table
from rankwise.tables.frames import read_frame
from rankwise.tables.names import tidy_names

_BATCH_ROWS, _BATCH_CELLS = 1_000_000, 6_000_000  # At most.


def open_frame(data: Any, text: Sequence[str], scheduler: Any) -> Source | None:
    """None for a frame that does not come in batches."""
    if nw.dependencies.is_dask_dataframe(data):
        labels, dtypes = list(data.columns), data.dtypes
        categories = [dtype.name == "category" for dtype in dtypes]
        parts = _dask_parts
    elif isinstance(data, pl.LazyFrame) or nw.dependencies.is_duckdb_relation(data):
        schema = _guarded(nw.from_native(data).collect_schema)
        labels, scheduler = schema.names(), None
        categories = [dtype in (nw.Categorical, nw.Enum) for dtype in schema.dtypes()]
        parts = _lazy_parts
    else:
        return None
    notes: list[str] = []
    names = tidy_names(labels, notes)
    keep = [*text, *(name for name, kept in zip(names, categories, strict=True) if kept)]
    return Source(
        names,
        partial(parts, data, names),
        partial(read_frame, text=keep),
        scheduler,
        is_graph=parts is _dask_parts,
        notes=tuple(notes),
    )


def lazy_batches(
    data: Any, names: list[str], chosen: list[str], columns: list[str], sieve: Sieve | None
) -> Iterator[Table]:
    """Of a polars or DuckDB frame with these `names`, the `chosen` ones, to be called `columns`."""
    frame = nw.from_native(data).select(nw.nth(*map(names.index, chosen)))
    yield _as_table(_guarded(frame.head(0).collect).to_native(), columns)
    native = frame.to_native()
    if isinstance(native, pl.LazyFrame):
        batches = _guarded(_polars_batches, native, columns, sieve)
    else:
        batches = _guarded(_arrow_batches, native)
    while (batch := _guarded(next, batches, None)) is not None:
        yield _as_table(batch, columns)


def _lazy_parts(data: Any, names: list[str], columns: list[str]) -> list[Any]:
    return [partial(lazy_batches, data, names, columns, columns)]


def _polars_batches(
    frame: pl.LazyFrame, columns: list[str], sieve: Sieve | None
) -> Iterator[pl.DataFrame]:
    frame = frame.select(pl.nth(k).alias(name) for k, name in enumerate(columns))
    dtype = frame.collect_schema()[sieve.column] if sieve else pl.Null()
    if sieve and (dtype.is_integer() or dtype.is_float()):
        number = pl.col(NUMBER).cast(pl.Int64) + sieve.first
        frame = frame.with_row_index(NUMBER).filter(sieve.passes(number)).select(*columns, number)
    n_rows = min(_BATCH_CELLS // len(columns) + 1, _BATCH_ROWS)
    return iter(frame.collect_batches(chunk_size=n_rows))


def _arrow_batches(relation: Any) -> Iterator[Any]:
    import pyarrow as pa

    return (pa.table(batch) for batch in pa.RecordBatchReader.from_stream(relation))


def _dask_parts(data: Any, names: list[str], columns: list[str]) -> list[Any]:
    from dask import delayed

    chosen = data[[data.columns[names.index(name)] for name in columns]]
    return [delayed(_partition_part)(one, columns) for one in chosen.to_delayed()]


def _partition_part(partition: Any, columns: list[str]) -> Any:
    return partial(_one_batch, partition, columns)


def _one_batch(partition: Any, columns: list[str], _: Sieve | None) -> Iterator[Table]:
    yield _as_table(partition, columns)


def _as_table(batch: Any, columns: list[str]) -> Table:
    frame = _guarded(nw.from_native(batch, eager_only=True).to_polars).clone()
    frame.columns = [*columns, NUMBER][: frame.width]
    return Table(frame)


def _guarded(call: Callable[..., Any], *arguments: Any) -> Any:
    """Each engine has errors of its own, with no common base."""
    try:
        return call(*arguments)
    except MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The frame cannot be read: {reason}") from error
