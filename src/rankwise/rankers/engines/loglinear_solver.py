"""The solver of `LogLinearRanker`: the boosting-style updates of Dekel, Manning and Singer."""

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, TwoD
from rankwise.core.kernels import kernel
from rankwise.rankers.engines.preferences import Preferences

SMOOTHING = 0.5  # Keeps a step finite when a coefficient has gradients of only one sign.
_MAX_RATIO = 1 - 1e-12  # Does the same where weights are too large for smoothing to help.


def boost(Z: Floats, preferences: Preferences, n_rounds: int) -> Floats:
    """Each round adds `log(up / down) / (2 * rho)` to every coefficient, which lowers the loss.

    `up` and `down` sum the gradients of the preferences that would raise and lower it. A gradient
    is the probability that the preference is violated, times the size of the feature. `rho` is
    twice the largest 1-norm of a row, as each preference moves two labels.

    The constant feature is made as long as all the others together. So the labels' usual order is
    learned first, and stopping early shrinks towards it.
    """
    m = preferences.n_labels
    W = np.zeros((m, Z.shape[1]))
    used, rows = np.unique(preferences.rows, return_inverse=True)
    if len(used) == 0:
        return W
    Z, pairs = Z[used], (rows, preferences.winners, preferences.losers, preferences.weights)
    Z[:, -1] = constant = np.sqrt(Z.shape[1] - 1)
    sizes = np.abs(Z)
    rho = 2 * sizes.sum(axis=1).max()
    for _ in range(n_rounds):
        net, gross = _gradients(Z @ W.T, *pairs)
        difference, both = net.T @ Z, gross.T @ sizes  # up - down, and up + down
        W += np.arctanh(np.clip(difference / (both + 2 * SMOOTHING), -_MAX_RATIO, _MAX_RATIO)) / rho
    W[:, -1] *= constant
    return W


@kernel
def _gradients(
    utilities: TwoD[Floats],
    rows: NDArray[np.intp],
    winners: NDArray[np.intp],
    losers: NDArray[np.intp],
    weights: Floats,
) -> tuple[Floats, Floats]:
    """For each row and label, the gradient of its wins less that of its losses, and their sum."""
    net, gross = np.zeros(utilities.shape), np.zeros(utilities.shape)
    for c in range(len(rows)):
        row, winner, loser = rows[c], winners[c], losers[c]
        gradient = weights[c] / (1 + np.exp(utilities[row, winner] - utilities[row, loser]))
        net[row, winner] += gradient
        net[row, loser] -= gradient
        gross[row, winner] += gradient
        gross[row, loser] += gradient
    return net, gross
