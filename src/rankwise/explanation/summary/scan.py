"""The kernel of the search: from the counts in its bins, the best condition on each column."""

import numpy as np

from rankwise.core.arrays import Floats, Int32s, Integers, ThreeD, TwoD
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.explanation.summary.objective import FURTHER_VALUE, NEGATION, SECOND_BOUND
from rankwise.rules.bitsets import Bits, count_bits

N_BINS = 64  # So that a set of bins is one 64-bit word.
RARE, MISSING = N_BINS - 2, N_BINS - 1  # Rare categories share a bin, which is never named.
# What may be chosen of a column's bins, beside the missing values.
RANGE, ONE_VALUE, SET = 0, 1, 2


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
