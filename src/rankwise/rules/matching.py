"""Compare a column with a condition's values, also if it was read with another type."""

import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Mask
from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.reading.cells.applying import apply_reading
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.cells.text import normalized
from rankwise.reading.layout.names import matches
from rankwise.reading.readings import ColumnReading
from rankwise.rules.values import Bound, Value, as_float32, fits_float32

_PLAIN_NUMBERS = {
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.Float32, pl.Float64),
}


def column_named(name: str, frame: pl.DataFrame) -> pl.Series:
    found = matches(name, frame.columns)
    if len(found) != 1:
        raise InputError(
            f"The rules need a column {name!r}, but the columns are "
            f"{listed(frame.columns, most=20) or 'none'}. Add it, empty where it is not known."
        )
    return frame[found[0]]


def is_missing(column: pl.Series) -> Mask:
    """Which rows hold null or NaN."""
    return _nan_as_null(column).is_null().to_numpy()


def equal_to(column: pl.Series, value: Value) -> Mask:
    """Which rows hold `value`."""
    column = widened(column)
    if _compares_exactly(column, value):
        return _unless_null(_numbers(column) == value, column)
    column = _nan_as_null(column)
    if not has_values(column):
        return np.zeros(len(column), bool)
    if isinstance(value, str) and column.dtype not in (pl.Date, pl.Datetime):
        return _filled(_equals_text(column, value))
    if isinstance(value, bool) and column.dtype == pl.String:
        column = apply_reading(column, ColumnReading("boolean"), [])
    value = _as_time(value, column) if isinstance(value, str) else value
    return _filled(as_type_of(value, column) == _comparable(value))


def between(column: pl.Series, low: Bound | None, high: Bound | None) -> Mask:
    """Which rows hold a value with `low <= value < high`, where None is unbounded."""
    if column.dtype == pl.Float32 and fits_float32(low) and fits_float32(high):
        low, high = as_float32(low), as_float32(high)  # Far faster than widening the column.
    else:
        column = widened(column)
    bounds = [bound for bound in (low, high) if bound is not None]
    if bounds and all(_compares_exactly(column, bound) for bound in bounds):
        numbers = _numbers(column)
        inside = numbers < high if low is None else numbers >= low
        return _unless_null(inside & (numbers < high) if len(bounds) == 2 else inside, column)
    column = _nan_as_null(column)
    if not has_values(column):
        return np.zeros(len(column), bool)
    mask = column.is_not_null().to_numpy()
    if low is not None:
        mask = mask & _filled(as_type_of(low, column) >= _comparable(low))
    if high is not None:
        mask = mask & _filled(as_type_of(high, column) < _comparable(high))
    return mask


def is_plain_number(dtype: pl.DataType) -> bool:
    """Whether NumPy has this type of number too."""
    return type(dtype) in _PLAIN_NUMBERS


def _compares_exactly(column: pl.Series, value: Value) -> bool:
    """Whether NumPy can compare them as they are, which is several times as fast as polars."""
    dtype = column.dtype
    if dtype == pl.Float64:
        return type(value) is float or (type(value) is int and abs(value) < 2**53)
    if dtype == pl.Float32:
        return type(value) is float and fits_float32(value) and float(np.float32(value)) == value
    return is_plain_number(dtype) and type(value) is int and abs(value) < 2**63


def _numbers(column: pl.Series) -> NDArray[Any]:
    """Whole numbers stay whole. What stands in the place of a null means nothing."""
    return (column.fill_null(0) if column.has_nulls() else column).to_numpy()


def _unless_null(mask: Mask, column: pl.Series) -> Mask:
    return mask & column.is_not_null().to_numpy() if column.has_nulls() else mask


def range_if_off_scale(column: pl.Series, bounds: Sequence[float]) -> tuple[float, float] | None:
    """The column's range, if one of the bounds seems 100 times too large or too small for it."""
    values = as_type_of(0.0, column).drop_nulls().to_numpy() if column.count() else np.zeros(0)
    sizes = abs(values[values != 0])  # 0 is the same on both scales.
    if len(sizes) and any(_is_off_scale(abs(b), sizes.min(), sizes.max()) for b in bounds):
        return values.min(), values.max()
    return None


def _is_off_scale(bound: float, least: float, most: float) -> bool:
    """Whether a bound is far outside a range, or across 1 from it, and fits once scaled by 100."""
    if bound < least and (bound <= 1 or 10 * bound < least):
        return least / 2 <= bound * 100 <= most * 2
    if bound > most and (most <= 1 or bound > 10 * most):
        return least / 2 <= bound / 100 <= most * 2
    return False


def widened(column: pl.Series) -> pl.Series:
    """Turn a narrow float into a float64 by way of its digits, so that 0.7 stays 0.7."""
    if column.dtype.is_float() and column.dtype != pl.Float64:
        return column.cast(pl.String).cast(pl.Float64)
    return column


def _nan_as_null(column: pl.Series) -> pl.Series:
    return column.fill_nan(None) if column.dtype.is_float() else column


def has_values(column: pl.Series) -> bool:
    """Whether any row has a value. Values that no condition can compare raise an error."""
    if not column.count():
        return False
    if column.dtype.is_nested() or column.dtype.is_object():
        raise InputError(
            f"Column {column.name!r} holds lists, records or objects, but the rules expect "
            "one plain value a row."
        )
    return True


def _equals_text(column: pl.Series, text: str) -> pl.Series:
    """A code such as "2" also matches the 2.0 that it becomes in a column with a missing value."""
    if column.dtype == pl.Boolean:
        if text.lower() not in ("true", "false"):
            raise InputError(
                f"Column {column.name!r} holds booleans, but the rules expect {text!r}."
            )
        return column == (text.lower() == "true")
    if column.dtype.is_numeric():
        return column == pl.Series([text]).cast(pl.Float64, strict=False)
    if column.dtype == pl.Binary:
        return column == pl.Series([text.encode()])
    if isinstance(column.dtype, pl.Enum) and text in column.dtype.categories:
        return column == text
    return normalized(column.cast(pl.String)) == unicodedata.normalize("NFC", text)


def _as_time(text: str, column: pl.Series) -> datetime:
    """A date in a saved rule is text. Its time zone is dropped, as the column's was."""
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        raise InputError(
            f"Column {column.name!r} holds dates, but the rules expect text such as {text!r}."
        ) from None


def _filled(found: pl.Series) -> Mask:
    return (found.fill_null(False) if found.has_nulls() else found).to_numpy()


def _comparable(value: Any) -> Any:
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return int(value) if isinstance(value, bool) else value


def as_type_of(value: Any, column: pl.Series) -> pl.Series:
    """`column` as numbers or as times, whichever `value` is."""
    if column.dtype == pl.Int64 and type(value) is int and abs(value) < 2**63:
        return column  # The usual case, which needs no cast.
    if not isinstance(value, date):
        numbers = as_numbers(apply_reading(column, ColumnReading(), []))
        if numbers.dtype.is_float() or not isinstance(value, int) or abs(value) >= 2**100:
            return numbers.cast(pl.Float64).fill_nan(None)
        return numbers.cast(pl.Int128)
    column = apply_reading(column, ColumnReading("date"), [])
    if column.dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"Column {column.name!r} must hold dates, not {column.dtype} values.")
    return column.cast(pl.Datetime("us"))
