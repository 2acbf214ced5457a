"""Write a condition as a person would: `rooms = 3`, and not `3 <= rooms < 4`."""

import polars as pl

from rankwise.rules.conditions import Condition, Equals, Interval, PartInterval, PartOneOf


def simplest(condition: Condition, table: pl.DataFrame) -> Condition:
    """A condition that selects the same rows of the table."""
    match condition:
        case PartInterval(name, low, high, part) if (high or 24) == (low or 0) + 1:  # type: ignore[operator]
            return PartOneOf(name, (low or 0,), False, part)
        case Interval(name, None | int() | float() as low, int() | float() as high):
            column = table[name].cast(pl.Float64).fill_nan(None).drop_nulls()
            first = column.min() if low is None else low
            if not isinstance(first, int | float) or max(abs(first), abs(high)) >= 2**24:
                return condition
            inside = column.filter(column.is_between(first, high, "left"))
            if inside.is_empty() or (value := inside[0]) != inside.min() or value != inside.max():
                return condition
            is_whole = (column == column.floor()).all()
            if (is_whole and high - first <= 1) or (low is None and value == 0):
                return Equals(name, int(value))
    return condition
