"""The kinds of condition that rules are made of.

To add a kind, add a subclass of `Condition` here, and propose it where candidates are made.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from types import NoneType
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Mask
from rankwise.core.notes import Note
from rankwise.rules import matching, values
from rankwise.rules.stored import AS_READ, Stored
from rankwise.rules.values import BOUND, VALUE, Bound, Value

# How the significance correction shares a numeric column's weight: among the intervals with no
# bound, one bound and two bounds, and the condition that the value is missing.
_INTERVAL_SHARES = (0.05, 0.65, 0.25)
_MISSING_SHARE = 0.05

_KINDS: dict[frozenset[str], type["Condition"]] = {}  # By the keys of their JSON.


@dataclass(frozen=True)
class Condition(ABC):
    """A test that each row of a table meets or fails.

    A kind of condition is a frozen dataclass that sets `shape` and defines the abstract methods.
    It can then be saved and loaded. The other methods have defaults that suit most kinds.
    """

    column: str

    # The keys of the JSON, each with what it may hold (see `core/shapes.py`). Every key is an
    # attribute, and every field is a key. No two kinds have the same set of keys.
    shape: ClassVar[dict[str, Any]]
    # A rule lists the kinds with lower numbers first.
    reading_order: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        if "shape" in vars(cls):
            other = _KINDS.setdefault(frozenset(cls.shape), cls)
            if other is not cls:
                raise TypeError(f"{cls.__name__} has the same JSON keys as {other.__name__}.")

    @abstractmethod
    def select(self, frame: pl.DataFrame) -> Mask:
        """Which rows meet it. The columns may have other types than those it was learned on."""

    @abstractmethod
    def __str__(self) -> str:
        """As it reads in a rule, such as `age < 30`."""

    @abstractmethod
    def label(self) -> str:
        """The text without the column's name, for a bar of a histogram."""

    @abstractmethod
    def sql(self, stored: Stored = AS_READ) -> str:
        """A standard SQL test on the table as it is `stored`. AND can join it to others."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that it reads."""
        return (self.column,)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns to read from a file as text, so that a code such as 007 keeps its zeros."""
        return ()

    def bounds(self) -> list[Bound]:
        """The thresholds that it compares a value with."""
        return []

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        """How many conditions it counts as in the significance correction.

        Its column has `n_values` categories or, if it is `ordered`, that many ranges between the
        possible bounds. Over all of a column's conditions, the inverses must sum to 1 at most.
        """
        return n_values

    def joined(self, other: "Condition") -> "Condition | None":
        """One condition that means "this and `other`", if there is one."""
        return self if other == self else None

    def scale_note(self, frame: pl.DataFrame) -> Note | None:
        """A warning if `frame` seems to hold percentages in place of shares, or the reverse."""
        return None

    def to_dict(self, stored: Stored = AS_READ) -> dict[str, Any]:
        """As JSON for users' programs. A date becomes ISO text."""
        plain = {key: values.to_json(getattr(self, key)) for key in self.shape}
        return plain | {"column": stored[self.column].name}

    def to_state(self) -> dict[str, Any]:
        """As plain data for a saved file. Unlike `to_dict`, it keeps the type of each value."""
        return {key: values.to_state(getattr(self, key)) for key in self.shape}

    @staticmethod
    def from_state(state: Any) -> "Condition":
        """The inverse of `to_state`. It also reads `to_dict`'s form, which format 1 files hold.

        Anything else raises a ValueError.
        """
        kind = _KINDS.get(frozenset(state)) if type(state) is dict else None
        if kind is None:
            raise ValueError("a condition is not valid")
        given = {key: values.from_state(state[key], shape) for key, shape in kind.shape.items()}
        return kind(**{field.name: given[field.name] for field in fields(kind)})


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

    @property
    def text_columns(self) -> tuple[str, ...]:
        return self.columns if isinstance(self.value, str) else ()

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        return _interval_choices(2, n_values) if ordered else n_values


@dataclass(frozen=True)
class Interval(Condition):
    """`low <= column < high`, where None is unbounded. No missing value is in an interval."""

    low: Bound | None
    high: Bound | None

    shape: ClassVar = {"column": str, "low": (NoneType, *BOUND), "high": (NoneType, *BOUND)}
    reading_order: ClassVar = 1

    def select(self, frame: pl.DataFrame) -> Mask:
        return matching.between(matching.column_named(self.column, frame), self.low, self.high)

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{values.to_text(self.low)} <= {self.column} < {values.to_text(self.high)}"
        return f"{self.column} {self.label() if self.bounds() else 'is not missing'}"

    def label(self) -> str:
        if self.low is None:
            return "(not missing)" if self.high is None else f"< {values.to_text(self.high)}"
        if self.high is None:
            return f">= {values.to_text(self.low)}"
        return f"[{values.to_text(self.low)}, {values.to_text(self.high)})"

    def sql(self, stored: Stored = AS_READ) -> str:
        name = stored[self.column].sql()
        tests = [
            f"{name} {sign} {values.to_sql(bound)}"
            for sign, bound in [(">=", self.low), ("<", self.high)]
            if bound is not None
        ]
        return " AND ".join(tests) or f"{name} IS NOT NULL"

    def bounds(self) -> list[Bound]:
        return [bound for bound in (self.low, self.high) if bound is not None]

    def n_choices(self, n_values: int, *, ordered: bool) -> float:
        return _interval_choices(len(self.bounds()), n_values) if ordered else n_values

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


def _interval_choices(n_bounds: int, n_values: int) -> float:
    n_cuts = max(n_values - 1, 3)  # With at least 3, one more bound never counts as fewer choices.
    return (1, 2 * n_cuts, math.comb(n_cuts, 2))[n_bounds] / _INTERVAL_SHARES[n_bounds]


def meets_all(conditions: Iterable[Condition], frame: pl.DataFrame) -> Mask:
    """Which rows of `frame` meet every one of the conditions."""
    mask = np.ones(frame.height, bool)
    for condition in conditions:
        mask &= condition.select(frame)
    return mask


def in_reading_order(conditions: Iterable[Condition], columns: list[str]) -> list[Condition]:
    """As a rule lists them: categories and then intervals, each in the order of the table."""
    return sorted(conditions, key=lambda c: (c.reading_order, columns.index(c.column)))


def scale_notes(conditions: Iterable[Condition], frame: pl.DataFrame) -> list[Note]:
    """The first `scale_note` of each column that has one."""
    notes: dict[tuple[str, ...], Note] = {}
    for condition in conditions:
        if condition.columns not in notes and (note := condition.scale_note(frame)):
            notes[condition.columns] = note
    return list(notes.values())
