"""Constraint classification: each preference is a linear constraint on the labels' utilities."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.utils import check_random_state

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.kernels import kernel
from rankwise.rankers.engines.calibration import log_loss
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.linear import UtilityRanker

BATCH_PENALTY = 1.0


class ConstraintRanker(UtilityRanker):
    """Learn a linear utility for each label, such that each preferred label's is the higher.

    This is constraint classification (Har-Peled, Roth and Zimak, 2002), on standardised features
    and with an intercept. Pairwise probabilities come from Platt scaling on the training rows.

    Parameters
    ----------
    solver : "perceptron" or "batch"
        "perceptron" is the online, noise-tolerant form, with its weights averaged over all steps.
        A row's weight scales its steps. "batch" fits one ridge logistic regression to all the
        constraints at once, and ignores the other parameters.
    alpha : int
        The most updates that one constraint may cause, after which it counts as noise.
    max_epochs : int
        The most passes over the rows. The perceptron stops sooner if a pass makes no update.
    random_state : int, RandomState or None
        Seeds the order of the rows in each pass.

    Attributes
    ----------
    coef_, intercept_ : ndarrays of shape (n_labels, n_encoded_features) and (n_labels,)
        The utilities. The difference of two is the log odds that the first label comes first.
    linked_ : ndarray of shape (n_labels, n_labels)
        Which pairs a chain of training preferences joins. The others have probability 0.5.
    """

    def __init__(
        self,
        solver: str = "perceptron",
        *,
        alpha: int = 500,
        max_epochs: int = 600,
        random_state: Any = 0,
    ) -> None:
        self.solver = solver
        self.alpha = alpha
        self.max_epochs = max_epochs
        self.random_state = random_state

    def _solve(self, Z: Floats, preferences: Preferences) -> Floats:
        if self.solver == "batch":
            return solve_batch(Z, preferences)
        if self.solver != "perceptron":
            raise InputError(f'`solver={self.solver!r}` is unknown. Give "perceptron" or "batch".')
        for name, value in (("alpha", self.alpha), ("max_epochs", self.max_epochs)):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"`{name}={value!r}` must be a whole number, 1 or more.")
        random = check_random_state(self.random_state)
        return solve_online(Z, preferences, self.alpha, self.max_epochs, random)


def solve_batch(Z: Floats, preferences: Preferences) -> Floats:
    """The W that minimises `sum(weight * log(1 + exp(-margin))) + BATCH_PENALTY * |W|^2 / 2`.

    The search runs on the principal axes of Z, scaled to even out the curvature.
    """
    n, m = len(Z), preferences.n_labels
    _, lengths, axes = np.linalg.svd(Z, full_matrices=False)
    total = preferences.weights.sum()
    scales = (lengths**2 * total / (4 * n * m) + BATCH_PENALTY) ** -0.5
    axes = axes * scales[:, None]
    turned, ridge = Z @ axes.T, BATCH_PENALTY * scales**2
    winners, losers = (preferences.rows * m + x for x in (preferences.winners, preferences.losers))

    def loss(flat: Floats) -> tuple[float, Floats]:
        V = flat.reshape(m, -1)
        utilities = (turned @ V.T).ravel()
        margins = utilities[winners] - utilities[losers]
        pull = preferences.weights * expit(-margins)
        slopes = np.bincount(losers, pull, n * m) - np.bincount(winners, pull, n * m)
        gradient = slopes.reshape(n, m).T @ turned + ridge * V
        return log_loss(margins, preferences.weights) + (ridge * V**2).sum() / 2, gradient.ravel()

    start = np.zeros(m * len(axes))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12})
    return np.asarray(best.x.reshape(m, -1) @ axes)


def solve_online(
    Z: Floats, preferences: Preferences, alpha: int, max_epochs: int, random: np.random.RandomState
) -> Floats:
    """The perceptron's weights, summed over every visit to a row."""
    starts = np.searchsorted(preferences.rows, np.arange(len(Z) + 1))
    rows, norms = np.flatnonzero(np.diff(starts)), (Z**2).sum(axis=1)
    constraints = (starts, preferences.winners, preferences.losers, preferences.weights)
    budgets = np.full(len(preferences.rows), alpha, dtype=np.int64)
    W, dated = (
        np.zeros((preferences.n_labels, Z.shape[1])),
        np.zeros((len(Z), preferences.n_labels)),
    )
    visits = 0
    for _ in range(max_epochs):
        updates = _epoch(
            Z, norms, random.permutation(rows), *constraints, budgets, W, dated, visits
        )
        visits += len(rows)
        if not updates:
            break
    return visits * W - dated.T @ Z  # A move made at visit t lasts for `visits - t` of them.


@kernel
def _epoch(
    Z: Floats,
    norms: Floats,
    rows: NDArray[np.intp],
    starts: NDArray[np.intp],
    winners: NDArray[np.intp],
    losers: NDArray[np.intp],
    steps: Floats,
    budgets: Integers,
    W: Floats,
    dated: Floats,
    visits: int,
) -> int:
    """Visit `rows` and count the updates. `dated` sums each move times the number of its visit.

    A violated constraint with budget left adds the row to its winner's weights, and takes it from
    its loser's. That moves their utilities by `norms[row]`, so W need change only once a visit.
    """
    m, d = W.shape
    utilities, moves = np.empty(m), np.empty(m)
    updates = 0
    for visit in range(len(rows)):
        row = rows[visit]
        for label in range(0, m, 2):  # Two sums at once, so that neither waits for its last step.
            other = min(label + 1, m - 1)
            one = two = 0.0
            for k in range(d):
                one += W[label, k] * Z[row, k]
                two += W[other, k] * Z[row, k]
            utilities[label], utilities[other] = one, two
            moves[label] = moves[other] = 0.0
        for c in range(starts[row], starts[row + 1]):
            winner, loser = winners[c], losers[c]
            due = (budgets[c] > 0) & (utilities[winner] <= utilities[loser])
            budgets[c] -= due  # No branch: on noisy rankings it could not be predicted.
            updates += due
            step = due * steps[c]
            moves[winner] += step
            moves[loser] -= step
            utilities[winner] += step * norms[row]
            utilities[loser] -= step * norms[row]
        for label in range(m):
            if moves[label] != 0:
                move = moves[label]
                dated[row, label] += move * (visits + visit)
                for k in range(d):
                    W[label, k] += move * Z[row, k]
    return updates
