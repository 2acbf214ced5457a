"""Ridge logistic regression, on a utility for each label.

The coefficients W have a row for each feature of a design Z, and a column for each score in
`Z @ W`. The last feature is all ones, and has a lighter penalty than the others.
"""

from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize

from rankwise.core.arrays import Floats
from rankwise.rankers.linear.pair_losses import PairLoss

_ROUNDS, _MIN_PENALTY = 40, 1e-6
# A step's gain is twice the fall in loss that it promises. With more than the first, the step is
# halved while it raises the loss. With less than the second it is the last,
_SAFE_GAIN, _FINAL_GAIN = 0.1, 0.05
_FINAL_DRIFT = 0.05  # if the penalty also moves by less than this share.


class Loss(Protocol):
    """A convex loss on the scores of the rows, which are of shape (n, m)."""

    def loss(self, scores: Floats, /) -> tuple[float, Floats]:
        """The loss, and its slope along each score."""

    def hessian(self, Z: Floats, scores: Floats, /) -> Floats:
        """The second derivatives by W, of shape (m, d, m, d)."""


def fit_utilities(
    Z: Floats, pairs: Loss, W: Floats, penalty: float, *, adapt: bool
) -> tuple[Floats, float]:
    """Utilities for few features, and their penalty, by Newton's method from the start W.

    With `adapt`, the penalty moves after each step to MacKay's estimate: the number of
    well-determined coefficients over `|W[:-1]|^2`, with 1 added to each as a prior. So it is large
    on noise and small on a clear signal, with no cross-validation.
    """
    d, m = W.shape
    loss, slopes = pairs.loss(scores := Z @ W)
    for _ in range(_ROUNDS if adapt else _ROUNDS // 4):
        ridge = _utility_ridge(d, penalty)
        gradient, before = Z.T @ slopes + ridge * W, loss + _cost(W, ridge)
        hessian = pairs.hessian(Z, scores).reshape(m * d, m * d)
        hessian.flat[:: m * d + 1] += ridge.T.repeat(m, axis=0).ravel() + 1e-12 * hessian.diagonal()
        factor = cho_factor(hessian, check_finite=False)
        step = -cho_solve(factor, gradient.T.ravel(), check_finite=False).reshape(m, d).T
        gain = -float((step * gradient).sum())
        loss, slopes = pairs.loss(scores := Z @ (W + step))
        while gain > _SAFE_GAIN and loss + _cost(W + step, ridge) > before:
            step, gain = step / 2, gain / 2
            loss, slopes = pairs.loss(scores := Z @ (W + step))
        W, estimate = W + step, penalty
        if adapt:
            variances = dpotri(factor[0])[0].diagonal()
            determined = m * (d - 1) - penalty * variances.reshape(m, d)[:, :-1].sum()
            estimate = max((determined + 1) / (float((W[:-1] ** 2).sum()) + 1), _MIN_PENALTY)
        if gain < _FINAL_GAIN and abs(estimate - penalty) < _FINAL_DRIFT * penalty:
            break
        penalty = float(estimate)
    return W, penalty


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


def _cost(W: Floats, ridge: Floats) -> float:
    """What the penalty adds to the loss."""
    return float((ridge * W * W).sum()) / 2


def _utility_ridge(n_features: int, penalty: float) -> Floats:
    ridge = np.full((n_features, 1), float(penalty))
    ridge[-1] = min(penalty, 0.01)
    return ridge
