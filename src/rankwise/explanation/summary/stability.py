"""How often a resample of the rows chooses a rule again, and the summary that is stablest.

A whole search for each resample would take too long. So each one chooses among the rules that the
search considered, which include the closest rivals of those that it kept.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.explanation.summary.local_search import IsAllowed, Search
from rankwise.explanation.summary.objective import Objective, count_new
from rankwise.explanation.summary.search_rows import Draft, Drafts, PartGrid, as_rows
from rankwise.rules.rule import FRAGILE

N_RESAMPLES = 20

_TIMES = 3
_MOST_RIVALS = 200
_SAME_RULE = 0.7  # The Jaccard overlap of their rows from which two rules count as the same.
_MANY_GROUPS = 30
_SURCHARGE = 1.0  # On a fragile rule, as a share of its price.


class Resamples:
    """The rules that each resample chooses.

    A resample is a random third of the rows, each counted three times. It differs from the whole
    as much as a second sample of the full size would. `test_on(rows, times)` gives its test.
    """

    def __init__(
        self, search: Search, test_on: Callable[[int, int], IsAllowed], rng: np.random.Generator
    ) -> None:
        self.search, self.rivals = search, _Rivals(search)
        self.is_chosen = np.zeros((N_RESAMPLES, len(self.rivals.drafts)), bool)
        for row in self.is_chosen:
            drawn = _resample(search.grid, rng)
            if all(search.grid.counts(drawn)):
                row[self.rivals.choose(drawn, test_on(drawn, _TIMES))] = True

    def stability(self, draft: Draft) -> float:
        """The share of resamples that choose a rule with much the same rows."""
        is_same = self.rivals.overlaps(self.search.meeting(draft)) >= _SAME_RULE
        return float(self.is_chosen[:, is_same].any(axis=1).mean())

    def nearest(self, rows: int, drafts: Drafts) -> Draft:
        """The one of these drafts whose rows are most like the given ones."""
        overlaps = self.rivals.overlaps(rows)
        return max(drafts, key=lambda draft: overlaps[self.rivals.drafts.index(draft)])

    def stablest(self, best: Drafts) -> Drafts:
        """The summary to give in place of the `best`, once a fragile rule has a higher price.

        The choice is among the local optima and the resamples' summaries, each also with any one
        rule less. It is never empty, since stability has no say in whether anything was found.
        """
        search, stability = self.search, cache(self.stability)

        def value(drafts: Drafts) -> float:
            doubt = sum(search.cost((one,)) for one in drafts if stability(one) < FRAGILE)
            return search.value(drafts) - _SURCHARGE * doubt

        chosen = [self.rivals.summary(np.flatnonzero(row).tolist()) for row in self.is_chosen]
        whole = [one for one in dict.fromkeys([best, *search.optima, *chosen]) if one]
        fewer = [some for one in whole for some in combinations(one, len(one) - 1) if some]
        floor = value(best)
        options = [one for one in dict.fromkeys(whole + fewer) if search.value(one) > floor]
        options.sort(key=value, reverse=True)
        allowed = (
            one for one in options if value(one) > floor and all(map(search.is_allowed, one))
        )
        return next(allowed, best)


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
        self.weights = self._weights(self.grid.every)
        self.starts = [
            (self._meeting_any(one), search.cost(self.summary(one))) for one in self.optima
        ]

    def overlaps(self, rows: int) -> Floats:
        """The Jaccard overlap of each rival's rows with these."""
        own, rest = self.grid.counts(rows)
        shared = self._weights(rows)
        return shared / (self.weights + own + rest * self.grid.weight - shared)

    def choose(self, drawn: int, is_allowed: IsAllowed) -> list[int]:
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
            covered, cost = self._meeting_any(others), self.search.cost(self.summary(others))
            values = self._values_with_each(others, covered, drawn, objective)
            floor, chosen = value(covered, cost), others
            for k in np.argsort(-values, kind="stable").tolist():
                if values[k] <= floor:
                    break
                more = self.summary([*others, k])
                if self.search.cost(more) <= self._plain_cost([*others, k]) and is_allowed(
                    more[-1]
                ):
                    chosen = [*others, k]
                    break
        return chosen

    def _values_with_each(
        self, others: list[int], covered: int, drawn: int, objective: Objective
    ) -> Floats:
        grid, counts = self.grid, self._counts(drawn & ~covered)
        own, rest = grid.counts(covered & drawn)
        f_scores = objective.f_score(own + counts[0], (rest + counts[1]) * grid.weight)
        units, sizes = self.units + self.units[others].sum(), self.sizes + self.sizes[others].sum()
        return f_scores - objective.cost(units, sizes)  # type: ignore[no-any-return]

    def _counts(self, rows: int) -> Integers:
        """How many of the `rows` each rival selects: in the end, and outside it."""
        grid, counts = self.grid, np.empty((2, len(self.rows)), np.int64)
        count_new(self.words, grid.as_words(rows), grid.as_words(grid.own), counts)
        return counts

    def _weights(self, rows: int) -> Floats:
        own, rest = self._counts(rows)
        return own + rest * self.grid.weight  # type: ignore[no-any-return]

    def _plain_cost(self, some: list[int]) -> float:
        """Without the price of copies, and with room for rounding errors."""
        return 1e-9 + self.search.objective.cost(self.units[some].sum(), self.sizes[some].sum())  # type: ignore[no-any-return]

    def summary(self, some: list[int]) -> Drafts:
        return tuple(self.drafts[k] for k in some)

    def _meeting_any(self, some: list[int]) -> int:
        rows = 0
        for k in some:
            rows |= self.rows[k]
        return rows


def _resample(grid: PartGrid, rng: np.random.Generator) -> int:
    """A third of the end and of the other rows or, with many groups, a third of the groups."""
    if grid.n_groups >= _MANY_GROUPS:
        return as_rows((rng.permutation(grid.n_groups) % _TIMES == 0)[grid.groups])
    drawn = rng.integers(_TIMES, size=len(grid.index), dtype=np.uint8) == 0
    drawn[: grid.n_own] = rng.permutation(grid.n_own) % _TIMES == 0
    return as_rows(drawn)
