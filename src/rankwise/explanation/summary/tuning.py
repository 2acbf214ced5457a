"""Turn a draft into a rule: tune its bounds on the whole sample, and drop weak conditions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Mask
from rankwise.explanation.binning.attributes import encode
from rankwise.explanation.summary.evidence import evidence, evidences
from rankwise.rules.conditions import Condition, Equals, Interval
from rankwise.rules.edges import roundest, roundest_date

_ROUNDS = 3
_SECOND_BOUND = 5.0  # The evidence that an interval's second bound must add.
_ROUNDING_LOSS = 0.005  # A rounder bound may lose this share of the evidence, or 1 if more.
_MIN_REMOVED = 0.1  # A condition must remove this share of its rule's rows outside the end.
_N_TRIES = (6, 6, 20)  # How many independent tries a condition counts as, by its bounds.


class SampleColumns:
    """The sample's columns, each prepared once, when a draft first names it."""

    def __init__(self, table: pl.DataFrame, rows: NDArray[np.intp]) -> None:
        self.table, self.rows = table, rows
        self._masks: dict[Condition, Mask] = {}
        self._rising: dict[str, tuple[NDArray[np.intp], NDArray[Any]]] = {}
        self._n_values: dict[str, int] = {}

    def get(self, name: str) -> pl.Series:
        return self.table[name].rechunk().gather(self.rows)

    def n_values(self, name: str) -> int:
        """The number of distinct values, where missing counts as one."""
        if name not in self._n_values:
            self._n_values[name] = self.get(name).sort().n_unique()  # Far faster once sorted.
        return self._n_values[name]

    def meets(self, condition: Condition) -> Mask:
        if condition not in self._masks:
            frame = pl.DataFrame([self.get(name) for name in condition.columns])
            self._masks[condition] = condition.select(frame)
        return self._masks[condition]

    def rising(self, name: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The rows that have a value, sorted by it, and those values."""
        if name not in self._rising:
            values, missing, _ = encode(self.get(name), categorical=False)
            rows = np.arange(len(values)) if missing is None else np.flatnonzero(~missing)
            rows = rows[pl.Series(values[rows]).arg_sort().to_numpy()]
            self._rising[name] = rows, values[rows]
        return self._rising[name]

    def meets_all(self, conditions: Sequence[Condition], among: Mask | None = None) -> Mask:
        mask = np.ones(len(self.rows), bool) if among is None else among.copy()
        for condition in conditions:
            mask &= self.meets(condition)
        return mask


class Tuner:
    """Tunes and prunes rules for one end, on the rows that earlier rules have `left` uncovered."""

    def __init__(
        self, columns: SampleColumns, is_own: Mask, weights: Floats, left: Mask, alpha: float
    ) -> None:
        self.columns, self.is_own, self.left, self.alpha = columns, is_own, left, alpha
        self.weights = np.array([weights * is_own, weights * ~is_own])
        self.totals = self.weighted_counts(left)

    def weighted_counts(self, mask: Mask) -> tuple[float, float]:
        """How many rows of the table these stand for, in the end and outside it."""
        own, rest = self.weights.compress(mask, axis=1).sum(axis=1).tolist()
        return own, rest

    def tune(self, draft: Sequence[Condition]) -> tuple[list[Condition], float]:
        """The tuned rule and its evidence. The rule is empty if chance could explain the draft."""
        rule = self.pruned(draft, tune=True)
        mask, cost = self.columns.meets_all(rule, self.left), sum(map(self._cost, rule))
        if evidence(*self._counts(mask), *self._counts(self.left)) < cost:
            return [], 0.0
        score = evidence(*self.weighted_counts(mask), *self.totals)
        return [self._simplest(c) for c in rule], score

    def pruned(self, draft: Sequence[Condition], *, tune: bool = False) -> list[Condition]:
        """Drop the weakest condition until each one left adds more evidence than it costs."""
        rule = list(draft)
        while rule:
            if tune:
                self._tune_bounds(rule)
            surplus = [self._surplus(rule, k) for k in range(len(rule))]
            if min(surplus) >= 0:
                break
            del rule[int(np.argmin(surplus))]
        return rule

    def _counts(self, mask: Mask) -> tuple[float, float]:
        own = np.count_nonzero(mask & self.is_own)
        return float(own), float(np.count_nonzero(mask) - own)

    def _cost(self, condition: Condition) -> float:
        """The evidence that chance alone reaches with probability alpha, over all the columns."""
        n_tries = _N_TRIES[len(condition.bounds())]
        return math.log(self.columns.table.width * n_tries / self.alpha)

    def _surplus(self, rule: list[Condition], k: int) -> float:
        """The evidence of condition k among the rows that meet the others, minus its cost."""
        others = self.columns.meets_all(rule[:k] + rule[k + 1 :], self.left)
        with_it, without = (
            self._counts(others & self.columns.meets(rule[k])),
            self._counts(others),
        )
        surplus = evidence(*with_it, *without) - self._cost(rule[k])
        return surplus if with_it[1] <= (1 - _MIN_REMOVED) * without[1] else min(surplus, -1e-9)

    def _tune_bounds(self, rule: list[Condition]) -> None:
        """Move the bounds of one column at a time to their best, until none moves."""
        for _ in range(_ROUNDS):
            before = list(rule)
            for k, condition in enumerate(rule):
                if isinstance(condition, Interval):
                    others = self.columns.meets_all(rule[:k] + rule[k + 1 :], self.left)
                    rule[k] = self._tuned(condition, others)
            if rule == before:
                break

    def _tuned(self, interval: Interval, among: Mask) -> Interval:
        rows, values = self.columns.rising(interval.column)
        chosen = among[rows]
        rows, values = rows[chosen], values[chosen]
        if not len(rows):
            return interval
        # Mark k is a bound just below levels[k]. Mark 0 and the last mark mean no bound.
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        levels, last = values[starts], len(starts)
        own, rest = np.pad(
            np.add.reduceat(self.weights[:, rows], starts, axis=1), [(0, 0), (1, 0)]
        ).cumsum(axis=1)

        def by_low(high: int) -> Floats:
            return evidences(own[high] - own[:high], rest[high] - rest[:high], *self.totals)  # type: ignore[no-any-return]

        def by_high(low: int) -> Floats:
            scores = evidences(own[low:] - own[low], rest[low:] - rest[low], *self.totals)
            return np.pad(scores, (low, 0))

        def score(marks: tuple[int, int]) -> float:
            low, high = marks
            found = evidence(own[high] - own[low], rest[high] - rest[low], *self.totals)
            return found - max(_SECOND_BOUND, 2 * _ROUNDING_LOSS * found) * (
                low > 0 and high < last
            )

        low, high = int(by_low(last).argmax()), max(1, int(by_high(0).argmax()))
        tries = [(low, last), (0, high)]
        low, high = max(tries, key=score)
        for _ in range(2):
            low = int(by_low(high).argmax())
            high = max(low + 1, int(by_high(low).argmax()))
        low, high = max([*tries, (low, high)], key=score)

        low_bound = _round_near(levels, by_low(high), low) if low else None
        low = 0 if low_bound is None else int(np.searchsorted(levels, low_bound))
        high_bound = _round_near(levels, by_high(low), high) if high < last else None
        bounds = (b.item() if isinstance(b, np.generic) else b for b in (low_bound, high_bound))
        return Interval(interval.column, *bounds)

    def _simplest(self, condition: Condition) -> Condition:
        """`3 <= rooms < 4` is `rooms = 3`."""
        match condition:
            case Interval(name, int(low), int(high)) if high == low + 1:
                if self.columns.table[name].dtype.is_integer():
                    return Equals(name, low)
        return condition


def _round_near(levels: NDArray[Any], scores: Floats, best: int) -> Any:
    """The roundest bound among the marks around `best` that are almost as good."""
    worse = np.flatnonzero(scores < scores[best] - max(1, _ROUNDING_LOSS * scores[best]))
    first = int(worse[worse < best].max(initial=0)) + 1
    last = min(int(worse[worse > best].min(initial=len(scores))), len(levels)) - 1
    window = levels[[first - 1, last, best]]
    if levels.dtype.kind == "M":
        return roundest_date(*window)
    return levels.dtype.type(roundest(*window.tolist()))
