"""Sort the rules that a search found into one list, strongest first."""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.arrays import Int32s, Integers, TwoD
from rankwise.core.kernels import kernel
from rankwise.explanation.search.strongest import Batch
from rankwise.explanation.search.walk import CONDITIONS, OTHER, OWN
from rankwise.rules.conditions import Condition
from rankwise.rules.rule_list import END, LENGTH, MEMBERS, NO_CONDITION, RuleList


def sort_rules(
    batches: Sequence[Batch],
    conditions: Sequence[Condition],
    sizes: tuple[int, int],
    measure: str = "leverage",
) -> RuleList:
    """Sort by `measure`, and then by leverage. Equal rules keep their order."""
    n = sum(len(batch.records) for batch in batches)
    longest = max((batch.records.shape[1] - CONDITIONS for batch in batches), default=1)
    table = np.empty((n, MEMBERS + longest), np.int32)
    rules = RuleList(conditions, sizes, table, np.broadcast_to(1.0, n))
    if not n:
        return rules
    keys = np.concatenate([batch.gains(sizes, math.gcd(*sizes)) for batch in batches])
    if keys.max() > 16 * n:  # The keys are too sparse for a counting sort, so number them.
        keys = np.unique(keys, return_inverse=True)[1]
    free = n - np.cumsum(np.bincount(keys))
    start = 0
    for batch in batches:
        _place(batch.records, batch.end, keys[start:], free, table)
        start += len(batch.records)
    if measure == "leverage":
        return rules
    return rules.take(np.argsort(-rules.strengths(measure), kind="stable"))


@kernel
def _place(
    records: TwoD[Int32s], end: int, keys: Integers, free: Integers, table: TwoD[Int32s]
) -> None:
    """A counting sort: write each record to the next free row of its key, with rising members."""
    length = records.shape[1] - CONDITIONS
    for r in range(len(records)):
        row = free[keys[r]]
        free[keys[r]] += 1
        table[row, end], table[row, 1 - end] = records[r, OWN], records[r, OTHER]
        table[row, END], table[row, LENGTH] = end, length
        for i in range(length):
            member, smaller = records[r, CONDITIONS + i], 0
            for j in range(length):
                smaller += records[r, CONDITIONS + j] < member
            table[row, MEMBERS + smaller] = member
        for column in range(MEMBERS + length, table.shape[1]):
            table[row, column] = NO_CONDITION
