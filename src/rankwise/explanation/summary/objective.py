"""What an end's summary maximises, and the kernels that find the condition that raises it most.

The *objective* is the F-score of all the end's rules together, less their price. *Evidence* is how
well meeting a rule predicts being in the end, and tells a real condition from a chance one.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, ThreeD, TwoD
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rules.bitsets import Bits, count_bits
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

_SLOTS = N_BINS + 1  # The extra one keeps the columns from competing for the same cache lines.
_MOST_SETS, _MOST_BYTES = 64, 32_000_000  # To remember.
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


@kernel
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


@inner_kernel
def _log_likelihood(x: float, y: float) -> float:
    if x < 1e-6 or y < 1e-6:
        return 0.0
    return x * math.log(x / (x + y)) + y * math.log(y / (x + y))


@kernel
def evidences(own: Floats, rest: Floats, all_own: float, all_rest: float) -> Any:
    """`evidence` for arrays of `own` and `rest`."""
    found = np.empty(len(own))
    for k in range(len(own)):
        found[k] = evidence(own[k], rest[k], all_own, all_rest)
    return found


@kernel
def best_bins(
    counts: ThreeD[Int32s],
    columns: Integers,
    layout: TwoD[Integers],
    units: Floats,
    terms: tuple[float, float, float, float, float],
    most_values: int,
    scores: Floats,
    chosen: Bits,
) -> None:
    """For each of the `columns`, choose the bins that score best as a filter of some rows.

    `counts[:, j]` has those rows in each bin of `columns[j]`: in the end, and then outside it.
    `layout[column]` holds what may be chosen, the number of bins, and whether "is missing" is
    allowed. With `terms` of (a, b, scale, weight, price), bins that hold `own` and `rest` rows
    score `scale * (a + own) / (b + own + weight * rest) - price * units`.
    """
    a, b, scale, weight, price = terms
    own, size, lead = np.empty(N_BINS), np.empty(N_BINS), np.empty(N_BINS)
    for j in range(len(columns)):
        kind, n = layout[columns[j], 0], layout[columns[j], 1]
        for k in range(n):
            own[k] = counts[0, j, k]
            size[k] = own[k] + weight * counts[1, j, k]
        best, bins = -1.0, np.uint64(0)
        if layout[columns[j], 2] and counts[0, j, MISSING]:
            gaps = counts[0, j, MISSING]
            best = (a + gaps) / (b + gaps + weight * counts[1, j, MISSING])
            bins = _span(MISSING, N_BINS)
        if kind == RANGE:
            found, some = _best_range(own, size, n, a, b, price / scale)
        else:
            own[RARE] = counts[0, j, RARE]
            size[RARE] = own[RARE] + weight * counts[1, j, RARE]
            most = most_values if kind == SET else 0
            found, some = _best_values(own, size, lead, n, a, b, price / scale, most)
        if found > best:
            best, bins = found, some
        scores[j], chosen[j] = scale * best - price * units[columns[j]], bins


@inner_kernel
def _span(first: int, stop: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(N_BINS - stop + first) << np.uint64(first)


@inner_kernel
def _best_range(
    own: Floats, size: Floats, n: int, a: float, b: float, price: float
) -> tuple[float, np.uint64]:
    """Every one-sided range is tried, and the best two-sided one is found by Dinkelbach's method.

    That is, a range beats the ratio r if its sum of `own - r * size` is high enough, and the range
    with the highest sum takes one pass to find.
    """
    all_own = all_size = under_own = under_size = 0.0
    for k in range(n):
        all_own, all_size = all_own + own[k], all_size + size[k]
    best, first, stop = (a + all_own) / (b + all_size), 0, n
    for k in range(n - 1):
        if size[k]:
            under_own, under_size = under_own + own[k], under_size + size[k]
            ratio = (a + under_own) / (b + under_size)
            if ratio > best:
                best, first, stop = ratio, 0, k + 1
            ratio = (a + all_own - under_own) / (b + all_size - under_size)
            if ratio > best:
                best, first, stop = ratio, k + 1, n
    bins, goal = _span(first, stop), best + SECOND_BOUND * price
    while True:
        run_own = run_size = peak_own = peak_size = peak = 0.0
        start = 0
        for k in range(n):
            run_own, run_size = run_own + own[k], run_size + size[k]
            lead = run_own - goal * run_size
            if lead > peak:
                peak, peak_own, peak_size, first, stop = lead, run_own, run_size, start, k + 1
            elif lead <= 0:
                run_own, run_size, start = 0.0, 0.0, k + 1
        ratio = (a + peak_own) / (b + peak_size)
        if peak == 0 or ratio <= goal:
            return best, bins
        goal, best, bins = ratio, ratio - SECOND_BOUND * price, _span(first, stop)


@inner_kernel
def _best_values(
    own: Floats, size: Floats, lead: Floats, n: int, a: float, b: float, price: float, most: int
) -> tuple[float, np.uint64]:
    """The best single value, or a set that names at `most` so many values to take or to leave out.

    Values join a set in the order of `own - r * size`, where r is the best ratio so far.
    """
    best, bins, all_own, all_size = -1.0, np.uint64(0), own[RARE], size[RARE]
    for k in range(n):
        all_own, all_size = all_own + own[k], all_size + size[k]
        if own[k] and (a + own[k]) / (b + size[k]) > best:
            best, bins = (a + own[k]) / (b + size[k]), _span(k, k + 1)
    goal = max(best, (a + all_own) / (b + all_size))
    for _ in range(3 if most else 0):
        before = goal
        for sign in (1.0, -1.0):
            for k in range(n):
                lead[k] = sign * (own[k] - before * size[k])
            set_own, set_size, some, cost = 0.0, 0.0, np.uint64(0), 0.0
            if sign < 0:
                set_own, set_size, cost = all_own, all_size, NEGATION * price
                some = _span(0, n) | _span(RARE, MISSING)
            for _ in range(min(most, n)):
                top = 0
                for k in range(n):
                    if lead[k] > lead[top]:
                        top = k
                if lead[top] <= 0:
                    break
                lead[top], some = 0.0, some ^ _span(top, top + 1)
                set_own, set_size = set_own + sign * own[top], set_size + sign * size[top]
                ratio = (a + set_own) / (b + set_size)
                if ratio - cost > best:
                    best, bins, goal = ratio - cost, some, ratio
                cost += FURTHER_VALUE * price
        if goal == before:
            break
    return best, bins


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
        self._newest = self._newest % (len(self._sets) - 1) + 1
        _recount(self._codes, rows, self._n_own, self._sets, self._counts, self._newest)
        counts: Int32s = self._counts[self._newest].reshape(2, -1, _SLOTS)
        return counts


@kernel
def _recount(
    codes: TwoD[NDArray[np.uint8]],
    rows: Bits,
    n_own: int,
    sets: TwoD[Bits],
    counts: ThreeD[Int32s],
    new: int,
) -> None:
    """Put the `rows` in `sets[new]`. For every k, `counts[k]` holds the counts of `sets[k]`."""
    closest, fewest = 0, len(codes) + 1
    for k in range(len(sets)):
        n_different = 0
        for w in range(sets.shape[1]):
            n_different += count_bits(sets[k, w] ^ rows[w])
        if n_different < fewest:
            closest, fewest = k, n_different
    for side in range(2):
        for slot in range(counts.shape[2]):
            counts[new, side, slot] = counts[closest, side, slot]
    for first in range(0, codes.shape[1], _COLUMNS_AT_ONCE):
        columns = range(first, min(first + _COLUMNS_AT_ONCE, codes.shape[1]))
        for w in range(sets.shape[1]):
            different = sets[closest, w] ^ rows[w]
            while different:
                lowest = different & -different
                different ^= lowest
                row = 64 * w + count_bits(lowest - np.uint64(1))
                side, change = int(row >= n_own), 1 if rows[w] & lowest else -1
                for j in columns:  # Unsigned, so that numba does not test for a negative index.
                    slot = np.uint64(j * _SLOTS) + codes[np.uint64(row), np.uint64(j)]
                    counts[new, side, slot] += change
    for w in range(sets.shape[1]):
        sets[new, w] = rows[w]
