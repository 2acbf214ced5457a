"""Standardised features for the linear models, and the way back to the original units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rankwise.core.arrays import Floats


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
        """The design matrix, of shape (n, d + 1): the standardised features, then the ones."""
        return np.column_stack([(X - self.mean) * self.factor, np.ones(len(X))])

    def restore(self, solution: Floats) -> tuple[Floats, Floats]:
        """Convert each row of coefficients on the design to coefficients and an intercept on X."""
        coef = solution[:, :-1] * self.factor
        return coef, solution[:, -1] - coef @ self.mean
