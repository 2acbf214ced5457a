"""The kinds of condition.

The basic ones test for a value, an interval or a missing value. The others test a set of values,
a part of a date, or the difference, product or ratio of two columns.
"""

import math
from dataclasses import dataclass
from datetime import date
from types import NoneType
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.notes import Note
from rankwise.core.shapes import count, number, one_of
from rankwise.rules import matching, values
from rankwise.rules.conditions.base import Condition
from rankwise.rules.scales import Scale, on_scale
from rankwise.rules.stored_columns import AS_READ, Stored
from rankwise.rules.values import BOUND, VALUE, Bound, Value, to_sql

# How the significance correction shares a numeric column's weight: among the intervals with no
# bound, one bound and two bounds, and the condition that the value is missing.
_INTERVAL_SHARES = (0.05, 0.65, 0.25)
_MISSING_SHARE = 0.05

# The values of each part, in order.
PARTS: dict[str, tuple[Any, ...]] = {
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "hour": tuple(range(24)),
}
_FIRST_NUMBER = {"weekday": 1, "month": 1, "hour": 0}  # In both polars and SQL.
_SQL_FIELDS = {"weekday": "ISODOW", "month": "MONTH", "hour": "HOUR"}

OPERATORS: dict[str, Any] = {"-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class Equals(Condition):
    """`column = value`. A missing value equals nothing."""

    value: Value

    shape: ClassVar = {"column": str, "value": VALUE}

    def select(self, frame: pl.DataFrame) -> Mask:
        return matching.equal_to(matching.column_named(self.column, frame), self.value)

    def __str__(self) -> str:
        return f"{self.column} = {self.label()}"

    def label(self) -> str:
        return values.to_text(self.value)

    def sql(self, stored: Stored = AS_READ) -> str:
        return stored[self.column].sql_equals(self.value)

    def operands(self) -> list[Value]:
        return [self.value]

    def shortfall(self, record: pl.DataFrame, scale: Scale) -> float | None:
        if isinstance(self.value, str | bool):
            return None
        return on_scale(self.value) - _own(self, record, self.value)

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        return _interval_choices(2, n_values) if ordered else n_values


@dataclass(frozen=True)
class Bounded(Condition):
    """`low <= subject < high`, where None is unbounded. No missing value is in an interval."""

    low: Bound | None
    high: Bound | None

    reading_order: ClassVar = 1

    def select(self, frame: pl.DataFrame) -> Mask:
        return matching.between(self.subject_values(frame), self.low, self.high)

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{values.to_text(self.low)} <= {self.subject} < {values.to_text(self.high)}"
        return f"{self.subject} {self.label() if self.bounds() else 'is not missing'}"

    def label(self) -> str:
        if self.low is None:
            return "(not missing)" if self.high is None else f"< {values.to_text(self.high)}"
        if self.high is None:
            return f">= {values.to_text(self.low)}"
        return f"[{values.to_text(self.low)}, {values.to_text(self.high)})"

    def sql(self, stored: Stored = AS_READ) -> str:
        name = self.subject_sql(stored)
        tests = [
            f"{name} {sign} {self._bound_sql(bound, stored)}"
            for sign, bound in [(">=", self.low), ("<", self.high)]
            if bound is not None
        ]
        return " AND ".join(tests) or f"{name} IS NOT NULL"

    def _bound_sql(self, bound: Bound, stored: Stored) -> str:
        is_on_column = self.subject == self.column
        return stored[self.column].sql_bound(bound) if is_on_column else values.to_sql(bound)

    def bounds(self) -> list[Bound]:
        return [bound for bound in (self.low, self.high) if bound is not None]

    def shortfall(self, record: pl.DataFrame, scale: Scale) -> float | None:
        """The upper bound is outside, so only a whole number has a nearest value below it."""
        own = _own(self, record, self.bounds()[0])
        if self.low is not None and (self.high is None or own < on_scale(self.low)):
            return (
                float(np.ceil(on_scale(self.low)) if scale.is_whole else on_scale(self.low)) - own
            )
        high = on_scale(self.high)
        return float(np.ceil(high) - 1 if scale.is_whole else high) - own

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        return _interval_choices(len(self.bounds()), n_values) if ordered else n_values


@dataclass(frozen=True)
class Interval(Bounded):
    """`low <= column < high`."""

    shape: ClassVar = {"column": str, "low": (NoneType, *BOUND), "high": (NoneType, *BOUND)}

    def joined(self, other: Condition) -> Condition | None:
        if type(other) is not Interval or other.column != self.column:
            return None
        lows: list[Any] = [low for low in (self.low, other.low) if low is not None]
        highs: list[Any] = [high for high in (self.high, other.high) if high is not None]
        return Interval(self.column, max(lows, default=None), min(highs, default=None))

    def scale_note(self, frame: pl.DataFrame) -> Note | None:
        bounds = [bound for bound in self.bounds() if isinstance(bound, int | float) and bound]
        if not bounds:
            return None
        found = matching.range_if_off_scale(matching.column_named(self.column, frame), bounds)
        if found is None:
            return None
        return Note(
            f"The rules ask for {str(self)!r}, but that column runs from {found[0]:g} to "
            f"{found[1]:g} here. If one is in percent and the other in shares (98% is read as 98, "
            "not 0.98), the matches are wrong: rescale it.",
            "percent-scale-differs",
            severity="warning",
            columns=self.columns,
        )


@dataclass(frozen=True)
class Missing(Condition):
    """The value is null or NaN."""

    missing: ClassVar = True
    shape: ClassVar = {"column": str, "missing": lambda missing: missing is True}

    def select(self, frame: pl.DataFrame) -> Mask:
        return matching.is_missing(matching.column_named(self.column, frame))

    def __str__(self) -> str:
        return f"{self.column} is missing"

    def label(self) -> str:
        return "(missing)"

    def sql(self, stored: Stored = AS_READ) -> str:
        return f"{stored[self.column].sql()} IS NULL"

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        return 1 / _MISSING_SHARE if ordered else n_values


def _own(condition: Condition, record: pl.DataFrame, like: Bound) -> float:
    """One row's value of the subject, which may have been read as text."""
    column = matching.widened(condition.subject_values(record))
    return on_scale(matching.as_type_of(like, column).item())


def _interval_choices(n_bounds: int, n_values: int) -> float:
    n_cuts = max(n_values - 1, 3)  # With at least 3, one more bound never counts as fewer choices.
    return (1, 2 * n_cuts, math.comb(n_cuts, 2))[n_bounds] / _INTERVAL_SHARES[n_bounds]


@dataclass(frozen=True)
class OneOf(Condition):
    """`column in (a, b)`, or `not in` if it is `negated`. A missing value meets neither."""

    values: tuple[Value, ...]
    negated: bool

    shape: ClassVar = {"column": str, "values": [VALUE], "negated": bool}

    def __post_init__(self) -> None:
        if not isinstance(self.values, tuple) or not self.values:
            raise ValueError("a condition is not valid")

    def select(self, frame: pl.DataFrame) -> Mask:
        column = self.subject_values(frame)
        found: Mask = np.any([matching.equal_to(column, value) for value in self.values], axis=0)
        return ~found & ~matching.is_missing(column) if self.negated else found

    def __str__(self) -> str:
        return f"{self.subject} {self.label()}"

    def label(self) -> str:
        return self._comparison(list(map(values.to_text, self.values)), "!=", "in", "not in")

    def sql(self, stored: Stored = AS_READ) -> str:
        if (column := stored[self.column]).is_float32:
            tests = " OR ".join(map(column.sql_equals, self.values))
            return f"{'NOT ' * self.negated}({tests})"
        test = self._comparison(list(map(self._value_sql, self.values)), "<>", "IN", "NOT IN")
        return f"{self.subject_sql(stored)} {test}"

    def operands(self) -> list[Value]:
        return list(self.values)

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        """Sets of k values share 1 / (k * (k + 1)) of the weight, and half of that is negated."""
        size = len(self.values)
        return float(min(2 * size * (size + 1) * math.comb(max(n_values, size), size), 10**300))

    def _value_sql(self, value: Value) -> str:
        return to_sql(value)

    def _comparison(self, items: list[str], differs: str, among: str, not_among: str) -> str:
        if len(items) == 1:
            return f"{differs if self.negated else '='} {items[0]}"
        return f"{not_among if self.negated else among} ({', '.join(items)})"


def part_codes(column: pl.Series, part: str) -> pl.Series:
    """Each row's index into `PARTS[part]`, by its local clock time. Null if it has no date."""
    if not matching.has_values(column):
        return pl.Series(column.name, [None] * len(column), pl.Int8)
    codes: pl.Series = getattr(matching.as_type_of(date.min, column).dt, part)()
    return codes - _FIRST_NUMBER[part]


class _OnPart(Condition):
    """Makes a part of the column the subject of a condition."""

    part: str

    @property
    def subject(self) -> str:
        return f"{self.part} of {self.column}"

    def subject_values(self, frame: pl.DataFrame) -> pl.Series:
        codes = part_codes(matching.column_named(self.column, frame), self.part)
        return pl.Series(self.subject, PARTS[self.part]).gather(codes)

    def subject_sql(self, stored: Stored = AS_READ) -> str:
        time = f"CAST({stored[self.column].sql()} AS TIMESTAMP)"
        return f"EXTRACT({_SQL_FIELDS[self.part]} FROM {time})"


@dataclass(frozen=True)
class PartOneOf(_OnPart, OneOf):
    """`weekday of column in (Sat, Sun)`. The values are among those of `PARTS`."""

    part: str

    shape: ClassVar = OneOf.shape | {"part": one_of(*PARTS)}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not set(self.values) <= set(PARTS[self.part]):
            raise ValueError("a condition is not valid")

    def _value_sql(self, value: Value) -> str:
        return str(PARTS[self.part].index(value) + _FIRST_NUMBER[self.part])


@dataclass(frozen=True)
class PartInterval(_OnPart, Bounded):
    """`9 <= hour of column < 17`."""

    part: str = "hour"

    shape: ClassVar = {
        "column": str,
        "low": (NoneType, count),
        "high": (NoneType, count),
        "part": one_of("hour"),
    }


def as_floats(column: pl.Series) -> Floats:
    """The column's numbers, with NaN where one is missing."""
    if column.dtype == pl.Float64 or column.dtype.is_integer():
        return column.cast(pl.Float64).to_numpy()
    if not matching.has_values(column):
        return np.full(len(column), np.nan)
    return matching.as_type_of(0.0, matching.widened(column)).to_numpy()


def combine(left: Floats, operator: str, right: Floats) -> Floats:
    """NaN where a value is missing, and for a division by zero."""
    with np.errstate(all="ignore"):
        found: Floats = OPERATORS[operator](left, right)
    return np.where(right == 0, np.nan, found) if operator == "/" else found


@dataclass(frozen=True)
class Pair(Bounded):
    """`low <= column - other < high`, or the same with `*` or `/`, computed in 64-bit floats."""

    operator: str
    other: str

    shape: ClassVar = {
        "column": str,
        "low": (NoneType, number),
        "high": (NoneType, number),
        "operator": one_of(*OPERATORS),
        "other": str,
    }
    reading_order: ClassVar = 2

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.other

    @property
    def subject(self) -> str:
        return f"{self.column} {self.operator} {self.other}"

    def subject_values(self, frame: pl.DataFrame) -> pl.Series:
        left, right = (as_floats(matching.column_named(name, frame)) for name in self.columns)
        return pl.Series(self.subject, combine(left, self.operator, right), nan_to_null=True)

    def subject_sql(self, stored: Stored = AS_READ) -> str:
        """Without the casts, a database may round a ratio of integers, or overflow a product."""
        left, right = (stored[name].sql_float() for name in self.columns)
        return f"{left} {self.operator} {f'NULLIF({right}, 0)' if self.operator == '/' else right}"
