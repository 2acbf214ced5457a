"""A ridge logistic regression for each pair of labels, fitted for a block of pairs at a time.

The coefficients w of a pair minimise `sum(weight * log(1 + exp(-sign * (z @ w))))` over the rows
that order it, plus `penalty * |w[:-1]|^2 / 2` and a light penalty on the intercept `w[-1]`. After
each Newton step, the penalty moves to MacKay's estimate: the number of well-determined
coefficients over `|w[:-1]|^2`, with 1 added to each as a prior.

Pairs that many rows order share all the rows, so that their margins, gradients and curvatures are
each one matrix product. Any other pair gets a stack of its own rows. In both, a row that does not
order a pair has a sign and a weight of 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers, Mask, Rows, TwoD
from rankwise.core.kernels import kernel

INTERCEPT_PENALTY = 0.1  # Keeps the odds of a pair finite when every row has the same outcome.
MIN_PENALTY = 1e-3

_TURNS, _HALVINGS = 100, 30
_CHEAP_TURNS = (1, 2, 4, 5, 7)  # Early steps are rough anyway, so these reuse the last inverse.
_SAFE_GAIN, _FINAL_GAIN, _FINAL_DRIFT = 1.0, 1e-4, 0.02  # `logistic.py` explains these.
_MIN_TOGETHER = 8  # Fewer pairs gain nothing from shared rows, or from being inverted together.
# Pairs share the rows only if enough rows order them, and the features and their products are few.
_MIN_SHARE, _MAX_FEATURES, _MAX_PRODUCTS = 0.35, 100, 1 << 23
_BLOCK_MARGINS, _BLOCK_CELLS = 1 << 15, 1 << 18  # A block of that size stays in the cache.
# If no total weight or feature is larger, single precision errs by far less than `MIN_PENALTY`.
_MAX_SINGLE = 4_000

_Reals = NDArray[Any]  # In single or double precision.


def fit_pairs(
    Z: Floats, Y: Floats, weights: Floats, counts: Integers, held_out: Rows
) -> tuple[Floats, Floats]:
    """The coefficients on the design Z of each pair i < j that some row orders, by `counts`.

    The second result, of shape (n_pairs, n_held_out), is how a pair's log odds for each of the rows
    `held_out` would change in a fit without that row. The pairs are in row-major order.
    """
    first, second = np.nonzero(np.triu(counts))
    counts, n_held_out = counts[first, second], len(held_out)
    W, changes = np.empty((len(first), Z.shape[1])), np.empty((len(first), n_held_out))
    order = np.append(held_out, np.delete(np.arange(len(Z)), held_out))  # Those rows come first.
    positions, weights = np.ascontiguousarray(Y[order].T), weights[order]
    Z, basis = _in_span(Z[order])
    for pairs, is_shared in _blocks(counts, *Z.shape):
        one, other = positions[first[pairs]], positions[second[pairs]]
        signs = (one < other).view(np.int8) - (one > other).view(np.int8)
        fit = _fit_on_shared_rows if is_shared else _fit_on_own_rows
        found, changes[pairs] = fit(Z, signs, weights, n_held_out)
        W[pairs] = _from_span(found, basis)
    return W, changes


def _blocks(counts: Integers, n: int, d: int) -> Iterator[tuple[Rows, bool]]:
    """Pairs that about as many rows order, and whether they should share all the n rows."""
    left = np.argsort(-counts, kind="stable")
    is_narrow = d <= _MAX_FEATURES and n * d * d // 2 <= _MAX_PRODUCTS
    while len(left):
        most = int(counts[left[0]])
        is_shared = is_narrow and most >= _MIN_SHARE * n and len(left) >= _MIN_TOGETHER
        if is_shared:
            size = max(4 * _MIN_TOGETHER, min(_BLOCK_MARGINS // n, _BLOCK_CELLS // d**2))
        else:
            size = max(1, _BLOCK_CELLS // max(most * d, n // 8))
        yield left[:size], is_shared
        left = left[size:]


def _fit_on_shared_rows(
    Z: Floats, signs: np.ndarray, weights: Floats, n_held_out: int
) -> tuple[Floats, Floats]:
    found, inverses = _newton(_SharedRows.of(Z, signs, weights))
    given = Z[:n_held_out], signs[:, :n_held_out], weights[:n_held_out]
    return found, _changes_without(*given, found, inverses)


def _fit_on_own_rows(
    Z: Floats, signs: np.ndarray, weights: Floats, n_held_out: int
) -> tuple[Floats, Floats]:
    rows = np.argsort(signs == 0, axis=1, kind="stable")[:, : np.count_nonzero(signs[0])]
    signs, weights = np.take_along_axis(signs, rows, axis=1), weights[rows]
    stacks, bases = _in_span(Z[rows])
    found, inverses = _newton(_OwnRows.of(stacks, signs, weights))
    given = stacks[:, :n_held_out], signs[:, :n_held_out], weights[:, :n_held_out]
    changes = np.zeros((len(rows), n_held_out + 1))  # The last column takes the other rows.
    places = rows[:, :n_held_out].clip(max=n_held_out)
    np.put_along_axis(changes, places, _changes_without(*given, found, inverses), axis=1)
    return _from_span(found[:, None], bases)[:, 0], changes[:, :-1]


def _in_span(Z: Floats) -> tuple[Floats, Floats | None]:
    """A solution lies in the span of the rows. If Z is wide, give it in a basis of that span."""
    if Z.shape[-1] <= Z.shape[-2] + 1:
        return Z, None
    basis, reduced = np.linalg.qr(Z[..., :-1].mT)
    return np.concatenate([reduced.mT, Z[..., -1:]], axis=-1), basis


def _from_span(W: Floats, basis: Floats | None) -> Floats:
    return W if basis is None else np.concatenate([W[..., :-1] @ basis.mT, W[..., -1:]], axis=-1)


@dataclass(frozen=True)
class _OwnRows:
    """A block of pairs, each with the same number of rows of its own."""

    columns: _Reals  # (n_pairs, d, n)
    signs: _Reals  # (n_pairs, n)
    weights: _Reals

    @classmethod
    def of(cls, Z: Floats, signs: np.ndarray, weights: Floats) -> Self:
        weights = np.abs(signs) * weights
        is_small = max(weights.sum(axis=1).max(), np.abs(Z).max()) <= _MAX_SINGLE
        dtype = np.float32 if is_small else np.float64
        return cls(*(np.ascontiguousarray(one, dtype) for one in (Z.mT, signs, weights)))

    def only(self, pairs: Mask) -> Self:
        return type(self)(self.columns[pairs], self.signs[pairs], self.weights[pairs])

    def derivatives(self, W: Floats) -> tuple[Floats, Floats, Floats]:
        """For each pair: the loss, minus its gradient, and its curvature along each margin."""
        against = self._margins(-W.astype(self.signs.dtype)) * self.signs
        limit = np.log(np.finfo(against.dtype).max) / 3  # Sums of tinier odds would be slow.
        odds = np.exp(against.clip(-limit, limit))
        losses = np.log1p(odds)
        if against.max() > limit:
            losses = np.maximum(losses, against)
        right = 1 / (1 + odds)
        wrong = odds * right * self.weights
        return np.vecdot(losses, self.weights), self._sums(wrong * self.signs), wrong * right

    def curvature_along(self, steps: Floats, curvatures: Floats) -> Floats:
        moves = self._margins(steps.astype(curvatures.dtype))
        return np.asarray(np.vecdot(moves * moves, curvatures))

    def inverses(self, curvatures: Floats, ridge: Floats) -> Floats:
        """The inverse of each pair's second derivatives, of shape (n_pairs, d, d)."""
        n_pairs, d = ridge.shape
        triangles, places = self._triangles(curvatures).astype(np.float64, order="C"), _places(d)
        triangles[places.diagonal()] += ridge.T + 1e-12 * triangles[places.diagonal()]
        if n_pairs < _MIN_TOGETHER:
            return np.asarray(np.linalg.inv(triangles.take(places, axis=0).transpose(2, 0, 1)))
        _invert(triangles, places, np.empty((d + 1, n_pairs)))
        return triangles.take(places, axis=0).transpose(2, 0, 1)

    def _margins(self, W: Floats) -> Floats:
        return np.asarray(W[:, None] @ self.columns)[:, 0]

    def _sums(self, slopes: Floats) -> Floats:
        return np.asarray(self.columns @ slopes[:, :, None])[:, :, 0]

    def _triangles(self, curvatures: Floats) -> Floats:
        """The second derivatives by each two features i >= j, with a column for each pair."""
        rooted = self.columns * np.sqrt(curvatures)[:, None]
        return np.asarray(rooted @ rooted.mT)[:, np.tri(rooted.shape[1], dtype=bool)].T


