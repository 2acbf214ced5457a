"""What every kind of condition can do, and functions on several conditions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rankwise.core.arrays import Mask
from rankwise.core.notes import Note
from rankwise.reading.cells.text import is_text, normalized
from rankwise.reading.readings import ColumnReading, Readings, readings_for, spellings_of
from rankwise.rules import matching, values
from rankwise.rules.scales import Scale
from rankwise.rules.stored_columns import AS_READ, Stored
from rankwise.rules.values import Bound, Value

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
    def subject(self) -> str:
        """What it tests, such as `age`, `weekday of signed_up` or `price / area`."""
        return self.column

    def subject_values(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's value of the `subject`."""
        return matching.column_named(self.column, frame)

    def subject_sql(self, stored: Stored = AS_READ) -> str:
        """The `subject` in SQL."""
        return stored[self.column].sql()

    def bounds(self) -> list[Bound]:
        """The thresholds that it compares a value with."""
        return []

    def operands(self) -> list[Value]:
        """Every value that it compares with: its bounds, or its categories."""
        return list(self.bounds())

    def shortfall(self, record: pl.DataFrame, scale: Scale) -> float | None:
        """The least to add to the `subject` of one row that fails it, for the row to meet it.

        None if that is no number, as for a category. The row's value is not missing.
        """
        return None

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
        return plain | {key: stored[plain[key]].name for key in ("column", "other") if key in plain}

    def to_state(self) -> dict[str, Any]:
        """As plain data for a saved file. Unlike `to_dict`, it keeps the type of each value."""
        return {key: values.to_state(getattr(self, key)) for key in self.shape}

    @staticmethod
    def from_state(state: Any) -> "Condition":
        """The inverse of `to_state`. Anything else raises a ValueError."""
        kind = _KINDS.get(frozenset(state)) if type(state) is dict else None
        if kind is None:
            raise ValueError("a condition is not valid")
        given = {key: values.from_state(state[key], shape) for key, shape in kind.shape.items()}
        return kind(**{field.name: given[field.name] for field in fields(kind)})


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


def readings_for_rules(
    frame: pl.DataFrame, conditions: Iterable[Condition], known: Readings
) -> Readings:
    """How to read each column of the conditions in another table, as it was read in `frame`.

    A reading holds only the categories that the conditions name.
    """
    named: dict[str, set[str]] = {}
    for condition in conditions:
        for name in condition.columns:
            named.setdefault(name, set()).update(
                value for value in condition.operands() if isinstance(value, str)
            )
    return {
        name: _with_categories(reading, frame[name], named[name])
        for name, reading in readings_for(frame, sorted(named), known).items()
    }


def _with_categories(reading: ColumnReading, column: pl.Series, named: set[str]) -> ColumnReading:
    if not is_text(column.dtype):
        return reading
    cells = normalized(column.cast(pl.String)).drop_nulls().alias("cell")
    counts = dict(cells.value_counts().rows()) if named else {}
    named = set(normalized(pl.Series(list(named), dtype=pl.String)))
    categories = spellings_of(named, {*counts, *named})
    shares = tuple(counts.get(one, 0) / len(column) * (one in named) for one in categories)
    spaced = spellings_of(named, reading.spaced)
    return replace(reading, spaced=spaced, categories=categories, shares=shares)
