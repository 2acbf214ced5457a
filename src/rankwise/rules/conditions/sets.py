"""A condition on a set of categories."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Mask
from rankwise.rules import matching, values
from rankwise.rules.conditions.base import Condition
from rankwise.rules.stored import AS_READ, Stored
from rankwise.rules.values import VALUE, Value, to_sql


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

    @property
    def text_columns(self) -> tuple[str, ...]:
        return self.columns if isinstance(self.values[0], str) else ()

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
