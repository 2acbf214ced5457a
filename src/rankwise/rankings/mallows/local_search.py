"""Local search for the most likely centre, when there are too many centres to try them all."""

import math

import numpy as np

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rankings.mallows.marginal import (
    UNKNOWN,
    Tiers,
    Workspace,
    log_marginal,
    log_marginals,
)
from rankwise.rankings.mallows.spread import best_theta

_ROUGH_TOLERANCE = 0.01  # The tolerance for theta while the centre still moves.
_MIN_GAIN = 1e-9  # A move must raise the log-likelihood by this share.


@kernel
def improve_center(
    patterns: TwoD[Tiers],
    weights: Floats,
    n_free: int,
    reach: int,
    want_theta: bool,
    space: Workspace,
    order: Integers,
) -> float:
    """Reorder the first `n_free` entries of all `patterns`, and `order` with them. Return theta.

    It fits theta, then moves each label to the best position within `reach`, and so on until no
    move raises the likelihood.
    """
    terms, mass, ints = space
    n_patterns, m = patterns.shape
    # A row for each shift that is tried. Row `reach` is for no shift.
    logs = np.empty((2 * reach + 1, n_patterns))
    for p in range(m):
        order[p] = p
    theta, moving = -0.5, True
    while moving:
        theta, total = best_theta(
            patterns, weights, theta, _ROUGH_TOLERANCE, terms, mass, ints, logs[reach]
        )
        log_marginals(patterns, theta, terms, mass, ints, logs[reach])
        moving = False
        for start in range(n_free):
            best_shift, best_total = 0, total + _MIN_GAIN * abs(total)
            for direction in (1, -1):
                # One step back is another label's step forward.
                n_steps = min(reach, n_free - 1 - start if direction == 1 else start * (reach > 1))
                for step in range(n_steps):
                    p = start + direction * step - (direction < 0)
                    before, after = (
                        logs[reach + direction * step],
                        logs[reach + direction * (step + 1)],
                    )
                    tried = _swap(patterns, weights, p, theta, before, after, space)
                    if tried > best_total:
                        best_shift, best_total = direction * (step + 1), tried
                _slide(patterns, order, start + direction * n_steps, start, False)
            if best_shift:
                _slide(patterns, order, start, start + best_shift, True)
                for v in range(n_patterns):
                    logs[reach, v] = logs[reach + best_shift, v]
                total, moving = best_total, True
    if want_theta:
        return best_theta(patterns, weights, theta, 1e-7, terms, mass, ints, logs[reach])[0]
    return math.nan


@inner_kernel
def _swap(
    patterns: Tiers,
    weights: Floats,
    p: int,
    theta: float,
    before: Floats,
    after: Floats,
    space: Workspace,
) -> float:
    """Swap entries p and p + 1 of each pattern, and return the new log-likelihood.

    If both labels are known, every complete ranking gains or loses the same one pair. If neither
    is, nothing changes. Only the other patterns need to be computed again.
    """
    terms, mass, ints = space
    total = 0.0
    for v in range(len(patterns)):
        if v % 64 == 63:
            check_interrupt()
        first, second = patterns[v, p], patterns[v, p + 1]
        patterns[v, p], patterns[v, p + 1] = second, first
        if first == second:
            after[v] = before[v]
        elif first != UNKNOWN and second != UNKNOWN:
            after[v] = before[v] + (theta if first < second else -theta)
        else:
            after[v] = log_marginal(patterns[v], terms, mass, ints)
        total += weights[v] * after[v]
    return total


@inner_kernel
def _slide(patterns: Tiers, order: Integers, start: int, stop: int, update_order: bool) -> None:
    """Move entry `start` of each pattern to `stop`. With `update_order`, do so in `order` too."""
    direction = 1 if stop > start else -1
    for p in range(start, stop, direction):
        for v in range(len(patterns)):
            patterns[v, p], patterns[v, p + direction] = patterns[v, p + direction], patterns[v, p]
        if update_order:
            order[p], order[p + direction] = order[p + direction], order[p]
