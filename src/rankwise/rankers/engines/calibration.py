"""Turn scores into calibrated probabilities, by scaling them to fit observed preferences."""

import numpy as np
import scipy

from rankwise.core.arrays import Floats
from rankwise.core.odds import expit

_MIN_SLOPE = 1e-6  # A slope above 0 keeps the order of the utilities in the probabilities.


def log_loss(margins: Floats, weights: Floats) -> float:
    """The weighted sum of `log(1 + exp(-margin))`."""
    return float(weights @ (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)))


def fit_weights(margins: Floats, weights: Floats, penalty: float = 2.0) -> Floats:
    """The non-negative weights w under which `expit(margins @ w)` is most likely.

    A ridge `penalty` shrinks them towards equal weights, so that a few rows cannot move them far.
    Each Newton step is a non-negative least-squares problem.
    """
    k = margins.shape[1]
    even = np.full(k, 1 / k)

    def loss(w: Floats) -> float:
        return log_loss(margins @ w, weights) + penalty * float((w - even) @ (w - even)) / 2

    w, current = even, loss(even)
    for _ in range(50):
        wrong = expit(-(margins @ w))
        descent = (weights * wrong) @ margins - penalty * (w - even)
        hessian = (margins.T * (weights * wrong * (1 - wrong))) @ margins + penalty * np.eye(k)
        root = np.linalg.cholesky(hessian)
        step = scipy.optimize.nnls(root.T, np.linalg.solve(root, hessian @ w + descent))[0] - w
        while (reached := loss(w + step)) > current + 1e-9:
            step /= 2
        w, gain, current = w + step, current - reached, reached
        if gain < 1e-4:
            break
    return w


def platt_slope(margins: Floats, weights: Floats) -> float:
    """The slope s under which the preferences, each of probability expit(s * margin), fit best.

    As in Platt scaling, each of N preferences is taken to hold with probability (N + 1) / (N + 2),
    so that s is finite even when no margin is negative.
    """
    if not margins.any():
        return 1.0
    unit = float(np.abs(margins).mean())
    margins, target = margins / unit, (weights.sum() + 1) / (weights.sum() + 2)

    def gradient(log_slope: float) -> float:
        return float((expit(np.exp(log_slope) * margins) - target) * margins @ weights)

    low, high = np.log(_MIN_SLOPE), -np.log(_MIN_SLOPE)
    if gradient(low) >= 0:
        return _MIN_SLOPE / unit
    log_slope = scipy.optimize.brentq(gradient, low, high) if gradient(high) > 0 else high
    return float(np.exp(log_slope)) / unit
