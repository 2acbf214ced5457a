"""Sort the rules that a search found into one list, strongest first."""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.arrays import Int32s, Integers, TwoD
from rankwise.core.kernels import kernel
from rankwise.explanation.search.strongest import Batch
from rankwise.explanation.search.walk import CONDITIONS, OTHER, OWN
from rankwise.rules.conditions import Condition
from rankwise.rules.memory import large_empty, prefetch
from rankwise.rules.rule_list import END, LENGTH, MEMBERS, NO_CONDITION, RuleList

_ROWS_AHEAD = 4


def sort_rules(
    batches: Sequence[Batch],
    conditions: Sequence[Condition],
    sizes: tuple[int, int],
    measure: str = "leverage",
) -> RuleList:
    """Sort by `measure`, and then by leverage. Equal rules keep their order."""
    n = sum(len(batch.records) for batch in batches)
    longest = max((batch.records.shape[1] - CONDITIONS for batch in batches), default=1)
    table = large_empty((n, MEMBERS + longest), np.int32)
    rules = RuleList(conditions, sizes, table, np.broadcast_to(1.0, n))
    if not n:
        return rules
    keys, starts = np.empty(n, np.int64), np.cumsum([0, *(len(b.records) for b in batches)])
    units = [size // math.gcd(*sizes) for size in sizes]
    for batch, start in zip(batches, starts, strict=False):
        _gains(batch.records, units[batch.end], units[1 - batch.end], keys[start:])
    if keys.max() > 16 * n:  # The keys are too sparse for a counting sort, so number them.
        keys = np.unique(keys, return_inverse=True)[1]
    free = n - np.cumsum(np.bincount(keys))
    for batch, start in zip(batches, starts, strict=False):
        _place(batch.records, batch.end, keys[start:], free, table)
    if measure == "leverage":
        return rules
    return rules.take(np.argsort(-rules.strengths(measure), kind="stable"))


@kernel
def _gains(records: TwoD[Int32s], n_own: int, n_other: int, out: Integers) -> None:
    for r in range(len(records)):
        out[r] = records[r, OWN] * n_other - records[r, OTHER] * n_own


@kernel
def _place(
    records: TwoD[Int32s], end: int, keys: Integers, free: Integers, table: TwoD[Int32s]
) -> None:
    """A counting sort: write each record to the next free row of its key."""
    length = records.shape[1] - CONDITIONS
    for r in range(len(records)):
        # Indices are unsigned so that numba does not test for a negative one.
        key = np.uint64(keys[r])
        row = np.uint64(free[key])
        free[key] += 1
        prefetch(table, table.shape[1] * (free[key] + _ROWS_AHEAD))
        table[row, np.uint64(end)] = records[r, OWN]
        table[row, np.uint64(1 - end)] = records[r, OTHER]
        table[row, END], table[row, LENGTH] = end, length
        for k in range(table.shape[1] - MEMBERS):
            member = records[r, np.uint64(CONDITIONS + min(k, length - 1))]
            table[row, np.uint64(MEMBERS + k)] = member if k < length else NO_CONDITION
