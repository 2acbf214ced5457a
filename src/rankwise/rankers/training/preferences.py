"""Rankings as pairwise preferences, and the calibration of scores on them.

A preference says that in one row, one label comes before another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.limits import MAX_BYTES, check_array, check_pairs
from rankwise.rankers.training.newton import Prior, logistic_loss, minimize_by_newton
from rankwise.rankings.matrix import from_scores

MANY_LABELS = 20  # With more, a calibration may see only some labels, and nothing is boosted.
_CALIBRATION_PAIRS = 1 << 20
_BYTES_PER_PAIR = 32


@dataclass(frozen=True)
class Preferences:
    """Every strictly ordered pair of labels, row by row. Unknown and tied pairs give none."""

    rows: Rows
    winners: Rows
    losers: Rows
    weights: Floats
    n_labels: int

    @classmethod
    def of(cls, Y: Floats, weights: Floats) -> Self:
        """The preferences in the positions Y, each with the weight of its row."""
        _check_size(Y)
        found = np.nonzero(Y[:, :, None] < Y[:, None, :])
        rows, winners, losers = map(np.ascontiguousarray, found)
        return cls(rows, winners, losers, weights[rows], Y.shape[1])

    @classmethod
    def for_calibration(cls, Y: Floats, weights: Floats) -> Self:
        """Weight each pair by 2 / k, where k is the number of labels that its row ranks.

        The pairs of one row are far from independent, so they count as k - 1 pairs in all. The
        weights of the rows are first `tempered`.
        """
        n_ranked = np.count_nonzero(~np.isnan(Y), axis=1).clip(2)
        return cls.of(Y, tempered(weights) * 2 / n_ranked)

    def margins(self, utilities: Floats) -> Floats:
        """How far each winner's utility is above its loser's."""
        return utilities[self.rows, self.winners] - utilities[self.rows, self.losers]

    def log_odds(self, odds: Sequence[Floats]) -> Floats:
        """The log odds of each preference, with a column for each (n, m, m) array in `odds`."""
        return np.column_stack([one[self.rows, self.winners, self.losers] for one in odds])


def tempered(weights: Floats) -> Floats:
    """The weights of n rows with a mean of 1, capped so that none is above the root of n.

    Otherwise the luck of a few very heavy rows would decide a calibration (Ionides, 2008).
    """
    root = np.sqrt(len(weights))
    n_capped = np.arange(np.ceil(root))
    rests = np.sort(weights).cumsum()[::-1][: len(n_capped)]
    capped = np.minimum(weights, (rests / (root - n_capped)).min())
    return np.asarray(capped / capped.mean())


def times_compared(Y: Floats) -> Integers:
    """For each pair of labels, how many rows order it, either way."""
    positions = np.ascontiguousarray(Y.T)
    wins = np.array([np.count_nonzero(one < positions, axis=1) for one in positions])
    return np.asarray(wins + wins.T)


def utility_weights(Y: Floats, weights: Floats) -> Floats:
    """Weight each pair of a row by 3 / (k + 1), where k is the number of labels that it ranks.

    At equal utilities, the curvature of the loss then equals the variance of its gradient, as it
    does in a true likelihood. An estimate of the ridge penalty relies on that.
    """
    return np.asarray(weights * 3 / (np.count_nonzero(~np.isnan(Y), axis=1) + 1))


def count_pairs(Y: Floats) -> Floats:
    """How many pairs of labels each row orders."""
    return np.asarray(np.nansum(from_scores(Y) - 1, axis=1))


def calibration_labels(Y: Floats) -> Rows:
    """For each row, the labels on which to fit a few slopes: all, or a sample of its known ones."""
    n, m = Y.shape
    if m <= (most := max(MANY_LABELS, isqrt(_CALIBRATION_PAIRS // n))):
        return all_labels(n, m)
    keys = np.random.default_rng(0).random((n, m)) + np.isnan(Y)
    return np.ascontiguousarray(keys.argsort(axis=1)[:, :most])


def all_labels(n_rows: int, n_labels: int) -> Rows:
    """Every label, for each row."""
    return np.arange(n_labels)[None].repeat(n_rows, axis=0)


def _check_size(Y: Floats) -> None:
    (n, m), way_out = Y.shape, "Fit on fewer rows or labels."
    check_pairs(n, m, way_out, item_bytes=1)
    if n * m * m // 2 * _BYTES_PER_PAIR > MAX_BYTES:  # Count only if it may be too many.
        n_pairs = int(count_pairs(Y).sum())
        what = f"The {n_pairs:,} pairs of labels that the rankings order"
        check_array(what, (n_pairs,), way_out, item_bytes=_BYTES_PER_PAIR)


def linked(compared: Mask) -> Mask:
    """Which pairs of labels a chain of comparisons joins. Nothing is known about the others."""
    groups = connected_components(compared, directed=False)[1]
    return np.asarray(groups[:, None] == groups)


_WEIGHT_PENALTY = 2.0
_MIN_SLOPE = 1e-6  # A slope above 0 keeps the order of the utilities in the probabilities.


def log_loss(margins: Floats, weights: Floats) -> float:
    """The weighted sum of `log(1 + exp(-margin))`."""
    return float(weights @ (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)))


def fit_weights(margins: Floats, weights: Floats) -> Floats:
    """The non-negative weights w under which `expit(margins @ w)` is most likely.

    A ridge penalty shrinks them towards equal weights, so that a few rows cannot move them far.
    """
    k = margins.shape[1]
    prior = Prior(np.full(k, 1 / k), np.full(k, _WEIGHT_PENALTY), np.zeros(k))
    return minimize_by_newton(logistic_loss(np.ascontiguousarray(margins.T), 1, weights), prior)


def platt_slope(margins: Floats, weights: Floats) -> float:
    """The slope s under which the preferences, each of probability expit(s * margin), fit best.

    As in Platt scaling, each of N preferences is taken to hold with probability (N + 1) / (N + 2),
    so that s is finite even when no margin is negative.
    """
    if not margins.any():
        return 1.0
    unit = float(np.abs(margins).mean())
    margins, target = margins / unit, (weights.sum() + 1) / (weights.sum() + 2)

    def gradient(log_slope: float) -> float:
        return float((expit(np.exp(log_slope) * margins) - target) * margins @ weights)

    low, high = np.log(_MIN_SLOPE), -np.log(_MIN_SLOPE)
    if gradient(low) >= 0:
        return _MIN_SLOPE / unit
    log_slope = brentq(gradient, low, high) if gradient(high) > 0 else high
    return float(np.exp(log_slope)) / unit
