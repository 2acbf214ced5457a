"""The two solvers of `ConstraintRanker`: logistic regression, and the averaged perceptron."""

import numpy as np
import scipy
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.rankers.engines.calibration import log_loss
from rankwise.rankers.engines.preferences import Preferences

BATCH_PENALTY = 1.0


def solve_batch(Z: Floats, preferences: Preferences) -> Floats:
    """The W that minimises `sum(weight * log(1 + exp(-margin))) + BATCH_PENALTY * |W|^2 / 2`.

    The search runs on the principal axes of Z, scaled to even out the curvature.
    """
    n, m = len(Z), preferences.n_labels
    _, lengths, axes = np.linalg.svd(Z, full_matrices=False)
    total = preferences.weights.sum()
    scales = (lengths**2 * total / (4 * n * m) + BATCH_PENALTY) ** -0.5
    axes = axes * scales[:, None]
    rotated, ridge = Z @ axes.T, BATCH_PENALTY * scales**2
    winners, losers = (preferences.rows * m + x for x in (preferences.winners, preferences.losers))

    def loss(flat: Floats) -> tuple[float, Floats]:
        V = flat.reshape(m, -1)
        utilities = (rotated @ V.T).ravel()
        margins = utilities[winners] - utilities[losers]
        residuals = preferences.weights * scipy.special.expit(-margins)
        slopes = np.bincount(losers, residuals, n * m) - np.bincount(winners, residuals, n * m)
        gradient = slopes.reshape(n, m).T @ rotated + ridge * V
        return log_loss(margins, preferences.weights) + (ridge * V**2).sum() / 2, gradient.ravel()

    start = np.zeros(m * len(axes))
    best = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}
    )
    return np.asarray(best.x.reshape(m, -1) @ axes)


def solve_online(
    Z: Floats, preferences: Preferences, alpha: int, max_epochs: int, random: np.random.RandomState
) -> Floats:
    """The perceptron's weights, summed over every visit to a row."""
    starts = np.searchsorted(preferences.rows, np.arange(len(Z) + 1))
    rows, norms = np.flatnonzero(np.diff(starts)), (Z**2).sum(axis=1)
    constraints = (starts, preferences.winners, preferences.losers, preferences.weights)
    budgets = np.full(len(preferences.rows), alpha, dtype=np.int64)
    W, timed_moves = (
        np.zeros((preferences.n_labels, Z.shape[1])),
        np.zeros((len(Z), preferences.n_labels)),
    )
    visits = 0
    for _ in range(max_epochs):
        updates = _epoch(
            Z, norms, random.permutation(rows), *constraints, budgets, W, timed_moves, visits
        )
        visits += len(rows)
        if not updates:
            break
    # A move made at visit t counts in the `visits - t` visits that follow.
    return visits * W - timed_moves.T @ Z


@kernel
def _epoch(
    Z: TwoD[Floats],
    norms: Floats,
    rows: NDArray[np.intp],
    starts: NDArray[np.intp],
    winners: NDArray[np.intp],
    losers: NDArray[np.intp],
    steps: Floats,
    budgets: Integers,
    W: TwoD[Floats],
    timed_moves: TwoD[Floats],
    visits: int,
) -> int:
    """Visit `rows` and count the updates.

    `timed_moves` sums each move times the number of its visit, for the average of the weights.
    A violated constraint with budget left adds the row to its winner's weights, and takes it from
    its loser's. That moves their utilities by `norms[row]`, so W need change only once a visit.
    """
    m, d = W.shape
    utilities, moves = np.empty(m), np.empty(m)
    updates = 0
    for visit in range(len(rows)):
        if visit % 1024 == 1023:
            check_interrupt()
        row = rows[visit]
        for label in range(0, m, 2):  # The processor can run two independent sums at once.
            other = min(label + 1, m - 1)
            one = two = 0.0
            for k in range(d):
                one += W[label, k] * Z[row, k]
                two += W[other, k] * Z[row, k]
            utilities[label], utilities[other] = one, two
            moves[label] = moves[other] = 0.0
        for c in range(starts[row], starts[row + 1]):
            winner, loser = winners[c], losers[c]
            violated = (budgets[c] > 0) & (utilities[winner] <= utilities[loser])
            budgets[c] -= violated  # A branch here would be slow on noisy rankings.
            updates += violated
            step = violated * steps[c]
            moves[winner] += step
            moves[loser] -= step
            utilities[winner] += step * norms[row]
            utilities[loser] -= step * norms[row]
        for label in range(m):
            if moves[label] != 0:
                move = moves[label]
                timed_moves[row, label] += move * (visits + visit)
                for k in range(d):
                    W[label, k] += move * Z[row, k]
    return updates
