"""The three basic kinds of condition: a value, an interval, and a missing value."""

import math
from dataclasses import dataclass
from types import NoneType
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Mask
from rankwise.core.notes import Note
from rankwise.rules import matching, values
from rankwise.rules.conditions.base import Condition
from rankwise.rules.scales import Scale, on_scale
from rankwise.rules.stored import AS_READ, Stored
from rankwise.rules.values import BOUND, VALUE, Bound, Value

# How the significance correction shares a numeric column's weight: among the intervals with no
# bound, one bound and two bounds, and the condition that the value is missing.
_INTERVAL_SHARES = (0.05, 0.65, 0.25)
_MISSING_SHARE = 0.05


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

    @property
    def text_columns(self) -> tuple[str, ...]:
        return self.columns if isinstance(self.value, str) else ()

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
