"""A utility for each label, linear in a design Z, by the logistic loss on pairs.

`P(i before j) = expit(u[i] - u[j])`, where `u = Z @ W`. Z's last feature is all ones, and the
others have a ridge penalty.
"""

import numpy as np
import scipy

from rankwise.core.arrays import Floats
from rankwise.rankers.engines.pair_losses import PairLoss

_INTERCEPT_PENALTY = 0.01
_MIN_PENALTY = 1e-6
_ROUNDS = 40


def _ridge(n_features: int, penalty: float) -> Floats:
    return np.append(np.full(n_features - 1, penalty), min(penalty, _INTERCEPT_PENALTY))[:, None]


def _objective(Z: np.ndarray, pairs: PairLoss, W: Floats, ridge: Floats) -> tuple[float, Floats]:
    """The penalised loss, and its gradient."""
    loss, slopes = pairs.loss((Z @ W.astype(Z.dtype)).astype(np.float64))
    return loss + float((ridge * W * W).sum()) / 2, Z.T @ slopes.astype(Z.dtype) + ridge * W


def newton(
    Z: Floats, pairs: PairLoss, W: Floats, penalty: float, *, adapt: bool
) -> tuple[Floats, float]:
    """Newton's method from the start W, for few features. It stays exact on separable labels.

    With `adapt`, the penalty follows MacKay's estimate, as in `fit_logistic`.
    """
    (d, m), rounds = W.shape, _ROUNDS if adapt else _ROUNDS // 4
    for _ in range(rounds):
        ridge = _ridge(d, penalty)
        loss, gradient = _objective(Z, pairs, W, ridge)
        hessian = pairs.hessian(Z, Z @ W).reshape(m * d, m * d)
        hessian[np.diag_indices(m * d)] += np.tile(ridge[:, 0], m) + 1e-12 * hessian.diagonal()
        factor = scipy.linalg.cho_factor(hessian, check_finite=False)
        step = -scipy.linalg.cho_solve(factor, gradient.T.ravel(), check_finite=False)
        step = step.reshape(m, d).T
        gain = -float((step * gradient).sum())
        while gain > 0.1 and _objective(Z, pairs, W + step, ridge)[0] > loss:
            step, gain = step / 2, gain / 2
        W, estimate = W + step, penalty
        if adapt:
            variances = scipy.linalg.lapack.dpotri(factor[0])[0].diagonal().reshape(m, d)[:, :-1]
            determined = variances.size - penalty * variances.sum()
            estimate = max((determined + 1) / (float((W[:-1] ** 2).sum()) + 1), _MIN_PENALTY)
        if gain < 0.05 and abs(estimate - penalty) < 0.05 * penalty:
            break
        penalty = estimate
    return W, penalty


def descend(Z: np.ndarray, pairs: PairLoss, W: Floats, penalty: float) -> Floats:
    """L-BFGS from the start W, for many orthogonal features, each scaled by its curvature."""
    ridge = _ridge(len(W), penalty)
    per_label = pairs.total_weight / len(Z) / W.shape[1]
    squares = np.einsum("ij,ij->j", Z, Z).astype(np.float64)
    unit = 1 / np.sqrt(0.2 * per_label * squares[:, None] + ridge)

    def objective(flat: Floats) -> tuple[float, Floats]:
        loss, gradient = _objective(Z, pairs, flat.reshape(W.shape) * unit, ridge)
        return loss, (gradient * unit).ravel()

    start, options = (W / unit).ravel(), {"maxiter": 40, "ftol": 1e-5}
    found = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(W.shape) * unit)
