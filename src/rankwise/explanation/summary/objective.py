"""What an end's summary maximises, and the kernels that find the condition that raises it most.

The *objective* is the F-score of all the end's rules together, less their price. *Evidence* is how
well meeting a rule predicts being in the end, and tells a real condition from a chance one.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, TwoD
from rankwise.core.kernels import kernel
from rankwise.rules.bitsets import Bits, count_bits, count_differences
from rankwise.rules.conditions import Condition, OneOf, Pair, PartInterval, PartOneOf

MAX_RULES = 10
USUAL_SIZE = 8  # Conditions beyond this many have a far higher price.
VALUES_A_CONDITION = 3  # A set counts as one condition for every three values.

PRICE_OF_COPY = 0.03  # For using two columns that nearly copy each other.
_PRICE = 0.1  # Of a plain condition. It is divided by the square root of the rows in the end.
_LEAST_PRICE = 0.003
_PRICE_BEYOND_USUAL = 0.01

# Multiples of a plain condition's price.
SECOND_BOUND = 0.5
FURTHER_VALUE = 1 / VALUES_A_CONDITION
NEGATION = 0.1
_PAIR, _DATE_PART = 2.0, 1.2

N_BINS = 64  # So that a set of bins is one 64-bit word.
RARE, MISSING = N_BINS - 2, N_BINS - 1  # Rare categories share a bin, which is never named.
# What may be chosen of a column's bins, beside the missing values.
RANGE, ONE_VALUE, SET = 0, 1, 2

_N_ROUNDS = 3  # Of the search for a set.
_ONE = np.uint64(1)
_UNDER = np.array([2**k - 1 for k in range(N_BINS + 1)], np.uint64)  # The set of the first k bins.
_SLOTS = N_BINS + 1  # The extra one keeps the columns from competing for the same cache lines.
_MOST_SETS, _MOST_BYTES = 64, 32_000_000  # What a `BinCounter` remembers.
_COLUMNS_AT_ONCE = 128  # So that their counts stay in the fastest cache.


@dataclass(frozen=True)
class Objective:
    """F = (1 + b²) own / (b² n_own + own + rest), where the rules select `own` and `rest` rows."""

    n_own: float  # The rows of the end.
    beta: float
    price: float
    price_beyond_usual: float = _PRICE_BEYOND_USUAL

    @classmethod
    def of(cls, n_own: int, precision_weight: float) -> "Objective":
        return cls(n_own, 1 / precision_weight, max(_PRICE / math.sqrt(n_own), _LEAST_PRICE))

    @property
    def scale(self) -> float:
        return 1 + self.beta**2

    @property
    def offset(self) -> float:
        return self.beta**2 * self.n_own

    def f_score(self, own: Any, rest: Any) -> Any:
        return self.scale * own / (self.offset + own + rest)

    def cost(self, units: Any, size: Any) -> Any:
        """The price of conditions with these sums of `units_of` and `size_of`."""
        return self.price * units + self.price_beyond_usual * (size > USUAL_SIZE) * (
            size - USUAL_SIZE
        )


def units_of(condition: Condition) -> float:
    """Its price, as a multiple of a plain condition's."""
    units = _PAIR if isinstance(condition, Pair) else 1.0
    if isinstance(condition, PartInterval | PartOneOf):
        units = _DATE_PART
    if isinstance(condition, OneOf):
        return units + FURTHER_VALUE * (len(condition.values) - 1) + NEGATION * condition.negated
    return units + SECOND_BOUND * (len(condition.bounds()) == 2)


