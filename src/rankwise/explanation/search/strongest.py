"""Find every rule that passes the thresholds, or the strongest `max_rules`, and sort them.

The search takes one rule length at a time. Each length is split into a fixed number of walks, which
advance in rounds of a fixed amount of work. Once `max_rules` rules are held, the weakest of them
sets the threshold for the next round. The walks and rounds do not depend on the number of threads,
so neither do the rules found, or the point at which the work limit stops the search.

Rules of equal leverage are ranked shorter first, then top first, then in the order of the walks.
So a smaller `max_rules` always gives a prefix of a larger one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from rankwise.core.arrays import Int32s, Integers, TwoD
from rankwise.core.kernels import Map, kernel, thread_map
from rankwise.core.progress import Progress, no_progress
from rankwise.explanation.search.walk import (
    CONDITIONS,
    OTHER,
    OWN,
    ConditionCounts,
    ConditionRows,
    Round,
    Walk,
    WalkConditions,
)
from rankwise.rules import bitsets
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import Thresholds, gain
from rankwise.rules.memory import large_empty
from rankwise.rules.rule_list import END, LENGTH, MEMBERS, NO_CONDITION, RuleList

MAX_RULES = 20_000_000
MAX_STEPS = 5_000_000_000  # Testing a rule takes a step for each 512 rows of an end, and 4 more.
MIN_TESTS = 30_000_000  # However large the ends, the search may test this many rules.

_WALKS_PER_END = 16
STEPS_PER_ROUND = 16_000_000  # About 10 ms a walk, so that Ctrl-C responds quickly.

# A walk's rule length, end and first root. Rules of equal leverage are ranked by it.
Place = tuple[int, int, int]


@dataclass(frozen=True)
class Batch:
    """Rules of one length for one end, as the records of a `Walk`."""

    place: Place
    records: Int32s

    @property
    def end(self) -> int:
        return self.place[1]

    def gains(self, sizes: tuple[int, int]) -> Integers:
        own, other = self.records[:, OWN], self.records[:, OTHER]
        return gain(own, other, sizes[self.end], sizes[1 - self.end])


@dataclass(frozen=True)
class Limit:
    """The limit that stopped a search, and the length at which it did."""

    kind: Literal["tests", "rules"]
    size: int
    length: int


@dataclass(frozen=True)
class SearchResult:
    batches: list[Batch]  # In order of place.
    complete: bool
    limit: Limit | None = None


class _Strongest:
    """Holds the strongest `max_rules` of the rules added, and knows what a new one must beat."""

    def __init__(self, thresholds: Thresholds, max_rules: int | None) -> None:
        self.thresholds = thresholds
        self.max_rules = max_rules
        self.batches: list[Batch] = []
        self.n_rules = 0
        self.weakest: tuple[int, Place] | None = None

    def min_gain(self, place: Place) -> int:
        if self.weakest is None:
            return self.thresholds.min_gain
        weakest_gain, weakest_place = self.weakest
        return weakest_gain + (place >= weakest_place)

    def add(self, batches: list[Batch]) -> None:
        new = [batch for batch in batches if len(batch.records)]
        self.batches = sorted(self.batches + new, key=lambda batch: batch.place)
        self.n_rules += sum(len(batch.records) for batch in new)
        if self.max_rules is not None and self.n_rules > self.max_rules:
            self._keep(self.max_rules)

    def _keep(self, n: int) -> None:
        gains = np.concatenate([batch.gains(self.thresholds.sizes) for batch in self.batches])
        cut = int(np.partition(gains, -n)[-n])
        keep = gains > cut
        tied = np.flatnonzero(gains == cut)[: n - np.count_nonzero(keep)]
        keep[tied] = True
        stops = np.cumsum([len(batch.records) for batch in self.batches])
        self.weakest = cut, self.batches[np.searchsorted(stops, tied[-1], side="right")].place
        self.batches = [
            batch if mask.all() else replace(batch, records=batch.records.compress(mask, axis=0))
            for batch, mask in zip(self.batches, np.split(keep, stops[:-1]), strict=True)
            if mask.any()
        ]
        self.n_rules = n


class _Search:
    """The state of a search. It starts with the rules of one condition, which need only counts."""

    def __init__(
        self, counted: ConditionCounts, thresholds: Thresholds, max_rules: int | None
    ) -> None:
        self.counted = counted
        self.thresholds = thresholds
        self.held = _Strongest(thresholds, max_rules)
        steps_per_test = bitsets.words_for(max(thresholds.sizes)) // bitsets.BLOCK_WORDS + 4
        self.max_tests = max(MIN_TESTS, MAX_STEPS // steps_per_test)
        self.tests_per_round = max(1, STEPS_PER_ROUND // steps_per_test)
        self.found_per_round = min(65_536, (max_rules or MAX_RULES) // 16 + 256)
        self.n_tested = 0
        # For each end: how many rows of the other end meet every condition, and so every rule.
        self.least_other = [0, 0]
        self.held.add([self.singles(0), self.singles(1)])

    def frequent(self, end: int, length: int) -> Int32s:
        """The conditions that can still be part of a rule, rarest first to keep the tree small."""
        counts = self.counted.counts[end]
        min_count = self.thresholds.min_count(end, self.held.min_gain((length, end, 0)))
        numbers = np.flatnonzero(self.counted.usable[end] & (counts >= min_count))
        return np.array(numbers[np.argsort(counts[numbers], kind="stable")], np.int32)

    def singles(self, end: int) -> Batch:
        numbers = self.frequent(end, 1)
        own, other = self.counted.counts[[end, 1 - end]][:, numbers]
        batch = Batch((1, end, 0), np.column_stack([own, other, numbers]).astype(np.int32))
        passed = batch.gains(self.thresholds.sizes) >= self.thresholds.min_gain
        return replace(batch, records=batch.records[passed])

    def walks(self, given: ConditionRows, end: int, length: int) -> Iterator[tuple[Place, Walk]]:
        numbers = self.frequent(end, length)
        own, other = (given.rows[side][numbers] for side in (end, 1 - end))
        n_own, n_other = self.thresholds.sizes[end], self.thresholds.sizes[1 - end]
        sets, groups = bitsets.side_by_side(own, other), given.groups[numbers]
        conditions = WalkConditions(sets, numbers, groups, n_own, n_other, own.shape[1])
        self.least_other[end] = int(np.bitwise_count(np.bitwise_and.reduce(other)).sum())
        n_walks = _WALKS_PER_END if length > 2 else 1
        bounds = np.unique(np.linspace(0, len(numbers), n_walks + 1).astype(int)).tolist()
        for start, stop in pairwise(bounds):
            yield (length, end, start), Walk(conditions, length, range(start, stop))

    def advance(self, place: Place, walk: Walk) -> Batch:
        min_gain = self.held.min_gain(place)
        end = place[1]
        lost = self.least_other[end] * self.thresholds.sizes[end]
        min_count = self.thresholds.min_count(end, min_gain + lost)
        limits = Round(min_count, min_gain, self.tests_per_round, self.found_per_round)
        return Batch(place, walk.advance(limits))

    def finish(self, walks: dict[Place, Walk], run: Map, progress: Progress) -> Limit | None:
        """Run the walks of one length until they are done. Return the limit, if one stops them."""
        tested_before = self.n_tested
        n_roots = sum(len(walk.roots) for walk in walks.values())
        while active := {place: walk for place, walk in walks.items() if not walk.done}:
            length = next(iter(active))[0]
            if self.n_tested > self.max_tests:
                return Limit("tests", self.max_tests, length)
            self.held.add(list(run(self.advance, active, active.values())))
            if self.held.n_rules > MAX_RULES:
                return Limit("rules", MAX_RULES, length)
            self.n_tested = tested_before + sum(walk.n_tested for walk in walks.values())
            done = sum(walk.n_roots_done for walk in walks.values())
            progress(f"Searching rules of {length} conditions", done / n_roots)
        return None


def expected_limit(
    counted: ConditionCounts, thresholds: Thresholds, max_rules: int | None, scale: float = 1
) -> Limit | None:
    """The work limit, if the pairs alone would exceed it with `scale` times as many conditions.

    Every pair of an end's frequent conditions is tested. A search checks the limit only between
    rounds, so it can still finish if it is over by less than one round for each end.
    """
    if (scale * counted.counts.shape[1]) ** 2 <= MIN_TESTS:
        return None
    state = _Search(counted, thresholds, max_rules)
    frequent = [scale * len(state.frequent(end, 2)) for end in (0, 1)]
    unnoticed = sum(n * (n - 1) / 2 - (state.tests_per_round + n + 4) for n in frequent)
    return Limit("tests", state.max_tests, 2) if unnoticed > state.max_tests else None


def search(
    conditions: ConditionRows,
    thresholds: Thresholds,
    *,
    max_length: int | None,
    max_rules: int | None,
    n_threads: int = 1,
    progress: Progress = no_progress,
) -> SearchResult:
    """Find the rules of both ends. At a limit it stops, and returns the best found so far."""
    state = _Search(conditions, thresholds, max_rules)
    limit = None
    with thread_map(n_threads) as run:
        for length in range(2, (max_length or conditions.counts.shape[1]) + 1):
            walks = dict([*state.walks(conditions, 0, length), *state.walks(conditions, 1, length)])
            limit = state.finish(walks, run, progress)
            if limit or not any(walk.n_extendable for walk in walks.values()):
                break
    return SearchResult(state.held.batches, state.held.weakest is None, limit)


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
    units = sizes[0] // math.gcd(*sizes), sizes[1] // math.gcd(*sizes)
    keys = np.concatenate([batch.gains(units) for batch in batches])
    starts = np.cumsum([0, *(len(batch.records) for batch in batches)])
    if keys.max() > 16 * n:  # The keys are too sparse for a counting sort, so number them.
        keys = np.unique(keys, return_inverse=True)[1]
    free = n - np.cumsum(np.bincount(keys))
    for batch, start in zip(batches, starts, strict=False):
        _place(batch.records, batch.end, keys[start:], free, table)
    if measure == "leverage":
        return rules
    return rules.take(np.argsort(-rules.strengths(measure), kind="stable"))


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
        table[row, np.uint64(end)] = records[r, OWN]
        table[row, np.uint64(1 - end)] = records[r, OTHER]
        table[row, END], table[row, LENGTH] = end, length
        for k in range(table.shape[1] - MEMBERS):
            member = records[r, np.uint64(CONDITIONS + k)] if k < length else NO_CONDITION
            table[row, np.uint64(MEMBERS + k)] = member
