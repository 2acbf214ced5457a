"""`p_adjusted`: how likely a random ranking is to give so strong a rule anywhere in the search.

It is a weighted Bonferroni correction. Every rule that could be reported has a weight, and the
weights sum to at most 1. A rule's p-value is multiplied by the inverse of its weight, which is its
*correction factor*. The total weight is divided:

- evenly between the full list and the summary, the two ends, and the end sizes that were tried;
- among the rule lengths, with each length getting half as much as the one before;
- evenly among the columns;
- among all the conditions that a column allows (see `Condition.n_choices`).

No weight depends on which end a row is in, so the correction holds although the intervals and rules
were chosen by looking at the data.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.kernels import kernel
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.binning.candidates import is_categorical
from rankwise.explanation.search import p_values
from rankwise.explanation.search.condition_rows import ConditionRows
from rankwise.rules.conditions import Condition
from rankwise.rules.edges import GRID_EDGES
from rankwise.rules.rule_list import RuleList

N_RESAMPLES = 200
_MANY_GROUPS = 30


@dataclass(frozen=True)
class Contrast:
    """Two sets of rows to compare, called sides. Every group has rows on both sides."""

    sizes: Integers  # (2, n_groups)

    def p_value(self, counts: Integers, side: int = 0) -> float:
        """Unadjusted and one-sided, for a rule that `counts` of the rows meet."""
        return self._p_value(counts, self.sizes, side)

    def stability(self, counts: Integers, threshold: float, rng: np.random.Generator) -> float:
        """The share of resamples in which the p-value for side 0 is at most `threshold`.

        Each side's rows are drawn with replacement, within their groups. If there are many groups,
        each is too small for that to vary much, so whole groups are drawn instead.
        """
        n_groups, passed = self.sizes.shape[1], 0
        for _ in range(N_RESAMPLES):
            if n_groups >= _MANY_GROUPS:
                drawn = rng.integers(n_groups, size=n_groups)
                p = self._p_value(counts[:, drawn].copy(), self.sizes[:, drawn].copy(), 0)
            else:
                p = self._p_value(rng.binomial(self.sizes, counts / self.sizes), self.sizes, 0)
            passed += p <= threshold
        return passed / N_RESAMPLES

    @cached_property
    def logs(self) -> Floats:
        return p_values.log_factorials(int(self.sizes.sum()))

    def _p_value(self, counts: Integers, sizes: Integers, side: int) -> float:
        a, b, n_own, n_other = counts[side], counts[1 - side], sizes[side], sizes[1 - side]
        if sizes.shape[1] > 1:
            return p_values.stratified(a, b, n_own, n_other)
        return p_values.fisher(int(a[0]), int(b[0]), int(n_own[0]), int(n_other[0]), self.logs)


@dataclass(frozen=True)
class RuleTest:
    """Tests the full list: the top against the bottom."""

    attributes: dict[str, Attribute]
    contrast: Contrast
    n_sizes_tried: int

    def correction(self, choices: Iterable[float]) -> float:
        """A rule's correction factor, given the `choices` of each of its conditions."""
        factors = (2 * len(self.attributes) * n / k for k, n in enumerate(choices, 1))
        return 4 * self.n_sizes_tried * math.prod(factors)

    def choices(self, condition: Condition) -> float:
        """How many conditions on its column this one counts as."""
        attribute = self.attributes[condition.column]
        n_values, bins, gaps = attribute.n_values, attribute.bins, attribute.missing is not None
        if bins is not None and not isinstance(bins, int):
            n_values = len(bins) + 1
        elif not is_categorical(attribute):
            if bins is None:
                return condition.n_choices(min(n_values, GRID_EDGES + 1), ordered=True)
            n_values = min(bins, n_values)
        return condition.n_choices(n_values + gaps, ordered=False)

    def with_p_values(self, rules: RuleList, searched: ConditionRows) -> RuleList:
        """The same rules, found among the `searched` conditions, with their `p_adjusted`."""
        p, sizes = np.empty(len(rules)), self.contrast.sizes
        if sizes.shape[1] == 1:
            n_top, n_bottom = rules.sizes
            p_values.each_fisher(rules.table, n_top, n_bottom, self.contrast.logs, p)
        else:
            top, bottom = searched.rows
            p_values.each_stratified(rules.members.copy(), rules.ends.copy(), top, bottom, sizes, p)
        factors = 2.0 * len(self.attributes) * np.array([*map(self.choices, rules.conditions)])
        first = rules.table.shape[1] - rules.members.shape[1]
        _adjust(rules.table, first, factors, float(self.correction([])), p)
        return replace(rules, p_adjusted=p)

    def p_value(self, mask: Mask, end: int) -> float:
        """The unadjusted p-value of a rule. `mask` covers the top's rows and then the bottom's."""
        sizes = self.contrast.sizes
        if sizes.shape[1] == 1:
            counts = np.array([np.count_nonzero(side) for side in np.split(mask, sizes[0])])
        else:
            counts = np.add.reduceat(mask, np.cumsum(sizes) - sizes.ravel(), dtype=np.int64)
        return self.contrast.p_value(counts.reshape(2, -1), end)

    def p_adjusted_of(self, top: float, bottom: float) -> float:
        """For a yes-or-no column that is yes in these shares of the ends, ignoring groups."""
        sizes = self.contrast.sizes.sum(axis=1, keepdims=True)
        counts = np.array([np.ceil(top * sizes[0]), np.floor(bottom * sizes[1])], np.int64)
        return self.correction([2]) * Contrast(sizes).p_value(counts)


@kernel
def _adjust(table: np.ndarray, first: int, factors: Floats, base: float, p: Floats) -> None:
    """Multiply each p-value by its correction, up to 1. The conditions start at column `first`."""
    for r in range(len(table)):
        correction, orders = base, 1.0
        for k in range(table.shape[1] - first):
            member = np.uint32(table[r, first + k])
            if member < len(factors):
                correction, orders = correction * factors[member], orders * (k + 1)
        adjusted = p[r] * correction / orders
        p[r] = adjusted if adjusted < 1 else 1.0