def size_of(condition: Condition) -> int:
    """How many conditions it is to a reader."""
    return -(-len(condition.values) // VALUES_A_CONDITION) if isinstance(condition, OneOf) else 1


def evidence(own: float, rest: float, all_own: float, all_rest: float) -> float:
    """The log-likelihood ratio of one rate inside a rule and another outside, against one rate.

    The rule covers `own` of the end's `all_own` rows, and `rest` of the `all_rest` others. It is 0
    if the rule is no more common in the end. Unlike leverage, it is highest for a bound that lies
    where the rate changes.
    """
    if own * all_rest <= rest * all_own:
        return 0.0
    return (
        _log_likelihood(own, rest)
        + _log_likelihood(all_own - own, all_rest - rest)
        - _log_likelihood(all_own, all_rest)
    )


def _log_likelihood(x: float, y: float) -> float:
    if x < 1e-6 or y < 1e-6:
        return 0.0
    return x * math.log(x / (x + y)) + y * math.log(y / (x + y))


def best_bins(
    counts: Int32s,
    layout: Integers,
    units: Floats,
    terms: tuple[float, float, float, float, float],
    most_values: int,
) -> tuple[Floats, Bits]:
    """For each column, the best score of some bins as a filter of some rows, and those bins.

    `counts[:, j]` has those rows in each bin of column j: in the end, and then outside it.
    `layout[j]` holds what may be chosen, the number of bins, and whether "is missing" is allowed.
    With `terms` of (a, b, scale, weight, price), bins that hold `own` and `rest` rows score
    `scale * (a + own) / (b + own + weight * rest) - price * units`.
    """
    a, b, scale, weight, price = terms
    scores, chosen = np.empty(len(layout)), np.empty(len(layout), np.uint64)
    own, rest = counts[0], counts[1]
    shared = own, rest, layout, scores, chosen, a, b, weight, price / scale
    if _best_ranges(*shared) < len(layout):
        _best_values(*shared, most_values, np.empty(N_BINS))
    if np.count_nonzero(gaps := own[:, MISSING]):
        ratios = (a + gaps) / (b + gaps + weight * rest[:, MISSING])
        is_better = (ratios >= scores) & (gaps * layout[:, 2] > 0)
        scores[is_better], chosen[is_better] = ratios[is_better], 1 << MISSING
    return scale * scores - price * units, chosen


@kernel
def _best_ranges(
    own: TwoD[Int32s],
    rest: TwoD[Int32s],
    layout: TwoD[Integers],
    scores: Floats,
    chosen: Bits,
    a: float,
    b: float,
    weight: float,
    price: float,
) -> int:
    """Choose for the columns that take a range, and count them.

    Every one-sided range is tried, and the best two-sided one is found by Dinkelbach's method.
    That is, a range beats the ratio r if its sum of `own - r * size` is high enough, and the range
    with the highest sum takes one pass to find. A bin's size is `own + weight * rest`.
    """
    n_ranges = 0
    for j in range(len(layout)):
        if layout[j, 0] != RANGE:
            continue
        n = layout[j, 1]
        n_ranges += 1
        all_own = all_size = under_own = under_size = 0.0
        for k in range(n):
            some = own[j, k]
            all_own += some
            all_size += some + weight * rest[j, k]
        best, first, stop = (a + all_own) / (b + all_size), 0, n
        for k in range(n - 1):
            some = own[j, k]
            size = some + weight * rest[j, k]
            if size:
                under_own, under_size = under_own + some, under_size + size
                ratio = (a + under_own) / (b + under_size)
                if ratio > best:
                    best, first, stop = ratio, 0, k + 1
                ratio = (a + all_own - under_own) / (b + all_size - under_size)
                if ratio > best:
                    best, first, stop = ratio, k + 1, n
        goal = best + SECOND_BOUND * price
        while True:
            scores[j], chosen[j] = best, _UNDER[stop] - _UNDER[first]
            run_own = run_size = peak_own = peak_size = peak = 0.0
            start = 0
            for k in range(n):
                some = own[j, k]
                run_own, run_size = run_own + some, run_size + (some + weight * rest[j, k])
                lead = run_own - goal * run_size
                if lead > peak:
                    peak, peak_own, peak_size, first, stop = lead, run_own, run_size, start, k + 1
                elif lead <= 0:
                    run_own, run_size, start = 0.0, 0.0, k + 1
            ratio = (a + peak_own) / (b + peak_size)
            if peak == 0 or ratio <= goal:
                break
            goal, best = ratio, ratio - SECOND_BOUND * price
    return n_ranges


@kernel
def _best_values(
    own: TwoD[Int32s],
    rest: TwoD[Int32s],
    layout: TwoD[Integers],
    scores: Floats,
    chosen: Bits,
    a: float,
    b: float,
    weight: float,
    price: float,
    most: int,
    lead: Floats,
) -> None:
    """The best single value, or a set that names up to `most` values to take or to leave out.

    Values join a set in the order of `own - r * size`, where r is the best ratio so far.
    """
    for j in range(len(layout)):
        kind, n = layout[j, 0], layout[j, 1]
        if kind == RANGE:
            continue
        best, bins, all_own = -1.0, np.uint64(0), 1.0 * own[j, RARE]
        all_size = all_own + weight * rest[j, RARE]
        for k in range(n):
            some = own[j, k]
            size = some + weight * rest[j, k]
            all_own, all_size, ratio = all_own + some, all_size + size, (a + some) / (b + size)
            if some and ratio > best:
                best, bins = ratio, _ONE << np.uint64(k)
        ratio = (a + all_own) / (b + all_size)
        goal, before = ratio if ratio > best else best, -1.0
        for turn in range(2 * _N_ROUNDS if kind == SET and most else 0):
            if turn % 2:  # Each round first takes values, and then leaves them out.
                sign, set_own, set_size, cost = -1.0, all_own, all_size, NEGATION * price
                members = _UNDER[n] | _ONE << np.uint64(RARE)
            elif goal == before:
                break
            else:
                sign, set_own, set_size, cost, members = 1.0, 0.0, 0.0, 0.0, np.uint64(0)
                before = goal
            for k in range(n):
                some = own[j, k]
                lead[k] = sign * (some - before * (some + weight * rest[j, k]))
            for _ in range(most):
                top, highest = 0, 0.0
                for k in range(n):
                    if lead[k] > highest:
                        top, highest = k, lead[k]
                if not highest:
                    break
                lead[top], some = 0.0, own[j, top]
                members ^= _ONE << np.uint64(top)
                set_own += sign * some
                set_size += sign * (some + weight * rest[j, top])
                ratio = (a + set_own) / (b + set_size)
                if ratio - cost > best:
                    best, bins, goal = ratio - cost, members, ratio
                cost += FURTHER_VALUE * price
        scores[j], chosen[j] = best, bins


@kernel
def count_new(sets: TwoD[Bits], rows: Bits, own: Bits, counts: TwoD[Integers]) -> None:
    """For each set, how many of the `rows` it holds that are among `own`, and that are not."""
    for k in range(len(sets)):
        n_own = n_all = 0
        for w in range(len(rows)):
            n_own += count_bits(sets[k, w] & rows[w] & own[w])
            n_all += count_bits(sets[k, w] & rows[w])
        counts[0, k], counts[1, k] = n_own, n_all - n_own


class BinCounter:
    """Counts a set of rows in each bin. `codes` is (rows, columns), with the end's `n_own` first.

    The search changes one condition at a time, so most sets are close to one that it counted a
    moment ago. The counts of the closest one are corrected for the rows that differ.
    """

    def __init__(self, codes: NDArray[np.uint8], n_own: int) -> None:
        self._codes, self._n_own = np.ascontiguousarray(codes), n_own
        n_rows, n_columns = codes.shape
        n_sets = 1 + int(np.clip(_MOST_BYTES // (8 * n_columns * _SLOTS), 1, _MOST_SETS))
        self._sets = np.zeros((n_sets, -(-n_rows // 64)), np.uint64)  # The first stays empty.
        self._counts = np.zeros((n_sets, 2, n_columns * _SLOTS), np.int32)
        self._newest = 0

    def count(self, rows: Bits) -> Int32s:
        """Return (2, n_columns, bins), for the end and the rest. A later call overwrites it."""
        new = self._newest = self._newest % (len(self._sets) - 1) + 1
        rows = rows[: self._sets.shape[1]]
        closest = count_differences(self._sets, rows, len(self._codes)).argmin()
        counts: Int32s = self._counts[new]
        counts[:] = self._counts[closest]
        _recount(self._codes, self._n_own, self._sets[closest], rows, counts)
        self._sets[new] = rows
        return counts.reshape(2, -1, _SLOTS)


@kernel
def _recount(
    codes: TwoD[NDArray[np.uint8]], n_own: int, old: Bits, new: Bits, counts: TwoD[Int32s]
) -> None:
    """Turn the `counts` of the `old` rows into those of the `new`."""
    n_columns = codes.shape[1]
    for first in range(0, n_columns, _COLUMNS_AT_ONCE):
        stop = first + _COLUMNS_AT_ONCE if first + _COLUMNS_AT_ONCE < n_columns else n_columns
        for w in range(len(old)):
            word = new[w]
            different = old[w] ^ word
            while different:
                lowest = different & -different
                different ^= lowest
                row = 64 * w + count_bits(lowest - _ONE)
                side, change = np.uint64(row >= n_own), 1 if word & lowest else -1
                for j in range(first, stop):  # Unsigned, so that numba does not test for a sign.
                    slot = np.uint64(j * _SLOTS) + codes[np.uint64(row), np.uint64(j)]
                    counts[side, slot] += change
