"""Choose one end's rules, see how stable they are, and whether other conditions would do better."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import BOTTOM, MIDDLE
from rankwise.explanation.inputs.settings import EXTRA_KINDS, Settings
from rankwise.explanation.summary import pairs
from rankwise.explanation.summary.bins import SearchRows
from rankwise.explanation.summary.columns import SampleColumns
from rankwise.explanation.summary.grid import Drafts, Grid, as_rows
from rankwise.explanation.summary.local_search import Search
from rankwise.explanation.summary.objective import MAX_RULES, Objective
from rankwise.explanation.summary.significance import DraftTest, SummaryTest, kind_of
from rankwise.explanation.summary.tuning import Rules, Tuner
from rankwise.rules.conditions import meets_all

N_RESAMPLES = 20

_LONGEST = 6  # With no `max_length`.
_N_RESTARTS = 16
_N_PAIRS = 32
_RESTART_COLUMNS, _RESAMPLE_COLUMNS = 48, 24  # The most promising of the first search.
_SAME_RULE = 0.7  # The Jaccard overlap of their rows from which two rules count as the same.
_MANY_GROUPS = 30
_HINT_COLUMNS, _HINT_PAIRS = 10, 8
_HINT_GAIN, _HINT_PRICES = 0.05, 5  # A hint needs this gain in F, and that of so many conditions.


@dataclass(frozen=True)
class Hint:
    """Kinds of condition that were not asked for, and would describe the end clearly better."""

    kinds: tuple[str, ...]
    subjects: tuple[str, ...]
    columns: tuple[str, ...]


class Chooser:
    """Searches on construction. The methods then use what it found."""

    def __init__(self, rows: SearchRows, test: SummaryTest, settings: Settings) -> None:
        self.rows, self.test, self.settings, self.end = rows, test, settings, test.end
        self.rng = np.random.default_rng([settings.random_state, 1, self.end])
        top, bottom, middle = rows.totals[[0, BOTTOM, MIDDLE]]
        # A bottom that is most of the table gets one rule. The top then counts as just as large,
        # or else the best rule would be one that selects every row.
        self.is_the_rest = self.end == BOTTOM and not middle and bottom > 1.5 * top
        self.rest_scale = float(bottom / top) if self.is_the_rest else 1.0
        longest = min(settings.max_length or _LONGEST, _LONGEST)
        self.limits = 1 if self.is_the_rest else MAX_RULES, longest
        self.grid = self._grid(settings.conditions, pairs.MAX_COLUMNS, _N_PAIRS)
        self.objective = Objective.of(self.grid.n_own, settings.precision_weight)
        self.search = search = self._search(self.grid, test, np.arange(len(self.grid.columns)))
        drafts = search.extended(())
        search.columns = self._promising(drafts, _RESTART_COLUMNS)
        n_restarts = _N_RESTARTS // 4 if self.is_the_rest else _N_RESTARTS
        self.drafts = search.restarted(drafts, n_restarts, self.rng)

    def rules(self, sample: Sample, columns: SampleColumns) -> Rules:
        """The drafts, tuned on these rows."""
        is_own = sample.sides == self.end
        weights = sample.weights * np.where(is_own, 1, self.rest_scale)
        weights *= self.objective.n_own / weights[is_own].sum()
        drafts = [[self.grid[part].condition for part in draft] for draft in self.drafts]
        return Tuner(columns, is_own, weights, self.objective).tuned(drafts, self.test.passes)

    def stabilities(self, rules: Rules) -> list[float]:
        """For each rule, the share of resamples whose summary has a rule with much the same rows.

        A resample is a random half of the rows, each counted twice. It varies as much as one that
        is drawn with replacement, and takes less time to search.
        """
        grid, columns = self.grid, self._promising(self.drafts, _RESAMPLE_COLUMNS)
        wanted = [as_rows(meets_all(rule, self.rows.frame)[grid.index]) for rule in rules]
        n_found = np.zeros(len(rules))
        for _ in range(N_RESAMPLES if rules else 0):
            half = self._half()
            n_own, n_rest = grid.counts(half)
            if not n_own or not n_rest:
                continue
            objective = Objective(n_own, self.objective.beta, self.objective.price)
            is_allowed = DraftTest(grid, self.test, half, times=2)
            drafts = Search(grid, objective, is_allowed, self.limits, half, columns).extended((), 1)
            found = list(map(self.search.meeting, drafts))
            n_found += [any(self._is_same(rows, other) for other in found) for rows in wanted]
        return [float(n / N_RESAMPLES) for n in n_found]

    def hint(self) -> Hint | None:
        """Go on from the drafts for a few steps, with every kind of condition."""
        asked = self.settings.conditions
        if asked == EXTRA_KINDS:
            return None
        grid = self._grid(EXTRA_KINDS, _HINT_COLUMNS, _HINT_PAIRS, extending=self.grid)
        promising = self._promising(self.drafts, _RESAMPLE_COLUMNS)
        columns = np.append(promising, np.arange(len(self.grid.columns), len(grid.columns)))
        search = self._search(grid, self.test.with_kinds(EXTRA_KINDS), columns)
        drafts = max((search.extended(start, 1) for start in (self.drafts, ())), key=search.value)
        gain = search.value(drafts) - search.value(self.drafts)
        conditions = [grid[part].condition for draft in drafts for part in draft]
        new = [one for one in conditions if kind_of(one) not in (None, *asked)]
        if not new or gain < max(_HINT_GAIN, _HINT_PRICES * self.objective.price):
            return None
        return Hint(
            tuple(kind for kind in EXTRA_KINDS if kind in map(kind_of, new)),
            tuple(dict.fromkeys(one.subject for one in new)),
            tuple(dict.fromkeys(name for one in new for name in one.columns)),
        )

    def _grid(
        self, kinds: Collection[str], n_paired: int, n_pairs: int, extending: Grid | None = None
    ) -> Grid:
        """A grid that is `extending` another keeps the places of that one's columns."""
        columns = (
            {column.template: column for column in extending.columns}
            if extending is not None
            else {}
        )
        found = self.rows.columns(kinds)
        if "pairs" in kinds and (extending is None or "pairs" not in self.settings.conditions):
            found += pairs.best_pairs(self.rows, self.end, n_paired, n_pairs)
        columns |= {column.template: column for column in found}
        grid = Grid(self.rows, self.end, list(columns.values()))
        grid.weight *= self.rest_scale
        return grid

    def _search(self, grid: Grid, test: SummaryTest, columns: np.ndarray) -> Search:
        is_allowed = DraftTest(grid, test, grid.every, times=1)
        return Search(grid, self.objective, is_allowed, self.limits, grid.every, columns)

    def _promising(self, drafts: Drafts, most: int) -> np.ndarray:
        if len(self.grid.columns) <= most:
            return np.arange(len(self.grid.columns))
        used = [column for draft in drafts for column, _ in draft]
        best = [column for column, _ in self.search.promise.most_common(most)]
        return np.unique(np.array(used + best, np.int64))

    def _half(self) -> int:
        """Half of the end and half of the other rows or, with many groups, half of the groups."""
        grid = self.grid
        names, groups = np.unique_inverse(grid.groups) if grid.groups.any() else ((), grid.groups)
        if len(names) >= _MANY_GROUPS:
            return as_rows((self.rng.permutation(len(names)) % 2 == 0)[groups])
        sizes = np.array([grid.n_own, len(groups) - grid.n_own])
        first = self.rng.random(len(groups)) < 0.5
        first[: sizes[0]] = self.rng.permutation(sizes[0]) % 2 == 0
        return as_rows(first)

    def _is_same(self, rows: int, other: int) -> bool:
        (a, b), (c, d) = self.grid.counts(rows & other), self.grid.counts(rows | other)
        return a + b * self.grid.weight >= _SAME_RULE * (c + d * self.grid.weight)
