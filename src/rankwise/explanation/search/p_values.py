"""One-sided p-values: the chance that a random ranking puts as many of a rule's rows in its end.

Without groups this is Fisher's exact test. With groups, the ranking is shuffled only inside each.

In each group, a rule's count in its own end is hypergeometric. The p-value is the upper tail of the
sum S of those counts, from its observed value s. A convolution would be too slow for many rules, so
each distribution is *tilted*: the chance of x is multiplied by exp(theta * x), with theta chosen to
move the mean of S to s. If q is the tilted distribution of S, then for any theta

    P(S >= s) = E[exp(theta * (S - s))] * sum over j >= 0 of exp(-theta * j) * q(s + j).

The sum needs only about twenty values of the characteristic function of q. A hypergeometric count
is a sum of independent coin tosses (Vatutin and Mikhailov, 1982), so the size of that function at t
is at most exp(-variance * (1 - cos t)). That tells where to stop, and bounds every value of q.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, TwoD
from rankwise.core.kernels import inner_kernel, kernel

_LOG_UNDERFLOW = -760  # A chance with a lower logarithm is 0 as a float.
_SMALL = 1e-3  # A sum stops at a term that is this share of it. A geometric series bounds the rest.
_N_REMEMBERED = 4096  # `each_fisher` keeps this many recent tests of each end.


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
    ways = logs[n_own] - logs[a] - logs[n_own - a] + logs[n_other] - logs[b]
    log_chance = ways - (logs[n_other - b] + logs[n] - logs[k] - logs[n - k])
    if log_chance < _LOG_UNDERFLOW:
        return 0.0
    total = term = ratio = 1.0
    while term > _SMALL * total:
        ratio = (n_own - a) * b / ((a + 1) * (n_other - b + 1))
        term *= ratio
        total += term
        a, b = a + 1, b - 1
    return math.exp(log_chance) * (total + term * ratio / (1 - ratio))


def each_fisher(table: Int32s, n_top: int, n_bottom: int, logs: Floats, out: Floats) -> None:
    """`fisher` for rows of (top count, bottom count, end, ...).

    Rules of equal leverage stand together and often have equal counts, so most tests are repeats.
    """
    _each_fisher(table, n_top, n_bottom, logs, out, np.full(2 * _N_REMEMBERED, -1, np.int64))


@kernel
def _each_fisher(
    table: TwoD[Int32s], n_top: int, n_bottom: int, logs: Floats, out: Floats, seen: Integers
) -> None:
    """`seen` has the last row that was tested for each end and remainder of the top count."""
    for r in range(len(table)):
        top, bottom, end = table[r, 0], table[r, 1], table[r, 2]
        slot = 2 * (top % _N_REMEMBERED) + end
        last = seen[slot]
        if last >= 0 and table[last, 0] == top and table[last, 1] == bottom:
            out[r] = out[last]
        else:
            a, b, n_own = (bottom, top, n_bottom) if end else (top, bottom, n_top)
            out[r], seen[slot] = fisher(a, b, n_own, n_top + n_bottom - n_own, logs), r


_NEGLIGIBLE = 1e-12  # A chance that is this share of a distribution's highest is left out.
_FAR, _WIDE = 7.0, 3.0  # From this z-score and spread, the bound on q is within 5% of the tail.


class Strata(NamedTuple):
    """The groups of a test."""

    sizes: TwoD[Integers]  # (2, n_groups): the rows on each side.
    slots: Integers  # Groups of equal sizes share a slot, which is followed by one for each row.
    logs: Floats  # Log factorials.

    @classmethod
    def of(cls, sizes: Integers, logs: Floats) -> "Strata":
        distinct, kind = np.unique(sizes, axis=1, return_inverse=True)
        widths = distinct.sum(axis=0) + 1
        return cls(np.ascontiguousarray(sizes), (widths.cumsum() - widths)[kind.ravel()], logs)

    def take(self, groups: Integers) -> "Strata":
        return Strata(self.sizes.take(groups, axis=1), self.slots[groups], self.logs)

    def scratch(self) -> Integers:
        """A zero for each slot. `tail` leaves it as it was."""
        return np.zeros((self.slots + self.sizes.sum(axis=0)).max() + 1, np.int64)

    def p_value(self, counts: Integers, side: int) -> float:
        """One-sided, for a rule that `counts` of the rows on each side of each group meet."""
        return tail(np.ascontiguousarray(counts), side, self, self.scratch(), 1.0)


@kernel
def tail(
    counts: TwoD[Integers], side: int, strata: Strata, scratch: Integers, most: float
) -> float:
    """P(S >= s). Far in the tail, it is an upper bound that is within 5%.

    It gives 1 if s is not above its mean by more than a half, or if the answer is far above `most`.
    """
    kinds, s, for_own, for_other = _merged(counts, side, strata, scratch)
    if for_own - for_other <= 0.5:  # That difference is s minus its mean.
        return 1.0
    if for_other == 0:  # Every group has its highest possible count.
        log_chance = 0.0
        for kind in kinds:
            log_chance += kind[3] * _log_group_chance(kind, min(kind[0], kind[2]), strata.logs)
        return math.exp(log_chance)

    longest = 0
    for kind in kinds:
        longest = max(longest, kind[0])
    terms = np.empty(longest + 1)
    theta, low, high = math.log(for_own / for_other), 0.0, math.inf  # Mantel and Haenszel's guess.
    while True:  # Newton's method, inside a bracket.
        log_scale, excess, variance = _tilted_sum(kinds, s, theta, strata.logs, terms)
        if log_scale < _LOG_UNDERFLOW:  # At any theta, that bounds the answer from above.
            return 0.0
        if excess * excess <= 0.01 * variance or high - low < 1e-9:
            break
        low, high = (low, theta) if excess > 0 else (theta, high)
        theta -= max(-2.0, min(2.0, excess / variance))
        if not low < theta < high:
            theta = (low + high) / 2

    scale, spread = math.exp(log_scale), math.sqrt(variance)
    if scale > most * (8 * spread + 4):
        return 1.0
    if spread >= _WIDE and theta * spread >= _FAR:
        highest = (1 + 0.25 / variance) / math.sqrt(2 * math.pi * variance)
        return scale * highest / -math.expm1(-theta)
    return min(1.0, scale * _discounted_tail(kinds, s, theta, variance, terms))


@inner_kernel
def _merged(
    counts: Integers, side: int, strata: Strata, scratch: Integers
) -> tuple[Integers, int, float, float]:
    """The kinds of group whose count can vary, their s, and the two sums of their odds ratio.

    A kind is a row of: rows on the own side, rows on the other, rows that meet the rule, and how
    many groups are like that.
    """
    sizes, slots = strata.sizes, strata.slots
    kinds, used = np.empty((len(slots), 4), np.int64), np.empty(len(slots), np.int64)
    n_kinds, s, for_own, for_other = 0, 0, 0.0, 0.0
    for g in range(len(slots)):
        a, b, own, other = counts[side, g], counts[1 - side, g], sizes[side, g], sizes[1 - side, g]
        if 0 < a + b < own + other:
            slot, share = slots[g] + a + b, 1 / (own + other)
            if not scratch[slot]:
                kinds[n_kinds, 0], kinds[n_kinds, 1], kinds[n_kinds, 2] = own, other, a + b
                used[n_kinds] = slot
                n_kinds += 1
            scratch[slot] += 1
            s += a
            for_own += a * (other - b) * share
            for_other += b * (own - a) * share
    for k in range(n_kinds):
        kinds[k, 3], scratch[used[k]] = scratch[used[k]], 0
    return kinds[:n_kinds], s, for_own, for_other


@inner_kernel
def _log_group_chance(kind: Integers, x: int, logs: Floats) -> float:
    own, other, k = kind[0], kind[1], kind[2]
    ways = logs[own] - logs[x] - logs[own - x] + logs[other] - logs[k - x] - logs[other - k + x]
    return float(ways - logs[own + other] + logs[k] + logs[own + other - k])


@inner_kernel
def _tilt(kind: Integers, odds: float, terms: Floats) -> tuple[int, int, int]:
    """Fill `terms[first:last + 1]` with tilted chances over that of the mode. Return all three."""
    own, other, k = kind[0], kind[1], kind[2]
    least, most = max(0, k - other), min(own, k)
    mode, above = least, most
    while mode < above:
        x = (mode + above) // 2
        if odds * (own - x) * (k - x) > (x + 1) * (other - k + x + 1):
            mode = x + 1
        else:
            above = x
    first, last, terms[mode] = mode, mode, 1.0
    while last < most and terms[last] > _NEGLIGIBLE:
        ratio = odds * (own - last) * (k - last) / ((last + 1) * (other - k + last + 1))
        terms[last + 1] = terms[last] * ratio
        last += 1
    while first > least and terms[first] > _NEGLIGIBLE:
        ratio = first * (other - k + first) / (odds * (own - first + 1) * (k - first + 1))
        terms[first - 1] = terms[first] * ratio
        first -= 1
    return first, mode, last


@inner_kernel
def _tilted_sum(
    kinds: Integers, s: int, theta: float, logs: Floats, terms: Floats
) -> tuple[float, float, float]:
    """log E[exp(theta * (S - s))], and the mean and variance of S - s once it is tilted."""
    odds, log_scale, modes, mean, variance = math.exp(theta), 0.0, -s, 0.0, 0.0
    for kind in kinds:
        first, mode, last = _tilt(kind, odds, terms)
        total = shift = square = 0.0
        for x in range(first, last + 1):
            total += terms[x]
            shift += terms[x] * (x - mode)
            square += terms[x] * (x - mode) * (x - mode)
        shift /= total
        log_scale += kind[3] * (_log_group_chance(kind, mode, logs) + math.log(total))
        modes += kind[3] * mode
        mean += kind[3] * shift
        variance += kind[3] * (square / total - shift * shift)
    return log_scale + theta * modes, modes + mean, variance


@inner_kernel
def _discounted_tail(
    kinds: Integers, s: int, theta: float, variance: float, terms: Floats
) -> float:
    """The sum of exp(-theta * j) * q(s + j), by a Fourier transform of q within `reach` of s."""
    reach = int(6 * math.sqrt(variance)) + 7
    n = int(math.acos(max(-1.0, 1 - 20 / variance)) / math.pi * reach + 0.5) + 1
    turns, product = np.empty(n, np.complex128), np.empty(n, np.complex128)
    one = np.empty(n, np.complex128)
    for m in range(n):
        turns[m], product[m] = cmath.rect(1.0, math.pi * m / reach), 1
    odds, start = math.exp(theta), -s
    for kind in kinds:
        first, _, last = _tilt(kind, odds, terms)
        start += kind[3] * first
        for m in range(n):
            one[m] = terms[last]
        for x in range(last - 1, first - 1, -1):
            for m in range(n):
                one[m] = one[m] * turns[m] + terms[x]
        scale, power = 1 / one[0].real, kind[3]
        while power:  # Raise it to that power by squaring.
            for m in range(n):
                factor = one[m] * scale
                product[m] *= factor if power & 1 else 1
                one[m] = factor * factor
            scale, power = 1.0, power >> 1
    total = 0.0
    for m in range(n):
        discounts = (1 - math.exp(-theta * reach) * (1 - m % 2 * 2)) / (1 - 1 / (odds * turns[m]))
        shifted = product[m] * cmath.rect(1.0, math.pi * (m * start % (2 * reach)) / reach)
        total += (shifted * discounts).real * (2 if 0 < m < reach else 1)
    return total / (2 * reach)


@kernel
def each_tail(
    members: TwoD[Int32s],
    ends: Int32s,
    top: TwoD[NDArray[np.uint64]],
    bottom: TwoD[NDArray[np.uint64]],
    strata: Strata,
    scratch: Integers,
    p: Floats,
) -> None:
    """`tail` for each rule, whose `most` it replaces in `p`. Each group's rows are adjacent."""
    counts = np.empty_like(strata.sizes)
    for r in range(len(members)):
        _count_by_group(members[r], top, strata.sizes[0], counts[0])
        _count_by_group(members[r], bottom, strata.sizes[1], counts[1])
        p[r] = tail(counts, np.int64(ends[r]), strata, scratch, p[r])  # type: ignore[arg-type]


@inner_kernel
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
