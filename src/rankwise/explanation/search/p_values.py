"""One-sided p-values: the chance that a random ranking puts as many of a rule's rows in its end."""

import math

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers
from rankwise.core.kernels import kernel

_LOG_UNDERFLOW = -760  # A chance with a lower logarithm is 0 as a float.
_NEGLIGIBLE = 1e-7  # A sum stops at a term that is this share of it.
_SMALL = 1e-3  # The same, where a geometric series then bounds the rest from above.


def log_factorials(n: int) -> Floats:
    logs: Floats = np.log(np.arange(n + 1).clip(1))
    return logs.cumsum()


@kernel
def fisher(a: int, b: int, n_own: int, n_other: int, logs: Floats) -> float:
    """Fisher's one-sided exact test. `logs` holds log factorials.

    It gives 1 if the rule is no more common in its own end than in the other.
    """
    if a * n_other <= b * n_own:
        return 1.0
    n, k = n_own + n_other, a + b
    log_chance = logs[n_own] - logs[a] - logs[n_own - a] + logs[n_other] - logs[b]
    log_chance -= logs[n_other - b] + logs[n] - logs[k] - logs[n - k]
    if log_chance < _LOG_UNDERFLOW:
        return 0.0
    total = term = ratio = 1.0
    while term > _SMALL * total:
        ratio = (n_own - a) * b / ((a + 1) * (n_other - b + 1))
        term *= ratio
        total += term
        a, b = a + 1, b - 1
    return math.exp(log_chance) * (total + term * ratio / (1 - ratio))


@kernel
def stratified(a: Integers, b: Integers, n_own: Integers, n_other: Integers) -> float:
    """The same with a count for each group, where rows were shuffled only within their groups.

    It is the Cochran-Mantel-Haenszel test, with one change. That test's normal approximation gives
    far too small a p-value when a few small groups with unequal ends decide the result. So this
    takes the larger of that and the tail of a binomial with the same variance and skew, which is
    exact if all groups are alike.
    """
    excess = variance = skew = 0.0
    for g in range(len(a)):
        n, k, own = float(n_own[g] + n_other[g]), float(a[g] + b[g]), float(n_own[g])
        spread = own * (n - own) * k * (n - k) / (n * n * (n - 1))
        excess += a[g] - own * k / n
        variance += spread
        skew += spread * (n - 2 * k) * (n - 2 * own) / (n * (n - 2)) if n > 2 else 0.0
    if excess <= 0.5:
        return 1.0
    normal = 0.5 * math.erfc((excess - 0.5) / math.sqrt(2 * variance))

    p = (1 - skew / variance) / 2
    n = variance / (p * (1 - p))
    k = min(n * p + excess, n)
    log_term = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    total = term = math.exp(log_term + k * math.log(p) + (n - k) * math.log1p(-p))
    while k < n and term > _NEGLIGIBLE * total:
        term *= (n - k) / (k + 1) * p / (1 - p)
        total, k = total + term, k + 1
    return min(1.0, max(normal, total))


@kernel
def each_fisher(table: Int32s, n_top: int, n_bottom: int, logs: Floats, out: Floats) -> None:
    """`fisher` for rows of (top count, bottom count, end, ...). Repeated counts are cached."""
    keys, values = np.full(4096, -1, np.int64), np.empty(4096)
    for r in range(len(table)):
        top, bottom = int(np.int64(table[r, 0])), int(np.int64(table[r, 1]))
        key, slot = top << 32 | bottom, (top * 2 + table[r, 2]) & 4095
        if keys[slot] != key:
            if table[r, 2]:
                values[slot] = fisher(bottom, top, n_bottom, n_top, logs)
            else:
                values[slot] = fisher(top, bottom, n_top, n_bottom, logs)
            keys[slot] = key
        out[r] = values[slot]


@kernel
def each_stratified(
    members: Int32s,
    ends: Int32s,
    top: NDArray[np.uint64],
    bottom: NDArray[np.uint64],
    sizes: Integers,
    out: Floats,
) -> None:
    """`stratified` for each rule. In `top` and `bottom`, each group's rows are adjacent."""
    counts = np.empty_like(sizes)
    for r in range(len(members)):
        _count_by_group(members[r], top, sizes[0], counts[0])
        _count_by_group(members[r], bottom, sizes[1], counts[1])
        own, other = ends[r], 1 - ends[r]
        out[r] = stratified(counts[own], counts[other], sizes[own], sizes[other])


@kernel
def _count_by_group(
    members: Int32s, sets: NDArray[np.uint64], sizes: Integers, counts: Integers
) -> None:
    g, stop = 0, sizes[0]
    for k in range(len(counts)):
        counts[k] = 0
    for w in range(sets.shape[1]):
        word = ~np.uint64(0)
        for member in members:
            if member < len(sets):
                word &= sets[member, w]
        while word:
            while stop <= 64 * w:
                g += 1
                stop += sizes[g]
            whole = stop >= 64 * (w + 1)
            part = word if whole else word & ~(~np.uint64(0) << np.uint64(stop - 64 * w))
            word ^= part
            while part:  # LLVM turns this loop into one instruction.
                part &= part - np.uint64(1)
                counts[g] += 1
            if word:
                g += 1
                stop += sizes[g]
