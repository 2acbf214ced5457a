"""Accuracy-rejection curves: how good the predictions are that a ranker is surest of."""

import numpy as np

from rankwise.core.arrays import Floats

SHARES = np.arange(1, 21) / 20


def rejection_curve(taus: Floats, sureness: Floats, shares: Floats = SHARES) -> Floats:
    """The mean tau of the surest `share` of the rows, for each share. NaN taus are left out.

    Rows that are equally sure share their mean, so the order of the rows does not matter: the
    running sum of tau is exact where sureness changes, and a straight line in between.
    """
    scored = ~np.isnan(taus)
    _, level = np.unique(-sureness[scored], return_inverse=True)
    rows = np.append(0, np.bincount(level).cumsum())
    sums = np.append(0, np.bincount(level, taus[scored]).cumsum())
    kept = shares * rows[-1]
    return np.asarray(np.interp(kept, rows, sums) / kept)
