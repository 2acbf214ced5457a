"""The part of every ranker that fits on encoded rows, and calibrates its probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import ClassVar

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.core.estimator import Estimator
from rankwise.core.notes import collect_warnings
from rankwise.core.numerics import one_blas_thread
from rankwise.core.shapes import share
from rankwise.features.encoder import Encoder
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.uncertainty import calibration
from rankwise.rankers.uncertainty.best_label import BestCalibration
from rankwise.rankers.uncertainty.forecast import Forecast, ScoredPairs
from rankwise.rankers.uncertainty.ties import Ties
from rankwise.rankers.uncertainty.training_range import Extent, UnseenCells, as_trusted, trust_at
from rankwise.rankings.kemeny.search import predicted_positions

MIN_REFIT_ROWS, _MAX_REFIT_ROWS = 10, 20_000  # For the folds that calibrate a ranker.
SHARED_LAYOUT = {
    "extent_": Extent,
    "unseen_": UnseenCells,
    "odds_scale_": share,
    "best_calibration_": BestCalibration,
    "scored_pairs_?": ScoredPairs,  # Only if rankings order some pairs more often than others.
    "ties_?": Ties,  # Only if the training rankings have ties.
}


class CalibratedLearner(Estimator, ABC):
    """The part of a `Ranker` that sees only matrices of finite floats."""

    encoder_: Encoder
    scored_pairs_: ScoredPairs
    ties_: Ties

    _merges_copies: ClassVar = False  # Whether copies reach `_learn` as one row of more weight.
    _calibrates_best = True  # `evaluate` turns it off in its own copies, which predict no best.

    @abstractmethod
    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        """Learn from positions Y, with NaN for unknown, and weights above 0."""

    @abstractmethod
    def _pairwise(self, X: Floats) -> Floats:
        """The probability that label i comes before label j: (n_rows, n_labels, n_labels)."""

    def _positions(self, X: Floats) -> Integers:
        """The ranking of highest expected tau."""
        return predicted_positions(self._pairwise(X))

    def _fit_and_calibrate(
        self, X: Floats, Y: Floats, weights: Floats, groups: Rows | None
    ) -> None:
        rows = TrainingRows.of(X, Y, weights, groups, merge=self._merges_copies)
        self.odds_scale_ = 1.0
        with one_blas_thread():
            learned = cache(self._learn(rows))
            self.extent_, self.unseen_ = Extent.of(rows.X), UnseenCells.of(rows.X, self.encoder_)
            self._calibrate(rows, learned, cache(partial(self._fair_predictions, rows, learned)))

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, and return a function that predicts some training rows, held out if possible."""
        self._fit(rows.X, rows.Y, rows.weights)
        if not self._overrates_evidence(rows):
            return partial(calibration.in_sample, self, rows)
        found = calibration.cross_validated(self, rows)
        self.odds_scale_ = scale = calibration.fit_odds_scale(found)
        return lambda: found._replace(pairwise=calibration.with_scaled_odds(found.pairwise, scale))

    def _overrates_evidence(self, rows: TrainingRows) -> bool:
        """Whether `_fit` would be too sure, so that its log odds must be scaled down."""
        return rows.are_related

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        """Whether the rows that `_learn` predicts are as hard as new ones."""
        return self._overrates_evidence(rows)

    def _calibrate(
        self, rows: TrainingRows, learned: Callable[[], HeldOut], fair: Callable[[], HeldOut | None]
    ) -> None:
        """Fit the tau to expect, the sharing of ties, and the chances of being best."""
        if rows.leaves_pairs_open and (scored_pairs := ScoredPairs.of(learned())):
            self.scored_pairs_ = (
                scored_pairs.corrected(found) if (found := fair()) else scored_pairs
            )
        if rows.have_ties and (ties := Ties.of(fair() or learned())):
            self.ties_ = ties
        if self._calibrates_best:
            self.best_calibration_ = (
                BestCalibration.of(found._replace(pairwise=self._shared(found.pairwise)))
                if (found := fair())
                else BestCalibration.default(rows.Y.shape[1])
            )

    def _fair_predictions(
        self, rows: TrainingRows, learned: Callable[[], HeldOut]
    ) -> HeldOut | None:
        """The rows that `_learn` has predicted, or else folds of their own, if there are enough."""
        if self._learn_is_fair(rows):
            return learned().thinned(2 * rows.sample_size)
        if len(rows.X) >= MIN_REFIT_ROWS:
            # The whole fit has issued the warnings. A fold may be too small for a user's estimator.
            with collect_warnings(), suppress(ValueError):
                return self._predict_held_out(rows.at_most(_MAX_REFIT_ROWS))
        return None

    def _predict_held_out(self, rows: TrainingRows) -> HeldOut:
        return calibration.cross_validated(self, rows)

    def _forecast(self, X: Floats) -> Forecast:
        pairwise = self._pairwise(X)
        if type(self)._positions is CalibratedLearner._positions:  # Compute `pairwise` once.
            return Forecast(pairwise, predicted_positions(pairwise))
        return Forecast(pairwise, self._positions(X))

    def _probabilities(self, X: Floats) -> Floats:
        """What `predict_pairwise` gives for a block."""
        return self._shared(*self._adjusted(self._pairwise(X), X))

    def _shared(self, pairwise: Floats, trust: Floats | float = 1.0) -> Floats:
        return self.ties_.shared(pairwise, trust) if hasattr(self, "ties_") else pairwise

    def _adjusted(self, pairwise: Floats, X: Floats) -> tuple[Floats, Floats]:
        """The probabilities that the training rows support, and the trust in each row.

        Each step moves a probability towards 0.5 and never past it, so `predict` needs none.
        """
        unseen = self.unseen_.find(X)
        pairwise = self.extent_.without_extrapolation(pairwise, X, self._pairwise)
        pairwise = self.unseen_.averaged(pairwise, X, unseen, self._pairwise)
        if self.odds_scale_ < 1:
            pairwise = calibration.with_scaled_odds(pairwise, self.odds_scale_)
        trust = trust_at(self.extent_.distances(X, unseen))
        return as_trusted(pairwise, trust), trust

    def _calibrated_forecast(self, X: Floats) -> Forecast:
        """All that the `predict` methods need to know of a block."""
        raw, scored_pairs = self._forecast(X), getattr(self, "scored_pairs_", None)
        pairwise, trust = self._adjusted(raw.pairwise, X)
        untied = Forecast(pairwise, raw.positions)
        tau = scored_pairs.expected_tau(untied, trust) if scored_pairs else untied.reliability()
        return Forecast(self._shared(pairwise, trust), raw.positions, trust, tau)
