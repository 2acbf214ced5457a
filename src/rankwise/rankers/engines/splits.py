"""The training rows of `AutoRanker`, split for cross-validation."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.arrays import Floats, Rows
from rankwise.rankers.engines.preferences import Preferences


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

    def preferences(self, rows: Rows | slice = slice(None)) -> Preferences:
        """The preferences of `rows`, which are numbered from 0 in the order given."""
        return Preferences.for_utilities(self.Y[rows], self.weights[rows])

    def preferences_without(self, rows: Rows) -> Preferences:
        """The preferences of all the other rows, which keep their numbers."""
        Y = self.Y.copy()
        Y[rows] = np.nan
        return Preferences.for_utilities(Y, self.weights)
