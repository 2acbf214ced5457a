"""The utility models of `AutoRanker`, each with the log odds that it gives to held-out rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.engines.calibration import log_loss
from rankwise.rankers.engines.designs import Design
from rankwise.rankers.engines.splits import TrainingSplits
from rankwise.rankers.engines.utilities import Newton, descend

_MAX_UNKNOWNS = 800  # The most labels times features that Newton's method solves for.
_PENALTIES = 10.0 ** np.arange(1.5, -4, -0.75)
_WIDTH = 0.5  # The kernel's width, as a share of the mean squared distance between rows.


@dataclass(frozen=True)
class Utilities(Part):
    """A utility for each label, linear in the features that `design` makes."""

    design: Design
    coef: Floats  # (n_features, m)

    _layout: ClassVar = {"design": Design, "coef": Array("float64", "cm")}

    def log_odds(self, X: Floats) -> Floats:
        return differences(self.design(X) @ self.coef)

    def _check(self, sizes: Sizes) -> None:
        if len(self.coef) != self.design.projection.shape[1] + 1:
            raise ValueError("its utilities do not have one coefficient for each feature")


def differences(utilities: Floats) -> Floats:
    """The log odds of each pair of labels, of shape (n, m, m)."""
    return utilities[:, :, None] - utilities[:, None, :]


def fit_polynomial(splits: TrainingSplits, degree: int) -> tuple[Utilities, Floats]:
    """Linear or quadratic utilities. The penalty is estimated once, on all the rows."""
    m = splits.Y.shape[1]
    design = Design.polynomial(splits.X, splits.weights, degree, max(2, _MAX_UNKNOWNS // m))
    Z = design(splits.X)
    coef, penalty = Newton(Z, splits.preferences()).solve(
        np.zeros((Z.shape[1], m)), 1.0, adapt=True
    )
    held_out = [
        Z[rows] @ Newton(Z, splits.preferences_without(rows)).solve(coef, penalty, adapt=False)[0]
        for rows in splits.held_out
    ]
    return Utilities(design, coef), differences(np.concatenate(held_out))


def fit_kernel(
    splits: TrainingSplits, relevance: Floats, rng: np.random.Generator
) -> tuple[Utilities, Floats]:
    """Kernel utilities. The penalty is lowered until the held-out loss stops falling."""
    design = Design.kernel(splits.X, splits.weights, relevance, _WIDTH, rng)
    Z = design(splits.X).astype(np.float32)
    training = [splits.preferences_without(rows) for rows in splits.held_out]
    testing = splits.preferences(splits.held_out_rows)
    coefs = [np.zeros((Z.shape[1], splits.Y.shape[1]))] * len(training)
    best: tuple[float, float, Floats, Floats] | None = None
    for penalty in _PENALTIES:
        coefs = [
            descend(Z, preferences, W, penalty)
            for preferences, W in zip(training, coefs, strict=True)
        ]
        held_out = np.concatenate(
            [Z[rows] @ W for rows, W in zip(splits.held_out, coefs, strict=True)]
        )
        loss = log_loss(testing.margins(held_out), testing.weights)
        if best is not None and loss > best[0] * (1 - 5e-4):
            break
        best = loss, penalty, np.mean(coefs, axis=0), held_out
    assert best is not None
    _, penalty, start, held_out = best
    return Utilities(design, descend(Z, splits.preferences(), start, penalty)), differences(
        held_out
    )
