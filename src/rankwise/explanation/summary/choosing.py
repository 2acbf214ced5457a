"""Choose one end's rules, see how stable they are, and whether other conditions would do better."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import BOTTOM
from rankwise.explanation.inputs.settings import EXTRA_KINDS, Settings
from rankwise.explanation.summary import pairs
from rankwise.explanation.summary.bins import BinnedColumn, SearchRows
from rankwise.explanation.summary.columns import SampleColumns
from rankwise.explanation.summary.grid import Drafts, Grid, as_rows
from rankwise.explanation.summary.local_search import Search
from rankwise.explanation.summary.objective import MAX_RULES, USUAL_SIZE, Objective
from rankwise.explanation.summary.scan import SET
from rankwise.explanation.summary.significance import DraftTest, SummaryTest, kind_of
from rankwise.explanation.summary.stability import stabilities
from rankwise.explanation.summary.tuning import Rules, Tuner
from rankwise.rules.conditions import meets_all

_LONGEST = 6  # With no `max_length`.
_N_RESTARTS = 8
_FEW_RESTARTS, _WIDE = 3, 100  # To save time, in a table with more columns than this.
_ACCURATE = 0.8  # The F-score that a summary needs, to have more than the usual conditions.
_N_PAIRS = 32
_RESTART_COLUMNS = 40  # The most promising of the first search.
_HINT_COLUMNS, _HINT_PAIRED, _HINT_PAIRS = 24, 8, 8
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
        # If the end is most of the table, the other rows are weighted up to its size. Otherwise
        # the best rule would be one that selects nearly every row.
        n_own = rows.totals[self.end]
        self.rest_scale = max(1.0, float(n_own / (rows.totals.sum() - n_own)))
        is_the_rest = self.end == BOTTOM and settings.band is not None and settings.band.is_rest
        longest = min(settings.max_length or _LONGEST, _LONGEST)
        self.limits = 1 if is_the_rest else MAX_RULES, longest
        columns = rows.columns(settings.conditions)
        if "pairs" in settings.conditions:
            columns += pairs.best_pairs(rows, self.end, pairs.MAX_COLUMNS, _N_PAIRS)
        self.grid = self._grid(columns)
        self.objective = Objective.of(self.grid.n_own, settings.precision_weight)
        n_restarts = _FEW_RESTARTS if is_the_rest or len(rows.attributes) > _WIDE else _N_RESTARTS
        self._find_drafts(n_restarts)
        is_long = sum(map(self.grid.size, self.drafts)) > USUAL_SIZE
        if is_long and self.search.f_score(self.search.meeting_any(self.drafts)) < _ACCURATE:
            self.objective = replace(self.objective, price_beyond_usual=1.0)  # More than any gain.
            self._find_drafts(n_restarts)

    def _find_drafts(self, n_restarts: int) -> None:
        self.search: Search = self._search(self.grid, self.test)
        drafts = self.search.extended((), 1)
        self.search.columns = self._promising(drafts, _RESTART_COLUMNS)
        drafts = self.search.extended(drafts)
        self.drafts: Drafts = self.search.restarted(drafts, n_restarts, self.rng)

    def rules(self, sample: Sample, columns: SampleColumns) -> Rules:
        """The drafts, tuned on these rows."""
        is_own = sample.sides == self.end
        weights = sample.weights * np.where(is_own, 1, self.rest_scale)
        weights *= self.objective.n_own / weights[is_own].sum()
        drafts = [[self.grid[part].condition for part in draft] for draft in self.drafts]
        return Tuner(columns, is_own, weights, self.objective).tuned(drafts, self.test.passes)

    def stabilities(self, rules: Rules) -> list[float]:
        masks = (meets_all(rule, self.rows.frame)[self.grid.index] for rule in rules)
        return (
            stabilities(self.search, self.test, self.drafts, list(map(as_rows, masks)), self.rng)
            if rules
            else []
        )

    def hint(self) -> Hint | None:
        """Search again with every kind of condition, but on fewer columns and with no restart."""
        asked = self.settings.conditions
        if asked == EXTRA_KINDS:
            return None
        known = [self.grid.columns[k] for k in self._promising(self.drafts, _HINT_COLUMNS)]
        names = {name for column in known for name in column.template.columns}
        found = [c for c in self.rows.columns(EXTRA_KINDS) if c.choice == SET or c.is_derived]
        if "pairs" not in asked:
            found += pairs.best_pairs(self.rows, self.end, _HINT_PAIRED, _HINT_PAIRS, names)
        grid = self._grid(list({column.template: column for column in known + found}.values()))
        search = self._search(grid, self.test.with_kinds(EXTRA_KINDS))
        drafts = search.extended((), 1)
        gain = search.value(drafts) - self.search.value(self.drafts)
        conditions = [grid[part].condition for draft in drafts for part in draft]
        new = [one for one in conditions if kind_of(one) not in (None, *asked)]
        if not new or gain < max(_HINT_GAIN, _HINT_PRICES * self.objective.price):
            return None
        return Hint(
            tuple(kind for kind in EXTRA_KINDS if kind in map(kind_of, new)),
            tuple(dict.fromkeys(one.subject for one in new)),
            tuple(dict.fromkeys(name for one in new for name in one.columns)),
        )

    def _grid(self, columns: list[BinnedColumn]) -> Grid:
        grid = Grid(self.rows, self.end, columns)
        grid.weight *= self.rest_scale
        return grid

    def _search(self, grid: Grid, test: SummaryTest) -> Search:
        is_allowed = DraftTest(grid, test, grid.every, times=1)
        return Search(grid, self.objective, is_allowed, self.limits, np.arange(len(grid.columns)))

    def _promising(self, drafts: Drafts, most: int) -> np.ndarray:
        if len(self.grid.columns) <= most:
            return np.arange(len(self.grid.columns))
        used = [column for draft in drafts for column, _ in draft]
        best = [column for column, _ in self.search.promise.most_common(most)]
        return np.unique(np.array(used + best, np.int64))
