"""What the linear rankers share: standardised features, and one linear utility for each label."""

from typing import ClassVar

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.odds import expit
from rankwise.core.state import Array
from rankwise.rankers.base import Ranker
from rankwise.rankers.engines.calibration import platt_slope
from rankwise.rankers.engines.holdout import TrainingRows
from rankwise.rankers.engines.preferences import Preferences, linked
from rankwise.rankers.engines.standardizer import Standardizer

# With fewer rows for each feature, the fit to the training rows says little about new rows.
_MIN_ROWS_PER_FEATURE = 3
_MIN_ROWS_TO_HOLD_OUT = 20
_AMPLE_ROWS_PER_FEATURE = 100  # With this many, the training rows are as hard as new ones.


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

    def _needs_held_out_rows(self, rows: TrainingRows) -> bool:
        n, d = rows.X.shape
        is_wide = _MIN_ROWS_TO_HOLD_OUT <= n < _MIN_ROWS_PER_FEATURE * d
        return is_wide or super()._needs_held_out_rows(rows)

    def _holds_out_in_fit(self, rows: TrainingRows) -> bool:
        return is_too_long_to_overfit(rows) or super()._holds_out_in_fit(rows)

    def _pairwise(self, X: Floats) -> Floats:
        utilities = X @ self.coef_.T + self.intercept_
        return np.asarray(expit((utilities[:, :, None] - utilities[:, None, :]) * self.linked_))

    def _positions(self, X: Floats) -> Integers:
        return positions_by(X @ self.coef_.T + self.intercept_)


def is_too_long_to_overfit(rows: TrainingRows) -> bool:
    """Whether a linear model can be calibrated on its own training rows."""
    ranked = np.count_nonzero(~np.isnan(rows.Y), axis=0).mean()
    return bool(ranked >= _AMPLE_ROWS_PER_FEATURE * (rows.X.shape[1] + 1))


def positions_by(scores: Floats) -> Integers:
    """Positions from 1, highest score first. Of two equal labels, the earlier goes first."""
    return np.argsort(-scores, axis=1, kind="stable").argsort(axis=1).astype(np.int64) + 1
