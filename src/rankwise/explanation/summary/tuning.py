"""Turn drafts into rules: test them, tune and round their bounds, and drop their weak parts.

A rule is tested on the comparison that chose it: its end against all the other rows.
"""

import copy
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.search import p_values
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.search.p_adjusted import Contrast
from rankwise.explanation.summary.objective import (
    SECOND_BOUND,
    Objective,
    evidence,
    size_of,
    units_of,
)
from rankwise.explanation.summary.sampled_table import SampleColumns
from rankwise.explanation.summary.search_rows import Draft, Part, PartGrid, allows_sets
from rankwise.rules.conditions import (
    Bounded,
    Condition,
    Contains,
    OneOf,
    Pair,
    PartInterval,
    PartOneOf,
)
from rankwise.rules.conditions.kinds import OPERATORS, PARTS
from rankwise.rules.edges import roundest, roundest_date

_N_TRIES = (1, 3, 20)  # How many independent tries a condition counts as, by its bounds.
_MARGIN = 1.0  # The evidence that a condition needs beyond what the best of those tries has.

Rules = list[list[Condition]]

# A rounder bound may lose this share of a condition's price, times the square root of 1 - F.
_ROUNDING_LOSS = 0.6
_DIGITS = 12  # Results of arithmetic that agree in this many digits are the same number.


class SummaryTest:
    """A tuned bound may lie between any two values, so p-values are corrected for all of them.

    Each column allows one extra kind of condition at most: sets of text, parts of a date, or pairs
    with a number. If that kind is asked for, it takes half of the column's weight.
    """

    def __init__(
        self, sample: Sample, columns: SampleColumns, findings: Findings, end: int
    ) -> None:
        self.columns, self.test, self.end = columns, findings.test, end
        self.alpha = findings.settings.alpha
        self.kinds: Collection[str] = findings.settings.conditions
        self.vocabularies = findings.binned.vocabularies
        self.in_ends = sample.sides != MIDDLE
        self.n_groups = int(sample.groups.max()) + 1
        self.cells = (sample.sides != end) * self.n_groups + sample.groups
        sizes = np.bincount(self.cells, minlength=2 * self.n_groups).reshape(2, -1)
        self.mixed = sizes.all(axis=0)
        self.contrast = Contrast(sizes.compress(self.mixed, axis=1))
        self._extra_kinds = {
            name: "dates" if dtype.is_temporal() else "pairs" if dtype.is_numeric() else None
            for name, dtype in columns.table.schema.items()
        } | {name: "sets" for name, one in self.test.attributes.items() if allows_sets(one)}
        self.n_partners = max(1, list(self._extra_kinds.values()).count("pairs") - 1)
        self._p_adjusted: dict[frozenset[Condition], float] = {}

    def with_kinds(self, kinds: Collection[str]) -> "SummaryTest":
        other = copy.copy(self)
        other.kinds, other._p_adjusted = kinds, {}
        return other

    def passes(self, rule: Sequence[Condition]) -> bool:
        return self.p_adjusted(rule) <= self.alpha

    def p_adjusted(self, rule: Sequence[Condition]) -> float:
        """At least the unadjusted p-value against the other end, since that must differ too."""
        if (key := frozenset(rule)) not in self._p_adjusted:
            mask = self.columns.meets_all(rule)
            correction = self.correction([self.choices(c, self.columns.n_values(c)) for c in rule])
            against_all = correction * self.contrast.p_value(self._counts(mask))
            against_end = self.test.p_value(mask[self.in_ends], self.end)
            self._p_adjusted[key] = min(1.0, max(against_all, against_end))
        return self._p_adjusted[key]

    def correction(self, choices: list[float]) -> float:
        """If words are asked for, each vocabulary has the weight of one more column."""
        n_columns = len(self.test.attributes) + len(self.vocabularies) * ("words" in self.kinds)
        return min(self.test.correction(choices, n_columns), 1e300)

    def choices(self, condition: Condition, n_values: int) -> float:
        """How many conditions on its column it counts as, if its subject has `n_values`."""
        if isinstance(condition, Contains):
            return len(self.vocabularies[condition.column].parts)
        ordered = self.test.attributes[condition.column].categories is None and n_values > 2
        n_subjects = 1
        if isinstance(condition, Pair):
            n_subjects, ordered = len(OPERATORS) * self.n_partners, True
        elif isinstance(condition, PartInterval | PartOneOf):  # An hour has both kinds.
            n_subjects, n_values, ordered = len(PARTS) + 1, len(PARTS[condition.part]), True
        is_shared = self._extra_kinds[condition.column] in self.kinds
        return (1 + is_shared) * n_subjects * condition.n_choices(n_values, ordered=ordered)

    def _counts(self, mask: Mask) -> Integers:
        counts = np.bincount(self.cells.compress(mask), minlength=2 * self.n_groups).reshape(2, -1)
        return counts.compress(self.mixed, axis=1)


