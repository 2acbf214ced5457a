"""The solvers of `ConstraintRanker` and `LogLinearRanker`.

They are logistic regression, the averaged perceptron, and the boosting-style updates of Dekel,
Manning and Singer.
"""

from fractions import Fraction
from math import ceil

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.rankers.linear.logistic import lbfgs
from rankwise.rankers.linear.pair_losses import ListedPairs
from rankwise.rankers.training.preferences import Preferences, count_pairs

BATCH_PENALTY = 1.0
MAX_VISITS = 1_800_000  # The perceptron visits at most this many rows: 600 passes over 3,000.


def solve_batch(Z: Floats, preferences: Preferences) -> Floats:
    """The W that minimises `sum(weight * log(1 + exp(-margin))) + BATCH_PENALTY * |W|^2 / 2`.

    The search runs on the principal axes of Z, which are orthogonal.
    """
    axes = np.linalg.svd(Z, full_matrices=False)[2]
    start = np.zeros((len(axes), preferences.n_labels))
    ridge = np.full((len(axes), 1), BATCH_PENALTY)
    found = lbfgs(Z @ axes.T, ListedPairs(preferences), start, ridge, curvature=0.25, ftol=1e-12)
    return np.asarray(found.T @ axes)


def solve_online(
    Z: Floats, preferences: Preferences, alpha: int, max_epochs: int, random: np.random.RandomState
) -> Floats:
    """The perceptron's weights, summed over every visit to a row.

    `alpha` shrinks with the passes, so that the noisy constraints drop out at the same stage.
    """
    starts = np.searchsorted(preferences.rows, np.arange(len(Z) + 1))
    rows, norms = np.flatnonzero(np.diff(starts)), (Z**2).sum(axis=1)
    share = Fraction(MAX_VISITS, max(len(rows) * int(max_epochs), MAX_VISITS))
    alpha, max_epochs = ceil(share * int(alpha)), ceil(share * int(max_epochs))
    constraints = (starts, preferences.winners, preferences.losers, preferences.weights)
    budgets = np.full(len(preferences.rows), alpha, dtype=np.int64)
    W = np.zeros((preferences.n_labels, Z.shape[1]))
    timed_moves = np.zeros((len(Z), preferences.n_labels))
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


SMOOTHING = 0.5  # Keeps a step finite when a coefficient has gradients of only one sign.
_MAX_RATIO = 1 - 1e-12  # Does the same where weights are too large for smoothing to help.


def solve_log_linear(Z: Floats, Y: Floats, weights: Floats, n_rounds: int) -> Floats:
    """Each round adds `log(up / down) / (2 * rho)` to every coefficient, which lowers the loss.

    `up` and `down` sum the gradients of the preferences that would raise and lower it. A gradient
    is the probability that the preference is violated, times the size of the feature. `rho` is
    twice the largest 1-norm of a row, as each preference moves two labels.

    The constant feature is made as long as all the others together. So the labels' usual order is
    learned first, and stopping early shrinks towards it.
    """
    W = np.zeros((Y.shape[1], Z.shape[1]))
    if not (used := count_pairs(Y) > 0).any():
        return W
    Z, Y, weights = Z[used], np.ascontiguousarray(Y[used]), weights[used, None]
    Z[:, -1] = constant = np.sqrt(Z.shape[1] - 1)
    sizes = np.abs(Z)
    rho = 2 * sizes.sum(axis=1).max()
    for _ in range(n_rounds):
        utilities, (wins, losses) = Z @ W.T, np.zeros((2, *Y.shape))
        utilities -= utilities.max(axis=1, keepdims=True)
        _add_gradients(np.exp(utilities.clip(-700)), Y, wins, losses)
        net, gross = weights * (wins - losses), weights * (wins + losses)
        difference, both = net.T @ Z, gross.T @ sizes  # up - down, and up + down
        W += np.arctanh(np.clip(difference / (both + 2 * SMOOTHING), -_MAX_RATIO, _MAX_RATIO)) / rho
    W[:, -1] *= constant
    return W


@kernel
def _add_gradients(
    strengths: TwoD[Floats], Y: TwoD[Floats], wins: TwoD[Floats], losses: TwoD[Floats]
) -> None:
    """For each row and label, sum the gradients of the preferences that it wins, and loses.

    A strength is the exponential of a utility. The inner loop has no branch, so the processor takes
    several labels in a step.
    """
    for row in range(len(Y)):
        for rival in range(Y.shape[1]):
            position, strength = Y[row, rival], strengths[row, rival]
            if position == position:  # It is known.
                for label in range(Y.shape[1]):
                    own = strengths[row, label]
                    unit = 1 / (own + strength)
                    wins[row, label] += (Y[row, label] < position) * strength * unit
                    losses[row, label] += (Y[row, label] > position) * own * unit
