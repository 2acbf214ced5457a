"""The exact probability of an incomplete or tied ranking under the Mallows model.

Three terms are used throughout this package:

- A label's *tier* is its dense rank in a row, counted from 0. Tied labels share a tier, and a label
  that the row does not rank has UNKNOWN. So the positions [5, NaN, 2, 5] have tiers [1, -1, 0, 1].
- A *pattern* is a row of tiers with the labels put in the centre's order: `pattern[p]` is the tier
  of the label that the centre puts at position p. A ranking's probability depends only on its
  pattern and on theta. It is the sum over all the complete rankings that keep the tiers in order.
- With `q = exp(theta)`, the *q-integer* `[c]` is `1 + q + ... + q^(c-1)`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.core.limits import check_labels

Tiers = NDArray[np.int16]  # Rows of tiers, or patterns.

UNKNOWN = -1
MAX_TIE_ORDERS = 5_040

# The rows of `Workspace.terms`. The next three hold their logarithms.
_POWER, _Q_INTEGER, _INVERSE, _LOGS = 0, 1, 2, 3
# The rows of `Workspace.ints`.
_ORDER, _TIER, _GAP, _LEFT, _BEFORE, _FULL, _DIGIT, _STRIDE, _NEXT_STRIDE = range(9)


class Workspace(NamedTuple):
    """Scratch arrays for one thread."""

    terms: TwoD[Floats]  # q^c, [c] and 1/[c], for the theta last set
    mass: TwoD[Floats]  # The probability of each state, at this step and at the next.
    ints: TwoD[Integers]  # Counters, in the rows that are named above.

    @classmethod
    def of(cls, n_labels: int, n_states: int | None = None) -> "Workspace":
        """Allocate room for `n_states` states, or by default for any pattern of these labels.

        A pattern has the most states when every third label is known.
        """
        n_states = n_states or math.ceil(3 ** ((n_labels - 1) / 3))
        ints = np.zeros((9, n_labels + 1), np.int64)
        return cls(np.zeros((6, n_labels + 1)), np.zeros((2, n_states)), ints)


def to_tiers(Y: Floats) -> Tiers:
    """Number the distinct positions in each row from 0, with UNKNOWN for NaN."""
    check_labels(Y.shape[1])
    order = np.argsort(Y, axis=1)
    rising = np.take_along_axis(Y, order, axis=1)
    steps = np.zeros(Y.shape, np.int16)
    steps[:, 1:] = rising[:, 1:] > rising[:, :-1]
    tiers = np.empty(Y.shape, np.int16)
    np.put_along_axis(tiers, order, np.where(np.isnan(rising), UNKNOWN, steps.cumsum(axis=1)), 1)
    return tiers


def tier_sizes(tiers: Tiers) -> Integers:
    """Count the labels in each tier of each row. The shape is (n, m), padded with zeros."""
    n, m = tiers.shape
    cells = (np.arange(n)[:, None] * m + tiers)[tiers != UNKNOWN]
    return np.bincount(cells, minlength=n * m).reshape(n, m)


def has_too_many_ties(tiers: Tiers) -> Mask:
    """Mark the incomplete rows whose ties can be broken in more than MAX_TIE_ORDERS ways.

    Ties in the last tier do not count, since their orders need not be listed.
    """
    log_factorials = np.cumsum(np.log(np.arange(tiers.shape[1] + 1).clip(1)))
    is_last = np.arange(tiers.shape[1]) == tiers.max(axis=1, keepdims=True)
    log_orders = log_factorials[np.where(is_last, 0, tier_sizes(tiers))].sum(axis=1)
    too_many: Mask = log_orders > math.log(MAX_TIE_ORDERS + 0.5)
    too_many &= (tiers == UNKNOWN).any(axis=1)
    return too_many


@inner_kernel
def set_theta(theta: float, terms: Floats) -> None:
    """Fill `terms` with q^c, [c] and 1/[c] for each c, and with their logarithms."""
    q = math.exp(theta)
    terms[_POWER, 0], terms[_Q_INTEGER, 0], terms[_LOGS + _POWER, 0] = 1.0, 0.0, 0.0
    for c in range(1, terms.shape[1]):
        q_integer = terms[_Q_INTEGER, c - 1] + terms[_POWER, c - 1]
        log_q_integer = math.log(q_integer)
        terms[_POWER, c], terms[_LOGS + _POWER, c] = q * terms[_POWER, c - 1], c * theta
        terms[_Q_INTEGER, c], terms[_LOGS + _Q_INTEGER, c] = q_integer, log_q_integer
        terms[_INVERSE, c], terms[_LOGS + _INVERSE, c] = 1 / q_integer, -log_q_integer


@inner_kernel
def log_marginal(pattern: Tiers, terms: Floats, mass: Floats, ints: Integers) -> float:
    """The log-probability of `pattern`, at the theta that `terms` was set to."""
    n = n_gaps = last_tier = unknown = 0
    for tier in pattern:
        if tier == UNKNOWN:
            unknown += 1
        else:
            ints[_TIER, n], ints[_GAP, n] = tier, unknown if n else 0
            n_gaps += ints[_GAP, n]
            n, unknown, last_tier = n + 1, 0, max(last_tier, tier)
    if last_tier == 0:
        return 0.0

    # Sort the known labels by tier, counting the pairs that go against the centre.
    distance = n_last = 0
    for i in range(n):
        j = i
        while j and ints[_TIER, ints[_ORDER, j - 1]] > ints[_TIER, i]:
            ints[_ORDER, j] = ints[_ORDER, j - 1]
            j, distance = j - 1, distance + 1
        ints[_ORDER, j] = i
        n_last += ints[_TIER, i] == last_tier

    if n_gaps == 0:  # Labels that are adjacent in the centre follow a Mallows model themselves.
        total, tied = distance * terms[_LOGS + _POWER, 1] if distance else 0.0, 0
        for i in range(n):
            same = i > 0 and ints[_TIER, ints[_ORDER, i]] == ints[_TIER, ints[_ORDER, i - 1]]
            tied = tied + 1 if same else 1
            total += terms[_LOGS + _Q_INTEGER, tied] + terms[_LOGS + _INVERSE, i + 1]
        return float(total)

    total, more = -math.inf, True
    while more:
        probability = _order_probability(n, n - n_last, False, terms, mass, ints)
        one = (
            math.log(probability)
            if probability > 1e-280
            else _order_probability(n, n - n_last, True, terms, mass, ints)
        )
        total = _add(total, one, True)
        more = _next_tie_order(n - n_last, ints)
        if more:
            check_interrupt()
    return total


@inner_kernel
def _add(x: float, y: float, in_logs: bool) -> float:
    if not in_logs:
        return x + y
    low, high = min(x, y), max(x, y)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@inner_kernel
def _order_probability(
    n: int, n_steps: int, in_logs: bool, terms: Floats, mass: Floats, ints: Integers
) -> float:
    """The probability that the first `n_steps` of the `n` known labels come as in `ints[_ORDER]`.

    The Mallows model draws a ranking from the top: of the N labels left, in the centre's order, it
    takes the one at offset o with probability `q^o / [N]`. Unknown labels outside the span of the
    known ones cannot change their order. So a state of this dynamic program is just the number of
    unknown labels left in each gap between two known ones.

    A draw either takes an unknown label from a gap of c labels at offset o, with weight `q^o [c]`,
    or takes the next known label, whose two gaps then merge. States are numbered in mixed radix, so
    a draw always leads to a lower number. With `in_logs` the same sums are done on logarithms, for
    a probability that is too small for a float.
    """
    base = _LOGS if in_logs else 0
    zero, one = (-math.inf, 0.0) if in_logs else (0.0, 1.0)
    n_gaps, n_states = 0, 1
    for i in range(n):
        ints[_LEFT, i] = i  # The known labels left before this one.
        if ints[_GAP, i]:
            ints[_BEFORE, n_gaps], ints[_FULL, n_gaps] = i, ints[_GAP, i]
            ints[_STRIDE, n_gaps] = n_states
            n_states *= ints[_GAP, i] + 1
            n_gaps += 1
    for state in range(n_states):
        mass[0, state] = zero
    mass[0, n_states - 1] = one

    for step in range(n_steps):
        if n_states > 4096:
            check_interrupt()
        now, then, left = step & 1, ~step & 1, n - step
        taken = ints[_LEFT, ints[_ORDER, step]]
        n_next, n_left, width, previous = 1, left, 0, -1
        for g in range(n_gaps):
            before = ints[_BEFORE, g] - (ints[_BEFORE, g] > taken)
            ints[_DIGIT, g] = ints[_FULL, g]
            n_left += ints[_FULL, g]
            if before != previous:
                n_next, width, previous = n_next * (width + 1), 0, before
            inside = 0 < before < left - 1
            ints[_NEXT_STRIDE, g] = n_next if inside else 0
            width += ints[_FULL, g] if inside else 0
        n_next *= width + 1
        for state in range(n_next):
            mass[then, state] = zero

        for state in range(n_states - 1, -1, -1):
            inverse = terms[base + _INVERSE, n_left]
            p = mass[now, state] + inverse if in_logs else mass[now, state] * inverse
            passed, offset, target = 0, taken, 0
            for g in range(n_gaps):
                c = ints[_DIGIT, g]
                if c:
                    a = terms[base + _POWER, ints[_BEFORE, g] + passed]
                    b = terms[base + _Q_INTEGER, c]
                    to = state - ints[_STRIDE, g]
                    mass[now, to] = _add(
                        mass[now, to], p + a + b if in_logs else p * a * b, in_logs
                    )
                    passed += c
                    offset += c if ints[_BEFORE, g] <= taken else 0
                    target += c * ints[_NEXT_STRIDE, g]
            a = terms[base + _POWER, offset]
            mass[then, target] = _add(mass[then, target], p + a if in_logs else p * a, in_logs)
            for g in range(n_gaps):  # Count the digits down.
                if ints[_DIGIT, g]:
                    ints[_DIGIT, g] -= 1
                    n_left -= 1
                    break
                ints[_DIGIT, g] = ints[_FULL, g]
                n_left += ints[_FULL, g]

        kept = 0
        for g in range(n_gaps):
            stride = ints[_NEXT_STRIDE, g]
            if stride and kept and stride == ints[_STRIDE, kept - 1]:
                ints[_FULL, kept - 1] += ints[_FULL, g]
            elif stride:
                ints[_BEFORE, kept] = ints[_BEFORE, g] - (ints[_BEFORE, g] > taken)
                ints[_FULL, kept], ints[_STRIDE, kept] = ints[_FULL, g], stride
                kept += 1
        n_gaps, n_states = kept, n_next
        for i in range(n):
            ints[_LEFT, i] -= i > ints[_ORDER, step]

    total = zero
    for state in range(n_states):
        total = _add(total, mass[n_steps & 1, state], in_logs)
    return total


@inner_kernel
def _next_tie_order(n: int, ints: Integers) -> bool:
    """Step `ints[_ORDER, :n]` to the next way to break its ties. Return False after the last."""
    order, tier = ints[_ORDER], ints[_TIER]
    stop = n
    for i in range(n - 2, -2, -1):
        is_boundary = i < 0 or tier[order[i]] != tier[order[i + 1]]
        if not is_boundary and order[i] > order[i + 1]:
            continue
        if not is_boundary:
            j = stop - 1
            while order[j] < order[i]:
                j -= 1
            order[i], order[j] = order[j], order[i]
        for k in range((stop - i - 1) // 2):
            order[i + 1 + k], order[stop - 1 - k] = order[stop - 1 - k], order[i + 1 + k]
        if not is_boundary:
            return True
        stop = i + 1
    return False


@kernel
def log_marginals(
    patterns: TwoD[Tiers],
    theta: float,
    terms: TwoD[Floats],
    mass: TwoD[Floats],
    ints: TwoD[Integers],
    out: Floats,
) -> None:
    """Write the log-probability of each pattern at `theta` to `out`."""
    set_theta(theta, terms)
    for v in range(len(patterns)):
        if v % 64 == 0:
            check_interrupt()
        out[v] = log_marginal(patterns[v], terms, mass, ints)
