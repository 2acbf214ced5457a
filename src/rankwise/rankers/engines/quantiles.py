"""Features moved towards their quantiles, so that an outlier cannot squeeze the other values."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, TwoD
from rankwise.core.kernels import kernel
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.engines.pooling import sorted_and_pooled

_N_KNOTS = 17
_RANK_WEIGHT = 1 / 3


@dataclass(frozen=True)
class Quantiles(Part):
    """Maps each value into [0, 1], by a weighted mean of two shares.

    One is the share of the training values below it, where equal values count as half. The other
    is the share of their range below it, which keeps the gaps between clusters of values.
    The map is exact at the knots, linear between them, and constant beyond them.
    """

    knots: Floats  # (n_features, _N_KNOTS)
    shares: Floats

    _layout: ClassVar = {"knots": Array("float64", "dq"), "shares": Array("float64", "dq")}

    @classmethod
    def of(cls, X: Floats) -> Self:
        columns = np.ascontiguousarray(sorted_and_pooled(X).T)
        knots = columns[:, np.linspace(0, len(X) - 1, _N_KNOTS).round().astype(int)]
        twice_below = [
            column.searchsorted(some, "left") + column.searchsorted(some, "right")
            for column, some in zip(columns, knots, strict=True)
        ]
        of_values, above_least = np.array(twice_below) / (2 * len(X)), knots - knots[:, :1]
        of_range = above_least / above_least[:, -1:].clip(1e-300)
        shares = _RANK_WEIGHT * of_values + (1 - _RANK_WEIGHT) * of_range
        return cls(np.ascontiguousarray(knots), np.ascontiguousarray(shares))

    def __call__(self, X: Floats) -> Floats:
        shares = np.empty(X.shape)
        _interpolate(X, self.knots, self.shares, shares)
        return shares

    def _check(self, sizes: Sizes) -> None:
        if sizes["q"] < 1 or (self.knots[:, 1:] < self.knots[:, :-1]).any():
            raise ValueError("its quantiles are not valid")


@kernel
def _interpolate(
    X: TwoD[Floats], knots: TwoD[Floats], shares: TwoD[Floats], found: TwoD[Floats]
) -> None:
    """`np.interp` for each column, up to 1: the slope between very close knots can overflow."""
    last = knots.shape[1] - 1
    for row in range(len(X)):
        for j in range(len(knots)):
            x, k = X[row, j], 0
            for knot in range(1, last + 1):
                k += knots[j, knot] <= x
            share = shares[j, k]
            if k < last and x > knots[j, k]:
                slope = (shares[j, k + 1] - share) / (knots[j, k + 1] - knots[j, k])
                share += slope * (x - knots[j, k])
            found[row, j] = min(share, 1.0)
