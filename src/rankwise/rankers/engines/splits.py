"""The training rows of `AutoRanker`, split for cross-validation."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.arrays import Floats, Rows
from rankwise.rankers.engines.pair_losses import PairLoss, pair_loss


@dataclass(frozen=True)
class TrainingSplits:
    """The training rows, and the parts of them that are held out, one part at a time."""

    X: Floats
    Y: Floats
    weights: Floats
    held_out: list[Rows]

    @property
    def held_out_rows(self) -> Rows:
        """The rows of all the parts, part by part."""
        return np.concatenate(self.held_out)

    def pairs(self, rows: Rows | slice = slice(None)) -> PairLoss:
        """The loss on `rows`, which are numbered from 0 in the order given."""
        return pair_loss(self.Y[rows], self.weights[rows])

    def pairs_without(self, rows: Rows) -> PairLoss:
        """The loss on all the other rows, which keep their numbers."""
        Y = self.Y.copy()
        Y[rows] = np.nan
        return pair_loss(Y, self.weights)
