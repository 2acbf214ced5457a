"""Test a summary rule on the comparison that chose it: its end against all the other rows."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.arrays import Integers, Mask
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.search.significance import Contrast, RuleTest
from rankwise.explanation.summary.tuning import SampleColumns
from rankwise.rules.conditions import Condition


class SummaryTest:
    """A tuned bound may lie between any two values, so p-values are corrected for all of them."""

    def __init__(self, sample: Sample, columns: SampleColumns, test: RuleTest, end: int) -> None:
        self.columns, self.test, self.end = columns, test, end
        self.in_ends = sample.sides != MIDDLE
        self.n_groups = int(sample.groups.max()) + 1
        self.cells = (sample.sides != end) * self.n_groups + sample.groups
        sizes = np.bincount(self.cells, minlength=2 * self.n_groups).reshape(2, -1)
        self.mixed = sizes.all(axis=0)
        self.contrast = Contrast(sizes.compress(self.mixed, axis=1))

    def p_adjusted(self, rule: Sequence[Condition]) -> float:
        """At least the unadjusted p-value against the other end, since that must differ too."""
        mask = self.columns.meets_all(rule)
        against_all = self._correction(rule) * self.contrast.p_value(self._counts(mask))
        return min(1.0, max(against_all, self.test.p_value(mask[self.in_ends], self.end)))

    def stability(self, rule: Sequence[Condition], alpha: float, rng: np.random.Generator) -> float:
        """The share of resamples in which the rule is still significant."""
        counts = self._counts(self.columns.meets_all(rule))
        return self.contrast.stability(counts, alpha / self._correction(rule), rng)

    def _counts(self, mask: Mask) -> Integers:
        counts = np.bincount(self.cells.compress(mask), minlength=2 * self.n_groups).reshape(2, -1)
        return counts.compress(self.mixed, axis=1)

    def _correction(self, rule: Sequence[Condition]) -> float:
        return self.test.correction(map(self._choices, rule))

    def _choices(self, condition: Condition) -> float:
        n_values = self.columns.n_values(condition.column)
        ordered = self.test.attributes[condition.column].categories is None and n_values > 2
        return condition.n_choices(n_values, ordered=ordered)
