"""The three kinds of condition, and how each reads as text, as SQL and as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

Bound = int | float | date
Value = str | bool | Bound


@dataclass(frozen=True, slots=True)
class Equals:
    column: str
    value: Value

    def __str__(self) -> str:
        return f"{self.column} = {_text(self.value)}"

    def label(self) -> str:
        return _text(self.value)

    def sql(self) -> str:
        return f"{_sql_name(self.column)} = {_sql_value(self.value)}"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "value": _plain(self.value)}


@dataclass(frozen=True, slots=True)
class Interval:
    """`low <= column < high`, where None is unbounded. No missing value is in an interval."""

    column: str
    low: Bound | None
    high: Bound | None

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{_text(self.low)} <= {self.column} < {_text(self.high)}"
        if self.low is None and self.high is None:
            return f"{self.column} is not missing"
        return f"{self.column} {self.label()}"

    def bounds(self) -> list[Bound]:
        return [bound for bound in (self.low, self.high) if bound is not None]

    def label(self) -> str:
        if self.low is None:
            return "(not missing)" if self.high is None else f"< {_text(self.high)}"
        if self.high is None:
            return f">= {_text(self.low)}"
        return f"[{_text(self.low)}, {_text(self.high)})"

    def sql(self) -> str:
        name = _sql_name(self.column)
        tests = [
            f"{name} {sign} {_sql_value(bound)}"
            for sign, bound in [(">=", self.low), ("<", self.high)]
            if bound is not None
        ]
        return " AND ".join(tests) or f"{name} IS NOT NULL"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "low": _plain(self.low), "high": _plain(self.high)}


@dataclass(frozen=True, slots=True)
class Missing:
    column: str

    def __str__(self) -> str:
        return f"{self.column} is missing"

    def label(self) -> str:
        return "(missing)"

    def sql(self) -> str:
        return f"{_sql_name(self.column)} IS NULL"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "missing": True}


Condition = Equals | Interval | Missing


def from_dict(plain: dict[str, Any]) -> Condition:
    """The inverse of `to_dict`, but that a date in a `value` stays text."""

    def bound(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return datetime.fromisoformat(value) if " " in value else date.fromisoformat(value)

    if plain.get("missing"):
        return Missing(plain["column"])
    if "value" in plain:
        return Equals(plain["column"], plain["value"])
    return Interval(plain["column"], bound(plain["low"]), bound(plain["high"]))


def in_reading_order(conditions: Iterable[Condition], columns: list[str]) -> list[Condition]:
    """As a rule lists them: categories and then intervals, each in the order of the table."""
    return sorted(conditions, key=lambda c: (isinstance(c, Interval), columns.index(c.column)))


def _plain(value: Value | None) -> str | bool | int | float | None:
    """The value for JSON: a date as ISO text, and a whole float as an integer."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat(sep=" ")
    return value.isoformat() if isinstance(value, date) else value


def _text(value: Value) -> str:
    """A float prints with the fewest digits that read back as the same float."""
    if isinstance(value, bool):
        return str(value).lower()
    text = str(_plain(value))
    return text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text


def _sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _sql_value(value: Value) -> str:
    plain = _plain(value)
    return "'" + plain.replace("'", "''") + "'" if isinstance(plain, str) else str(plain).upper()
