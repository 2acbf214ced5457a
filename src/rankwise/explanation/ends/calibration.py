"""The probability of a yes-or-no outcome, from a row's place in any ranking.

The log odds are a smooth curve in the normal score of the place: a penalised spline (Eilers and
Marx, 1996), whose stiffness is chosen by its marginal likelihood. Unlike isotonic regression, it
does not follow the luck of the first few rows. Unlike a straight line, it can level off.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.explanation.ends.curve import Orders
from rankwise.explanation.inputs.target import Target

_BINS_A_UNIT = 20  # Of the log odds of the depth, so that the bins are finest at the two ends.
_FEWEST_AT_AN_END = 5  # So many first (or last) outcomes share one place. None is extrapolated to.
_KNOT_GAP = 0.25
_PENALTIES = (3000.0, 300.0, 30.0, 3.0, 0.3)
_MOST_STEPS = 50


@dataclass(frozen=True)
class Evidence:
    """The known outcomes along one order of the rows, counted in narrow bins."""

    heights: Floats  # Of each bin, rising. It is the log odds of a known row being ranked lower.
    n_known: Floats
    n_hits: Floats
    wanted: Floats  # The height of each row whose probability may be asked for.

    @classmethod
    def count(cls, runs: Integers, hits: Floats, wanted: Rows) -> "Evidence":
        """`runs` numbers the ties from 0 at the top. `hits` is 1, 0 or NaN for each row."""
        in_run = np.bincount(runs, ~np.isnan(hits))
        through = in_run.cumsum()
        edge = min(_FEWEST_AT_AN_END / 2 / through[-1], 0.25)
        depths = ((through - in_run / 2) / through[-1]).clip(edge, 1 - edge)
        heights = np.log(1 / depths - 1)
        bins = ((heights - heights[-1]) * _BINS_A_UNIT).astype(np.int64)
        n_known, n_hits = np.bincount(bins, in_run), np.bincount(bins[runs], hits == 1)
        used = n_known > 0
        centers = np.bincount(bins, heights * in_run)[used] / n_known[used]
        counts = np.array([n_known[used], n_hits[used]], np.float64)
        return cls(centers, counts[0], counts[1], heights[runs[wanted]])


@dataclass(frozen=True)
class Calibration:
    """The counts are taken while every row is at hand. The curve is fitted when it is first read.

    With groups there are two orders: by the score, and by the place in the group. The one that
    predicts better is used, since scores may or may not be comparable between groups.
    """

    numbers: Rows  # Of the wanted rows, in the whole table, rising.
    orders: tuple[Evidence, ...]

    def probabilities(self, numbers: Rows) -> Floats:
        return self._fitted[np.searchsorted(self.numbers, numbers)]

    @cached_property
    def _fitted(self) -> Floats:
        return max(map(_rising_curve, self.orders), key=lambda fit: fit[0])[1]


def calibrate(target: Target, orders: Orders, wanted: Rows) -> Calibration | None:
    """For the `wanted` rows, which are ranked and in rising order. None for a numeric target."""
    if target.positive is None:
        return None
    hits, places = target.values[orders.ranked], np.searchsorted(orders.ranked, wanted)
    return Calibration(wanted, tuple(Evidence.count(runs, hits, places) for runs in orders.runs))


def _rising_curve(evidence: Evidence) -> tuple[float, Floats]:
    """The log likelihood of the best curve, and its probability for each wanted row."""
    from scipy.optimize import isotonic_regression  # Slow to import, and `rules` never needs it.
    from scipy.special import expit, ndtri

    places = ndtri(expit(evidence.heights))
    knots = np.linspace(places[0], places[-1], int(np.ptp(places) / _KNOT_GAP) + 2)
    basis = np.column_stack([np.interp(places, knots, one) for one in np.eye(len(knots))])
    # Half a miss at the top and half a hit at the bottom keep a pure end from 1 or 0.
    n, hits = evidence.n_known.copy(), evidence.n_hits.copy()
    n[-1] += 0.5
    n[0] += 0.5
    hits[0] += 0.5
    _, log_odds = max((_spline(basis, n, hits, one) for one in _PENALTIES), key=lambda fit: fit[0])
    least = 0.5 / (n.sum() + 1)
    rates = isotonic_regression(expit(log_odds), weights=n).x.clip(least, 1 - least)
    likelihood = evidence.n_hits @ np.log(rates)
    likelihood += (evidence.n_known - evidence.n_hits) @ np.log1p(-rates)
    return float(likelihood), np.interp(evidence.wanted, evidence.heights, rates)


def _spline(basis: Floats, n: Floats, hits: Floats, penalty: float) -> tuple[float, Floats]:
    """Laplace's log marginal likelihood, and each bin's log odds, by Newton's method."""
    size = basis.shape[1]
    bends = np.diff(np.eye(size), 2, axis=0)
    prior = penalty * bends.T @ bends + 1e-6 * np.eye(size)
    weights = np.zeros(size)
    for _ in range(_MOST_STEPS):
        rates = 0.5 + np.tanh(basis @ weights / 2) / 2
        curvature = (basis.T * (n * rates * (1 - rates))) @ basis + prior
        step = np.linalg.solve(curvature, basis.T @ (hits - n * rates) - prior @ weights)
        weights += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-6:
            break
    log_odds = basis @ weights
    fit = hits @ log_odds - n @ np.logaddexp(0, log_odds) - weights @ prior @ weights / 2
    return fit + (len(bends) * np.log(penalty) - np.linalg.slogdet(curvature)[1]) / 2, log_odds