class DraftTest:
    """Whether the search may use a rule: it is significant, and no condition is there by chance.

    It counts each of the `rows` so many `times`. It only guides the search: `SummaryTest` has the
    last word.
    """

    def __init__(self, grid: PartGrid, test: SummaryTest, rows: int, times: int) -> None:
        self.grid, self.test, self.rows, self.times = grid, test, rows, times
        self.sizes = self._counts(rows)
        self.n_other_end = times * (rows & grid.other_end).bit_count()
        self.logs = grid.log_factorials
        self._known: dict[Draft, bool] = {}

    def __call__(self, draft: Draft) -> bool:
        if draft not in self._known:
            rows = self._meeting(draft)
            self._known[draft] = self._needs_every_part(draft, rows) and self._passes(draft, rows)
        return self._known[draft]

    def _meeting(self, draft: Draft, without: Part | None = None) -> int:
        rows = self.rows
        for part in draft:
            if part != without:
                rows &= self.grid[part].rows
        return rows

    def _counts(self, rows: int) -> tuple[int, int]:
        own, rest = self.grid.counts(rows)
        return self.times * own, self.times * rest

    def _needs_every_part(self, draft: Draft, rows: int) -> bool:
        """Among the rows that meet the others, each does better than the best of many by chance."""
        own, rest = self._counts(rows)
        for part in draft:
            all_own, all_rest = self._counts(self._meeting(draft, part))
            found = evidence(float(own), float(rest), float(all_own), float(all_rest))
            if found < math.log(self._n_tries(part)) + _MARGIN:
                return False
        return True

    def _n_tries(self, part: Part) -> float:
        condition = self.grid[part].condition
        if isinstance(condition, Contains):
            return sum(len(one.parts) for one in self.test.vocabularies.values())
        n_tries = len(self.test.test.attributes) * _N_TRIES[len(condition.bounds())]
        column = self.grid.columns[part[0]]
        if isinstance(condition, Pair):
            return n_tries * len(OPERATORS) * self.test.n_partners
        if isinstance(condition, OneOf):
            return n_tries * 2 * math.comb(column.n_bins, len(condition.values))
        return n_tries * (1 if condition.bounds() else max(column.n_bins, 1))  # All may be rare.

    def _passes(self, draft: Draft, rows: int) -> bool:
        grid, test = self.grid, self.test
        conditions = [grid[part].condition for part in draft]
        if test.n_groups > 1 and self.times == 1:
            return test.passes(conditions)
        own, rest = self._counts(rows)
        n_values = (grid.columns[column].n_values for column, _ in draft)
        correction = test.correction(list(map(test.choices, conditions, n_values)))
        if correction * p_values.fisher(own, rest, *self.sizes, self.logs) > test.alpha:
            return False
        if self.n_other_end < self.times * test.test.contrast.sizes[1 - test.end].sum() / 4:
            return True  # Too few of the other end's rows are here to judge by.
        other = self.times * (rows & grid.other_end).bit_count()
        return p_values.fisher(own, other, self.sizes[0], self.n_other_end, self.logs) <= test.alpha


def kind_of(condition: Condition) -> str | None:
    """Its name among the extra kinds, or None if it is a basic one."""
    if isinstance(condition, PartInterval | PartOneOf):
        return "dates"
    if isinstance(condition, Contains):
        return "words"
    return (
        "pairs" if isinstance(condition, Pair) else "sets" if isinstance(condition, OneOf) else None
    )


@dataclass(frozen=True)
class Tuner:
    columns: SampleColumns
    is_own: Mask
    weights: Floats  # The end's sum to the objective's `n_own`. A held-out row has 0.
    objective: Objective

    def tuned(self, drafts: Rules, is_significant: Callable[[list[Condition]], bool]) -> Rules:
        """Only significant rules are returned, the one that covers most of the end first."""
        rules = [list(draft) for draft in drafts]
        for loss in (0.0, _ROUNDING_LOSS):
            for k, rule in enumerate(rules):
                left = ~self.columns.meets_any(rules[:k] + rules[k + 1 :])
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

    def _sums(self, mask: Mask) -> tuple[float, float]:
        """The weight of these rows in the end, and outside it."""
        own, rest = (
            self.weights.compress(mask & side).sum() for side in (self.is_own, ~self.is_own)
        )
        return float(own), float(rest)

    def _value(self, rules: Rules) -> float:
        every = [condition for rule in rules for condition in rule]
        cost = self.objective.cost(sum(map(units_of, every)), sum(map(size_of, every)))
        return float(self.objective.f_score(*self._sums(self.columns.meets_any(rules))) - cost)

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
        chosen = (among & (self.weights > 0))[rows]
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
