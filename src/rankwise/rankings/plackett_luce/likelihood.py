"""The exact likelihood of rankings with ties, and its first two derivatives.

A ranking is a sequence of tiers of tied labels. Its probability is the product, over the tiers, of
the probability that all of the tier comes before all the labels after it. With `a[i]` the worth of
label `i` divided by the total worth of those later labels, that is

    the integral over x > 0 of exp(-x) * product over the tier of (1 - exp(-a[i] * x)).

For one label this is `a / (1 + a)`, and for the last tier it is 1.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel

_NEGLIGIBLE = 37.0  # A term that is exp(-37) of the largest does not change a sum of floats.


@dataclass(frozen=True)
class Orders:
    """Rankings of any length. Ranking `r` is `labels[starts[r]:starts[r + 1]]`, best first."""

    starts: Integers
    labels: Integers
    tied: Mask  # Whether each entry of `labels` ties with the one before it.
    weights: Floats

    @classmethod
    def of(cls, Y: Floats, weights: Floats) -> Self:
        rows, columns = np.nonzero(~np.isnan(Y))
        columns = columns[np.lexsort((Y[rows, columns], rows))]
        positions = Y[rows, columns]
        tied = np.zeros(len(rows), bool)
        tied[1:] = (rows[1:] == rows[:-1]) & (positions[1:] == positions[:-1])
        starts = np.searchsorted(rows, np.arange(len(Y) + 1))
        return cls(starts, columns.astype(np.int64), tied, np.array(weights, float))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)


@dataclass(frozen=True)
class Terms:
    """What each ranking adds to the likelihood, before it is weighted."""

    logs: Floats  # The log-probability of each ranking.
    scores: Floats  # Its derivative by the strength of each entry of `Orders.labels`.


def order_terms(orders: Orders, strengths: Floats, links: Floats | None = None) -> Terms:
    """Evaluate the rankings. Their weighted second derivatives are added to `links`, if given.

    The derivative by two different labels is split between `links[i, j]` and `links[j, i]`. The
    diagonal is left alone: it follows from the rest, as each row of the Hessian sums to 0.
    """
    terms = Terms(np.zeros(len(orders.weights)), np.zeros(len(orders.labels)))
    if len(orders.weights):
        links = np.empty((0, 0)) if links is None else links
        arrays = orders.starts, orders.labels, orders.tied, orders.weights
        _evaluate(*arrays, strengths[orders.labels], terms.logs, terms.scores, links)
    return terms


@kernel
def _evaluate(
    starts: Integers,
    labels: Integers,
    tied: Mask,
    weights: Floats,
    strengths: Floats,
    logs: Floats,
    scores: Floats,
    links: TwoD[Floats],
) -> None:
    """Every worth is held as a share of a sum that includes it, so nothing overflows.

    A tier acts on the later labels only through their total worth. `slope` and `bend` carry the
    first and second derivatives of all earlier tiers by that total, so a ranking of k labels takes
    k * k steps and not k * k * k.
    """
    longest = 0
    for row in range(len(weights)):
        longest = max(longest, starts[row + 1] - starts[row])
    log_rest = np.empty(longest + 1)  # The log of the worth of each entry and all after it.
    own, others = np.empty(longest), np.empty(longest)  # That worth's shares.
    gradient, hessian = np.empty(longest), np.empty((longest, longest))
    for row in range(len(weights)):
        check_interrupt()
        at, n = starts[row], starts[row + 1] - starts[row]
        log_rest[n] = -np.inf
        for k in range(n - 1, -1, -1):
            log_rest[k] = np.logaddexp(strengths[at + k], log_rest[k + 1])
            own[k] = math.exp(strengths[at + k] - log_rest[k])
            others[k] = math.exp(log_rest[k + 1] - log_rest[k])
        slope, bend, first = 0.0, 0.0, 0
        while first < n:
            end = first + 1
            while end < n and tied[at + end]:
                end += 1
            size = end - first if end < n else 0  # The last tier has no term.
            if size == 1:
                logs[row] += strengths[at + first] - log_rest[first]
                gradient[0], hessian[0, 0] = others[first], -own[first] * others[first]
            elif size:
                ratios = strengths[at + first : at + end] - log_rest[end]
                logs[row] += _tied_tier(ratios, gradient, hessian)
            left, new_slope, new_bend = 1.0, 0.0, 0.0
            for k in range(first, end):
                share, pull, i = left * own[k], 0.0, k - first
                left *= others[k]
                scores[at + k] = -slope * share
                if size:
                    scores[at + k] += gradient[i]
                    for j in range(size):
                        pull -= hessian[i, j]
                    new_slope += gradient[i]
                    new_bend += gradient[i] - pull
                if len(links):
                    carried = bend * share * left
                    for later in range(k + 1, n):
                        carried += pull if later == end else 0.0
                        link = carried * own[later]
                        if size and later < end:
                            link += hessian[i, later - first]
                        links[labels[at + k], labels[at + later]] += weights[row] * link
                        carried *= others[later]
            slope, bend, first = slope * left + new_slope, bend * left * left + new_bend, end


@inner_kernel
def _tied_tier(log_ratios: Floats, gradient: Floats, hessian: Floats) -> float:
    """Return the log of the module's integral, and write its derivatives by `log_ratios`.

    The trapezoid rule in log(x) converges geometrically, and this step gives about 12 digits. The
    integrand is log-concave and peaks below x = size + 1, so the sum runs down from beyond that
    until its terms are negligible.
    """
    size = len(log_ratios)
    step = 0.45 / math.sqrt(size + 1)
    u = math.log(size + 41 + 9 * math.sqrt(size + 1))
    slopes = np.empty(size)
    total, peak = 0.0, -np.inf
    for i in range(size):
        gradient[i] = 0.0
        for j in range(size):
            hessian[i, j] = 0.0
    while True:
        if size > 32:
            check_interrupt()
        height = u - math.exp(u)
        for i in range(size):
            log_z = log_ratios[i] + u
            z = math.exp(min(max(log_z, -50.0), 6.0))
            reached = -math.expm1(-z)
            height += math.log(reached) + min(log_z + 50.0, 0.0)
            slopes[i] = z * (1 - reached) / reached
        if not height > peak - _NEGLIGIBLE:
            break
        shrink = math.exp(min(peak - height, 0.0))
        peak = max(peak, height)
        term = math.exp(height - peak)
        total = total * shrink + term
        for i in range(size):
            gradient[i] = gradient[i] * shrink + term * slopes[i]
            for j in range(size):
                hessian[i, j] = hessian[i, j] * shrink + term * slopes[i] * slopes[j]
            z = math.exp(min(log_ratios[i] + u, 6.0))
            hessian[i, i] += term * slopes[i] * (1 - z - slopes[i])
        u -= step
    for i in range(size):
        gradient[i] /= total
    for i in range(size):
        for j in range(size):
            hessian[i, j] = hessian[i, j] / total - gradient[i] * gradient[j]
    return min(peak + math.log(total * step), 0.0)
