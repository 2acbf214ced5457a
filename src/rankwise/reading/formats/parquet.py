"""Read a Parquet file, or a folder of Parquet parts, as the frame that was written."""

import base64
import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed, natural_key
from rankwise.reading.cells.numbers import with_plain_integers
from rankwise.reading.file_options import Hints
from rankwise.reading.formats.file_bytes import is_parquet, reading
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.formats.pandas_frames import as_pandas_had_it
from rankwise.reading.formats.parquet_footer import MAX_DIGITS, with_plain_footer
from rankwise.reading.formats.stored_types import from_decimals, is_known_zone, local_times
from rankwise.reading.table import Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_TIME_UNITS: dict[str, Any] = {"SECOND": "ms", "MILLI": "ms", "MICRO": "us", "NANO": "ns"}


def read_parquet(data: bytes, hints: Hints) -> Table:
    """Read the bytes of a Parquet file as a frame."""
    notes: list[Note] = []
    return read_frame(scan_parquet(data, notes).collect(), hints.text, hints, notes)


def read_folder(folder: Path, hints: Hints) -> Table:
    """Read the Parquet parts in a folder as one table."""
    paths, frames = folder_parts(folder), []
    notes: list[Note] = []
    for path, keys in zip(paths, partition_keys(paths, folder), strict=True):
        with reading(path):
            hints.refuse_sheet()
            frames.append(scan_parquet(path, notes, keys).collect())
            if differing := set(frames[0].columns).symmetric_difference(frames[-1].columns):
                raise InputError(
                    f"All the files must have the columns of the first, but it differs in "
                    f"{listed(sorted(differing))}."
                )
    with reading(folder):
        frame = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
        return read_frame(frame, hints.text, hints, list(dict.fromkeys(notes)))


def scan_parquet(
    source: bytes | Path, notes: list[Note], keys: pl.DataFrame | None = None
) -> pl.LazyFrame:
    """Scan a file. `keys` is its row of `partition_keys`, which become its last columns."""
    source = source if isinstance(source, bytes) else source.absolute()
    metadata = _metadata(source)
    fields = _arrow_fields(metadata.get("ARROW:schema"))
    if any(map(_has_unknown_zone, fields)):
        frame = _rewritten(source, fields, notes)
    else:
        frame = _scan(source, has_arrow_schema="ARROW:schema" in metadata)
        if any(map(_is_wide, frame.collect_schema().dtypes())):
            frame = _rewritten(source, fields, notes)
    frame = as_pandas_had_it(frame, metadata.get("pandas"))
    if keys is None:
        return frame
    own = frame.collect_schema()
    return frame.with_columns(
        pl.lit(key[0], key.dtype).alias(key.name) for key in keys if key.name not in own
    )


def holds_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return is_parquet(file.read(1_000))


def check_outside_tables(paths: Sequence[Path]) -> None:
    """Refuse files or folders inside a table whose log says which of its files are current."""
    above: dict[Path, Path] = {}
    for path in {path.parent: path for path in paths}.values():
        above |= dict.fromkeys(path.resolve().parents, path)
    for folder, path in above.items():
        with reading(path):
            _refuse_logged(folder, f"It is inside {folder},")


def _refuse_logged(folder: Path, subject: str) -> None:
    for log, kind in _TABLE_LOGS.items():
        if os.path.isdir(folder / log):  # noqa: PTH112
            raise InputError(
                f"{subject} a {kind} table, whose files may hold rows that were deleted. Give a "
                "frame from a reader of that format, or export the table to plain Parquet."
            )


def folder_parts(folder: Path) -> list[Path]:
    """List the Parquet files under a folder. As in Spark, names that start with _ or . are not."""
    parts = []
    check_outside_tables([folder])
    with reading(folder):
        for parent, folders, files in os.walk(folder, onerror=_raise):
            _refuse_logged(Path(parent), "It is")
            folders[:] = [name for name in folders if name[0] not in "_." or "=" in name]
            paths = (Path(parent, name) for name in files if name[0] not in "_.")
            parts += [path for path in paths if path.is_file() and path.stat().st_size]
        if not parts or (other := next((p for p in parts if not holds_parquet(p)), None)):
            fault = f"{other} is not Parquet" if parts else "it has no Parquet files"
            raise InputError(f"It is a folder, and {fault}. Name the file to read.")
    return sorted(parts, key=lambda path: natural_key(str(path)))


def partition_keys(paths: Sequence[Path], root: Path) -> list[pl.DataFrame | None]:
    """For each file, a row of the values in its folders under `root`, such as `year=2024`."""
    folders = (Path(os.path.relpath(path, root)).parent.parts for path in paths)
    rows = [dict(map(_key_and_value, (n for n in names if "=" in n[1:]))) for names in folders]
    if not any(rows):
        return [None] * len(paths)
    names = dict.fromkeys((name for row in rows for name in row), pl.String)
    keys = with_plain_integers(pl.DataFrame(rows, names))
    return list(keys.iter_slices(1))


def _key_and_value(folder: str) -> tuple[str, str | None]:
    key, _, value = folder.partition("=")
    return unquote(key), None if value == _HIVE_NULL else unquote(value)


def _raise(error: OSError) -> None:
    raise error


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


def _has_unknown_zone(field: Any) -> bool:
    if field.type.name == "TIMESTAMP":
        return bool(field.timezone) and not is_known_zone(field.timezone)
    return any(map(_has_unknown_zone, field.fields))


def _is_wide(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_is_wide(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _is_wide(dtype.inner)
    return isinstance(dtype, pl.Decimal) and dtype.precision > MAX_DIGITS


def _rewritten(source: bytes | Path, fields: list[Any], notes: list[Note]) -> pl.LazyFrame:
    """Read a file that polars refuses as it is. All of the file is held in memory for that."""
    data = source if isinstance(source, bytes) else source.read_bytes()
    try:
        plain, scales = with_plain_footer(data)
    except (LookupError, ValueError) as error:
        raise InputError("It seems damaged: its footer cannot be read.") from error
    columns = {c.name: c for c in _scan(plain, has_arrow_schema=bool(fields)).collect()}
    for name, scale in scales.items():
        if name in columns and columns[name].dtype == pl.Binary:
            columns[name] = from_decimals([_decimal(cell, scale) for cell in columns[name]])
    for field in (field for field in fields if field.name in columns):
        column = columns[field.name]
        match field.type.name:
            case "TIMESTAMP" if field.timezone and is_known_zone(field.timezone):
                column = column.dt.convert_time_zone(field.timezone)
            case "TIMESTAMP" if field.timezone:
                column = local_times(column, field.timezone, notes)
            case "DURATION":
                ticks = column * 1_000 if field.unit.name == "SECOND" else column
                column = ticks.cast(pl.Duration(_TIME_UNITS[field.unit.name]))
            case "DICTIONARY" if column.dtype == pl.String:
                column = column.cast(pl.Categorical)
        columns[field.name] = column
    return pl.LazyFrame(columns)


def _decimal(cell: bytes | None, scale: int) -> Decimal | None:
    return None if cell is None else Decimal(f"{int.from_bytes(cell, signed=True)}e{-scale}")
