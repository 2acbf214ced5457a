"""The features on which `AutoRanker` fits its utilities. Each ends with a feature of ones."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from rankwise.core.arrays import Floats
from rankwise.rankers.engines.pooling import centers
from rankwise.rankers.engines.standardizer import Standardizer

_LANDMARKS = 300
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
        return unprojected._projected(
            terms, scipy.sparse.diags_array(1 / terms.std(axis=0).clip(1)), most
        )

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
        linear = scipy.sparse.diags_array(1 / relevance / np.sqrt(d))
        blocks = linear, vectors[:, kept] / np.sqrt(values[kept])
        basis = scipy.sparse.block_diag(blocks, format="csr")
        unprojected = cls(standard.mean, factor, 1, landmarks, width, X[0], X[:0])
        return unprojected._projected(unprojected._terms(X), basis, basis.shape[1])

    def __call__(self, X: Floats) -> Floats:
        return np.column_stack([(self._terms(X) - self.center) @ self.projection, np.ones(len(X))])

    def _terms(self, X: Floats) -> Floats:
        standard = ((X - self.mean) * self.factor).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        terms = [standard**power for power in range(1, self.degree + 1)]
        if len(self.landmarks):
            squares = _squared_distances(_compressed(standard), self.landmarks)
            terms.append(np.exp(-squares / self.width))
        return np.hstack(terms)

    def _projected(self, terms: Floats, basis: Any, most: int) -> Self:
        center = terms.mean(axis=0)
        features = (terms - center) @ basis
        if features.shape[1] > 2 * len(features):  # Far cheaper with more features than rows.
            _, roots, axes = np.linalg.svd(features, full_matrices=False)
            values, vectors = roots[::-1] ** 2, axes[::-1].T
        else:
            values, vectors = np.linalg.eigh(features.T @ features)
        kept = np.flatnonzero(values > 1e-12 * max(values[-1], 1))[::-1][:most]
        return replace(self, center=center, projection=basis @ vectors[:, kept])


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    return np.asarray(scipy.spatial.distance.cdist(rows, others, "sqeuclidean"))


def _compressed(standard: Floats) -> Floats:
    """Compress outliers, which would otherwise be far from every landmark."""
    return np.asarray(2 * np.arcsinh(standard / 2))
