"""Predict in blocks of rows, with less confidence in rows unlike the training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.estimator import Estimator
from rankwise.core.limits import check_pairs
from rankwise.core.notes import Note, warn
from rankwise.core.numerics import expit, logit
from rankwise.core.wording import counted, listed
from rankwise.features.encoder import Encoder
from rankwise.rankers.uncertainty.forecast import Forecast, ScoredPairs
from rankwise.rankers.uncertainty.training_range import HALF_TRUST, Extent, UnseenCells, trust_at
from rankwise.rankings.kemeny.search import predicted_positions

Result = TypeVar("Result", bound=NDArray[Any] | tuple[NDArray[Any], ...])
RowChoice = NDArray[np.intp] | slice

ALL_ROWS = slice(None)
_BLOCK_ROWS = 4096
_BLOCK_PAIRS = 1 << 22  # With many labels, blocks shrink to hold this many probabilities.
_MAX_LOG_ODDS = 30.0


class Forecaster(Estimator, ABC):
    """The private part of `Ranker` that turns `_pairwise` into a `Forecast` for any rows.

    `Ranker.fit` sets the attributes. Only the first two are in every fitted model.
    """

    encoder_: Encoder
    label_names_: list[str]
    extent_: Extent
    unseen_: UnseenCells
    scored_pairs_: ScoredPairs
    odds_scale_: float

    @abstractmethod
    def _pairwise(self, X: Floats) -> Floats:
        """The probability that label i comes before label j: (n_rows, n_labels, n_labels)."""

    def _positions(self, X: Floats) -> Integers:
        """The ranking of highest expected tau."""
        return predicted_positions(self._pairwise(X))

    def _forecast(self, X: Floats) -> Forecast:
        pairwise = self._pairwise(X)
        if type(self)._positions is Forecaster._positions:  # Avoid computing `pairwise` twice.
            return Forecast(pairwise, predicted_positions(pairwise))
        return Forecast(pairwise, self._positions(X))

    def _probabilities(self, X: Floats) -> Floats:
        """What `predict_pairwise` gives for a block."""
        return self._adjusted(self._pairwise(X), X)[0]

    def _adjusted_forecast(self, X: Floats) -> Forecast:
        raw = self._forecast(X)
        pairwise, trust = self._adjusted(raw.pairwise, X)
        weights = self.scored_pairs_.weights(pairwise) if hasattr(self, "scored_pairs_") else None
        return Forecast(pairwise, raw.positions, trust, weights)

    def _adjusted(self, pairwise: Floats, X: Floats) -> tuple[Floats, Floats]:
        """The probabilities that the training rows support, and the trust in each row.

        Each step moves a probability towards 0.5 and never past it, so `predict` needs none.
        """
        if not hasattr(self, "extent_"):
            return pairwise, np.ones(len(X))
        unseen = self.unseen_.find(X)
        pairwise = self.extent_.without_extrapolation(pairwise, X, self._pairwise)
        pairwise = self.unseen_.averaged(pairwise, X, unseen, self._pairwise)
        if getattr(self, "odds_scale_", 1) < 1:
            pairwise = expit(self.odds_scale_ * bounded_log_odds(pairwise))
        trust = trust_at(self.extent_.distances(X, unseen))
        if (far := trust < 1).any():
            pairwise = pairwise.astype(np.float64)
            pairwise[far] = 0.5 + trust[far, None, None] * (pairwise[far] - 0.5)
        return pairwise, trust

    def _far_rows(self, X: Floats) -> Mask:
        """The rows that lose more than half of their reliability."""
        return self.extent_.distances(X, self.unseen_.find(X)) > HALF_TRUST

    def _warn_of_far_rows(self, X: Floats) -> None:
        if not hasattr(self, "extent_"):
            return
        if not (far := join_blocks([*map(self._far_rows, self._blocks(X))])).any():
            return
        names = [column.name for column in self.encoder_.columns for _ in range(column.width)]
        beyond = np.flatnonzero(self.extent_.far_features(X[far]))
        columns = list(dict.fromkeys(names[feature] for feature in beyond))
        cause = f"values of {listed(columns)}" if columns else "combination of values"
        text = (
            f"Far outside the training data: {far.sum():,} of {counted(len(X), 'row')}, starting "
            f"with row {far.argmax() + 1:,}. The order predicted for such a row may be wrong, so "
            f"its reliability is lowered. Check the {cause}, or train on rows like these."
        )
        warn(Note(text, "rows-outside-training", severity="warning", columns=columns))

    def _in_blocks(
        self,
        function: Callable[[Floats], Result],
        X: Any,
        rows: RowChoice = ALL_ROWS,
        *,
        keeps_pairs: bool = False,
    ) -> Result:
        """Encode X, and join what `function` gives for each block of its rows."""
        features = self._encoded(X)[rows]
        if keeps_pairs:
            check_pairs(len(features), len(self.label_names_), "Give fewer rows at a time.")
        if len(features) == 0:
            raise InputError("X has no rows. Give at least one row to predict.")
        self._warn_of_far_rows(features)
        return join_blocks([function(block) for block in self._blocks(features)])

    def _encoded(self, X: Any) -> Floats:
        self._require_fitted("encoder_")
        return self.encoder_.transform(X, owner=type(self).__name__)

    def _blocks(self, X: Floats) -> list[Floats]:
        size = max(1, min(_BLOCK_ROWS, _BLOCK_PAIRS // len(self.label_names_) ** 2))
        return [X[i : i + size] for i in range(0, len(X), size)]


def bounded_log_odds(pairwise: Floats) -> Floats:
    odds = logit(pairwise).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    return np.asarray((odds - odds.transpose(0, 2, 1)) / 2)


def join_blocks(parts: list[Result]) -> Result:
    """Join the results for blocks of rows, each of which is an array or a tuple of arrays."""
    if isinstance(parts[0], tuple):
        return cast(Result, tuple(map(np.concatenate, zip(*parts, strict=True))))
    return cast(Result, np.concatenate(parts))
