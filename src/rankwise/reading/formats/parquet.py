"""Read a Parquet file as the frame that was written."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.frames import from_arrow, read_frame
from rankwise.reading.formats.pandas_frames import as_pandas_had_it
from rankwise.reading.formats.stored_types import is_known_zone
from rankwise.reading.table import Table

_MAX_DIGITS = 38  # Of a decimal in polars.


def read_parquet(data: bytes, options: FileOptions) -> Table:
    """Read the bytes of a Parquet file as a frame."""
    notes: list[Note] = []
    return read_frame(scan_parquet(data, notes).collect(), options.text, options, notes)


def scan_parquet(source: bytes | Path, notes: list[Note]) -> pl.LazyFrame:
    """Scan a file. One with types that polars refuses is read whole, by pyarrow."""
    source = source if isinstance(source, bytes) else source.absolute()
    metadata = _metadata(source)
    if zoned := [f.name for f in _arrow_fields(metadata.get("ARROW:schema")) if _has_odd_zone(f)]:
        frame = _by_pyarrow(source, f"The time zone of {listed(zoned)}", "UTC", notes)
    else:
        frame = _scan(source, has_arrow_schema="ARROW:schema" in metadata)
        if wide := [name for name, dtype in frame.collect_schema().items() if _is_wide(dtype)]:
            fault = f"A decimal of over {_MAX_DIGITS} digits, as in {listed(wide)},"
            frame = _by_pyarrow(source, fault, "floats or text", notes)
    return as_pandas_had_it(frame, metadata.get("pandas"))


def _metadata(source: bytes | Path) -> Mapping[str, str]:
    if isinstance(source, bytes):
        return pl.read_parquet_metadata(source)
    with source.open("rb") as file:  # A name would be taken for a glob.
        return pl.read_parquet_metadata(file)


def _scan(source: bytes | Path, *, has_arrow_schema: bool) -> pl.LazyFrame:
    """Without an Arrow schema, times in nanoseconds are read as microseconds.

    They are mostly Spark's INT96, whose years before 1677 and after 2262 would overflow.
    """
    frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    schema = frame.collect_schema()
    int96 = [name for name, dtype in schema.items() if dtype == pl.Datetime("ns")]
    if has_arrow_schema or not int96:
        return frame
    return pl.scan_parquet(
        source,
        glob=False,
        hive_partitioning=False,
        schema=dict(schema) | dict.fromkeys(int96, pl.Datetime("us")),
        cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
    )


def _arrow_fields(encoded: str | None) -> list[Any]:
    """The fields of the Arrow schema in a file. polars panics on some, so it cannot be asked."""
    if not encoded:
        return []
    import nanoarrow

    try:
        return list(nanoarrow.ArrayStream.from_readable(base64.b64decode(encoded)).schema.fields)
    except (RuntimeError, ValueError):  # A type that is newer than nanoarrow.
        return []


def _has_odd_zone(field: Any) -> bool:
    if field.type.name == "TIMESTAMP":
        return bool(field.timezone) and not is_known_zone(field.timezone)
    return any(map(_has_odd_zone, field.fields))


def _is_wide(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_is_wide(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _is_wide(dtype.inner)
    return isinstance(dtype, pl.Decimal) and dtype.precision > _MAX_DIGITS


def _by_pyarrow(source: bytes | Path, fault: str, remedy: str, notes: list[Note]) -> pl.LazyFrame:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError(
            f"{fault} needs pyarrow. Run `pip install pyarrow`, or convert the column to {remedy}."
        ) from None
    stored = pa.BufferReader(source) if isinstance(source, bytes) else source
    try:
        with pq.ParquetFile(stored, coerce_int96_timestamp_unit="us") as file:
            return from_arrow(file.read(), notes).lazy()
    except pa.ArrowException as error:
        raise InputError(f"It seems damaged: {error}") from error
