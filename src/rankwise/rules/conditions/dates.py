"""Conditions on a part of a date: its weekday, month or hour."""

from dataclasses import dataclass
from datetime import date
from types import NoneType
from typing import Any, ClassVar

import polars as pl

from rankwise.core.shapes import count, one_of
from rankwise.rules import matching
from rankwise.rules.conditions.base import Condition
from rankwise.rules.conditions.basic import Bounded
from rankwise.rules.conditions.sets import OneOf
from rankwise.rules.stored import AS_READ, Stored
from rankwise.rules.values import Value

# The values of each part, in order.
PARTS: dict[str, tuple[Any, ...]] = {
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "hour": tuple(range(24)),
}
_FIRST_NUMBER = {"weekday": 1, "month": 1, "hour": 0}  # In both polars and SQL.
_SQL_FIELDS = {"weekday": "ISODOW", "month": "MONTH", "hour": "HOUR"}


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

    @property
    def text_columns(self) -> tuple[str, ...]:
        return ()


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