@dataclass(frozen=True)
class _SharedRows(_OwnRows):
    """A block of pairs that share all the rows, so that `columns` has the shape (d, n)."""

    products: _Reals  # Of each two features i >= j.

    @classmethod
    def of(cls, Z: Floats, signs: np.ndarray, weights: Floats) -> Self:
        block = _OwnRows.of(Z, signs, weights)
        products = [column * block.columns[: i + 1] for i, column in enumerate(block.columns)]
        return cls(block.columns, block.signs, block.weights, np.concatenate(products))

    def only(self, pairs: Mask) -> Self:
        return replace(self, signs=self.signs[pairs], weights=self.weights[pairs])

    def _margins(self, W: Floats) -> Floats:
        return W @ self.columns

    def _sums(self, slopes: Floats) -> Floats:
        return slopes @ self.columns.T

    def _triangles(self, curvatures: Floats) -> Floats:
        return np.asarray(self.products @ curvatures.T)


@lru_cache(maxsize=1)
def _places(d: int) -> Rows:
    """Where each cell of a symmetric matrix is, in a list of the rows of its lower triangle."""
    i = np.arange(d)
    return np.asarray(i.cumsum()[np.maximum.outer(i, i)] + np.minimum.outer(i, i))


@kernel
def _invert(triangles: TwoD[Floats], places: TwoD[Rows], pivots: TwoD[Floats]) -> None:
    """Invert positive definite matrices in place, by the sweep operator (Goodnight, 1979).

    Cell i, j of matrix p is `triangles[places[i, j], p]`. The inner loops are over the matrices, so
    the processor takes several in a step. `pivots` is room for d + 1 rows.
    """
    d, n = len(places), triangles.shape[1]
    for k in range(d):
        for i in range(d):
            cell = places[i, k]
            for p in range(n):
                pivots[i, p], triangles[cell, p] = triangles[cell, p], 0.0
        for p in range(n):
            pivots[d, p] = 1 / np.sqrt(pivots[k, p] if pivots[k, p] > MIN_PENALTY else MIN_PENALTY)
            pivots[k, p] = -1.0
        for i in range(d):
            for p in range(n):
                pivots[i, p] *= pivots[d, p]
            for j in range(i + 1):
                cell = places[i, j]
                for p in range(n):
                    triangles[cell, p] -= pivots[i, p] * pivots[j, p]
    for cell in range(len(triangles)):
        for p in range(n):
            triangles[cell, p] = -triangles[cell, p]


