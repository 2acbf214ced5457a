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

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, TwoD
from rankwise.core.kernels import kernel, thread_map
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.binning.candidates import is_categorical
from rankwise.explanation.search import p_values
from rankwise.explanation.search.p_values import Strata, each_tail
from rankwise.explanation.search.walk import ConditionRows
from rankwise.rules.conditions import Condition
from rankwise.rules.edges import GRID_EDGES
from rankwise.rules.rule_list import LENGTH, MEMBERS, RuleList

_RULES_AT_ONCE = 1000  # With groups. Between two such pieces, Ctrl-C can act.
_PLAIN_RULES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Contrast:
    """Two sets of rows to compare, called sides. Every group has rows on both sides."""

    sizes: Integers  # (2, n_groups)

    def p_value(self, counts: Integers, side: int = 0) -> float:
        """Unadjusted and one-sided, for a rule that `counts` of the rows meet."""
        if self.sizes.shape[1] > 1:
            return self.strata.p_value(counts, side)
        a, b = int(counts[side, 0]), int(counts[1 - side, 0])
        n_own, n_other = int(self.sizes[side, 0]), int(self.sizes[1 - side, 0])
        return p_values.fisher(a, b, n_own, n_other, self.logs)

    @cached_property
    def logs(self) -> Floats:
        return p_values.log_factorials(int(self.sizes.sum()))

    @cached_property
    def strata(self) -> Strata:
        return Strata.of(self.sizes, self.logs)


@dataclass(frozen=True)
class RuleTest:
    """Tests the full list: the top against the bottom."""

    attributes: dict[str, Attribute]
    contrast: Contrast
    n_sizes_tried: int

    def correction(self, choices: Iterable[float], n_columns: int = 0) -> float:
        """A rule's correction factor, given the `choices` of each of its conditions.

        The weight is divided among `n_columns`, which by default are the attributes.
        """
        n_columns = n_columns or len(self.attributes)
        factors = (2 * n_columns * n / k for k, n in enumerate(choices, 1))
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

    def with_p_values(
        self, rules: RuleList, searched: ConditionRows, n_threads: int = 1
    ) -> RuleList:
        """The same rules, found among the `searched` conditions, with their `p_adjusted`."""
        factors = 2.0 * len(self.attributes) * np.array([*map(self.choices, rules.conditions)])
        if self.contrast.sizes.shape[1] == 1:
            p = self._between_ends(rules, n_threads)
        else:
            p = self._inside_groups(rules, searched, factors, n_threads)
        _adjust(rules.table, factors, float(self.correction([])), p)
        return replace(rules, p_adjusted=p)

    def _between_ends(self, rules: RuleList, n_threads: int) -> Floats:
        p, logs = np.empty(len(rules)), self.contrast.logs

        def test(start: int) -> None:
            some = slice(start, start + _PLAIN_RULES_AT_ONCE)
            p_values.each_fisher(rules.table[some], *rules.sizes, logs, p[some])

        with thread_map(n_threads if len(p) > _PLAIN_RULES_AT_ONCE else 1) as each:
            list(each(test, range(0, len(p), _PLAIN_RULES_AT_ONCE)))
        return p

    def _inside_groups(
        self, rules: RuleList, searched: ConditionRows, factors: Floats, n_threads: int
    ) -> Floats:
        """A p-value that its correction would raise to 1 anyway may be given as 1."""
        members, ends, strata = rules.members.copy(), rules.ends.copy(), self.contrast.strata
        p = np.full(len(rules), 1 / self.correction([]))
        for k, column in enumerate(members.T, 1):
            used = column < len(factors)
            p[used] *= k / factors[column[used]]

        def test(start: int) -> None:
            some, (top, bottom) = slice(start, start + _RULES_AT_ONCE), searched.rows
            each_tail(members[some], ends[some], top, bottom, strata, strata.scratch(), p[some])

        with thread_map(n_threads if len(p) > _RULES_AT_ONCE else 1) as each:
            list(each(test, range(0, len(p), _RULES_AT_ONCE)))
        return p

    def p_value(self, mask: Mask, end: int) -> float:
        """The unadjusted p-value of a rule. `mask` covers the top's rows and then the bottom's."""
        sizes = self.contrast.sizes
        if sizes.shape[1] == 1:
            counts = np.array([np.count_nonzero(side) for side in np.split(mask, sizes[0])])
        else:
            counts = np.add.reduceat(mask, np.cumsum(sizes) - sizes.ravel(), dtype=np.int64)
        return self.contrast.p_value(counts.reshape(2, -1), end)

    def p_adjusted_of(self, top: float, bottom: float) -> float:
        """For a yes-or-no column that is yes in these shares of the ends.

        A small group cannot hold just that share, so with groups it is the median of some draws.
        """
        sizes, contrast = self.contrast.sizes, self.contrast
        if sizes.shape[1] == 1:
            draws = np.array([[np.ceil(top * sizes[0]), np.floor(bottom * sizes[1])]], np.int64)
        else:
            draws = np.random.default_rng(0).binomial(sizes, [[top], [bottom]], (21, *sizes.shape))
        return self.correction([2]) * float(np.median([contrast.p_value(one) for one in draws]))


@kernel
def _adjust(table: TwoD[Int32s], factors: Floats, base: float, p: Floats) -> None:
    """Multiply the p-value of each row of a `RuleList.table` by its correction, up to 1."""
    for r in range(len(table)):
        correction, orders = base, 1.0
        for k in range(table.shape[1] - MEMBERS):
            is_used = k < table[r, LENGTH]
            member = np.uint32(table[r, np.uint64(MEMBERS + k)] if is_used else 0)
            correction *= factors[member] if is_used else 1.0
            orders *= k + 1 if is_used else 1
        adjusted = p[r] * correction / orders
        p[r] = adjusted if adjusted < 1 else 1.0
