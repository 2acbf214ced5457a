"""One-sided p-values: the chance that a random ranking puts as many of a rule's rows in its end."""

import math

import numpy as np

from rankwise.core.arrays import Floats, Int32s, TwoD
from rankwise.core.kernels import kernel

_LOG_UNDERFLOW = -760  # A chance with a lower logarithm is 0 as a float.
_SMALL = 1e-3  # A sum stops at a term that is this share of it. A geometric series bounds the rest.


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
def each_fisher(table: TwoD[Int32s], n_top: int, n_bottom: int, logs: Floats, out: Floats) -> None:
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
