"""Nested intervals for the position of each label, and the width at which they hold a ranking."""

import math
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.rankers.uncertainty.forecast import Forecast

_MIN_SPREAD = 0.25  # In positions. Without it, one confident mistake would widen every interval.
_ROUNDING = 1e-9  # So that a position exactly on a bound is inside.


class Bands(NamedTuple):
    """At a reach of q, a label's interval runs from `mean - q * spread` to `mean + q * spread`,
    stretched to hold `first` to `last`. Those are its predicted position, unless the row is far
    outside the training data. Each array is of shape (n, m)."""

    predicted: Integers
    first: Integers
    last: Integers
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        """A position is 1 plus the number of labels ahead. The spread assumes independence."""
        ahead = forecast.pairwise
        variance = (ahead * (1 - ahead)).sum(axis=1) - 0.25  # The diagonal is 0.5.
        spread = np.sqrt(variance.clip(0)) + _MIN_SPREAD
        predicted, m = forecast.positions, ahead.shape[1]
        doubt = 0 if forecast.trust is None else 1 - forecast.trust[:, None]
        slack = np.rint(doubt * (m - 1)).astype(np.int64)
        first, last = (predicted - slack).clip(1), (predicted + slack).clip(max=m)
        return cls(predicted, first, last, 0.5 + ahead.sum(axis=1), spread)

    def interval(self, reach: float) -> tuple[Integers, Integers]:
        """The lowest and highest position of each label. Both only widen as `reach` grows."""
        margin, m = reach * self.spread + _ROUNDING, self.mean.shape[1]
        low = np.ceil(self.mean - margin).clip(1, self.first)
        high = np.floor(self.mean + margin).clip(self.last, m)
        return low.astype(np.int64), high.astype(np.int64)

    def reach_needed(self, Y: Floats) -> Floats:
        """For each row, the least reach that holds every complete order that agrees with Y.

        It is -inf where Y is the predicted ranking.
        """
        earliest, latest = possible_positions(Y)
        below = np.where(earliest < self.first, self.mean - earliest, -np.inf)
        above = np.where(latest > self.last, latest - self.mean, -np.inf)
        return np.asarray((np.maximum(below, above) / self.spread).max(axis=1))


def possible_positions(Y: Floats) -> tuple[Integers, Integers]:
    """Each label's first and last position, over all ways to break ties and to fill gaps."""
    n_before, n_after = np.zeros(Y.shape, np.int64), np.zeros(Y.shape, np.int64)
    for other in Y.T:
        n_before += other[:, None] < Y
        n_after += other[:, None] > Y
    return 1 + n_before, Y.shape[1] - n_after


def conformal_reach(needed: Floats, alpha: float) -> float:
    """The `ceil((n + 1)(1 - alpha))`-th smallest of n reaches, or infinity if there are fewer.

    One more exchangeable row needs more than that with probability at most alpha.
    """
    rank = math.ceil((len(needed) + 1) * (1 - Fraction(str(alpha))))
    return float(np.sort(needed)[rank - 1]) if rank <= len(needed) else math.inf


def grouped_reach(needed: Floats, groups: Rows, alpha: float) -> float:
    """As `conformal_reach`, for a row of a new group. Each group's rows share one unit of weight.

    This is hierarchical conformal prediction (Lee, Barber and Willett, 2023).
    """
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) == len(needed):
        return conformal_reach(needed, alpha)
    order, wanted = needed.argsort(), (len(sizes) + 1) * (1 - alpha)
    rank = np.searchsorted(np.cumsum(1 / sizes[which[order]]), wanted * (1 - _ROUNDING))
    return float(needed[order[rank]]) if rank < len(needed) else math.inf
