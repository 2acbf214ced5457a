"""The logistic loss of utilities on the pairs that rankings order, with its derivatives.

There are two ways to the same sums. A list of the pairs suits few labels or sparse rankings. With
many labels, it is faster to visit every pair in many rows at once, and that needs no list.
"""

import math
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rankwise.core.arrays import Floats, Rows, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rankers.training.preferences import (
    MANY_LABELS,
    Preferences,
    count_pairs,
    utility_weights,
)

_LANES = 64  # The rows that are visited at once.
_SHORT_LIST = 10_000  # Up to this many pairs, a list is fast enough.
_LISTED_COST = 6  # A listed pair takes about this many times as long as a visited one.


class ListedPairs:
    """The loss on a list of preferences."""

    def __init__(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self.total_weight = float(preferences.weights.sum())

    def loss(self, utilities: Floats) -> tuple[float, Floats]:
        """The loss, and its slope along each of the (n, m) utilities."""
        return self._derivatives(utilities)[:2]

    def hessian(self, Z: Floats, utilities: Floats) -> Floats:
        """The second derivatives by W, where `utilities = Z @ W`, of shape (m, d, m, d)."""
        d, m, preferences = Z.shape[1], utilities.shape[1], self.preferences
        hessian, curvatures = np.zeros((m, d, m, d)), self._derivatives(utilities)[2]
        for members in self._by_pair:
            i, j = preferences.winners[members[0]], preferences.losers[members[0]]
            curved = members[curvatures[members] > 1e-9]
            scaled = Z.take(preferences.rows[curved], axis=0)
            scaled *= np.sqrt(curvatures[curved])[:, None]
            block = scaled.T @ scaled
            hessian[i, :, i] += block
            hessian[j, :, j] += block
            hessian[i, :, j] = hessian[j, :, i] = -block
        return hessian

    def _derivatives(self, utilities: Floats) -> tuple[float, Floats, Floats]:
        listed = self.preferences
        slopes, curvatures = np.zeros_like(utilities), np.empty(len(listed.rows))
        pairs = listed.rows, listed.winners, listed.losers, listed.weights
        return _listed_losses(utilities, *pairs, slopes, curvatures), slopes, curvatures

    @cached_property
    def _by_pair(self) -> list[Rows]:
        labels = self.preferences.winners, self.preferences.losers
        pairs = np.minimum(*labels) * self.preferences.n_labels + np.maximum(*labels)
        order = np.argsort(pairs, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1) if len(order) else []


class AllPairs:
    """As `ListedPairs`, for the positions Y and a weight for the pairs of each row."""

    def __init__(self, Y: Floats, weights: Floats) -> None:
        self.positions, self.weights = _in_lanes(Y), weights
        self.total_weight = float(weights @ count_pairs(Y))

    def loss(self, utilities: Floats) -> tuple[float, Floats]:
        n, m = utilities.shape
        losses, slopes = np.zeros((len(self.positions), _LANES)), np.zeros(self.positions.shape)
        _all_losses(_in_lanes(utilities), self.positions, losses, slopes)
        by_row = slopes.transpose(0, 2, 1).reshape(-1, m)[:n]
        return float(self.weights @ losses.ravel()[:n]), by_row * self.weights[:, None]

    def hessian(self, Z: Floats, utilities: Floats) -> Floats:
        d, m = Z.shape[1], utilities.shape[1]
        first, second = np.tril_indices(m, -1)
        curvatures, blocks = np.empty((len(first), _LANES)), np.zeros((len(first), d * d))
        rooted = _in_lanes(Z * np.sqrt(self.weights)[:, None])
        for z, u, positions in zip(rooted, _in_lanes(utilities), self.positions, strict=True):
            _all_curvatures(u, positions, curvatures)
            blocks += curvatures @ (z[:, None] * z).reshape(d * d, _LANES).T
        hessian, labels = np.zeros((m, d, m, d)), np.arange(m)
        hessian[first, :, second] = hessian[second, :, first] = -blocks.reshape(-1, d, d)
        hessian[labels, :, labels] = -hessian.sum(axis=2)
        return hessian


PairLoss: TypeAlias = ListedPairs | AllPairs


def pair_loss(Y: Floats, weights: Floats, *, for_hessian: bool = True) -> PairLoss:
    """The loss on weighted rows of positions, in the form that is faster for them."""
    (n, m), n_listed = Y.shape, count_pairs(Y).sum()
    is_large = m > MANY_LABELS or (n_listed > _SHORT_LIST and not for_hessian)
    if is_large and _LISTED_COST * n_listed > n * m * (m - 1) / 2:
        return AllPairs(Y, utility_weights(Y, weights))
    return ListedPairs(Preferences.of(Y, utility_weights(Y, weights)))


def _in_lanes(rows: Floats) -> Floats:
    """(n, k) as (n_blocks, k, _LANES). The last block is filled up with rows of zeros."""
    padded = np.pad(rows, ((0, -len(rows) % _LANES), (0, 0)))
    return padded.reshape(-1, _LANES, rows.shape[1]).transpose(0, 2, 1).copy()


@kernel
def _listed_losses(
    utilities: TwoD[Floats],
    rows: Rows,
    winners: Rows,
    losers: Rows,
    weights: Floats,
    slopes: TwoD[Floats],
    curvatures: Floats,
) -> float:
    # Logarithms are slow, so a run of pairs of equal weight takes one, of their product.
    loss, product, run_weight = 0.0, 1.0, 0.0
    for k in range(len(rows)):
        if weights[k] != run_weight or product > 1e100:
            loss += run_weight * math.log(product)
            product, run_weight = 1.0, weights[k]
        margin = utilities[rows[k], winners[k]] - utilities[rows[k], losers[k]]
        curvatures[k] = 0.0
        if margin < 30:
            small = math.exp(-abs(margin))
            wrong = (small if margin > 0 else 1.0) / (1 + small)
            product *= 1 + small
            loss -= weights[k] * min(margin, 0.0)
            slopes[rows[k], winners[k]] -= weights[k] * wrong
            slopes[rows[k], losers[k]] += weights[k] * wrong
            curvatures[k] = weights[k] * wrong * (1 - wrong)
    return loss + run_weight * math.log(product)


@kernel
def _all_losses(
    utilities: ThreeD[Floats],
    positions: ThreeD[Floats],
    losses: TwoD[Floats],
    slopes: ThreeD[Floats],
) -> None:
    """Add up each row's `log(1 + exp(-|margin|)) - min(margin, 0)`, and its slopes.

    The inner loop is over rows and has no branch, so the processor takes several rows in a step.
    """
    products, own = np.ones(_LANES), np.zeros(_LANES)
    for block in range(len(utilities)):
        check_interrupt()
        u, y, loss, n_factors = utilities[block], positions[block], losses[block], 0
        for i in range(len(u)):
            for j in range(i):
                for r in range(_LANES):
                    sign = _sign(y[i, r], y[j, r])
                    margin = sign * (u[i, r] - u[j, r])
                    small = _decay(margin) * abs(sign)
                    slope = sign * (small if margin > 0 else 1.0) / (1 + small)
                    products[r] *= 1 + small
                    loss[r] -= margin if margin < 0 else 0.0
                    own[r] -= slope
                    slopes[block, j, r] += slope
                n_factors += 1
                if n_factors % 1000 == 0 or j == len(u) - 2:  # No factor is above 2.
                    for r in range(_LANES):
                        loss[r], products[r] = loss[r] + math.log(products[r]), 1.0
            for r in range(_LANES):
                slopes[block, i, r], own[r] = own[r], 0.0


@kernel
def _all_curvatures(u: TwoD[Floats], y: TwoD[Floats], curvatures: TwoD[Floats]) -> None:
    """The second derivative of each pair's loss in one block, in the order of `tril_indices`."""
    pair = 0
    for i in range(len(u)):
        for j in range(i):
            for r in range(_LANES):
                small = _decay(u[i, r] - u[j, r]) * abs(_sign(y[i, r], y[j, r]))
                curvatures[pair, r] = small / ((1 + small) * (1 + small))
            pair += 1


@inner_kernel
def _sign(position: float, other: float) -> float:
    """1 if the label is before the other, -1 if it is after, and 0 if that is tied or unknown."""
    return (1.0 if position < other else 0.0) - (1.0 if position > other else 0.0)


@inner_kernel
def _decay(margin: float) -> float:
    """`exp(-|margin|)` to within 1e-11, as a Taylor series to the power of 64.

    A call of `math.exp` would keep a loop to one row in a step.
    """
    x = (abs(margin) if abs(margin) < 40 else 40.0) * (-1 / 64)
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(6):
        x *= x
    return x