def _newton(block: _OwnRows) -> tuple[Floats, Floats]:
    """Each pair's coefficients, and its inverse curvature. A pair that is done leaves the block."""
    n_pairs, d = len(block.signs), block.columns.shape[-2]
    found, last_inverses = np.zeros((n_pairs, d)), np.empty((n_pairs, d, d))
    pairs, W, penalties = np.arange(n_pairs), np.zeros((n_pairs, d)), np.ones(n_pairs)
    loss, pull, curvatures = block.derivatives(W)
    for turn in range(_TURNS):
        ridge = np.where(np.arange(d) < d - 1, penalties[:, None], INTERCEPT_PENALTY)
        if is_exact := turn not in _CHEAP_TURNS:
            inverses = block.inverses(curvatures, ridge)
            determined = d - 1 - penalties * np.einsum("pii->p", inverses[:, :-1, :-1])
        step = np.einsum("pij,pj->pi", inverses, descent := pull - ridge * W)
        if not is_exact:  # An earlier inverse still gives a fair direction, but not the length.
            bend = block.curvature_along(step, curvatures) + 2 * _cost(step, ridge)
            step *= (np.vecdot(step, descent) / bend.clip(1e-300))[:, None]
        gain = np.vecdot(step, descent)
        drift = np.abs(_penalties(W + step, determined) / penalties - 1)
        done = (gain < _FINAL_GAIN) & (drift < _FINAL_DRIFT) | (turn == _TURNS - 1)
        if is_exact and done.any():
            found[pairs[done]], last_inverses[pairs[done]] = (W + step)[done], inverses[done]
            if done.all():
                break
            state = pairs, W, step, gain, inverses, determined, ridge, loss
            pairs, W, step, gain, inverses, determined, ridge, loss = (one[~done] for one in state)
            block = block.only(~done)
        before = loss + _cost(W, ridge)
        loss, pull, curvatures = block.derivatives(W + step)
        for _ in range(_HALVINGS):
            if not (far := (gain > _SAFE_GAIN) & (loss + _cost(W + step, ridge) > before)).any():
                break
            step[far] /= 2
            loss[far], pull[far], curvatures[far] = block.only(far).derivatives((W + step)[far])
        W = W + step
        penalties = _penalties(W, determined)
    return found, last_inverses


def _penalties(W: Floats, determined: Floats) -> Floats:
    squares = np.vecdot(W[:, :-1], W[:, :-1])
    return np.asarray(np.maximum((determined + 1) / (squares + 1), MIN_PENALTY))


def _cost(W: Floats, ridge: Floats) -> Floats:
    return np.asarray(np.vecdot(ridge * W, W) / 2)


def _changes_without(
    Z: Floats, signs: np.ndarray, weights: Floats, W: Floats, inverses: Floats
) -> Floats:
    """How a row's log odds change in one Newton step without it (Rad and Maleki, 2020)."""
    wrong = expit(-signs * (Z @ W[:, :, None])[:, :, 0])
    pull = weights * wrong * np.vecdot(Z @ inverses, Z)
    return np.asarray(-signs * pull / (1 - pull * (1 - wrong)).clip(1e-6))
