"""How far a prediction may depart from each label's mean, as held-out rows or groups show it."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from rankwise.core.arrays import Floats, Mask, Rows

_CONFIDENCE = 0.975  # The low end of the usual 95% interval.


def means_of_others(values: Floats, weights: Floats, groups: Rows) -> Floats:
    """For each row, the mean of `values` over the other groups."""
    sums = np.column_stack([np.bincount(groups, weights * column) for column in values.T])
    masses = np.bincount(groups, weights)[:, None]
    return np.asarray((sums.sum(axis=0) - sums) / (masses.sum() - masses).clip(1e-12))[groups]


def blend_weights(
    guesses: Floats, found: Floats, known: Mask, weights: Floats, groups: Rows
) -> Floats:
    """(2, k): a weight for each of the `guesses` (k, n, m) at `found`, to estimate and to choose.

    Both are departures from the labels' means, and only differences within a row count. The weights
    of least squares are scaled down together, by the *doubt*: the margin of error of their slope.
    That is a jackknife over the groups, with Student's t, so it is wide if they are few. A choice
    takes the low end of the interval. An estimate loses only the square of the doubt, as in
    Breiman's garrote (1995), so that a clear pattern keeps its size.
    """

    def within_rows(values: Floats) -> Floats:
        centered = values - values.mean(axis=-1, where=known, keepdims=True)
        return np.asarray(centered * known * np.sqrt(weights)[:, None])

    unit = np.abs(found).max() or 1.0
    guesses, found = within_rows(guesses / unit), within_rows(found / unit)
    fitted = nnls(guesses.reshape(len(guesses), -1).T, found.ravel())[0]
    blended = np.einsum("k,knm->nm", fitted, guesses)
    groups = np.unique(groups, return_inverse=True)[1]
    xx, xy = (np.bincount(groups, (blended * other).sum(axis=1)) for other in (blended, found))
    if (n := len(xx)) < 2 or (rest := xx.sum() - xx).min() <= 1e-12 * weights.sum():
        return np.zeros((2, len(guesses)))
    error = np.sqrt((n - 1) * ((xy.sum() - xy) / rest).var())
    doubt = min(1, stdtrit(n - 1, _CONFIDENCE) * error)
    return np.outer([1 - doubt**2, 1 - doubt], fitted)
