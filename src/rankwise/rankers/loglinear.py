"""Log-linear label ranking, by the boosting-style updates of Dekel, Manning and Singer."""

from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.kernels import kernel
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.linear import UtilityRanker

SMOOTHING = 0.5  # Keeps a step finite when a coefficient is pulled only one way.
_SUREST = 1 - 1e-12  # Does the same where huge weights swamp the smoothing.


class LogLinearRanker(UtilityRanker):
    """Learn a linear utility for each label by boosting (Dekel, Manning and Singer, 2003).

    The loss is `log(1 + exp(loser's utility - winner's utility))`, summed over all the
    preferences. Features are standardised, and there is an intercept. Pairwise probabilities come
    from Platt scaling on the training rows.

    Parameters
    ----------
    n_rounds : int
        The number of rounds of updates. The steps are short and there is no penalty, so fewer
        rounds regularise more.

    Attributes
    ----------
    coef_, intercept_ : ndarrays of shape (n_labels, n_encoded_features) and (n_labels,)
        The utilities. The difference of two is the log odds that the first label comes first.
    linked_ : ndarray of shape (n_labels, n_labels)
        Which pairs a chain of training preferences joins. The others have probability 0.5.
    """

    def __init__(self, n_rounds: int = 150) -> None:
        self.n_rounds = n_rounds

    def _solve(self, Z: Floats, preferences: Preferences) -> Floats:
        if not isinstance(self.n_rounds, Integral) or self.n_rounds < 1:
            raise InputError(f"`n_rounds={self.n_rounds!r}` must be a whole number, 1 or more.")
        return boost(Z, preferences, self.n_rounds)


def boost(Z: Floats, preferences: Preferences, n_rounds: int) -> Floats:
    """Each round adds `log(up / down) / (2 * rho)` to every coefficient, which lowers the loss.

    `up` and `down` sum the pulls of the preferences that would raise and lower it. A pull is the
    probability that the preference is violated, times the size of the feature. `rho` is twice the
    largest 1-norm of a row, as each preference moves two labels.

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
        net, gross = _pulls(Z @ W.T, *pairs)
        difference, both = net.T @ Z, gross.T @ sizes  # up - down, and up + down
        W += np.arctanh(np.clip(difference / (both + 2 * SMOOTHING), -_SUREST, _SUREST)) / rho
    W[:, -1] *= constant
    return W


@kernel
def _pulls(
    utilities: Floats,
    rows: NDArray[np.intp],
    winners: NDArray[np.intp],
    losers: NDArray[np.intp],
    weights: Floats,
) -> tuple[Floats, Floats]:
    """For each row and label, the pull of its wins less that of its losses, and their sum."""
    net, gross = np.zeros(utilities.shape), np.zeros(utilities.shape)
    for c in range(len(rows)):
        row, winner, loser = rows[c], winners[c], losers[c]
        pull = weights[c] / (1 + np.exp(utilities[row, winner] - utilities[row, loser]))
        net[row, winner] += pull
        net[row, loser] -= pull
        gross[row, winner] += pull
        gross[row, loser] += pull
    return net, gross
