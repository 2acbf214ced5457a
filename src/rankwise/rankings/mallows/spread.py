"""Quantities that depend on the spread, theta, and the ways to fit theta.

The normaliser, the expected distance and the pair probabilities are written as sums of powers of
`q = exp(theta)`. The usual closed forms are 0/0 at theta = 0, and lose precision near it.
"""

import math
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.kernels import inner_kernel
from rankwise.rankings.mallows.marginal import Tiers, log_marginals

LOWEST_THETA = -60.0
_GOLDEN = (3 - math.sqrt(5)) / 2


def _powers(theta: Any, m: int) -> Floats:
    """(..., m): 1, q, q^2 and so on."""
    return np.power.outer(np.exp(theta), np.arange(m))  # type: ignore[no-any-return]


def log_normalizer(theta: Any, m: int) -> Any:
    """The log of `[1][2]...[m]`, where `[c] = 1 + q + ... + q^(c-1)`."""
    return np.log1p(_powers(theta, m)[..., 1:].cumsum(axis=-1)).sum(axis=-1)


def expected_distance(theta: Any, m: int) -> Any:
    powers = _powers(theta, m)
    return ((powers * np.arange(m)).cumsum(axis=-1) / powers.cumsum(axis=-1)).sum(axis=-1)


def pairwise(centers: Integers, thetas: Any) -> Floats:
    """Return P(i before j), of shape (..., m, m).

    Labels that are k apart in the centre keep their order with probability
    `sum(i q^(i-1)) / [k][k+1]`.
    """
    m = centers.shape[-1]
    powers = _powers(thetas, m)
    q_integers = powers.cumsum(axis=-1)
    keep = np.full(powers.shape, 0.5)
    keep[..., 1:] = (powers * np.arange(1, m + 1)).cumsum(axis=-1)[..., :-1]
    keep[..., 1:] /= q_integers[..., :-1] * q_integers[..., 1:]
    apart = centers[..., None, :] - centers[..., :, None]
    kept = np.take_along_axis(keep[..., None, :], np.abs(apart), axis=-1)
    return np.where(apart >= 0, kept, 1 - kept)


def theta_for_distance(distance: Any, m: int) -> Floats:
    """The theta whose expected distance is `distance`: the best fit to complete rankings."""
    low, high = np.full(np.shape(distance), LOWEST_THETA), np.zeros(np.shape(distance))
    for _ in range(60):
        middle = (low + high) / 2
        too_far = expected_distance(middle, m) > distance
        low, high = np.where(too_far, low, middle), np.where(too_far, middle, high)
    return np.select([distance <= 0, distance >= m * (m - 1) / 4], [-np.inf, 0.0], high)


def theta_for_votes(votes: Floats, centers: Integers) -> Floats:
    """The theta at which the expected share of votes against each centre is the observed share.

    `votes` has shape (n, m, m).
    """
    m, later = centers.shape[1], centers[:, :, None] > centers[:, None, :]
    against = (votes * later).sum(axis=(1, 2))
    cast = against + (votes * later.transpose(0, 2, 1)).sum(axis=(1, 2))
    share = np.divide(against, cast, out=np.full(len(cast), 0.5), where=cast > 0)
    return theta_for_distance(share * m * (m - 1) / 2, m)


@inner_kernel
def best_theta(
    patterns: Tiers,
    weights: Floats,
    guess: float,
    tolerance: float,
    terms: Floats,
    mass: Floats,
    ints: Integers,
    logs: Floats,
) -> tuple[float, float]:
    """Return the theta of highest likelihood around `guess`, and that log-likelihood.

    Steps that double find a bracket. Parabolas through the best three points then close it, with a
    golden section whenever one would not halve the step (Brent's rule).
    """
    low, high = LOWEST_THETA, 0.0
    x = w = v = u = max(guess, LOWEST_THETA)
    fx = fw = fv = -math.inf
    step, earlier_step = 0.15 * guess - 0.01, high - low
    open_below = open_above = True
    for _ in range(200):
        log_marginals(patterns, u, terms, mass, ints, logs)
        fu = 0.0
        for k in range(len(patterns)):
            fu += weights[k] * logs[k]

        better = fu > fx
        if u != x and better == (u > x):
            low, open_below = min(u, x), False
        elif u != x:
            high, open_above = max(u, x), False
        if better:
            v, fv, w, fw, x, fx = w, fw, x, fx, u, fu
        elif fu >= fw:
            v, fv, w, fw = w, fw, u, fu
        elif fu >= fv:
            v, fv = u, fu

        least = tolerance * (1 - x)
        if max(x - low, high - x) <= 2 * least:
            break
        if (open_below and x > low) or (open_above and x < high):
            step = abs(step) * (2 if better and fw > -math.inf else 1)
            u = max(x - step, low) if open_below and x > low else min(x + step, high)
            continue
        r, s = (x - w) * (fx - fv), (x - v) * (fx - fw)
        move = ((x - v) * s - (x - w) * r) / (2 * (r - s))
        wide = high - x if high - x > x - low else low - x
        if abs(move) < abs(earlier_step) / 2 and low < x + move < high:
            earlier_step, step = step, move
        else:
            earlier_step, step = wide, _GOLDEN * wide
        too_near = abs(step) < least or min(x + step - low, high - x - step) < least
        u = x + (math.copysign(least, wide) if too_near else step)
    return x, fx
