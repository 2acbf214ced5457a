"""Convert any data frame to polars, and to the few types that the rest of the code expects."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.cells.columns import duration_note, spelling_notes, zone_note
from rankwise.reading.cells.dates import parse_dates
from rankwise.reading.cells.numbers import are_codes
from rankwise.reading.cells.text import MANY, first, stripped, unread, without_markers
from rankwise.reading.hints import Hints
from rankwise.reading.layout.names import all_matches, tidy_names
from rankwise.reading.messages import detailed_note
from rankwise.reading.originals import Originals, tidied
from rankwise.reading.table import Table

_TO_CONVERT = {
    pl.String,
    pl.Categorical,
    pl.Enum,
    pl.Null,
    pl.Decimal,
    pl.Float16,
    pl.Int128,
    pl.UInt128,
    pl.Duration,
    pl.Datetime,
}


def read_frame(source: Any, text: Sequence[str]) -> Table:
    """Read a frame. Its types are respected, and the frame itself is not changed."""
    notes: list[Note] = []
    categories: set[str] = set()
    frame = source if isinstance(source, pl.DataFrame) else _to_polars(source, categories, notes)
    given = frame.columns
    if (names := tidy_names(given, notes)) != given:
        frame = frame.clone()
        frame.columns = names
    keep = categories | all_matches(text, names)
    converted = [
        _convert(frame[name], keep, notes)
        for name, dtype in zip(names, frame.dtypes, strict=True)
        if type(dtype) in _TO_CONVERT
    ]
    typed = frame.with_columns(converted) if converted else frame
    labels = (
        source.columns if hasattr(source, "iloc") else given
    )  # Those of pandas are tidy by now.
    return Table(typed, tuple(notes), originals=Originals.of(tidied(labels), frame, typed))


def read_parquet(data: bytes, hints: Hints) -> Table:
    """Read the bytes of a Parquet file as a frame."""
    return read_frame(pl.read_parquet(data), hints.text)


def _to_polars(source: Any, categories: set[str], notes: list[Note]) -> pl.DataFrame:
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(source):
        return _from_pandas(source, categories, notes)
    frame = nw.from_native(source, pass_through=True)
    if frame is source and hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return pl.DataFrame(source)  # Such as a record batch.
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            "The data must be the path of a file, or a data frame such as those of pandas, "
            f"polars and Arrow, but its type is {type(source).__name__}."
        )
    try:
        return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()
    except (pl.exceptions.PolarsError, ImportError, OSError, ValueError) as error:
        raise InputError(f"The frame cannot be read: {error}") from error


def _from_pandas(source: Any, categories: set[str], notes: list[Note]) -> pl.DataFrame:
    """Convert column by column, which needs no pyarrow and handles objects of mixed types."""
    index = source.index
    columns = [
        (name, index.get_level_values(level).to_series())
        for level, name in enumerate(index.names)
        if name is not None and name not in source.columns
    ]
    columns += source.items()
    names = tidy_names((label for label, _ in columns), notes)
    converted = {}
    for name, (_, column) in zip(names, columns, strict=True):
        if column.dtype.name == "category":
            categories.add(name)
        if getattr(column.dtype, "tz", None) is not None:
            column = column.dt.tz_localize(None)
            notes.append(zone_note(name))
        converted[name] = _from_pandas_column(column)
    return pl.DataFrame(converted)


def _from_pandas_column(column: Any) -> pl.Series:
    import numpy as np

    if column.dtype.name == "category":
        labels = pl.Series([*map(str, column.cat.categories), None], dtype=pl.String)
        return labels.gather(column.cat.codes.to_numpy().astype(np.int64))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        values = column.to_numpy()
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "s":
            values = values.astype(f"{values.dtype.kind}8[ms]")
        return pl.Series(values)
    cells = [
        None if missing else cell.item() if isinstance(cell, np.number | np.bool_) else cell
        for cell, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64)
    if len(kinds) <= 1 and not any(kind.__name__ in ("Period", "Interval") for kind in kinds):
        try:
            return pl.Series(cells)
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(cells, dtype=pl.Object)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _convert(column: pl.Series, keep: Collection[str], notes: list[Note]) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone is not None:
            notes.append(zone_note(column.name))
        return column.dt.replace_time_zone(None)
    if dtype == pl.Duration:
        notes.append(duration_note(column.name))
        return _seconds(column)
    if dtype.is_integer():
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.count() == column.count() else column.cast(pl.String)
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    column = column.cast(pl.String)
    cells = stripped(column)
    column = column.set(cells.is_null(), None)
    if dtype == pl.String and column.name not in keep:
        column = _text_as_dates(_text_as_numbers(column, cells, notes), cells, notes)
    notes += spelling_notes(column)
    return column


def _seconds(column: pl.Series) -> pl.Series:
    """Convert to seconds in NumPy. polars may multiply by an inverse, giving 60.00000000000001."""
    ticks = column.to_physical().cast(pl.Float64).to_numpy()
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[column.dtype.time_unit]  # type: ignore[attr-defined]
    return pl.Series(column.name, ticks / per_second, nan_to_null=True)


def _text_as_dates(column: pl.Series, cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Convert to dates if the text has many distinct values and each is an ISO date."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d").all() or cells.n_unique() <= MANY:
        return column
    values = parse_dates(cells, "dmy")
    if unread(cells, values).any():
        return column
    text = f"Column {column.name!r} holds dates as text, and is read as dates."
    notes.append(Note(text, "text-read-as-dates", columns=[column.name]))
    return values


def _text_as_numbers(column: pl.Series, cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Convert to numbers if the text has many distinct values and each is a number or missing."""
    values = cells.cast(pl.Float64, strict=False)
    if values.drop_nulls().n_unique() <= MANY or are_codes(cells):
        return column
    cells = without_markers(cells)
    if (typos := unread(cells, values)).any():
        if int(typos.sum()) < values.count():
            notes.append(
                detailed_note(
                    f"Column {column.name!r} is mostly numbers, but is kept as text "
                    "because of cells "
                    "such as ",
                    first(cells, typos),
                    ".",
                    code="kept-as-text",
                    severity="warning",
                    columns=[column.name],
                )
            )
        return column
    text = f"Column {column.name!r} holds numbers as text, and is read as numbers."
    notes.append(Note(text, "text-read-as-numbers", columns=[column.name]))
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.count() == cells.count() else cells.cast(pl.Float64)
