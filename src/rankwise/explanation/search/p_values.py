"""One-sided p-values: the chance that a random ranking puts as many of a rule's rows in its end."""

import math

import numpy as np

from rankwise.core.arrays import Floats, Int32s, TwoD
from rankwise.core.kernels import kernel

_LOG_UNDERFLOW = -760  # A chance with a lower logarithm is 0 as a float.
_SMALL = 1e-3  # A sum stops at a term that is this share of it. A geometric series bounds the rest.

_AT_ONCE = 96  # Rules in `each_fisher`, and the rows of its work space:
_A, _B, _N_OWN, _N_OTHER, _LOG, _TOTAL, _TERM, _RATIO = range(8)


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
    log_chance = _log_chance(a, b, n_own, n_other, logs)
    if log_chance < _LOG_UNDERFLOW:
        return 0.0
    total = term = ratio = 1.0
    while term > _SMALL * total:
        ratio = _next_ratio(float(a), float(b), float(n_own), float(n_other))
        term *= ratio
        total += term
        a, b = a + 1, b - 1
    return math.exp(log_chance) * (total + term * ratio / (1 - ratio))


@kernel
def _log_chance(a: int, b: int, n_own: int, n_other: int, logs: Floats) -> float:
    """Of exactly these counts. Indices are unsigned so that numba does not test for a sign."""
    n, k, at = n_own + n_other, a + b, np.uint64
    own = logs[at(n_own)] - logs[at(a)] - logs[at(n_own - a)] + logs[at(n_other)] - logs[at(b)]
    return own - (logs[at(n_other - b)] + logs[at(n)] - logs[at(k)] - logs[at(n - k)])  # type: ignore[no-any-return]


@kernel
def _next_ratio(a: float, b: float, n_own: float, n_other: float) -> float:
    """The chance of the counts `a + 1` and `b - 1`, divided by that of `a` and `b`."""
    return (n_own - a) * b / ((a + 1) * (n_other - b + 1))


@kernel
def each_fisher(table: TwoD[Int32s], n_top: int, n_bottom: int, logs: Floats, out: Floats) -> None:
    """`fisher` for rows of (top count, bottom count, end, ...).

    It sums the series of many rules side by side, so that the loop has no branch and is vectorised.
    """
    work = np.empty((8, _AT_ONCE))
    for start in range(0, len(table), _AT_ONCE):
        n = min(_AT_ONCE, len(table) - start)
        for k in range(n):
            r = np.uint64(start + k)
            top, bottom, end = np.int64(table[r, 0]), np.int64(table[r, 1]), table[r, 2]
            a, b = (bottom, top) if end else (top, bottom)
            n_own, n_other = (n_bottom, n_top) if end else (n_top, n_bottom)
            work[_A, k], work[_B, k], work[_N_OWN, k], work[_N_OTHER, k] = a, b, n_own, n_other
            is_enriched = a * n_other > b * n_own
            work[_LOG, k] = _log_chance(a, b, n_own, n_other, logs) if is_enriched else 0.0  # type: ignore[arg-type]
            work[_TOTAL, k], work[_RATIO, k] = 1.0, 0.0
            work[_TERM, k] = is_enriched and work[_LOG, k] >= _LOG_UNDERFLOW  # 0 ends the series.
        step, goes_on = 0.0, True
        while goes_on:
            goes_on = False
            for k in range(n):
                total, term, ratio = work[_TOTAL, k], work[_TERM, k], work[_RATIO, k]
                new = _next_ratio(
                    work[_A, k] + step, work[_B, k] - step, work[_N_OWN, k], work[_N_OTHER, k]
                )
                if term > _SMALL * total:
                    total, term, ratio = total + term * new, term * new, new
                work[_TOTAL, k], work[_TERM, k], work[_RATIO, k] = total, term, ratio
                goes_on |= term > _SMALL * total
            step += 1
        for k in range(n):
            work[_TOTAL, k] += work[_TERM, k] * work[_RATIO, k] / (1 - work[_RATIO, k])
        for k in range(n):
            is_zero = work[_LOG, k] < _LOG_UNDERFLOW
            out[np.uint64(start + k)] = (
                0.0 if is_zero else math.exp(work[_LOG, k]) * work[_TOTAL, k]
            )
