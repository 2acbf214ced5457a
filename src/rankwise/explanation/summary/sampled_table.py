"""A summary, and the sample that stands for the whole list when its rules are measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Mask
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.search.findings import Findings
from rankwise.rules.conditions import (
    Bounded,
    Condition,
    Equals,
    Interval,
    PartInterval,
    PartOneOf,
    in_reading_order,
)
from rankwise.rules.grid import encode
from rankwise.rules.matching import is_plain_number
from rankwise.rules.measures import Shares
from rankwise.rules.rule import Rule

_N_KEPT = 12  # Columns whose cells are kept, of those last named.


class SampleColumns:
    """A column is prepared when a condition first names it."""

    def __init__(self, table: pl.DataFrame, rows: NDArray[np.intp]) -> None:
        self.table, self.rows = table, rows
        self._index = pl.Series(rows).cast(pl.get_index_type())
        self._recent = lru_cache(_N_KEPT)(partial(_gathered, table, self._index))
        self._masks: dict[Condition, Mask] = {}
        self._rising: dict[Condition, tuple[NDArray[np.intp], NDArray[Any]]] = {}
        self._n_values: dict[tuple[str, ...], int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """An explanation can be pickled, but a cache of a function cannot."""
        return SampleColumns, (self.table, self.rows)

    def get(self, name: str) -> pl.Series:
        return _gathered(self.table, self._index, name)

    def n_values(self, condition: Condition) -> int:
        """The number of distinct values of its subject, where missing counts as one."""
        key = condition.subject, *condition.columns
        if key not in self._n_values:
            self._n_values[key] = _count_values(condition.subject_values(self.frame(condition)))
        return self._n_values[key]

    def meets(self, condition: Condition) -> Mask:
        if condition not in self._masks:
            self._masks[condition] = condition.select(self.frame(condition))
        return self._masks[condition]

    def meets_all(self, conditions: Sequence[Condition], among: Mask | None = None) -> Mask:
        mask = np.ones(len(self.rows), bool) if among is None else among.copy()
        for condition in conditions:
            mask &= self.meets(condition)
        return mask

    def meets_any(self, rules: Sequence[Sequence[Condition]]) -> Mask:
        mask = np.zeros(len(self.rows), bool)
        for rule in rules:
            mask |= self.meets_all(rule)
        return mask

    def rising(self, condition: Bounded) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The rows in which its subject has a value, sorted by it, and those values."""
        key = replace(condition, low=None, high=None)
        if key not in self._rising:
            values, missing, _ = encode(key.subject_values(self.frame(key)), categorical=False)
            rows = np.arange(len(values)) if missing is None else np.flatnonzero(~missing)
            rows = rows[np.argsort(values[rows])]
            self._rising[key] = rows, values[rows]
        return self._rising[key]

    def frame(self, condition: Condition) -> pl.DataFrame:
        """The columns that it reads."""
        return pl.DataFrame(list(map(self._recent, condition.columns)))


@dataclass(frozen=True)
class SampledTable:
    """The sample with its cells, which stands for the whole list when a rule is measured."""

    sample: Sample
    columns: SampleColumns
    names: list[str]  # Of the attributes, in the order of the table.
    sizes: tuple[int, int]  # Of the ends.
    n_rows: int  # How many rows the sample stands for.
    outcomes: Floats | None

    def shares(self, mask: Mask, end: int) -> Shares:
        counts = self._counts(mask)
        meeting = counts[0] + counts[1] + counts[MIDDLE] * self.sample.weights[-1]
        own = counts[end]
        return Shares(own / self.sizes[end], float(meeting / self.n_rows), float(own / meeting))

    def measured(self, conditions: Sequence[Condition], end: int, p_adjusted: float) -> Rule:
        """The rule of these conditions, with its figures."""
        mask = self.columns.meets_all(conditions)
        top, bottom, _ = self._counts(mask)
        shares = self.shares(mask, end)
        return Rule(
            end,
            tuple(in_reading_order(conditions, self.names)),
            (top, bottom),
            self.sizes,
            float(p_adjusted),
            share_all=shares.share_all,
            precision=shares.precision,
            outcome_rate=self.outcome_rate(conditions),
        )

    def reworded(self, rule: Rule) -> Rule:
        """The same rows, with each condition in its simplest form."""
        conditions = [simplest(one, self.columns.table) for one in rule.conditions]
        return replace(rule, conditions=tuple(in_reading_order(conditions, self.names)))

    def outcome_rate(self, conditions: Sequence[Condition]) -> float | None:
        """The mean outcome of the rows that meet the conditions. None without a target."""
        if self.outcomes is None:
            return None
        known = self.columns.meets_all(conditions) & np.isfinite(self.outcomes)
        if not known.any():
            return math.nan
        return float(np.average(self.outcomes[known], weights=self.sample.weights[known]))

    def _counts(self, mask: Mask) -> list[int]:
        """In the top, the bottom and the middle, which the sample holds in that order."""
        return [int(np.count_nonzero(side)) for side in np.split(mask, np.cumsum(self.sizes))]


@dataclass(frozen=True)
class Hint:
    """Kinds of condition that were not asked for, and would describe the end clearly better."""

    kinds: tuple[str, ...]
    subjects: tuple[str, ...]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class EndSummary:
    rules: tuple[Rule, ...]  # At most ten, the one that covers most of the end first.
    together: Shares | None  # Of the rows that meet any of them. None if there is no rule.
    portrait: Rule | None
    traits: tuple[Rule, ...]  # The portrait's conditions, each as a rule, strongest first.
    hint: Hint | None = None


@dataclass(frozen=True)
class Summary:
    findings: Findings
    sampled: SampledTable
    chosen_on: SampleColumns  # The rows that chose the rules: the sample, or a part of it.
    ends: tuple[EndSummary, EndSummary]


def simplest(condition: Condition, table: pl.DataFrame) -> Condition:
    """The same rows, as a person would write it: `rooms = 3`, not `3 <= rooms < 4`."""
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


def _count_values(column: pl.Series) -> int:
    """`column.n_unique()`. NumPy sorts a long column of numbers faster than polars hashes it."""
    if not is_plain_number(column.dtype):
        return column.n_unique()
    rising = np.sort(column.drop_nulls().to_numpy())
    rising = rising[: rising.searchsorted(rising[-1]) + 1] if len(rising) else rising  # One NaN.
    return int(np.count_nonzero(rising[1:] != rising[:-1])) + bool(len(rising)) + column.has_nulls()


def _gathered(table: pl.DataFrame, rows: pl.Series, name: str) -> pl.Series:
    return table[name].rechunk()[rows]
