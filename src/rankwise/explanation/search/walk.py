"""The compiled heart of the search: a depth-first walk that can pause and go on."""

import numpy as np

from rankwise.core.arrays import Int32s
from rankwise.core.kernels import kernel
from rankwise.rules.bitsets import LANES, Bits, count_common, empty_sets

# The columns of a record, which is one rule: its rows in its own end and in the other, and then
# the numbers of its conditions.
OWN, OTHER, CONDITIONS = 0, 1, 2


class Walk:
    """Visits the rules of one `length` that start with a condition in `roots`, in lexical order.

    `own` and `other` hold each condition's rows in the two ends, which have `sizes` rows, and
    `numbers` holds the number by which a record names it.
    """

    def __init__(
        self,
        own: Bits,
        other: Bits,
        numbers: Int32s,
        sizes: tuple[int, int],
        length: int,
        roots: range,
    ) -> None:
        self.length = length
        self.roots = roots
        self.n_tested = 0
        self.n_extendable = 0
        self._given = (own, other, numbers, *sizes)
        self._depth = 0
        self._at = np.full(length, roots.start, np.int32)
        self._n_siblings = np.full(length, len(own), np.int32)
        self._siblings = np.zeros((length, len(own) + LANES), np.int32)
        self._counts = np.empty((2, len(own) + LANES), np.int32)
        self._siblings[0, : len(own)] = np.arange(len(own))
        self._own_rows = empty_sets(length, own.shape[1])
        self._other_rows = empty_sets(length, other.shape[1])
        self._own_rows[0] = self._other_rows[0] = np.iinfo(np.uint64).max

    @property
    def done(self) -> bool:
        return self._depth < 0

    @property
    def n_roots_done(self) -> int:
        return len(self.roots) if self.done else int(self._at[0]) - self.roots.start

    def advance(self, min_count: int, min_gain: int, max_tests: int, max_found: int) -> Int32s:
        """Go on until about `max_tests` rules are tested or `max_found` pass, and return those."""
        records = np.empty(
            (max_found + self._siblings.shape[1], CONDITIONS + self.length), np.int32
        )
        state = (self._at, self._n_siblings, self._siblings, self._own_rows, self._other_rows)
        limits = (self.roots.stop, min_count, min_gain, max_tests, max_found)
        self._depth, n_found, n_tested, n_extendable = _advance(
            *self._given, self._depth, *state, *limits, self._counts[0], self._counts[1], records
        )
        self.n_tested += n_tested
        self.n_extendable += n_extendable
        records.resize((n_found, records.shape[1]), refcheck=False)  # In place: nothing is copied.
        return records


@kernel
def _advance(
    own: Bits,
    other: Bits,
    numbers: Int32s,
    n_own: int,
    n_other: int,
    depth: int,
    at: Int32s,
    n_siblings: Int32s,
    siblings: Int32s,
    own_rows: Bits,
    other_rows: Bits,
    stop_root: int,
    min_count: int,
    min_gain: int,
    max_tests: int,
    max_found: int,
    own_counts: Int32s,
    other_counts: Int32s,
    records: Int32s,
) -> tuple[int, int, int, int]:
    """Record each rule with `a >= min_count` and `a * n_other - b * n_own >= min_gain`.

    Invariant, for d <= depth: the prefix is `siblings[k, at[k]]` for k < d, its rows are
    `own_rows[d]` and `other_rows[d]`, and `siblings[d, :n_siblings[d]]` holds every later
    condition that keeps `min_count` of them. Two conditions on one column share no row, so they
    never meet in a rule.
    """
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

        # Both loops below write every candidate and step past the ones that pass: no branch.
        later, survivors = siblings[depth, i + 1 :], siblings[child]
        count_common(own_rows[child], own, later, n - i - 1, own_counts)
        kept = np.uint64(0)  # Unsigned, to spare the test for a negative index.
        for j in range(n - i - 1):
            a = own_counts[j]
            survivors[kept], own_counts[kept] = later[j], a
            kept += np.uint64(a >= min_count)
        n_kept = int(np.int64(kept))
        n_tested += n - i + 4  # Entering a node costs about as much as five tests.
        if child < length - 1:
            at[child], n_siblings[child] = 0, n_kept
            depth = child
            continue

        count_common(other_rows[child], other, survivors, n_kept, other_counts)
        kept = np.uint64(0)
        for j in range(n_kept):
            a, b = own_counts[j], other_counts[j]
            survivors[kept], own_counts[kept], other_counts[kept] = survivors[j], a, b
            kept += np.uint64(a * n_other - b * n_own >= min_gain)
        for j in range(np.int64(kept)):
            records[n_found, OWN], records[n_found, OTHER] = own_counts[j], other_counts[j]
            for d in range(child):
                records[n_found, CONDITIONS + d] = numbers[siblings[d, at[d]]]
            records[n_found, CONDITIONS + child] = numbers[survivors[j]]
            n_found += 1
        n_tested += n_kept
        n_extendable += n_kept
        at[depth] += 1
    return depth, n_found, n_tested, n_extendable
