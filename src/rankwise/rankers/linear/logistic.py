"""Ridge logistic regression, on the outcomes of one pair of labels or on a utility for each label.

The coefficients W have a row for each feature of a design Z, and a column for each score in
`Z @ W`. The last feature is all ones, and has a lighter penalty than the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize
from scipy.special import expit

from rankwise.core.arrays import Floats
from rankwise.rankers.linear.pair_losses import PairLoss
from rankwise.rankers.training.preferences import log_loss

INTERCEPT_PENALTY = 0.1  # Keeps the odds of a pair finite when every row has the same outcome.

_Solution = tuple[Floats, Callable[[], Floats]]  # With a way to get the diagonal of the inverse.


class Loss(Protocol):
    """A convex loss on the scores of the rows, which are of shape (n, m)."""

    def loss(self, scores: Floats, /) -> tuple[float, Floats]:
        """The loss, and its slope along each score."""

    def hessian(self, Z: Floats, scores: Floats, /) -> Floats:
        """The second derivatives by W, of shape (m, d, m, d)."""


@dataclass(frozen=True)
class Tolerances:
    """How exact Newton's method is. A step's *gain* is twice the fall in loss that it promises."""

    rounds: int
    safe_gain: float  # A step with more gain is halved while it raises the loss,
    least_gain: float  # but no further than to this gain.
    final_gain: float  # It stops at a step with less gain,
    final_drift: float  # if the penalty also moves by less than this share.
    min_penalty: float


_FOR_ONE_PAIR = Tolerances(
    100, safe_gain=1, least_gain=0, final_gain=1e-4, final_drift=0.02, min_penalty=1e-3
)
_FOR_UTILITIES = Tolerances(
    40, safe_gain=0.1, least_gain=0.1, final_gain=0.05, final_drift=0.05, min_penalty=1e-6
)


def fit_logistic(Z: Floats, signs: Floats, weights: Floats) -> tuple[Floats, float]:
    """Coefficients w for outcomes of +1 and -1, and their estimated penalty.

    w minimises `sum(weights * log(1 + exp(-signs * (Z @ w)))) + penalty * |w[:-1]|^2 / 2`, plus a
    light penalty on the intercept.
    """
    n, d = Z.shape
    if d > n + 1:  # The solution lies in the span of the rows, so solve there.
        basis, reduced = np.linalg.qr(Z[:, :-1].T)
        w, penalty = fit_logistic(np.column_stack([reduced.T, Z[:, -1]]), signs, weights)
        return np.append(basis @ w[:-1], w[-1]), penalty

    def ridge(penalty: float) -> Floats:
        return _ridge(d, penalty, INTERCEPT_PENALTY)

    signed, start = Z * signs[:, None], np.zeros((d, 1))
    W, penalty = _newton(
        signed, _Margins(weights), start, 1.0, ridge, _FOR_ONE_PAIR, _by_inverse, adapt=True
    )
    return W[:, 0], penalty


def fit_utilities(
    Z: Floats, pairs: Loss, W: Floats, penalty: float, *, adapt: bool
) -> tuple[Floats, float]:
    """Utilities for few features, from the start W. It stays exact on separable labels."""
    ridge = partial(_utility_ridge, len(W))
    return _newton(Z, pairs, W, penalty, ridge, _FOR_UTILITIES, _by_cholesky, adapt=adapt)


def fit_rough_utilities(Z: np.ndarray, pairs: PairLoss, W: Floats, penalty: float) -> Floats:
    """Rough utilities for many orthogonal features, from the start W."""
    ridge = _utility_ridge(len(W), penalty)
    return lbfgs(Z, pairs, W, ridge, curvature=0.2, maxiter=25, maxcor=5, ftol=1e-5)


def lbfgs(
    Z: np.ndarray, pairs: PairLoss, W: Floats, ridge: Floats, *, curvature: float, **options: float
) -> Floats:
    """L-BFGS from the start W, with SciPy's `options`. The features of Z should be orthogonal.

    Each is scaled to even out the curvature of the loss, given the typical `curvature` of a pair.
    """
    per_label = pairs.total_weight / len(Z) / W.shape[1]
    squares = np.einsum("ij,ij->j", Z, Z).astype(np.float64)
    unit = 1 / np.sqrt(curvature * per_label * squares[:, None] + ridge)

    def objective(flat: Floats) -> tuple[float, Floats]:
        V = flat.reshape(W.shape) * unit
        loss, slopes = pairs.loss((Z @ V.astype(Z.dtype)).astype(np.float64))
        gradient = (slopes.T.astype(Z.dtype) @ Z).T + ridge * V
        return loss + _cost(V, ridge), (gradient * unit).ravel()

    found = minimize(objective, (W / unit).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(W.shape) * unit)


def _newton(
    Z: Floats,
    pairs: Loss,
    W: Floats,
    penalty: float,
    ridge_at: Callable[[float], Floats],
    limits: Tolerances,
    solve: Callable[[Floats, Floats], _Solution],
    *,
    adapt: bool,
) -> tuple[Floats, float]:
    """Newton's method from the start W. Return the coefficients and the penalty.

    With `adapt`, the penalty moves after each step to MacKay's estimate: the number of
    well-determined coefficients over `|W[:-1]|^2`, with 1 added to each as a prior. So it is large
    on noise and small on a clear signal, with no cross-validation.
    """
    d, m = W.shape
    loss, slopes = pairs.loss(scores := Z @ W)
    for _ in range(limits.rounds if adapt else limits.rounds // 4):
        ridge = ridge_at(penalty)
        gradient, before = Z.T @ slopes + ridge * W, loss + _cost(W, ridge)
        hessian = pairs.hessian(Z, scores).reshape(m * d, m * d)
        hessian.flat[:: m * d + 1] += ridge.T.repeat(m, axis=0).ravel() + 1e-12 * hessian.diagonal()
        solved, variances = solve(hessian, gradient.T.ravel())
        step = -solved.reshape(m, d).T
        gain = -float((step * gradient).sum())
        loss, slopes = pairs.loss(scores := Z @ (W + step))
        is_long = gain > limits.safe_gain
        while is_long and gain > limits.least_gain and loss + _cost(W + step, ridge) > before:
            step, gain = step / 2, gain / 2
            loss, slopes = pairs.loss(scores := Z @ (W + step))
        W, estimate = W + step, penalty
        if adapt:
            determined = m * (d - 1) - penalty * variances().reshape(m, d)[:, :-1].sum()
            estimate = max((determined + 1) / (float((W[:-1] ** 2).sum()) + 1), limits.min_penalty)
        if gain < limits.final_gain and abs(estimate - penalty) < limits.final_drift * penalty:
            break
        penalty = float(estimate)
    return W, penalty


@dataclass(frozen=True)
class _Margins:
    """The `Loss` of one score for each row, which should be positive."""

    weights: Floats

    def loss(self, margins: Floats) -> tuple[float, Floats]:
        return log_loss(margins[:, 0], self.weights), -self.weights[:, None] * expit(-margins)

    def hessian(self, Z: Floats, margins: Floats) -> Floats:
        wrong = expit(-margins)
        rooted = Z * np.sqrt(self.weights[:, None] * wrong * (1 - wrong))
        return np.asarray(rooted.T @ rooted)[None, :, None]


def _by_inverse(matrix: Floats, vector: Floats) -> _Solution:
    inverse = np.linalg.inv(matrix)
    return inverse @ vector, lambda: np.diag(inverse)


def _by_cholesky(matrix: Floats, vector: Floats) -> _Solution:
    """Faster, but only under `one_blas_thread`: SciPy's BLAS threads compete with NumPy's."""
    factor = cho_factor(matrix, check_finite=False)
    return cho_solve(factor, vector, check_finite=False), lambda: dpotri(factor[0])[0].diagonal()


def _cost(W: Floats, ridge: Floats) -> float:
    """What the penalty adds to the loss."""
    return float((ridge * W * W).sum()) / 2


def _utility_ridge(n_features: int, penalty: float) -> Floats:
    return _ridge(n_features, penalty, min(penalty, 0.01))


def _ridge(n_features: int, penalty: float, of_intercept: float) -> Floats:
    ridge = np.full((n_features, 1), float(penalty))
    ridge[-1] = of_intercept
    return ridge
