"""Collect a lazy frame that cannot be read in batches, such as Spark's, but only if it is small."""

from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted

MAX_COLLECTED_CELLS = 20_000_000
_BATCHED_ENGINES = ("POLARS", "DUCKDB")
_WRITING_PARQUET = {
    "pyspark": 'frame.write.parquet("folder")',
    "sqlframe": 'frame.write.parquet("folder")',
    "ibis": 'table.to_parquet("file")',
    "daft": 'frame.write_parquet("folder")',
}


def collected_if_remote(source: Any, notes: list[Note]) -> Any:
    """Return the rows of such a frame. Anything else is returned as it is."""
    import narwhals as nw

    if nw.dependencies.is_dask_dataframe(source):  # narwhals warns if it is given one.
        return source
    packages = [kind.__module__.partition(".")[0] for kind in type(source).__mro__]
    engine = next((name for name in packages if name in _WRITING_PARQUET), packages[0])
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.LazyFrame):
        if engine in _WRITING_PARQUET:
            raise _refusal(engine, "may be too large to collect")
        return source
    if frame.implementation.name in _BATCHED_ENGINES:
        return source
    most = MAX_COLLECTED_CELLS // max(len(frame.collect_schema()), 1)
    rows = frame.head(most + 1).collect()
    if len(rows) > most:
        raise _refusal(engine, f"has more than the {most:,} rows that are collected")
    text = (
        f"The {engine} frame cannot be read in batches, so it is collected whole on this machine "
        f"({counted(len(rows), 'row')}). For a large table, write Parquet and give the path."
    )
    notes.append(Note(text, "frame-collected", severity="warning"))
    return rows.to_native()


def _refusal(engine: str, reason: str) -> InputError:
    how = f", with {_WRITING_PARQUET[engine]}," if engine in _WRITING_PARQUET else ""
    return InputError(
        f"A {engine} frame cannot be read in batches, and {reason}. Write it to Parquet{how} and "
        "give the path, or collect it yourself as a pandas or Arrow table."
    )
