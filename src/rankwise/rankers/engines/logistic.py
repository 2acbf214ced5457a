"""Ridge logistic regression by Newton's method, with a penalty that is estimated from the data."""

import numpy as np
import scipy

from rankwise.core.arrays import Floats
from rankwise.rankers.engines.calibration import log_loss

INTERCEPT_PENALTY = 0.1  # Keeps the odds finite when every row has the same outcome.
_MIN_PENALTY = 1e-3
_ROUNDS = 100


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
    for _ in range(_ROUNDS):
        ridge = np.append(np.full(d - 1, penalty), INTERCEPT_PENALTY)
        wrong = scipy.special.expit(-(Z @ w))
        rooted = Z * np.sqrt(weights * wrong * (1 - wrong))[:, None]
        covariance = np.linalg.inv(rooted.T @ rooted + np.diag(ridge))
        descent = (weights * wrong) @ Z - ridge * w
        step = covariance @ descent
        gain = step @ descent
        w = _descend(w, step, Z, weights, ridge) if gain > 1 else w + step
        determined = d - 1 - penalty * np.trace(covariance[:-1, :-1])
        estimate = max((determined + 1) / (w[:-1] @ w[:-1] + 1), _MIN_PENALTY)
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
