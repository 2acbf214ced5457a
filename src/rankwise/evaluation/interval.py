"""A 95% interval for the mean of a figure over held-out rows."""

import numpy as np
from scipy.special import stdtrit

from rankwise.core.arrays import Floats, Integers

# Each row also trains the models that predict the others, so the rows are not independent. If a
# ranker learns only noise, each pair of rows counts twice, which doubles the variance.
_SHARED_TRAINING = 2.0


def mean_with_interval(values: Floats, groups: Integers | None) -> tuple[float, float, float]:
    """The mean of `values`, (repeats, rows), and the two ends of its interval. NaN is left out.

    The variance is the jackknife's, which leaves out one group at a time, or one row if there are
    no groups. It is found within each repeat and then averaged, because a repeat adds no new rows.
    With fewer than two groups, the ends are NaN.
    """
    known = ~np.isnan(values).any(axis=0)
    values = values[:, known]
    units = np.arange(known.sum()) if groups is None else groups[known]
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    mean, n = float(values.mean()), len(sizes)
    if n < 2:
        return mean, np.nan, np.nan
    sums = np.array([np.bincount(units, repeat - repeat.mean()) for repeat in values])
    variance = (n - 1) * np.var(sums / (len(units) - sizes), axis=1).mean()
    margin = float(stdtrit(n - 1, 0.975) * np.sqrt(_SHARED_TRAINING * variance))
    return mean, mean - margin, mean + margin
