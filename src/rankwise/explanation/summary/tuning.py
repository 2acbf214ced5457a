"""The sample's columns, and the rows that meet a condition, each computed once.

Turn drafts into rules: tune and round their bounds on the whole sample, and drop weak parts.

Write a condition as a person would: `rooms = 3`, and not `3 <= rooms < 4`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Mask
from rankwise.explanation.binning.attributes import encode
from rankwise.explanation.summary.scoring import SECOND_BOUND, Objective, size_of, units_of
from rankwise.rules.conditions import (
    Bounded,
    Condition,
    Equals,
    Interval,
    Pair,
    PartInterval,
    PartOneOf,
)
from rankwise.rules.edges import roundest, roundest_date
from rankwise.rules.matching import is_plain_number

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


def _count_values(column: pl.Series) -> int:
    """`column.n_unique()`. NumPy sorts a long column of numbers faster than polars hashes it."""
    if not is_plain_number(column.dtype):
        return column.n_unique()
    rising = np.sort(column.drop_nulls().to_numpy())
    rising = rising[: rising.searchsorted(rising[-1]) + 1] if len(rising) else rising  # One NaN.
    return int(np.count_nonzero(rising[1:] != rising[:-1])) + bool(len(rising)) + column.has_nulls()


def _gathered(table: pl.DataFrame, rows: pl.Series, name: str) -> pl.Series:
    return table[name].rechunk()[rows]


Rules = list[list[Condition]]

# A rounder bound may lose this share of a condition's price, times the square root of 1 - F.
_ROUNDING_LOSS = 0.6
_DIGITS = 12  # Results of arithmetic that agree in this many digits are the same number.


@dataclass(frozen=True)
class Tuner:
    columns: SampleColumns
    is_own: Mask
    weights: Floats  # Scaled so that those of the end sum to the objective's `n_own`.
    objective: Objective

    def tuned(self, drafts: Rules, is_significant: Callable[[list[Condition]], bool]) -> Rules:
        """Only significant rules are returned, the one that covers most of the end first."""
        rules = [list(draft) for draft in drafts]
        for loss in (0.0, _ROUNDING_LOSS):
            for k, rule in enumerate(rules):
                left = ~self._meeting_any(rules[:k] + rules[k + 1 :])
                for j, condition in enumerate(rule):
                    if _is_tunable(condition):
                        among = self.columns.meets_all(rule[:j] + rule[j + 1 :], left)
                        rule[j] = self._best_bounds(condition, among, self._sums(~left), loss)
        rules = [
            rule if is_significant(rule) else list(map(self._rounded, draft))
            for rule, draft in zip(rules, drafts, strict=True)
        ]
        rules = self._pruned(list(filter(is_significant, rules)), is_significant)
        return sorted(rules, key=lambda rule: -self._sums(self.columns.meets_all(rule))[0])

    def _meeting_any(self, rules: Rules) -> Mask:
        mask = np.zeros(len(self.is_own), bool)
        for rule in rules:
            mask |= self.columns.meets_all(rule)
        return mask

    def _sums(self, mask: Mask) -> tuple[float, float]:
        """The weight of these rows in the end, and outside it."""
        own, rest = (
            self.weights.compress(mask & side).sum() for side in (self.is_own, ~self.is_own)
        )
        return float(own), float(rest)

    def _value(self, rules: Rules) -> float:
        every = [condition for rule in rules for condition in rule]
        cost = self.objective.cost(sum(map(units_of, every)), sum(map(size_of, every)))
        return float(self.objective.f_score(*self._sums(self._meeting_any(rules))) - cost)

    def _pruned(self, rules: Rules, is_significant: Callable[[list[Condition]], bool]) -> Rules:
        """Drop the rules and conditions that only made up for the coarse bins of the search."""
        while True:
            options: list[tuple[Rules, list[Condition]]] = []
            for k, rule in enumerate(rules):
                for rest in [[], *(rule[:j] + rule[j + 1 :] for j in range(len(rule)))]:
                    options.append((rules[:k] + [rest] * bool(rest) + rules[k + 1 :], rest))
            floor, values = self._value(rules), [self._value(option) for option, _ in options]
            for k in np.argsort(-np.array(values), kind="stable").tolist():
                if values[k] >= floor and (not options[k][1] or is_significant(options[k][1])):
                    rules = options[k][0]
                    break
            else:
                return rules

    def _best_bounds(
        self, condition: Any, among: Mask, covered: tuple[float, float], loss: float
    ) -> Condition:
        """Move each bound in turn to its best place, or drop one of two that is not worth it."""
        rows, values = self.columns.rising(condition)
        chosen = among[rows]
        rows, values = rows.compress(chosen), values.compress(chosen)
        if not len(rows):
            return self._rounded(condition)
        # Mark k is a bound just below values[starts[k]]. The first and last marks mean no bound.
        starts = np.flatnonzero(np.append(True, _differ(values, condition)))
        weights, is_own, last = self.weights[rows], self.is_own[rows], len(starts)
        own, rest = (
            np.append(0, np.add.reduceat(weights * side, starts).cumsum())
            for side in (is_own, ~is_own)
        )

        def scores(low: Any, high: Any) -> Any:
            """Either is a mark, or all the marks."""
            n_own, n_rest = own[high] - own[low], rest[high] - rest[low]
            found = self.objective.f_score(covered[0] + n_own.clip(0), covered[1] + n_rest.clip(0))
            second = SECOND_BOUND * self.objective.price * (low > 0) * (high < last)
            return np.where(low < high, found - second, -1.0)

        def bound(by_mark: Floats, none: int) -> tuple[int, Any]:
            best = int(by_mark.argmax())
            if by_mark[none] >= by_mark[best]:
                return none, None
            slack = loss * self.objective.price * math.sqrt(max(0, 1 - by_mark[best]))
            worse = np.flatnonzero(by_mark < by_mark[best] - slack)
            first = int(worse[worse < best].max(initial=0)) + 1
            stop = int(worse[worse > best].min(initial=last))
            found = _roundest(values, starts[[first, stop - 1, best]], condition)
            return int(values[starts].searchsorted(found)), _plain(found)

        marks, low, high, stop = np.arange(last + 1), None, None, last
        if condition.high is not None:
            stop = max(1, int(values[starts].searchsorted(np.array(condition.high, values.dtype))))
        first = 0
        if condition.low is not None:
            first, low = bound(scores(marks, stop), 0)
        if condition.high is not None:
            _, high = bound(scores(first, marks), last)
        return replace(condition, low=low, high=high)  # type: ignore[no-any-return]

    def _rounded(self, condition: Any) -> Condition:
        """The same rows of the sample, with the roundest bounds."""
        if not _is_tunable(condition):
            return condition  # type: ignore[no-any-return]
        _, values = self.columns.rising(condition)

        def rounded(edge: Any) -> Any:
            if edge is None:
                return None
            place = values.searchsorted(np.array(edge, values.dtype))
            return _plain(_roundest(values, np.full(3, place), condition))

        return replace(condition, low=rounded(condition.low), high=rounded(condition.high))  # type: ignore[no-any-return]


def _is_tunable(condition: Condition) -> bool:
    """The search already tried every hour."""
    return isinstance(condition, Bounded) and not isinstance(condition, PartInterval)


def _differ(rising: NDArray[Any], condition: Condition) -> Mask:
    """Whether a bound may stand between each value and the next.

    8.6 may come out of a subtraction as 8.59999 in one row and as 8.60001 in another.
    """
    found: Mask = rising[1:] != rising[:-1]
    if isinstance(condition, Pair):
        found &= np.diff(rising) > 10.0 ** (2 - _DIGITS) * np.abs(rising[1:])
    return found


def _roundest(rising: NDArray[Any], places: NDArray[np.intp], condition: Condition) -> Any:
    """The roundest bound from just below the first place to the second, and near the third."""
    window = rising[[places[0] - 1, places[1], places[2]]]
    if rising.dtype.kind == "M":
        return roundest_date(*window)
    low, high, near = window.tolist()
    if isinstance(condition, Pair) and low < (meant := float(f"{low:.{_DIGITS}g}")) < high:
        low = meant
    return rising.dtype.type(roundest(low, high, near))


def _plain(bound: Any) -> Any:
    return bound.item() if isinstance(bound, np.generic) else bound


def simplest(condition: Condition, table: pl.DataFrame) -> Condition:
    """A condition that selects the same rows of the table."""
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
