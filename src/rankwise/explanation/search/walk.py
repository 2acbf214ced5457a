"""The search's compiled inner loop: a depth-first walk over the rules, which can pause and resume.

A rule's *own* end is the one that it describes, and the *other* end is the opposite one.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.arrays import Int32s, TwoD
from rankwise.core.kernels import kernel
from rankwise.rules.bitsets import LANES, Bits, count_common, empty_sets

# The columns of a record, which is one rule: how many rows meet it in its own end and in the other
# end, and then the numbers of its conditions.
OWN, OTHER, CONDITIONS = 0, 1, 2


class WalkConditions(NamedTuple):
    """The conditions that a walk combines. The first axis of each array is the condition."""

    own: TwoD[Bits]  # The rows that meet it in the own end.
    other: TwoD[Bits]  # The rows that meet it in the other end.
    numbers: Int32s  # What a record calls it.
    groups: Int32s  # A rule has at most one condition from each group.
    n_own: int  # The sizes of the two ends.
    n_other: int


class Round(NamedTuple):
    """What a rule must reach in one round of a walk, and when that round stops."""

    min_count: int  # At least 1.
    min_gain: int
    max_tests: int
    max_found: int


class _Stack(NamedTuple):
    """Where a walk stands. The first axis of each array is the depth, d.

    The rule so far is `siblings[k, at[k]]` for k < d, and its rows are `own_rows[d]` and
    `other_rows[d]`. `siblings[d, :n_siblings[d]]` lists every later condition that is from a new
    group and keeps `min_count` of the own rows.
    """

    at: Int32s
    n_siblings: Int32s
    siblings: TwoD[Int32s]
    own_rows: TwoD[Bits]
    other_rows: TwoD[Bits]


class Walk:
    """Visits the rules of one `length` that start with a condition in `roots`, in lexical order."""

    def __init__(self, conditions: WalkConditions, length: int, roots: range) -> None:
        self.length = length
        self.roots = roots
        self.n_tested = 0
        self.n_extendable = 0  # Rules with enough rows that a longer rule could pass.
        self._conditions = conditions
        self._depth = 0
        n = len(conditions.own)
        self._counts = np.empty((2, n + LANES), np.int32)
        self._stack = stack = _Stack(
            at=np.full(length, roots.start, np.int32),
            n_siblings=np.full(length, n, np.int32),
            siblings=np.zeros((length, n + LANES), np.int32),
            own_rows=empty_sets(length, conditions.own.shape[1]),
            other_rows=empty_sets(length, conditions.other.shape[1]),
        )
        stack.siblings[0, :n] = np.arange(n)
        stack.own_rows[0] = stack.other_rows[0] = np.iinfo(np.uint64).max

    @property
    def done(self) -> bool:
        return self._depth < 0

    @property
    def n_roots_done(self) -> int:
        return len(self.roots) if self.done else int(self._stack.at[0]) - self.roots.start

    def advance(self, limits: Round) -> Int32s:
        """Go on until about `max_tests` rules are tested or `max_found` pass, and return those."""
        shape = limits.max_found + self._counts.shape[1], CONDITIONS + self.length
        records = np.empty(shape, np.int32)
        self._depth, n_found, n_tested, n_extendable = _advance(
            self._conditions,
            self._stack,
            limits,
            self._depth,
            self.roots.stop,
            self._counts,
            records,
        )
        self.n_tested += n_tested
        self.n_extendable += n_extendable
        records.resize((n_found, records.shape[1]), refcheck=False)  # In place: nothing is copied.
        return records


@kernel
def _advance(
    conditions: WalkConditions,
    stack: _Stack,
    limits: Round,
    depth: int,
    stop_root: int,
    counts: TwoD[Int32s],
    records: TwoD[Int32s],
) -> tuple[int, int, int, int]:
    """Record each rule with `a >= min_count` and `a * n_other - b * n_own >= min_gain`.

    `a` and `b` count the rule's rows in its own end and in the other. `counts` is scratch space.
    """
    own, other, numbers, groups, n_own, n_other = conditions
    at, n_siblings, siblings, own_rows, other_rows = stack
    min_count, min_gain, max_tests, max_found = limits
    own_counts, other_counts = counts[0], counts[1]
    length = len(at)
    n_found = n_tested = n_extendable = 0
    while depth >= 0 and n_tested < max_tests and n_found < max_found:
        i, n = at[depth], n_siblings[depth]
        if n - i < length - depth or at[0] >= stop_root:
            depth -= 1
            at[max(depth, 0)] += 1
            continue

        child, chosen = depth + 1, siblings[depth, i]
        for w in range(own.shape[1]):
            own_rows[child, w] = own_rows[depth, w] & own[chosen, w]
        for w in range(other.shape[1]):
            other_rows[child, w] = other_rows[depth, w] & other[chosen, w]

        # To avoid a branch, the filters below write every candidate, and move on only if it
        # passes. Indices are unsigned so that numba does not test for a negative one.
        later, survivors = siblings[depth, i + 1 :], siblings[child]
        count_common(own_rows[child], own, later, n - i - 1, own_counts)
        kept = np.uint64(0)
        for j in range(n - i - 1):
            a = own_counts[j]
            survivors[kept], own_counts[kept] = later[j], a
            kept += np.uint64(a >= min_count)
        n_kept = int(np.int64(kept))
        n_tested += n - i + 4  # Entering a node costs about as much as five tests.
        if child < length - 1:
            kept = np.uint64(0)
            for j in range(n_kept):
                survivors[kept] = survivors[j]
                kept += np.uint64(groups[np.uint32(survivors[j])] != groups[chosen])
            at[child], n_siblings[child] = 0, kept
            depth = child
            continue

        count_common(other_rows[child], other, survivors, n_kept, other_counts)
        kept = np.uint64(0)
        for j in range(n_kept):
            a, b = own_counts[j], other_counts[j]
            survivors[kept], own_counts[kept], other_counts[kept] = survivors[j], a, b
            kept += np.uint64(a * n_other - b * n_own >= min_gain)
        for j in range(np.int64(kept)):
            if groups[survivors[j]] == groups[chosen]:  # Tested last, when the fewest are left.
                continue
            records[n_found, OWN], records[n_found, OTHER] = own_counts[j], other_counts[j]
            for d in range(child):
                records[n_found, CONDITIONS + d] = numbers[siblings[d, at[d]]]
            records[n_found, CONDITIONS + child] = numbers[survivors[j]]
            n_found += 1
        n_tested += n_kept
        n_extendable += n_kept
        at[depth] += 1
    return depth, n_found, n_tested, n_extendable
