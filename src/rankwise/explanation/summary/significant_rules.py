"""Test a summary rule on the comparison that chose it: its end against all the other rows."""

import copy
import math
from collections.abc import Collection, Sequence

import numpy as np

from rankwise.core.arrays import Integers, Mask
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.search import p_values
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.search.p_adjusted import Contrast
from rankwise.explanation.summary.scoring import evidence
from rankwise.explanation.summary.search_rows import Draft, Grid, Part, allows_sets
from rankwise.explanation.summary.tuning import SampleColumns
from rankwise.rules.conditions import Condition, OneOf, Pair, PartInterval, PartOneOf
from rankwise.rules.conditions.kinds import OPERATORS, PARTS

_N_TRIES = (1, 3, 20)  # How many independent tries a condition counts as, by its bounds.
_MARGIN = 1.0  # The evidence that a condition needs beyond what the best of those tries has.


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
        return min(self.test.correction(choices), 1e300)

    def choices(self, condition: Condition, n_values: int) -> float:
        """How many conditions on its column it counts as, if its subject has `n_values`."""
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

    def __init__(self, grid: Grid, test: SummaryTest, rows: int, times: int) -> None:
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
        n_tries = len(self.test.test.attributes) * _N_TRIES[len(condition.bounds())]
        column = self.grid.columns[part[0]]
        if isinstance(condition, Pair):
            return n_tries * len(OPERATORS) * self.test.n_partners
        if isinstance(condition, OneOf):
            return n_tries * 2 * math.comb(column.n_bins, len(condition.values))
        return n_tries * (1 if condition.bounds() else column.n_bins)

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
    return (
        "pairs" if isinstance(condition, Pair) else "sets" if isinstance(condition, OneOf) else None
    )
