"""The utility models of `AutoRanker`, each with the utilities that it gives to held-out rows."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, ReadOnly, Rows, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import Map, kernel
from rankwise.core.shapes import count, finite
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.linear.designs import MAX_DEVIATIONS, Design
from rankwise.rankers.linear.logistic import fit_rough_utilities, fit_utilities
from rankwise.rankers.linear.pair_losses import PairLoss, pair_loss
from rankwise.rankers.training.holdout import TrainingSplits

_MAX_UNKNOWNS = 800  # The most labels times features that Newton's method solves for.
_PENALTIES = 10.0 ** np.arange(1.5, -4, -0.75)
_WIDTH = 0.5  # The kernel's width, as a share of the mean squared distance between rows.


@dataclass(frozen=True)
class Utilities(Part):
    """A utility for each label, linear in the terms of a `Design`.

    The design's projection is multiplied into `coef`, so it is neither kept nor applied.
    """

    mean: Floats
    factor: Floats
    degree: int
    landmarks: Floats  # (n_features, n_landmarks)
    width: float
    center: Floats
    coef: Floats  # (n_terms, m)
    intercept: Floats

    _layout: ClassVar = {
        "mean": Array("float64", "d"),
        "factor": Array("float64", "d"),
        "degree": count,
        "landmarks": Array("float64", "dk"),
        "width": finite,
        "center": Array("float64", "t"),
        "coef": Array("float64", "tm"),
        "intercept": Array("float64", "m"),
    }

    @classmethod
    def of(cls, design: Design, W: Floats) -> Self:
        """The utilities `design(X) @ W`."""
        terms = design.mean, design.factor, design.degree, design.landmarks.T.copy(), design.width
        return cls(*terms, design.center, design.projection @ W[:-1], W[-1].copy())

    def log_odds(self, X: Floats) -> Floats:
        """A row's sums have one order, whatever the other rows and the number of threads."""
        terms = self.mean, self.factor, self.degree, self.landmarks, float(self.width), self.center
        utilities = self.intercept[None].repeat(len(X), axis=0)
        _add_terms(X, *terms, self.coef, utilities)
        return differences(utilities)

    def _check(self, sizes: Sizes) -> None:
        n_terms = self.degree * sizes["d"] + sizes["k"]
        if n_terms != sizes["t"] or self.degree < 1 or self.width <= 0:
            raise ValueError("the features of its utilities are not valid")


@kernel
def _add_terms(
    X: ReadOnly[TwoD[Floats]],
    mean: Floats,
    factor: Floats,
    degree: int,
    landmarks: TwoD[Floats],
    width: float,
    center: Floats,
    coef: TwoD[Floats],
    utilities: TwoD[Floats],
) -> None:
    """Add `(terms(x) - center) @ coef` for each row x, with the terms of `Design`."""
    d, k = landmarks.shape
    terms, squares = np.empty(len(coef)), np.zeros(k)
    for row in range(len(X)):
        if row % 64 == 63:
            check_interrupt()
        for j in range(d):
            standard = min(max((X[row, j] - mean[j]) * factor[j], -MAX_DEVIATIONS), MAX_DEVIATIONS)
            terms[j] = standard
            for power in range(1, degree):
                terms[power * d + j] = terms[(power - 1) * d + j] * standard
            compressed = 2 * math.asinh(standard / 2) if k else 0.0
            for i in range(k):
                squares[i] += (compressed - landmarks[j, i]) ** 2
        for i in range(k):
            terms[degree * d + i], squares[i] = math.exp(-squares[i] / width), 0.0
        for t in range(len(terms)):
            term = terms[t] - center[t]
            for label in range(coef.shape[1]):
                utilities[row, label] += term * coef[t, label]


def differences(utilities: Floats) -> Floats:
    """The log odds of each pair of labels, of shape (n, m, m)."""
    return utilities[:, :, None] - utilities[:, None, :]


def fit_polynomial(splits: TrainingSplits, degree: int, run: Map) -> tuple[Utilities, Floats]:
    """Linear or quadratic utilities. The penalty is estimated once, on all the rows."""
    m = splits.Y.shape[1]
    design = Design.polynomial(splits.X, splits.weights, degree, max(2, _MAX_UNKNOWNS // m))
    Z = design(splits.X)
    coef, penalty = fit_utilities(
        Z, pair_loss(splits.Y, splits.weights), np.zeros((Z.shape[1], m)), 1.0, adapt=True
    )

    def held_out(rows: Rows) -> Floats:
        return (
            Z[rows] @ fit_utilities(Z, _loss_without(splits, rows), coef, penalty, adapt=False)[0]
        )

    return Utilities.of(design, coef), np.concatenate([*run(held_out, splits.held_out)])


def fit_kernel(
    splits: TrainingSplits, relevance: Floats, rng: np.random.Generator, run: Map
) -> tuple[Utilities, Floats]:
    """Kernel utilities. The penalty is lowered until the held-out loss stops falling."""
    design = Design.kernel(splits.X, splits.weights, relevance, _WIDTH, rng)
    Z = design(splits.X).astype(np.float32)
    training = [_loss_without(splits, rows) for rows in splits.held_out]
    testing = pair_loss(splits.Y[splits.held_out_rows], splits.weights[splits.held_out_rows])
    coefs = [np.zeros((Z.shape[1], splits.Y.shape[1]))] * len(training)
    best: tuple[float, float, Floats, Floats] | None = None
    for penalty in _PENALTIES:
        coefs = list(run(partial(fit_rough_utilities, Z, penalty=penalty), training, coefs))
        held_out = np.concatenate(
            [Z[rows] @ W for rows, W in zip(splits.held_out, coefs, strict=True)]
        )
        loss = testing.loss(held_out)[0]
        if best is not None and loss > best[0] * (1 - 5e-4):
            break
        best = loss, penalty, np.mean(coefs, axis=0), held_out
    assert best is not None
    _, penalty, start, held_out = best
    return Utilities.of(
        design, fit_rough_utilities(Z, pair_loss(splits.Y, splits.weights), start, penalty)
    ), held_out


def _loss_without(splits: TrainingSplits, rows: Rows) -> PairLoss:
    """The loss on all the other rows, which keep their numbers."""
    Y = splits.Y.copy()
    Y[rows] = np.nan
    return pair_loss(Y, splits.weights)
