"""A condition on the difference, product or ratio of two numeric columns."""

from dataclasses import dataclass
from types import NoneType
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.shapes import number, one_of
from rankwise.rules import matching
from rankwise.rules.conditions.basic import Bounded
from rankwise.rules.stored import AS_READ, Stored

OPERATORS: dict[str, Any] = {"-": np.subtract, "*": np.multiply, "/": np.divide}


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
