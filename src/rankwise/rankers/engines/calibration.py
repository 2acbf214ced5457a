"""Weigh log odds so that they foretell held-out preferences."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from rankwise.core.arrays import Floats
from rankwise.rankers.engines.preferences import Preferences


def signs_of(Y: Floats, weights: Floats) -> Preferences:
    """The preferences to foretell, with rows of mean weight 1."""
    return Preferences.discounted(Y, weights / weights.mean())


def log_loss(margins: Floats, weights: Floats) -> float:
    return float(weights @ (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)))


def fit_weights(margins: Floats, weights: Floats, pull: float = 2.0) -> Floats:
    """The non-negative weights w under which `expit(margins @ w)` is most likely.

    A ridge of strength `pull` draws them towards the plain mean, which a few rows cannot outweigh.
    Each Newton step is a non-negative least-squares problem.
    """
    k = margins.shape[1]
    even = np.full(k, 1 / k)

    def loss(w: Floats) -> float:
        return log_loss(margins @ w, weights) + pull * float((w - even) @ (w - even)) / 2

    w, current = even, loss(even)
    for _ in range(50):
        wrong = expit(-(margins @ w))
        descent = (weights * wrong) @ margins - pull * (w - even)
        hessian = (margins.T * (weights * wrong * (1 - wrong))) @ margins + pull * np.eye(k)
        root = np.linalg.cholesky(hessian)
        step = nnls(root.T, np.linalg.solve(root, hessian @ w + descent))[0] - w
        while (reached := loss(w + step)) > current + 1e-9:
            step /= 2
        w, gain, current = w + step, current - reached, reached
        if gain < 1e-4:
            break
    return w
