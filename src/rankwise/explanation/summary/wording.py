"""Write a condition as a person would: `rooms = 3`, and not `3 <= rooms < 4`."""

import math
from typing import Any

import numpy as np
import polars as pl

from rankwise.rules.conditions import Condition, Equals, Interval, PartInterval, PartOneOf


def simplest(condition: Condition, table: pl.DataFrame) -> Condition:
    """A condition that selects the same rows of the table."""
    match condition:
        case PartInterval(name, low, high, part) if (high or 24) == (low or 0) + 1:  # type: ignore[operator]
            return PartOneOf(name, (low or 0,), False, part)
        case Interval(name, None | int() | float() as low, int() | float() as high):
            value = _only_value(table[name], low, high)
            return condition if value is None else Equals(name, value)
    return condition


def _only_value(column: pl.Series, low: float | None, high: float) -> int | None:
    """The whole number at the start of the interval, if the column has no other value in it.

    Without a lower bound, that is only said of 0, or of the one whole number below `high`.
    """
    first: Any = column.min() if low is None else low
    is_narrow, is_zero = high - first <= 1, low is None and first == 0
    if low is None and not (is_narrow or is_zero):
        return None
    if not abs(first) < 2**24:  # Above, a float32 is not exact.
        return None
    if column.dtype.is_integer() and is_narrow:
        return math.ceil(first) if math.ceil(first) < high else None
    values, only = column.drop_nulls().to_numpy(), math.ceil(first)
    values = values[~np.isnan(values)]
    is_alone = (values[(values >= first) & (values < high)] == only).all() and only < high
    return only if is_alone and (is_zero or (values == np.floor(values)).all()) else None
