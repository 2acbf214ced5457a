"""What the linear rankers share: standard features, and one linear utility for each label."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers
from rankwise.core.state import Array
from rankwise.rankers.base import Ranker
from rankwise.rankers.engines.preferences import Preferences, linked

_FLAT = 1e-6  # The least slope of the probabilities, which keeps the order of the utilities.


@dataclass(frozen=True)
class Standardizer:
    """Gives each feature mean 0 and variance 1, and appends a feature of ones for the intercept."""

    mean: Floats
    factor: Floats  # One over the standard deviation, and 0 for a constant feature.

    @classmethod
    def of(cls, X: Floats, weights: Floats) -> Self:
        """Measure the features on weighted rows."""
        shares = weights / weights.sum()
        mean, span = shares @ X, np.ptp(X, axis=0)
        varies = span > 1e-14 * np.abs(mean) + 1e-300
        unit = np.where(varies, span, 1)  # Squares are taken in this unit, so they cannot overflow.
        deviation = unit * np.sqrt(shares @ ((X - mean) / unit) ** 2)
        return cls(mean, np.divide(1, deviation, out=np.zeros_like(mean), where=varies))

    def design(self, X: Floats) -> Floats:
        """The standard features and the ones: (n, d + 1)."""
        return np.column_stack([(X - self.mean) * self.factor, np.ones(len(X))])

    def restore(self, solution: Floats) -> tuple[Floats, Floats]:
        """Rows of coefficients on the design become coefficients and intercepts on X itself."""
        coef = solution[:, :-1] * self.factor
        return coef, solution[:, -1] - coef @ self.mean


class UtilityRanker(Ranker):
    """Orders the labels by `X @ coef_.T + intercept_`, highest first.

    The utilities are scaled so that their differences are log odds. A subclass writes `_solve`.
    """

    _layout: ClassVar = {
        "coef_": Array("float64", "md"),
        "intercept_": Array("float64", "m"),
        "linked_": Array("bool", "mm"),
    }

    def _solve(self, Z: Floats, preferences: Preferences) -> Floats:
        """The coefficients of each label on the design Z, (m, d + 1), at any scale."""
        raise NotImplementedError

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        standardizer = Standardizer.of(X, weights)
        Z, preferences = standardizer.design(X), Preferences.of(Y, weights)
        solution = self._solve(Z, preferences)
        slope = platt_slope(preferences.margins(Z @ solution.T), preferences.weights)
        self.coef_, self.intercept_ = standardizer.restore(slope * solution)
        self.linked_ = linked(preferences.compared())

    def _pairwise(self, X: Floats) -> Floats:
        utilities = X @ self.coef_.T + self.intercept_
        return np.asarray(expit((utilities[:, :, None] - utilities[:, None, :]) * self.linked_))

    def _positions(self, X: Floats) -> Integers:
        return positions_by(X @ self.coef_.T + self.intercept_)


def positions_by(scores: Floats) -> Integers:
    """Positions from 1, highest score first. Of two equal labels, the earlier goes first."""
    return np.argsort(-scores, axis=1, kind="stable").argsort(axis=1).astype(np.int64) + 1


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

    low, high = np.log(_FLAT), -np.log(_FLAT)
    if gradient(low) >= 0:
        return _FLAT / unit
    return float(np.exp(brentq(gradient, low, high) if gradient(high) > 0 else high)) / unit
