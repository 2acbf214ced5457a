"""Stability: how often a resample of the rows chooses a rule again.

A whole search for each resample would take too long. So each one chooses among the rules that the
search considered, which include the closest rivals of those that it kept.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.explanation.summary.grid import Draft, Drafts, Grid, as_rows
from rankwise.explanation.summary.local_search import Search
from rankwise.explanation.summary.objective import Objective
from rankwise.explanation.summary.scan import count_new
from rankwise.explanation.summary.significance import DraftTest, SummaryTest

N_RESAMPLES = 20

_TIMES = 3
_MOST_RIVALS = 200
_SAME_RULE = 0.7  # The Jaccard overlap of their rows from which two rules count as the same.
_MANY_GROUPS = 30


def stabilities(
    search: Search, test: SummaryTest, drafts: Drafts, rules: list[int], rng: np.random.Generator
) -> list[float]:
    """For the rows of each rule, the share of resamples that choose a rule with much the same.

    A resample is a random third of the rows, each counted three times. It differs from the whole
    as much as a second sample of the full size would.
    """
    grid, rivals = search.grid, _Rivals(search)
    # The rivals have the search's coarse bounds, so a rule is compared as it was drafted.
    drafted = [max(map(search.meeting, drafts), key=partial(_overlap, grid, one)) for one in rules]
    overlaps = np.array([[_overlap(grid, one, rival) for one in drafted] for rival in rivals.rows])
    is_same = overlaps >= _SAME_RULE
    n_found = np.zeros(len(rules))
    for _ in range(N_RESAMPLES):
        drawn = _resample(grid, rng)
        if all(grid.counts(drawn)):
            n_found += is_same[
                rivals.choose(drawn, DraftTest(grid, test, drawn, times=_TIMES))
            ].any(axis=0)
    return [float(n / N_RESAMPLES) for n in n_found]


class _Rivals:
    """The rules that a resample may choose from."""

    def __init__(self, search: Search) -> None:
        self.search, self.grid = search, search.grid
        optima = sorted(search.optima, key=search.value, reverse=True)
        drafts = dict.fromkeys(draft for drafts in optima for draft in drafts)
        for summary in optima:
            if len(drafts) < _MOST_RIVALS:
                drafts |= dict.fromkeys(search.neighbours(summary))
        self.drafts = list(drafts)
        self.optima = [list(map(self.drafts.index, summary)) for summary in optima]
        self.rows = list(map(search.meeting, self.drafts))
        self.words = np.array(list(map(self.grid.as_words, self.rows)))
        self.units = np.array([sum(self.grid[part].units for part in one) for one in self.drafts])
        self.sizes: Integers = np.array([self.grid.size(one) for one in self.drafts])
        self.starts = [
            (self._meeting_any(one), search.cost(self._drafts(one))) for one in self.optima
        ]

    def choose(self, drawn: int, is_allowed: Callable[[Draft], bool]) -> list[int]:
        """Start from the local optimum that is best on these rows. Then replace, drop or add."""
        grid, whole = self.grid, self.search.objective
        objective = replace(whole, n_own=grid.counts(drawn)[0])

        def value(rows: int, cost: float) -> float:
            own, rest = grid.counts(rows & drawn)
            return float(objective.f_score(own, rest * grid.weight)) - cost

        start = self.optima[int(np.argmax([value(*one) for one in self.starts]))]
        chosen = [k for k in start if is_allowed(self.drafts[k])]
        for old in [*chosen, None]:
            others = [k for k in chosen if k != old]
            if len(others) == self.search.most_rules:
                break
            covered, cost = self._meeting_any(others), self.search.cost(self._drafts(others))
            values = self._values_with_each(others, covered, drawn, objective)
            floor, chosen = value(covered, cost), others
            for k in np.argsort(-values, kind="stable").tolist():
                if values[k] <= floor:
                    break
                more = self._drafts([*others, k])
                if self.search.cost(more) <= self._plain_cost([*others, k]) and is_allowed(
                    more[-1]
                ):
                    chosen = [*others, k]
                    break
        return chosen

    def _values_with_each(
        self, others: list[int], covered: int, drawn: int, objective: Objective
    ) -> Floats:
        grid, counts = self.grid, np.empty((2, len(self.rows)), np.int64)
        count_new(self.words, grid.as_words(drawn & ~covered), grid.as_words(grid.own), counts)
        own, rest = grid.counts(covered & drawn)
        f_scores = objective.f_score(own + counts[0], (rest + counts[1]) * grid.weight)
        units, sizes = self.units + self.units[others].sum(), self.sizes + self.sizes[others].sum()
        return f_scores - objective.cost(units, sizes)  # type: ignore[no-any-return]

    def _plain_cost(self, some: list[int]) -> float:
        """Without the price of copies, and with room for rounding errors."""
        return 1e-9 + self.search.objective.cost(self.units[some].sum(), self.sizes[some].sum())  # type: ignore[no-any-return]

    def _drafts(self, some: list[int]) -> Drafts:
        return tuple(self.drafts[k] for k in some)

    def _meeting_any(self, some: list[int]) -> int:
        rows = 0
        for k in some:
            rows |= self.rows[k]
        return rows


def _resample(grid: Grid, rng: np.random.Generator) -> int:
    """A third of the end and of the other rows or, with many groups, a third of the groups."""
    if grid.n_groups >= _MANY_GROUPS:
        return as_rows((rng.permutation(grid.n_groups) % _TIMES == 0)[grid.groups])
    drawn = rng.integers(_TIMES, size=len(grid.index), dtype=np.uint8) == 0
    drawn[: grid.n_own] = rng.permutation(grid.n_own) % _TIMES == 0
    return as_rows(drawn)


def _overlap(grid: Grid, rows: int, other: int) -> float:
    (a, b), (c, d) = grid.counts(rows & other), grid.counts(rows | other)
    return (a + b * grid.weight) / (c + d * grid.weight)
