"""The utility models of `AutoRanker`, each tried on held-out rows before it is finished."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from rankwise.core.arrays import Floats, ReadOnly, Rows, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import Map, kernel
from rankwise.core.shapes import count, finite
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.linear.designs import MAX_DEVIATIONS, Design
from rankwise.rankers.linear.logistic import fit_rough_utilities, fit_utilities
from rankwise.rankers.linear.pair_losses import pair_loss
from rankwise.rankers.training.holdout import TrainingSplits

_MAX_UNKNOWNS = 800  # The most labels times features that Newton's method solves for.
_PENALTIES = 10.0 ** np.arange(1.5, -4, -0.75)
_TRIAL_ROWS, _TRIAL_SHARE = 2_500, 1 / 8  # A trial learns from whichever is more.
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


class Trial(NamedTuple):
    """A model's utilities for the held-out rows, perhaps after it has learned from only a sample.

    `finish` gives the model of all the rows, and held-out utilities that are fair to that model.
    """

    held_out: Floats
    finish: Callable[[], tuple[Utilities, Floats]]


def try_polynomial(splits: TrainingSplits, degree: int) -> Trial:
    """Linear or quadratic utilities. The penalty is estimated once, with the held-out rows.

    Linear ones are cheap, so they are tried on all the rows.
    """
    sample, m = splits if degree == 1 else _sampled(splits), splits.Y.shape[1]
    design = Design.polynomial(sample.X, sample.weights, degree, max(2, _MAX_UNKNOWNS // m))
    Z = design(sample.X)
    coef, penalty = fit_utilities(
        Z, pair_loss(sample.Y, sample.weights), np.zeros((Z.shape[1], m)), 1.0, adapt=True
    )

    def refit(Z: Floats, Y: Floats, weights: Floats, start: Floats) -> Floats:
        return fit_utilities(Z, pair_loss(Y, weights), start, penalty, adapt=False)[0]

    held_out = np.concatenate(
        [
            Z[rows] @ refit(Z, _without(sample.Y, rows), sample.weights, coef)
            for rows in sample.held_out
        ]
    )
    if sample is splits:
        return Trial(held_out, lambda: (Utilities.of(design, coef), held_out))
    return Trial(held_out, partial(_on_all_rows, splits, design, np.float64, refit, coef))


def try_kernel(
    splits: TrainingSplits, relevance: Floats, rng: np.random.Generator, run: Map
) -> Trial:
    """Kernel utilities. The penalty is lowered until the held-out loss stops falling."""
    sample = _sampled(splits)
    design = Design.kernel(sample.X, sample.weights, relevance, _WIDTH, rng)
    Z = design(sample.X, np.float32)
    loss_on = partial(pair_loss, for_hessian=False)
    training = [loss_on(_without(sample.Y, rows), sample.weights) for rows in sample.held_out]
    testing = loss_on(sample.Y[sample.held_out_rows], sample.weights[sample.held_out_rows])
    coefs = [np.zeros((Z.shape[1], sample.Y.shape[1]))] * len(training)
    best: tuple[float, float, Floats, Floats] | None = None
    for penalty in _PENALTIES:
        coefs = list(run(partial(fit_rough_utilities, Z, penalty=penalty), training, coefs))
        held_out = np.concatenate(
            [Z[rows] @ W for rows, W in zip(sample.held_out, coefs, strict=True)]
        )
        loss = testing.loss(held_out)[0]
        if best is not None and loss > best[0] * (1 - 5e-4):
            break
        best = loss, penalty, np.mean(coefs, axis=0), held_out
    assert best is not None
    _, penalty, start, held_out = best

    def refit(Z: Floats, Y: Floats, weights: Floats, start: Floats) -> Floats:
        return fit_rough_utilities(Z, loss_on(Y, weights), start, penalty)

    if sample is splits:
        model = Utilities.of(design, refit(Z, splits.Y, splits.weights, start))
        return Trial(held_out, lambda: (model, held_out))
    return Trial(held_out, partial(_on_all_rows, splits, design, np.float32, refit, start))


def _on_all_rows(
    splits: TrainingSplits, design: Design, dtype: type, refit: Callable[..., Floats], start: Floats
) -> tuple[Utilities, Floats]:
    """Go on from a sample to the other rows, and last to the held-out ones if they matter."""
    Z, rows = design(splits.X, dtype), splits.held_out_rows
    W = refit(Z, _without(splits.Y, rows), splits.weights, start)
    held_out = Z[rows] @ W
    if len(rows) > len(Z) / 10:
        W = refit(Z, splits.Y, splits.weights, W)
    return Utilities.of(design, W), held_out


def _sampled(splits: TrainingSplits) -> TrainingSplits:
    """The held-out rows, and a sample of the others if they are many."""
    held_out, most = splits.held_out_rows, max(_TRIAL_ROWS, int(_TRIAL_SHARE * len(splits.X)))
    others = np.setdiff1d(np.arange(len(splits.X)), held_out, assume_unique=True)
    if len(others) <= most:
        return splits
    kept = np.union1d(held_out, np.random.default_rng(0).permutation(others)[:most])
    folds = [kept.searchsorted(rows) for rows in splits.held_out]
    return TrainingSplits(splits.X[kept], splits.Y[kept], splits.weights[kept], folds)


def _without(Y: Floats, rows: Rows) -> Floats:
    """Make the positions in the `rows` unknown, so that the other rows keep their numbers."""
    Y = Y.copy()
    Y[rows] = np.nan
    return Y
