"""Fit a ranker, and calibrate its probabilities on held-out rows."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from functools import cache
from typing import cast

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.notes import collect_warnings
from rankwise.core.numerics import expit
from rankwise.rankers.forecaster import Forecaster, bounded_log_odds
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.training.preferences import Preferences, fit_weights
from rankwise.rankers.uncertainty.best_label import BestCalibration
from rankwise.rankers.uncertainty.forecast import ScoredPairs
from rankwise.rankers.uncertainty.training_range import Extent, UnseenCells

_N_FOLDS = 4  # For a ranker that holds out no rows by itself.
_MIN_COPIES = 0.05  # If a smaller share of the rows are related, no rows are held out for them.
_MIN_ROWS_TO_REFIT, _MAX_ROWS_TO_REFIT = 10, 20_000  # To calibrate `predict_best` after `fit`.


class CalibratedForecaster(Forecaster):
    """The private part of `Ranker` that learns from encoded rows how sure it may be."""

    def _learn_and_calibrate(self, rows: TrainingRows) -> None:
        self._waiting: HeldOut | tuple[CalibratedForecaster, TrainingRows] | None = None
        held_out = cache(self._learn(rows))
        if _leaves_pairs_open(rows.Y) and (scored_pairs := ScoredPairs.of(held_out())):
            self.scored_pairs_ = scored_pairs
        self.extent_, self.unseen_ = Extent.of(rows.X), UnseenCells.of(rows.X, self.encoder_)
        # `predict_best` is calibrated on first use, so that `fit` and `predict` do not wait for it.
        if self._holds_out_in_fit(rows):
            self._waiting = held_out().thinned(2 * rows.sample_size)
        elif len(rows.X) >= _MIN_ROWS_TO_REFIT:  # The copy is safe from a later `set_params`.
            self._waiting = copy(self), rows.copied(_MAX_ROWS_TO_REFIT)

    @abstractmethod
    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        """Learn from positions Y, with NaN for unknown, and weights above 0."""

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, and return a function that predicts some training rows, held out if possible.

        A ranker that holds out rows by itself overrides this, and keeps `rows.groups` together.
        """
        self._fit(rows.X, rows.Y, rows.weights)
        if not self._needs_held_out_rows(rows):

            def in_sample() -> HeldOut:
                forecast = self._forecast(rows.X[some := rows.sample()])
                return HeldOut(
                    rows.Y[some], forecast.pairwise, rows.weights[some], forecast.positions
                )

            return in_sample

        found = self._cross_validated(rows)
        odds = bounded_log_odds(found.pairwise)
        observed = Preferences.for_calibration(found.Y, cast(Floats, found.weights))
        scale = fit_weights(observed.log_odds([odds]), observed.weights)[0]
        self.odds_scale_ = float(np.clip(scale, 1e-3, 1))
        return lambda: found._replace(pairwise=expit(self.odds_scale_ * odds))

    def _cross_validated(self, rows: TrainingRows) -> HeldOut:
        """Predict some folds of the rows, each by a copy of the ranker fitted without it."""
        parts, enough = [], rows.sample_size
        for fold in rows.folds(_N_FOLDS, enough, rng := np.random.default_rng(0)):
            others, model = np.delete(np.arange(len(rows.X)), fold), copy(self)
            model._fit(rows.X[others], rows.Y[others], rows.weights[others])
            some = rng.permutation(fold)[:enough]
            X, extent = rows.X[some], Extent.of(rows.X[others])
            forecast = model._forecast(X)
            pairwise = extent.without_extrapolation(forecast.pairwise, X, model._pairwise)
            parts.append(HeldOut(rows.Y[some], pairwise, rows.weights[some], forecast.positions))
        return HeldOut.joined(parts)

    def _holds_out_in_fit(self, rows: TrainingRows) -> bool:
        """Whether the rows that `_learn` predicts are held out, and cost little.

        If not, `fit` keeps a copy of the rows for `_held_out_after_fit`.
        """
        return hasattr(self, "odds_scale_")

    def _held_out_after_fit(self, rows: TrainingRows) -> HeldOut:
        """The predictions that calibrate `predict_best`, if `fit` made none."""
        return self._cross_validated(rows)

    def _best(self) -> BestCalibration:
        """The calibration of `predict_best`. A model from format 1 gets the default one."""
        self._require_fitted("encoder_")
        waiting = getattr(self, "_waiting", None)  # Read first, as another thread may clear it.
        if waiting and not hasattr(self, "best_calibration_"):
            if not isinstance(waiting, HeldOut):
                as_fitted, rows = waiting
                with collect_warnings():  # `fit` has issued them.
                    waiting = as_fitted._held_out_after_fit(rows)
            self.best_calibration_ = BestCalibration.of(waiting)
            self._waiting = None
        return vars(self).get("best_calibration_") or BestCalibration.default(
            len(self.label_names_)
        )

    def _needs_held_out_rows(self, rows: TrainingRows) -> bool:
        """Whether `_fit` would overrate its evidence, so that its log odds must be scaled down."""
        return rows.n_groups <= (1 - _MIN_COPIES) * len(rows.X)


def _leaves_pairs_open(Y: Floats) -> bool:
    """Whether some row ties two labels, or leaves one unknown."""
    return not (np.diff(np.sort(Y, axis=1), axis=1) > 0).all()
