"""The features on which linear models are fitted: standardised, polynomial or from a kernel.

Each design ends with a feature of ones, for the intercept.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import block_diag, diags_array
from scipy.spatial.distance import cdist

from rankwise.core.arrays import Floats, ReadOnly, TwoD
from rankwise.core.kernels import kernel
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.training.pooling import centers, sorted_and_pooled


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


_LANDMARKS = 300
_BLOCK_ROWS = 256
MAX_DEVIATIONS = 1e6  # Standardised features are clipped to this many standard deviations.


@dataclass(frozen=True)
class Design:
    """Turns a row x into the features `(terms(x) - center) @ projection`.

    The terms are the standardised features, their squares if `degree` is 2, and the Gaussian kernel
    between the row and each landmark.
    """

    mean: Floats
    factor: Floats
    degree: int
    landmarks: Floats
    width: float
    center: Floats
    projection: Floats

    @classmethod
    def polynomial(cls, X: Floats, weights: Floats, degree: int, most: int) -> Self:
        """Polynomial terms, reduced to at most `most` principal components."""
        standard = Standardizer.of(X, weights)
        unprojected = cls(standard.mean, standard.factor, degree, X[:0], 1.0, X[0], X[:0])
        terms = unprojected._terms(X)
        return unprojected._projected(terms, diags_array(1 / terms.std(axis=0).clip(1)), most)

    @classmethod
    def kernel(
        cls, X: Floats, weights: Floats, relevance: Floats, width: float, rng: np.random.Generator
    ) -> Self:
        """Nyström's approximation of a Gaussian kernel, beside the linear terms.

        Distances along each feature are multiplied by its `relevance`, above 0 and at most 1.
        """
        standard, d = Standardizer.of(X, weights), X.shape[1]
        factor = standard.factor * relevance
        landmarks = centers(_compressed((X - standard.mean) * factor), _LANDMARKS, rng)
        squares = _squared_distances(landmarks, landmarks)
        width *= float(squares.mean()) if squares.any() else 1.0
        values, vectors = np.linalg.eigh(np.exp(-squares / width))
        kept = values > 1e-6 * values.max(initial=0)
        linear = diags_array(1 / relevance / np.sqrt(d))
        blocks = linear, vectors[:, kept] / np.sqrt(values[kept])
        basis = block_diag(blocks, format="csr")
        unprojected = cls(standard.mean, factor, 1, landmarks, width, X[0], X[:0])
        return unprojected._projected(unprojected._terms(X), basis, basis.shape[1])

    def __call__(self, X: Floats, dtype: type = np.float64) -> np.ndarray:
        """The rows go in blocks, whose terms stay in the processor's cache."""
        Z: np.ndarray = np.ones((len(X), self.projection.shape[1] + 1), dtype)
        for start in range(0, len(X), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            Z[block, :-1] = (self._terms(X[block]) - self.center) @ self.projection
        return Z

    def _terms(self, X: Floats) -> Floats:
        standard = ((X - self.mean) * self.factor).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        terms = [standard**power for power in range(1, self.degree + 1)]
        if len(self.landmarks):
            squares = _squared_distances(_compressed(standard), self.landmarks)
            terms.append(np.exp(-squares / self.width))
        return np.hstack(terms)

    def _projected(self, terms: Floats, basis: Any, most: int) -> Self:
        center = terms.mean(axis=0)
        centered = terms - center
        if basis.shape[1] > 2 * len(terms):  # Far cheaper with more features than rows.
            _, roots, axes = np.linalg.svd(centered @ basis, full_matrices=False)
            values, vectors = roots[::-1] ** 2, axes[::-1].T
        else:
            values, vectors = np.linalg.eigh(basis.T @ (centered.T @ centered) @ basis)
        kept = np.flatnonzero(values > 1e-12 * max(values[-1], 1))[::-1][:most]
        return replace(self, center=center, projection=basis @ vectors[:, kept])


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    return np.asarray(cdist(rows, others, "sqeuclidean"))


def _compressed(standard: Floats) -> Floats:
    """Compress outliers, which would otherwise be far from every landmark."""
    return np.asarray(2 * np.arcsinh(standard / 2))


_N_KNOTS = 17
_RANK_WEIGHT = 1 / 3


@dataclass(frozen=True)
class Quantiles(Part):
    """Maps each value into [0, 1], so that an outlier cannot squeeze the other values.

    It takes a weighted mean of two shares. One is the share of the training values below it, where
    equal values count as half. The other is the share of their range below it, which keeps the gaps
    between clusters of values.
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
    X: ReadOnly[TwoD[Floats]], knots: TwoD[Floats], shares: TwoD[Floats], found: TwoD[Floats]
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
