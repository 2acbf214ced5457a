"""A utility for each label, linear in a design Z, by the logistic loss on pairs.

`P(i before j) = expit(u[i] - u[j])`, where `u = Z @ W`. Z's last feature is all ones, and the
others have a ridge penalty.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import kernel
from rankwise.rankers.engines.preferences import Preferences

_INTERCEPT_PENALTY = 0.01
_MIN_PENALTY = 1e-6
_ROUNDS = 40


def _ridge(n_features: int, penalty: float) -> Floats:
    return np.append(np.full(n_features - 1, penalty), min(penalty, _INTERCEPT_PENALTY))[:, None]


def _objective(
    Z: np.ndarray, preferences: Preferences, W: Floats, ridge: Floats
) -> tuple[float, Floats, Floats]:
    """The loss, its gradient, and each preference's curvature."""
    utilities = (Z @ W.astype(Z.dtype)).astype(np.float64)
    slopes, curvatures = np.zeros_like(utilities), np.empty(len(preferences.rows))
    loss = _losses(
        utilities,
        preferences.rows,
        preferences.winners,
        preferences.losers,
        preferences.weights,
        slopes,
        curvatures,
    )
    return (
        loss + float((ridge * W * W).sum()) / 2,
        Z.T @ slopes.astype(Z.dtype) + ridge * W,
        curvatures,
    )


@kernel
def _losses(
    utilities: TwoD[Floats],
    rows: Integers,
    winners: Integers,
    losers: Integers,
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


class Newton:
    """Newton's method, for designs of few features. It stays exact on separable labels."""

    def __init__(self, Z: Floats, preferences: Preferences) -> None:
        self.Z, self.preferences = Z, preferences
        m = preferences.n_labels
        pairs = np.minimum(preferences.winners, preferences.losers) * m + np.maximum(
            preferences.winners, preferences.losers
        )
        order = np.argsort(pairs, kind="stable")
        self.by_pair = (
            np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1) if len(order) else []
        )

    def solve(self, W: Floats, penalty: float, *, adapt: bool) -> tuple[Floats, float]:
        """Start at W. With `adapt`, the penalty follows MacKay's estimate, as in `fit_logistic`."""
        (d, m), rounds = W.shape, _ROUNDS if adapt else _ROUNDS // 4
        for _ in range(rounds):
            ridge = _ridge(d, penalty)
            loss, gradient, curvatures = _objective(self.Z, self.preferences, W, ridge)
            factor = cho_factor(self._hessian(curvatures, ridge), check_finite=False)
            step = -cho_solve(factor, gradient.T.ravel(), check_finite=False).reshape(m, d).T
            gain = -float((step * gradient).sum())
            while gain > 0.1 and _objective(self.Z, self.preferences, W + step, ridge)[0] > loss:
                step, gain = step / 2, gain / 2
            W, estimate = W + step, penalty
            if adapt:
                variances = lapack.dpotri(factor[0])[0].diagonal().reshape(m, d)[:, :-1]
                determined = variances.size - penalty * variances.sum()
                estimate = max((determined + 1) / (float((W[:-1] ** 2).sum()) + 1), _MIN_PENALTY)
            if gain < 0.05 and abs(estimate - penalty) < 0.05 * penalty:
                break
            penalty = estimate
        return W, penalty

    def _hessian(self, curvatures: Floats, ridge: Floats) -> Floats:
        d, m, preferences = self.Z.shape[1], self.preferences.n_labels, self.preferences
        hessian = np.zeros((m, d, m, d))
        for members in self.by_pair:
            i, j = preferences.winners[members[0]], preferences.losers[members[0]]
            curved = members[curvatures[members] > 1e-9]
            scaled = self.Z[preferences.rows[curved]] * np.sqrt(curvatures[curved])[:, None]
            block = scaled.T @ scaled
            hessian[i, :, i] += block
            hessian[j, :, j] += block
            hessian[i, :, j] = hessian[j, :, i] = -block
        flat = hessian.reshape(m * d, m * d)
        flat[np.diag_indices(m * d)] += np.tile(ridge[:, 0], m) + 1e-12 * flat.diagonal()
        return flat


def descend(Z: np.ndarray, preferences: Preferences, W: Floats, penalty: float) -> Floats:
    """L-BFGS from the start W, for many orthogonal features, each scaled by its curvature."""
    ridge = _ridge(len(W), penalty)
    per_label = preferences.weights.sum() / len(Z) / preferences.n_labels
    unit = 1 / np.sqrt(0.2 * per_label * np.einsum("ij,ij->j", Z, Z)[:, None] + ridge)

    def objective(flat: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = _objective(Z, preferences, flat.reshape(W.shape) * unit, ridge)
        return loss, (gradient * unit).ravel()

    options = {"maxiter": 40, "ftol": 1e-5}
    found = minimize(objective, (W / unit).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(W.shape) * unit)
