"""Convert a pandas frame, or one that pandas stored in Parquet or Arrow, to polars.

Either way, a named index becomes the first columns, any other index is dropped, and categories
become `pl.Categorical`. Neither pandas nor pyarrow is imported for a stored frame.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.cells.inferring import zone_note
from rankwise.reading.formats.stored_types import from_decimals
from rankwise.reading.layout.names import all_matches
from rankwise.reading.readings import Readings

_SAMPLE = 10_000
_UNNAMED = (None, "__null_dask_index__")
_PERIODS = {"period[D]": "D", "period[M]": "M", "period[Y-DEC]": "Y", "period[A-DEC]": "Y"}


def index_levels(source: Any) -> dict[int, Any]:
    """The names of the levels of a frame's index that become columns, by their level."""
    return {
        level: name
        for level, name in enumerate(source.index.names)
        if name not in _UNNAMED and name not in source.columns
    }


def pandas_columns(source: Any, levels: Sequence[int]) -> list[Any]:
    """These `levels` of the index, and then the columns, each as a pandas series."""
    index = [source.index.get_level_values(level).to_series() for level in levels]
    return [*index, *(column for _, column in source.items())]


def with_categories(source: Any, columns: Sequence[bool]) -> Any:
    """Some `columns` of a frame, in which text is expected to repeat, with that as categories."""
    chosen = source.loc[:, columns].copy(deep=False)
    for place in range(chosen.shape[1]):
        chosen.isetitem(place, _as_categories(chosen.iloc[:, place]))
    return chosen


def _as_categories(column: Any) -> Any:
    """A pandas column of Python strings as categories. Any other column is returned as it is.

    That is several times faster than converting each string to polars.
    """
    import pandas as pd

    holds_objects = column.dtype == object or getattr(column.dtype, "storage", None) == "python"
    if column.empty or not holds_objects:
        return column
    cells, rows = np.asarray(column), slice(None)
    # Equal cells are often one object, as after read_csv. Its address is then quickest to compare.
    addresses = np.frombuffer(cells.tobytes(), np.intp)
    if len(pd.unique(addresses[:_SAMPLE])) < _SAMPLE // 2:
        rows = pd.factorize(addresses, size_hint=_SAMPLE)[0]
        examples = np.empty(rows.max() + 1, np.int64)
        examples[rows] = np.arange(len(rows))
        cells = cells[examples]
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells))
    except TypeError:  # A cell such as a list cannot be hashed.
        return column
    if set(map(type, numbers)) != {str}:
        return column
    return pd.Categorical.from_codes(codes[rows], pd.Index(list(numbers), dtype=object))


def from_pandas(columns: Sequence[Any], names: Sequence[str], notes: list[Note]) -> pl.DataFrame:
    """Convert column by column, which needs no pyarrow and handles objects of mixed types."""
    converted = {}
    for name, column in zip(names, columns, strict=True):
        arrow_type = getattr(column.dtype, "pyarrow_dtype", column.dtype)
        if getattr(arrow_type, "tz", None) is not None:
            column = column.dt.tz_localize(None)
            notes.append(zone_note(name))
        converted[name] = _from_column(column)
    return pl.DataFrame(converted)


def with_stored_commas(source: Any, readings: Readings) -> Any:
    """Write the floats in a pandas column of objects with a comma, if its text is read with one.

    A column that mixes floats and text becomes text, in which 1.234 would then mean 1234.
    """
    commas = [name for name, reading in readings.items() if reading.decimal == ","]
    if not commas or not hasattr(type(source), "isetitem"):
        return source
    source, names = source.copy(deep=False), [str(name).strip() for name in source.columns]
    wanted = all_matches(commas, names)
    for place, name in enumerate(names):
        cells = source.iloc[:, place]
        if name in wanted and cells.dtype == object and any(isinstance(c, str) for c in cells):
            source.isetitem(place, cells.map(with_comma))
    return source


def with_comma(cell: Any) -> Any:
    """A float as text with a decimal comma. Any other cell is unchanged."""
    return str(cell).replace(".", ",") if isinstance(cell, float) and cell == cell else cell


