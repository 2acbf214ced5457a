"""Rankings taken apart into preferences: in this row, that label comes before that other."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from rankwise.rankers.inputs import Floats


@dataclass(frozen=True)
class Preferences:
    """Every strictly ordered pair of labels, row by row. Unknown and tied pairs give none."""

    rows: NDArray[np.intp]
    winners: NDArray[np.intp]
    losers: NDArray[np.intp]
    weights: Floats
    n_labels: int

    @classmethod
    def of(cls, Y: Floats, weights: Floats) -> Self:
        """The preferences in the positions Y, each with the weight of its row."""
        found = np.nonzero(Y[:, :, None] < Y[:, None, :])
        rows, winners, losers = map(np.ascontiguousarray, found)
        return cls(rows, winners, losers, weights[rows], Y.shape[1])

    def margins(self, utilities: Floats) -> Floats:
        """How far each winner's utility is above its loser's."""
        return utilities[self.rows, self.winners] - utilities[self.rows, self.losers]

    def compared(self) -> NDArray[np.bool_]:
        """Which pairs of labels some row orders, either way."""
        seen = np.zeros((self.n_labels, self.n_labels), dtype=bool)
        seen[self.winners, self.losers] = True
        return seen | seen.T


def linked(compared: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which pairs of labels a chain of comparisons joins. Nothing is known about the others."""
    groups = connected_components(compared, directed=False)[1]
    return np.asarray(groups[:, None] == groups)
