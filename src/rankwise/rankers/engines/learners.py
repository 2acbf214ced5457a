"""The utility models of `AutoRanker`, each with the log odds that it gives to held-out rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rankwise.core.arrays import Floats, Rows
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.engines.calibration import log_loss
from rankwise.rankers.engines.designs import Design
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.engines.utilities import Newton, descend

_MOST_UNKNOWNS = 800  # Labels times features, for Newton's method.
_PENALTIES = 10.0 ** np.arange(1.5, -4, -0.75)
_WIDTH = 0.5  # Of the kernel, in mean squared distances between rows.


@dataclass(frozen=True)
class Utilities(Part):
    design: Design
    coef: Floats  # (n_features, m)

    _layout: ClassVar = {"design": Design, "coef": Array("float64", "cm")}

    def log_odds(self, X: Floats) -> Floats:
        return differences(self.design(X) @ self.coef)

    def _check(self, sizes: Sizes) -> None:
        if len(self.coef) != self.design.projection.shape[1] + 1:
            raise ValueError("its utilities do not have one coefficient for each feature")


def differences(utilities: Floats) -> Floats:
    return utilities[:, :, None] - utilities[:, None, :]


@dataclass(frozen=True)
class TrainingSplits:
    """The training rows, and the parts of them that take turns to be held out."""

    X: Floats
    Y: Floats
    weights: Floats
    held_out: list[Rows]

    @property
    def rows(self) -> Rows:
        return np.concatenate(self.held_out)

    def preferences(
        self, rows: Rows | slice = slice(None), *, without: bool = False
    ) -> Preferences:
        """Those of `rows`, or of all the others."""
        Y = self.Y.copy() if without else self.Y[rows]
        weights = self.weights if without else self.weights[rows]
        if without:
            Y[rows] = np.nan
        return Preferences.discounted(Y, weights)


def fit_polynomial(folds: TrainingSplits, degree: int) -> tuple[Utilities, Floats]:
    m = folds.Y.shape[1]
    design = Design.polynomial(folds.X, folds.weights, degree, max(2, _MOST_UNKNOWNS // m))
    Z = design(folds.X)
    coef, penalty = Newton(Z, folds.preferences()).solve(np.zeros((Z.shape[1], m)), 1.0, adapt=True)
    held_out = [
        Z[rows]
        @ Newton(Z, folds.preferences(rows, without=True)).solve(coef, penalty, adapt=False)[0]
        for rows in folds.held_out
    ]
    return Utilities(design, coef), differences(np.concatenate(held_out))


def fit_kernel(folds: TrainingSplits, rng: np.random.Generator) -> tuple[Utilities, Floats]:
    """The penalty falls until the held-out loss stops falling."""
    design = Design.kernel(folds.X, folds.weights, _WIDTH, rng)
    Z = design(folds.X).astype(np.float32)
    training = [folds.preferences(rows, without=True) for rows in folds.held_out]
    testing = folds.preferences(folds.rows)
    coefs = [np.zeros((Z.shape[1], folds.Y.shape[1]))] * len(training)
    best: tuple[float, float, Floats, Floats] | None = None
    for penalty in _PENALTIES:
        coefs = [descend(Z, held, W, penalty) for held, W in zip(training, coefs, strict=True)]
        held_out = np.concatenate(
            [Z[rows] @ W for rows, W in zip(folds.held_out, coefs, strict=True)]
        )
        loss = log_loss(testing.margins(held_out), testing.weights)
        if best is not None and loss > best[0] * (1 - 5e-4):
            break
        best = loss, penalty, np.mean(coefs, axis=0), held_out
    assert best is not None
    _, penalty, start, held_out = best
    return Utilities(design, descend(Z, folds.preferences(), start, penalty)), differences(held_out)
