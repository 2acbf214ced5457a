"""`p_adjusted`: how likely a random ranking is to give any rule this striking, anywhere we looked.

It is a weighted Bonferroni correction. Every rule that could be reported has a weight, the weights
sum to at most 1, and a rule's p-value is multiplied by the inverse of its weight, its *price*. The
weight is split evenly between the full list and the summary, over the two ends and over the end
sizes tried; by halves over the lengths; evenly over the columns; and then over all the conditions
that a column allows. None of that depends on which side of a test a row is on, so choosing
intervals and rules by the data is paid for.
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
from rankwise.explanation.search import tails
from rankwise.explanation.search.space import Space
from rankwise.rules.conditions import Condition
from rankwise.rules.edges import GRID_EDGES
from rankwise.rules.rule_list import Rules

N_RESAMPLES = 200
_MANY_GROUPS = 30


@dataclass(frozen=True)
class Contrast:
    """Two sides of rows, in groups that each have rows on both."""

    sizes: Integers  # (2, n_groups)

    def p_value(self, counts: Integers, side: int = 0) -> float:
        """Unadjusted and one-sided, for a rule that `counts` of the rows meet."""
        return self._tail(counts, self.sizes, side)

    def stability(self, counts: Integers, threshold: float, rng: np.random.Generator) -> float:
        """The share of resamples in which the p-value for side 0 is at most `threshold`.

        Each side's rows are drawn with replacement, within their groups. Many groups are too small
        for that to vary much, so then whole groups are drawn.
        """
        n_groups, passed = self.sizes.shape[1], 0
        for _ in range(N_RESAMPLES):
            if n_groups >= _MANY_GROUPS:
                drawn = rng.integers(n_groups, size=n_groups)
                p = self._tail(counts[:, drawn].copy(), self.sizes[:, drawn].copy(), 0)
            else:
                p = self._tail(rng.binomial(self.sizes, counts / self.sizes), self.sizes, 0)
            passed += p <= threshold
        return passed / N_RESAMPLES

    @cached_property
    def logs(self) -> Floats:
        return tails.log_factorials(int(self.sizes.sum()))

    def _tail(self, counts: Integers, sizes: Integers, side: int) -> float:
        given = counts[side], counts[1 - side], sizes[side], sizes[1 - side]
        if sizes.shape[1] > 1:
            return tails.stratified(*given)
        a, b, n_own, n_other = (int(one[0]) for one in given)
        return tails.fisher(a, b, n_own, n_other, self.logs)


@dataclass(frozen=True)
class Test:
    """Tests the full list: the top against the bottom."""

    attributes: dict[str, Attribute]
    contrast: Contrast
    n_sizes_tried: int

    def price(self, choices: Iterable[float]) -> float:
        """Of a rule, given the inverse share of its column's weight for each of its conditions."""
        factors = (2 * len(self.attributes) * n / k for k, n in enumerate(choices, 1))
        return 4 * self.n_sizes_tried * math.prod(factors)

    def choices(self, condition: Condition) -> float:
        attribute = self.attributes[condition.column]
        n_values, bins, gaps = attribute.n_values, attribute.bins, attribute.missing is not None
        if bins is not None and not isinstance(bins, int):
            n_values = len(bins) + 1
        elif not is_categorical(attribute):
            if bins is None:
                return condition.n_choices(min(n_values, GRID_EDGES + 1), ordered=True)
            n_values = min(bins, n_values)
        return condition.n_choices(n_values + gaps, ordered=False)

    def judge(self, rules: Rules, space: Space) -> Rules:
        """The same rules, found in `space`, with their `p_adjusted`."""
        p, sizes = np.empty(len(rules)), self.contrast.sizes
        if sizes.shape[1] == 1:
            tails.each_fisher(rules.table, *rules.sizes, self.contrast.logs, p)
        else:
            tails.each_stratified(rules.members.copy(), rules.ends.copy(), *space.rows, sizes, p)
        factors = 2.0 * len(self.attributes) * np.array([*map(self.choices, rules.conditions)])
        first = rules.table.shape[1] - rules.members.shape[1]
        _adjust(rules.table, first, factors, float(self.price([])), p)
        return replace(rules, p_adjusted=p)

    def p_value(self, mask: Mask, end: int) -> float:
        """Unadjusted, for the rule that the rows of the top and then the bottom meet by `mask`."""
        sizes = self.contrast.sizes
        if sizes.shape[1] == 1:
            counts = np.array([np.count_nonzero(side) for side in np.split(mask, sizes[0])])
        else:
            counts = np.add.reduceat(mask, np.cumsum(sizes) - sizes.ravel(), dtype=np.int64)
        return self.contrast.p_value(counts.reshape(2, -1), end)

    def p_adjusted_of(self, top: float, bottom: float) -> float:
        """Of a yes-or-no column that these shares of the ends meet, if there were no groups."""
        sizes = self.contrast.sizes.sum(axis=1, keepdims=True)
        counts = np.array([np.ceil(top * sizes[0]), np.floor(bottom * sizes[1])], np.int64)
        return self.price([2]) * Contrast(sizes).p_value(counts)


@kernel
def _adjust(table: np.ndarray, first: int, factors: Floats, base: float, p: Floats) -> None:
    """Multiply each p-value by `Test.price`, up to 1. The conditions start at column `first`."""
    for r in range(len(table)):
        price, orders = base, 1.0
        for k in range(table.shape[1] - first):
            member = np.uint32(table[r, first + k])
            if member < len(factors):
                price, orders = price * factors[member], orders * (k + 1)
        adjusted = p[r] * price / orders
        p[r] = adjusted if adjusted < 1 else 1.0
