"""Convert any data frame to polars. Its text is read as the same text in a file would be.

The exception is a few distinct whole numbers, because `astype(str)` is how people mark codes.
A lazy frame that cannot be read in batches, such as Spark's, is collected only if it is small.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.reading import limits
from rankwise.reading.cells.inferring import spelling_notes, type_columns
from rankwise.reading.cells.text import MANY, cleaned, is_text, normalized, stripped
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats import pandas_frames, stored_types
from rankwise.reading.layout.names import all_matches, tidy_names, with_exact_names
from rankwise.reading.messages import AmbiguousColumnsError, detailed_note
from rankwise.reading.readings import ColumnReading, Readings, readings_of
from rankwise.reading.table import Originals, Table, tidied

_NO_OPTIONS = FileOptions()
_SAMPLE = 1_000
_POINT = " point"  # No other name starts with a space.

_BATCHED_ENGINES = ("POLARS", "DUCKDB")
_WRITING_PARQUET = {
    "pyspark": 'frame.write.parquet("folder")',
    "sqlframe": 'frame.write.parquet("folder")',
    "ibis": 'table.to_parquet("file")',
    "daft": 'frame.write_parquet("folder")',
}


def read_frame(
    source: Any,
    text: Sequence[str],
    options: FileOptions = _NO_OPTIONS,
    earlier: Sequence[Note] = (),
) -> Table:
    """Read a frame, which is not changed. Categories and the columns in `text` stay text."""
    check_polars_works()  # A ranker's `predict` first needs polars here.
    notes = list(earlier)
    frame = to_polars(source, notes)
    given = frame.columns
    if (names := tidy_names(given, notes)) != given:
        frame = frame.clone()
        frame.columns = names
    keep = all_matches(text, names)
    changed, texts = [], []
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if is_text(dtype) or dtype == pl.Null:
            texts.append(name)
        elif stored_types.needs_converting(dtype):
            changed.append(stored_types.converted(frame[name], notes))
    untyped = [frame[name] for name in texts if name not in keep and frame[name].dtype == pl.String]
    codes = {column.name: ColumnReading("text") for column in untyped if are_few_codes(column)}
    untyped = [column for column in untyped if column.name not in codes]
    typed, readings = _typed_text(untyped, frame, options, notes)
    changed += typed
    is_typed = {column.name for column in typed}
    for name in texts:
        if name not in is_typed:
            column = frame[name].cast(pl.String)
            changed.append(_as_text(column, notes, keeps_spelling=name in keep))
    read = frame.with_columns(changed) if changed else frame
    labels = source.columns if hasattr(source, "iloc") else given  # pandas' are tidy by now.
    originals = Originals.of(tidied(labels), frame, read)
    readings = {**readings_of(source), **codes, **readings}
    return Table(read, tuple(notes), _readings=readings, _originals=originals)


def _as_text(column: pl.Series, notes: list[Note], *, keeps_spelling: bool) -> pl.Series:
    """Blank cells become null. The distinct values show whether any cell must change."""

    def tidy(cells: pl.Series) -> pl.Series:
        cells = cells.set(stripped(cells).is_null(), None)
        return cells if keeps_spelling else normalized(cells)

    values = column.unique().drop_nulls()
    if not (new := tidy(values)).equals(values):
        column, values = tidy(column), new.unique().drop_nulls()
    notes += spelling_notes(values)
    return column


def are_few_codes(column: pl.Series) -> bool:
    """Whether a text column holds only a few distinct whole numbers, such as "1" or "2.0"."""
    for cells in (column.head(_SAMPLE), column):  # The first rows rule out most columns.
        values = cleaned(cells.unique()).drop_nulls().unique()
        if len(values) > MANY or not values.str.contains(r"^-?[0-9]+(\.0)?$").all():
            return False
    return len(values) > 0


def stays_text(column: pl.Series) -> bool:
    """Whether a text column has few values, and needs no categorical type to be read as text."""
    return column.n_unique() <= MANY and (are_few_codes(column) or not _may_hold_values(column))


def to_polars(source: Any, notes: list[Note]) -> pl.DataFrame:
    """Convert a frame to polars, and leave its text as it is."""
    if isinstance(source, pl.DataFrame):
        return source
    source = nw.to_native(source, pass_through=True)
    try:
        source = collected_if_remote(source, notes)
        if nw.dependencies.is_dask_dataframe(source):
            source = source.compute()
        elif nw.dependencies.is_duckdb_relation(source):
            source = nw.from_native(source).collect().to_native()
        if nw.dependencies.is_pandas_dataframe(source):
            levels = pandas_frames.index_levels(source)
            names = tidy_names([*levels.values(), *source.columns], notes)
            columns = pandas_frames.pandas_columns(source, list(levels))
            return pandas_frames.from_pandas(columns, names, notes)
        if type(source).__module__.startswith("pyarrow") and hasattr(source, "schema"):
            frame = from_arrow(source, notes).lazy()
            metadata = (source.schema.metadata or {}).get(b"pandas")
            return pandas_frames.as_pandas_had_it(frame, metadata).collect()
        return _from_other(source)
    except InputError:
        raise
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        ImportError,
        OSError,
        ValueError,
    ) as error:
        raise InputError(f"The frame cannot be read: {error}") from error


def from_arrow(source: Any, notes: list[Note]) -> pl.DataFrame:
    """Convert a table, a batch or a stream of pyarrow, also with the types that polars refuses."""
    import pyarrow as pa

    table, columns = pa.table(source), []
    names = table.column_names
    if len(set(names)) < len(names):
        names = tidy_names(names, notes)
    for name, cells in zip(names, table.columns, strict=True):
        zone = getattr(cells.type, "tz", None)
        if pa.types.is_decimal256(cells.type):
            column = stored_types.from_decimals(cells.to_pylist())
        elif zone and not stored_types.is_known_zone(zone):
            column = pl.Series(name, cells.cast(pa.timestamp(cells.type.unit)))
            column = stored_types.local_times(column, zone, notes)
        elif pa.types.is_nested(cells.type) and re.search("tz=|decimal256", str(cells.type)):
            column = pl.Series(name, cells.to_pylist(), strict=False)
        else:
            column = pl.from_arrow(pa.table({"cells": cells})).to_series()  # type: ignore[union-attr]
        columns.append(column)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _from_other(source: Any) -> pl.DataFrame:
    frame = nw.from_native(source, pass_through=True)
    if frame is source and hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return pl.DataFrame(source)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            "The data must be the path of a file, or a data frame such as those of pandas, "
            f"polars and Arrow, but its type is {type(source).__name__}."
        )
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()


def _typed_text(
    columns: list[pl.Series], frame: pl.DataFrame, options: FileOptions, notes: list[Note]
) -> tuple[list[pl.Series], Readings]:
    """Return those of the text `columns` that hold something else, typed, and the readings.

    A column that could be read in two ways stays text, with a warning. That is no error, because
    most functions that take a frame have no option that would settle it.
    """
    cells = pl.DataFrame([stripped(column) for column in columns if _may_hold_values(column)])
    if cells.width and any(dtype.is_float() for dtype in frame.dtypes):
        cells = cells.with_columns(pl.lit(0.5).alias(_POINT))  # As in a file, floats show the mark.
    while cells.width:
        found: list[Note] = []
        try:
            exact = with_exact_names(replace(options, text=()), cells.columns)
            typed = type_columns(cells, exact, found)
        except AmbiguousColumnsError as error:
            notes.append(_ambiguous_note(error))
            cells = cells.drop(error.columns)
            continue
        names = [n for n, dtype in typed.schema.items() if dtype != pl.String and n != _POINT]
        notes += [_typed_note(typed[name]) for name in names]
        notes += [note for note in found if note.code != "similar-categories"]
        return [typed[name] for name in names], readings_of(typed)
    return [], {}


def _may_hold_values(column: pl.Series) -> bool:
    """A quick test that spares a column of words the full typing."""
    filled = column.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    return sample.str.contains(r"(?i)\d|^\s*(true|false)\s*$").any()


def _typed_note(column: pl.Series) -> Note:
    kind = "dates" if column.dtype.is_temporal() else "numbers"
    kind = "true and false" if column.dtype == pl.Boolean else kind
    text = f"Column {column.name!r} holds {kind} as text, and is read as {kind}."
    if column.dtype.is_temporal():
        return Note(text, "text-read-as-dates", columns=[column.name])
    return Note(text, "text-read-as-numbers", columns=[column.name])


def _ambiguous_note(error: AmbiguousColumnsError) -> Note:
    advice = " In Python, that is an option of `read_table`. For now, the column stays text."
    return detailed_note(
        *error.message, advice, code="ambiguous-text", severity="warning", columns=error.columns
    )


def collected_if_remote(source: Any, notes: list[Note]) -> Any:
    """Return the rows of such a frame. Anything else is returned as it is."""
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
    most = limits.MAX_COLLECTED_CELLS // max(len(frame.collect_schema()), 1)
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
