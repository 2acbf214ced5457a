"""Encode one row of ordinary cells in plain Python, as a frame library would take far longer.

Each function gives None for anything else, such as a number written as text. The row then takes
the way of a batch, which alone decides on errors and warnings.
"""

import math
import sys
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.forks import check_polars_works
from rankwise.features.encoded_column import DAYS_PER_MILLISECOND, Column

_NUMBERS = {float, int, bool, np.bool_, *(np.dtype(code).type for code in "bhilqBHILQfd")}
_PLAIN_TYPES = "Float", "Int", "UInt", "Boolean", "String", "Categorical", "Enum", "Null"
_LARGEST = 2**53  # Up to here, a float holds every whole number.
_EPOCH, _MILLISECOND = datetime(1970, 1, 1), timedelta(milliseconds=1)


def encode_one_row(X: Any, columns: Sequence[Column], *, named: bool) -> Floats | None:
    """The features of X, of shape (1, width), if it is one row that has all the `columns`."""
    cells = _cells_by_name(X, columns) if named else _cells_in_order(X)
    if cells is None or len(cells) != len(columns):
        return None
    features: list[float] = []
    for column, cell in zip(columns, cells, strict=True):
        if (found := _encode_cell(column, cell)) is None:
            return None
        features += found
    return np.array([features], np.float64)


def is_gap(cell: Any) -> bool:
    """None, NaN, or one of pandas' two markers."""
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _cells_by_name(X: Any, columns: Sequence[Column]) -> Sequence[Any] | None:
    if type(X) is list and len(X) == 1 and type(X[0]) is dict:
        X = X[0]
    if type(X) is dict:
        names, cells = list(X), list(X.values())
    elif _is_a(X, "pandas", "Series") and X.dtype.kind in "biufO":
        names, cells = X.index.tolist(), X.tolist()
    elif (row := _row_of_frame(X)) is not None:
        names, cells = X.columns if type(X.columns) is list else X.columns.tolist(), row
    else:
        return _cells_in_order(X)
    if not all(type(name) is str and name == name.strip() for name in names):
        return None
    by_name = dict(zip(names, cells, strict=True))
    found = [by_name[column.name] for column in columns if column.name in by_name]
    return found if len(by_name) == len(names) else None


def _cells_in_order(X: Any) -> Sequence[Any] | None:
    if type(X) is np.ndarray and X.ndim == 2 and len(X) == 1 and X.dtype.kind in "biufO":
        X = X.tolist()
    if type(X) is list and len(X) == 1 and type(X[0]) in (list, tuple):
        return list(X[0])
    return _row_of_frame(X)


def _row_of_frame(X: Any) -> list[Any] | None:
    if _is_a(X, "pandas", "DataFrame") and len(X) == 1:
        cells, dtypes = X.to_numpy(object)[0].tolist(), X.dtypes.tolist()
        return list(map(_pandas_cell, cells, dtypes))
    if _is_a(X, "polars", "DataFrame") and len(X) == 1:
        check_polars_works()
        is_plain = all(type(dtype).__name__.startswith(_PLAIN_TYPES) for dtype in X.dtypes)
        return list(X.row(0)) if is_plain else [_polars_cell(cells) for cells in X.get_columns()]
    return None


def _pandas_cell(cell: Any, dtype: Any) -> Any:
    """Categories are text, whatever their type."""
    return str(cell) if type(dtype).__name__ == "CategoricalDtype" and not is_gap(cell) else cell


def _polars_cell(cells: Any) -> Any:
    """A date goes through NumPy, as it may be too late for Python. An unusual type gives `...`."""
    kind = type(cells.dtype).__name__
    if kind in ("Date", "Datetime") and not getattr(cells.dtype, "time_zone", None):
        return None if cells.has_nulls() else cells.to_numpy()[0]
    return cells[0] if kind.startswith(_PLAIN_TYPES) else ...


def _is_a(X: Any, library: str, name: str) -> bool:
    """Test the type of X without importing its library."""
    return type(X) is getattr(sys.modules.get(library), name, None)


def _encode_cell(column: Column, cell: Any) -> list[float] | None:
    if column.words:
        return None
    kind = column.kind
    if kind == "number" and type(cell) in _NUMBERS and _is_moderate(cell):
        features = [cell]
    elif is_gap(cell):
        blank = [column.fill] if kind in ("number", "date") else [0.0] * len(column.categories)
        return blank + [1.0] * column.has_gaps
    elif kind == "text" and _is_tidy_text(cell):
        features = [0.0] * len(column.categories)
        if cell in column.places:
            features[column.places[cell]] = 1.0
        elif column.reading.respelled(cell) != cell:
            return None
    elif kind == "date" and (days := _days(cell)) is not None:
        features = [days]
    elif kind == "empty" and type(cell) in (str, *_NUMBERS):
        features = []
    else:
        return None
    return [*features, 0.0] if column.has_gaps else features


def _is_moderate(number: Any) -> bool:
    return bool(abs(number if type(number) is int else float(number)) < _LARGEST)


def _is_tidy_text(cell: Any) -> bool:
    if type(cell) is not str or not cell.isprintable():
        return False
    return "" != cell == cell.strip() and unicodedata.is_normalized("NFC", cell)


def _days(cell: Any) -> float | None:
    """The days since 1970 of a date, or of a time in whole milliseconds that has no zone."""
    if type(cell) is np.datetime64:
        cell = rounded.item() if (rounded := cell.astype("M8[ms]")) == cell else None
    elif type(cell) is date:
        cell = datetime(cell.year, cell.month, cell.day)
    elif _is_a(cell, "pandas", "Timestamp") and not cell.nanosecond and 1 <= cell.year <= 9999:
        cell = cell.to_pydatetime()
    if type(cell) is not datetime or cell.tzinfo or cell.microsecond % 1000:
        return None
    return (cell - _EPOCH) // _MILLISECOND * DAYS_PER_MILLISECOND
