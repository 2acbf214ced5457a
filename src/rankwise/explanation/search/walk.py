"""The conditions as bitsets, and a depth-first walk over their rules that can pause and resume.

A rule's *own* end is the one that it describes, and the *other* end is the opposite one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.arrays import Int32s, Integers, Mask, ThreeD, TwoD
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.core.limits import check_array
from rankwise.explanation.binning.attributes import Candidate
from rankwise.rules import bitsets
from rankwise.rules.bitsets import Bits, count_bits, empty_sets
from rankwise.rules.measures import Thresholds

_BYTES_OF_MASKS = 1 << 19  # Masks take a byte a row, so they are packed a few at a time.


@dataclass(frozen=True)
class ConditionCounts:
    """How many rows of each end meet each condition. Axis 0 is the top, then the bottom."""

    counts: Integers  # (2, n_conditions)
    usable: Mask  # (2, n_conditions): whether a rule for that end may use it

    @staticmethod
    def of(candidates: Sequence[Candidate]) -> "ConditionCounts":
        counts = np.array([c.counts for c in candidates], np.int64).reshape(-1, 2).T
        usable = np.array([c.usable for c in candidates], bool).reshape(-1, 2).T
        return ConditionCounts(counts, usable)


@dataclass(frozen=True)
class ConditionRows(ConditionCounts):
    """The conditions with their rows, and which of them may not stand in one rule."""

    rows: tuple[Bits, Bits]  # For each end, (n_conditions, n_words): the rows that meet each
    groups: Int32s  # (n_conditions,): a rule has at most one condition from each group


def searchable(candidates: Sequence[Candidate], thresholds: Thresholds) -> list[Candidate]:
    """The candidates with enough rows to be part of a rule, in the order that a rule lists them."""
    top, bottom = thresholds.min_count(0), thresholds.min_count(1)
    kept = [
        c
        for c in candidates
        if (c.usable[0] and c.counts[0] >= top) or (c.usable[1] and c.counts[1] >= bottom)
    ]
    return sorted(kept, key=lambda c: c.condition.reading_order)


def find_condition_rows(candidates: Sequence[Candidate], sizes: tuple[int, int]) -> ConditionRows:
    """Conditions on the same column form a group. They may overlap."""
    check_array(
        f"{len(candidates):,} conditions on {sum(sizes):,} rows",
        (len(candidates), sum(map(bitsets.words_for, sizes))),
        "Raise `min_coverage` or `min_leverage`, or `exclude` columns with many categories.",
    )
    top, bottom = (bitsets.empty_sets(len(candidates), bitsets.words_for(n)) for n in sizes)
    step = max(1, _BYTES_OF_MASKS // sum(sizes))
    for start in range(0, len(candidates), step):
        some = slice(start, start + step)
        masks = np.array([candidate.mask() for candidate in candidates[some]])
        top[some] = bitsets.pack(masks[:, : sizes[0]])
        bottom[some] = bitsets.pack(masks[:, sizes[0] :])
    counted = ConditionCounts.of(candidates)
    numbers: dict[tuple[str, ...], int] = {}
    groups = [numbers.setdefault(c.condition.columns, len(numbers)) for c in candidates]
    return ConditionRows(counted.counts, counted.usable, (top, bottom), np.array(groups, np.int32))


# The columns of a record, which is one rule: how many rows meet it in its own end and in the other
# end, and then the numbers of its conditions, in rising order.
OWN, OTHER, CONDITIONS = 0, 1, 2

# The rows of a list of sets: each set's index, its last count, and the count before that.
PICK, LAST, EARLIER = 0, 1, 2
LANES = 4  # `sift` counts this many sets in one loop, since most are too short to fill a loop.


class WalkConditions(NamedTuple):
    """The conditions that a walk combines. The first axis of each array is the condition."""

    sets: TwoD[Bits]  # The rows that meet it: `own_words` for the own end, and then the other's.
    numbers: Int32s  # What a record calls it.
    groups: Int32s  # A rule has at most one condition from each group.
    n_own: int  # The sizes of the two ends.
    n_other: int
    own_words: int


class Round(NamedTuple):
    """What a rule must reach in one round of a walk, and when that round stops."""

    min_count: int  # At least 1.
    min_gain: int
    max_tests: int
    max_found: int


class _Stack(NamedTuple):
    """Where a walk stands. The first axis of each array is the depth, d.

    The rule so far is `siblings[k, PICK, at[k]]` for k < d, and its rows are `rows[d]`.
    `siblings[d, PICK, :n_siblings[d]]` lists every later condition that is from a new group and
    keeps `min_count` of the own rows. `members[d, :d]` has the numbers of the rule's conditions, in
    rising order.
    """

    at: Int32s
    n_siblings: Integers
    siblings: ThreeD[Int32s]
    members: TwoD[Int32s]
    rows: TwoD[Bits]


class Walk:
    """Visits the rules of one `length` that start with a condition in `roots`, in lexical order."""

    def __init__(self, conditions: WalkConditions, length: int, roots: range) -> None:
        self.length = length
        self.roots = roots
        self.n_tested = 0
        self.n_extendable = 0  # Rules with enough rows that a longer rule could pass.
        self._conditions = conditions
        self._depth = 0
        n, n_words = conditions.sets.shape
        self._stack = stack = _Stack(
            at=np.full(length, roots.start, np.int32),
            n_siblings=np.full(length, n, np.int64),
            siblings=np.zeros((length, 3, n + LANES), np.int32),
            members=np.zeros((length, length), np.int32),
            rows=empty_sets(length, n_words),
        )
        stack.siblings[0, PICK, :n] = np.arange(n)
        stack.rows[0] = np.iinfo(np.uint64).max

    @property
    def done(self) -> bool:
        return self._depth < 0

    @property
    def n_roots_done(self) -> int:
        return len(self.roots) if self.done else int(self._stack.at[0]) - self.roots.start

    def advance(self, limits: Round) -> Int32s:
        """Go on until about `max_tests` rules are tested or `max_found` pass, and return those."""
        shape = limits.max_found + len(self._conditions.sets), CONDITIONS + self.length
        records = np.empty(shape, np.int32)
        self._depth, n_found, n_tested, n_extendable = _advance(
            self._conditions,
            self._stack,
            limits,
            self._depth,
            self.roots.stop,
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
    records: TwoD[Int32s],
) -> tuple[int, int, int, int]:
    """Record each rule with `a >= min_count` and `a * n_other - b * n_own >= min_gain`.

    `a` and `b` count the rule's rows in its own end and in the other.
    """
    sets, numbers, groups, n_own, n_other, own_words = conditions
    at, n_siblings, siblings, members, rows = stack
    min_count, min_gain, max_tests, max_found = limits
    length = len(at)
    n_found = n_tested = n_extendable = 0
    while depth >= 0 and n_tested < max_tests and n_found < max_found:
        i, n = at[depth], n_siblings[depth]
        if n - i < length - depth or at[0] >= stop_root:
            depth -= 1
            at[depth if depth > 0 else 0] += 1
            continue

        # Indices are unsigned so that numba does not test for a negative one.
        child, chosen = depth + 1, np.uint32(siblings[depth, PICK, i])
        for word in range(sets.shape[1]):
            rows[np.uint64(child), word] = rows[np.uint64(depth), word] & sets[chosen, word]
        _insert(members, depth, numbers[chosen], members, child, 0)
        n_tested += n - i + 4  # Entering a node costs about as much as five tests.
        # Sift in the own end, and for a last condition in the other too. One call is compiled once.
        span, words, test = (depth, i + 1, n), (0, own_words), (0, 1, min_count)
        n_kept = 0
        for _ in range(1 if child < length - 1 else 2):
            n_tested, n_extendable = n_tested + n_kept, n_extendable + n_kept
            n_kept = sift(rows, child, sets, siblings, span, words, test)
            span, words = (child, 0, n_kept), (own_words, sets.shape[1])
            test = n_other, -n_own, min_gain
        if child < length - 1:
            kept = np.uint64(0)
            for j in range(n_kept):
                siblings[child, PICK, kept] = pick = siblings[child, PICK, j]
                kept += np.uint64(groups[np.uint32(pick)] != groups[chosen])
            at[child], n_siblings[child] = 0, kept
            depth = child
            continue

        for j in range(n_kept):
            pick = np.uint32(siblings[child, PICK, j])
            records[n_found, OWN] = siblings[child, EARLIER, j]
            records[n_found, OTHER] = siblings[child, LAST, j]
            _insert(members, child, numbers[pick], records, n_found, CONDITIONS)
            n_found += groups[pick] != groups[chosen]  # Tested last, when the fewest are left.
        at[depth] += 1
    return depth, n_found, n_tested, n_extendable


@inner_kernel
def sift(
    stack: TwoD[Bits],
    depth: int,
    sets: TwoD[Bits],
    lists: ThreeD[Int32s],
    span: tuple[int, int, int],
    words: tuple[int, int],
    test: tuple[int, int, int],
) -> int:
    """Count the rows that some sets share with `stack[depth]`, and keep the sets that pass.

    With `span` of (source, start, stop), the sets are those in `lists[source, :, start:stop]`, and
    only the range of `words` is counted. With `test` of (u, v, least), a set is kept if
    `u * last count + v * new count >= least`. Those kept go to the start of `lists[depth]`, in
    order, and their number is returned. A list needs `LANES` more places than it has sets, and
    every place must hold a valid index.
    """
    source, start, stop = span
    u, v, least = test
    row, old, n_kept = np.uint64(depth), np.uint64(source), 0
    for first in range(start, stop, LANES):
        a = np.uint32(lists[old, PICK, np.uint64(first)])
        b = np.uint32(lists[old, PICK, np.uint64(first + 1)])
        c = np.uint32(lists[old, PICK, np.uint64(first + 2)])
        d = np.uint32(lists[old, PICK, np.uint64(first + 3)])
        in_a = in_b = in_c = in_d = 0
        for word in range(np.uint64(words[0]), np.uint64(words[1])):
            in_a += count_bits(stack[row, word] & sets[a, word])
            in_b += count_bits(stack[row, word] & sets[b, word])
            in_c += count_bits(stack[row, word] & sets[c, word])
            in_d += count_bits(stack[row, word] & sets[d, word])
        j = first
        for pick, count in (a, in_a), (b, in_b), (c, in_c), (d, in_d):
            # To avoid a branch, a set that fails is written too, and then overwritten.
            last, at = lists[old, LAST, np.uint64(j)], np.uint64(n_kept)
            lists[row, PICK, at], lists[row, LAST, at], lists[row, EARLIER, at] = pick, count, last
            n_kept += (u * last + v * count >= least) & (j < stop)
            j += 1
    return n_kept


@inner_kernel
def _insert(
    members: TwoD[Int32s], depth: int, number: int, out: TwoD[Int32s], row: int, first: int
) -> None:
    """Write `members[depth, :depth]` and `number` in rising order, from `out[row, first]` on."""
    for k in range(depth):
        member = members[np.uint64(depth), k]
        lower, number = (member, number) if member < number else (number, member)
        out[np.uint64(row), np.uint64(first + k)] = lower
    out[np.uint64(row), np.uint64(first + depth)] = number
