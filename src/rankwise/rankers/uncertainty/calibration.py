"""Find out how sure a ranker may be, by predicting training rows that were held out from it."""

from copy import copy, deepcopy
from typing import Protocol, cast

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats
from rankwise.core.numerics import bounded, logit
from rankwise.features.encoder import Encoder
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.training.preferences import Preferences, fit_weights
from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankers.uncertainty.training_range import Extent

_N_FOLDS = 4


class Learner(Protocol):
    """What is needed here of a fitted `Ranker`."""

    encoder_: Encoder

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None: ...
    def _pairwise(self, X: Floats) -> Floats: ...
    def _forecast(self, X: Floats) -> Forecast: ...


def in_sample(ranker: Learner, rows: TrainingRows) -> HeldOut:
    """Predict some rows that the ranker has seen, which is fair if it cannot have overfitted."""
    forecast = ranker._forecast(rows.X[some := rows.sample()])
    return HeldOut(rows.Y[some], forecast.pairwise, rows.weights[some], forecast.positions)


def cross_validated(ranker: Learner, rows: TrainingRows) -> HeldOut:
    """Predict some folds of the rows, each by a copy of the ranker fitted without it."""
    # The copy is deep, because the `_fit` of a user's subclass may train one of its parameters.
    spare = deepcopy(ranker, {id(ranker.encoder_): ranker.encoder_})
    parts, enough = [], rows.sample_size
    for fold in rows.folds(_N_FOLDS, enough, rng := np.random.default_rng(0)):
        others, model = np.delete(np.arange(len(rows.X)), fold), copy(spare)
        model._fit(rows.X[others], rows.Y[others], rows.weights[others])
        some = rng.permutation(fold)[:enough]
        X, extent = rows.X[some], Extent.of(rows.X[others])
        forecast = model._forecast(X)
        pairwise = extent.without_extrapolation(forecast.pairwise, X, model._pairwise)
        parts.append(HeldOut(rows.Y[some], pairwise, rows.weights[some], forecast.positions))
    return HeldOut.joined(parts)


def fit_odds_scale(found: HeldOut) -> float:
    """The factor for the log odds, above 0 and at most 1, that fits the held-out rows best."""
    observed = Preferences.for_calibration(found.Y, cast(Floats, found.weights))
    odds = observed.log_odds([_bounded_log_odds(found.pairwise)])
    return float(np.clip(fit_weights(odds, observed.weights)[0], 1e-3, 1))


def with_scaled_odds(pairwise: Floats, scale: float) -> Floats:
    """The probabilities whose log odds are `scale` times those of `pairwise`."""
    return np.asarray(expit(scale * _bounded_log_odds(pairwise)))


def _bounded_log_odds(pairwise: Floats) -> Floats:
    odds = bounded(logit(pairwise))
    return np.asarray((odds - odds.transpose(0, 2, 1)) / 2)
