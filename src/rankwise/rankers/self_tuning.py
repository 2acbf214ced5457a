"""The base of the rankers that hold out rows by themselves, to tune and calibrate."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from rankwise.core.arrays import Floats
from rankwise.rankers.base import Ranker
from rankwise.rankers.training.holdout import HeldOut, TrainingRows


class HoldOutRanker(Ranker):
    """A ranker that tunes and calibrates itself on held-out rows, and so writes `_learn`."""

    _merges_copies: ClassVar = True

    @abstractmethod
    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, holding out each of `rows.groups` as a whole."""

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        return True

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        self._learn(TrainingRows.of(X, Y, weights, None, merge=True))