def as_pandas_had_it(frame: pl.LazyFrame, metadata: str | bytes | None) -> pl.LazyFrame:
    """Restore the index and the categories from the `metadata` that pandas stores, if any."""
    if not metadata:
        return frame
    schema = frame.collect_schema()
    try:
        stored = json.loads(metadata)
        described = {one.get("field_name", one["name"]): one for one in stored["columns"]}
        index = list(stored["index_columns"])
        places = {name: pl.nth(place) for place, name in enumerate(schema)}
        columns = {
            name: _restored(column, schema[name], described.get(name, {}))
            for name, column in places.items()
        }
        levels = [
            (described[level]["name"], columns.pop(level))
            if isinstance(level, str)
            else (level["name"], _range_index(level, frame))
            for level in index
            if not isinstance(level, str) or level in columns
        ]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"What pandas stored about its columns is damaged: {error!r}.") from error
    named = {
        str(name): values
        for name, values in levels
        if name not in _UNNAMED and str(name) not in columns and values is not None
    }
    return frame.select(values.alias(name) for name, values in (named | columns).items())


def _range_index(level: dict[str, Any], frame: pl.LazyFrame) -> pl.Expr | None:
    """A range is stored by its bounds. They no longer hold if rows were taken out since."""
    start, stop, step = level["start"], level["stop"], level["step"]
    if level["name"] is None or len(range(start, stop, step)) != _height(frame):
        return None
    return pl.int_range(pl.len(), dtype=pl.Int64) * int(step) + int(start)


def _height(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _restored(column: pl.Expr, dtype: pl.DataType, described: dict[str, Any]) -> pl.Expr:
    kind = str(described.get("numpy_type"))
    if described.get("pandas_type") == "categorical" and not dtype.is_nested():
        if isinstance(dtype, pl.Categorical | pl.Enum):
            return column
        return column.map_batches(_spelled, pl.String, is_elementwise=True).cast(pl.Categorical)
    if kind.startswith("period[") and isinstance(dtype, pl.BaseExtension):
        return _periods(column.ext.storage(), kind)
    return column


def _spelled(column: pl.Series) -> pl.Series:
    """Spell categories as Python does, which differs from polars for booleans and times."""
    values = column.drop_nulls().unique()
    texts = pl.Series([str(value) for value in values], dtype=pl.String)
    return column.replace_strict(values, texts, default=None, return_dtype=pl.String)


def _periods(ordinals: pl.Expr, kind: str) -> pl.Expr:
    """Spell days, months, quarters and years as pandas does. It counts them from 1970."""
    if kind == "period[Q-DEC]":
        return pl.format("{}Q{}", ordinals // 4 + 1970, ordinals % 4 + 1)
    match _PERIODS.get(kind):
        case "D":
            return ordinals.cast(pl.Date).cast(pl.String)
        case "M":
            return pl.date(ordinals // 12 + 1970, ordinals % 12 + 1, 1).dt.to_string("%Y-%m")
        case "Y":
            return (ordinals + 1970).cast(pl.String)
    return ordinals


def _from_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        labels = pl.Series([*map(str, column.cat.categories), None], dtype=pl.Categorical)
        return labels.gather(column.cat.codes.to_numpy().astype(np.int64))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        values = column.to_numpy()
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "s":
            values = values.astype(f"{values.dtype.kind}8[ms]")
        return pl.Series(values, nan_to_null=True)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # Numbers with a mask for gaps.
        values = column.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return pl.Series(values).set(pl.Series(column.isna().to_numpy()), None)
    if getattr(dtype, "storage", None) == "pyarrow" and "decimal" not in dtype.name:
        return pl.Series(column.array.__arrow_array__())
    if set(map(type, column.to_numpy())) == {str}:  # Plain text needs no look at each cell.
        return pl.Series(column.tolist(), dtype=pl.String)
    cells = [
        None if missing else _plain(cell)
        for cell, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {int, Decimal}:
        return from_decimals(cells)
    if float in kinds and kinds <= {int, float, Decimal}:
        return pl.Series([None if cell is None else float(cell) for cell in cells])
    if len(kinds) <= 1 and not any(kind.__name__ in ("Period", "Interval") for kind in kinds):
        try:
            return pl.Series(cells)
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(cells, dtype=pl.Object)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _plain(cell: Any) -> Any:
    """NumPy's values as Python's. pandas reads a list of text from Parquet as an array."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "OU":
        return cell.tolist()
    return cell.item() if isinstance(cell, np.number | np.bool_) else cell
