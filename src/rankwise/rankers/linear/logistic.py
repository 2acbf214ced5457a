"""Ridge logistic regression by Newton's method, with a penalty that is estimated from the data.

A utility for each label, linear in a design Z, by the logistic loss on pairs.

`P(i before j) = expit(u[i] - u[j])`, where `u = Z @ W`. Z's last feature is all ones, and the
others have a ridge penalty.
"""

import numpy as np
import scipy

from rankwise.core.arrays import Floats
from rankwise.rankers.linear.pair_losses import PairLoss
from rankwise.rankers.training.preferences import log_loss

INTERCEPT_PENALTY = 0.1  # Keeps the odds finite when every row has the same outcome.
_LEAST_PENALTY = 1e-3
_MOST_ROUNDS = 100


def fit_logistic(Z: Floats, signs: Floats, weights: Floats) -> tuple[Floats, float]:
    """Coefficients w for outcomes of +1 and -1, and their penalty. Z's last feature is all ones.

    w minimises `sum(weights * log(1 + exp(-signs * (Z @ w)))) + penalty * |w[:-1]|^2 / 2`, plus a
    light penalty on the intercept. After each step the penalty moves to MacKay's estimate, the
    number of well-determined coefficients over `|w[:-1]|^2`, with 1 added to each as a prior. So
    the penalty is large on noise and small on a clear signal, with no cross-validation.
    """
    n, d = Z.shape
    if d > n + 1:  # The solution lies in the span of the rows, so solve there.
        basis, reduced = np.linalg.qr(Z[:, :-1].T)
        w, penalty = fit_logistic(np.column_stack([reduced.T, Z[:, -1]]), signs, weights)
        return np.append(basis @ w[:-1], w[-1]), penalty

    Z = Z * signs[:, None]
    w, penalty = np.zeros(d), 1.0
    for _ in range(_MOST_ROUNDS):
        ridge = np.append(np.full(d - 1, penalty), INTERCEPT_PENALTY)
        wrong = scipy.special.expit(-(Z @ w))
        rooted = Z * np.sqrt(weights * wrong * (1 - wrong))[:, None]
        covariance = np.linalg.inv(rooted.T @ rooted + np.diag(ridge))
        descent = (weights * wrong) @ Z - ridge * w
        step = covariance @ descent
        gain = step @ descent
        w = _descend(w, step, Z, weights, ridge) if gain > 1 else w + step
        determined = d - 1 - penalty * np.trace(covariance[:-1, :-1])
        estimate = max((determined + 1) / (w[:-1] @ w[:-1] + 1), _LEAST_PENALTY)
        if gain < 1e-4 and abs(estimate - penalty) < 0.02 * penalty:
            break
        penalty = float(estimate)
    return w, penalty


def _descend(w: Floats, step: Floats, Z: Floats, weights: Floats, ridge: Floats) -> Floats:
    """Halve a long step until it does not raise the loss."""

    def loss(w: Floats) -> float:
        margins = Z @ w
        return float(log_loss(margins, weights) + ridge @ w**2 / 2)

    start = loss(w)
    while loss(w + step) > start:
        step = step / 2
    return w + step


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
