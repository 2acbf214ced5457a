"""A local search for the centre, on the exact likelihood, where there are too many to try."""

import math

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.kernels import kernel
from rankwise.rankings.mallows.marginal import (
    UNKNOWN,
    Tiers,
    Workspace,
    log_marginal,
    log_marginals,
)
from rankwise.rankings.mallows.spread import best_theta

_ROUGHLY = 0.01  # The tolerance for theta while the centre still moves.
_BETTER = 1e-9


@kernel
def climb(
    words: Tiers,
    weights: Floats,
    n_free: int,
    reach: int,
    want_theta: bool,
    space: Workspace,
    order: Integers,
) -> float:
    """Reorder the first `n_free` letters of all `words`, and `order` with them. Return theta.

    It fits theta, then moves each label to the best position within `reach`, and so on until no
    move raises the likelihood.
    """
    terms, mass, ints = space
    n_words, m = words.shape
    logs = np.empty(
        (2 * reach + 1, n_words)
    )  # For each position tried, with no move in the middle.
    for p in range(m):
        order[p] = p
    theta, moving = -0.5, True
    while moving:
        theta, total = best_theta(words, weights, theta, _ROUGHLY, terms, mass, ints, logs[reach])
        log_marginals(words, theta, terms, mass, ints, logs[reach])
        moving = False
        for start in range(n_free):
            best_shift, best_total = 0, total + _BETTER * abs(total)
            for way in (1, -1):
                # One step back is another label's step forward.
                n_steps = min(reach, n_free - 1 - start if way == 1 else start * (reach > 1))
                for step in range(n_steps):
                    p = start + way * step - (way < 0)
                    before, after = logs[reach + way * step], logs[reach + way * (step + 1)]
                    tried = _swap(words, weights, p, theta, before, after, space)
                    if tried > best_total:
                        best_shift, best_total = way * (step + 1), tried
                _slide(words, order, start + way * n_steps, start, False)
            if best_shift:
                _slide(words, order, start, start + best_shift, True)
                for v in range(n_words):
                    logs[reach, v] = logs[reach + best_shift, v]
                total, moving = best_total, True
    if want_theta:
        return best_theta(words, weights, theta, 1e-7, terms, mass, ints, logs[reach])[0]
    return math.nan


@kernel
def _swap(
    words: Tiers,
    weights: Floats,
    p: int,
    theta: float,
    before: Floats,
    after: Floats,
    space: Workspace,
) -> float:
    """Swap letters p and p + 1 of each word, and return the new log-likelihood.

    If both are known, every complete ranking gains or loses the same one pair. If neither is,
    nothing changes. Only the rest need the recursion.
    """
    terms, mass, ints = space
    total = 0.0
    for v in range(len(words)):
        first, second = words[v, p], words[v, p + 1]
        words[v, p], words[v, p + 1] = second, first
        if first == second:
            after[v] = before[v]
        elif first != UNKNOWN and second != UNKNOWN:
            after[v] = before[v] + (theta if first < second else -theta)
        else:
            after[v] = log_marginal(words[v], terms, mass, ints)
        total += weights[v] * after[v]
    return total


@kernel
def _slide(words: Tiers, order: Integers, start: int, stop: int, for_good: bool) -> None:
    """Move letter `start` of each word to `stop`, and if `for_good`, that of `order` too."""
    way = 1 if stop > start else -1
    for p in range(start, stop, way):
        for v in range(len(words)):
            words[v, p], words[v, p + way] = words[v, p + way], words[v, p]
        if for_good:
            order[p], order[p + way] = order[p + way], order[p]
