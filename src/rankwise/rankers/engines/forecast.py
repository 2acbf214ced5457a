"""How sure a prediction is, from its pairwise probabilities alone."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError


@dataclass(frozen=True)
class Forecast:
    """A ranker's probabilities and predicted rankings for some rows."""

    pairwise: Floats  # (n, m, m): the probability that label i comes before label j.
    positions: Integers  # (n, m): the ranking that it predicts.
    trust: Floats | None = None  # (n,): 1, but down to 0 for a row far outside the training data.
    pair_weights: Floats | None = None  # (n, m, m): how likely tau is to count each pair.

    def reliability(self) -> Floats:
        """The expected tau: the mean of `2 P[i, j] - 1` over the pairs with i predicted first."""
        m = self.positions.shape[1]
        ahead = self.positions[:, :, None] < self.positions[:, None, :]
        if self.pair_weights is not None:
            weights = self.pair_weights * ahead
            expected = ((2 * self.pairwise - 1) * weights).sum(axis=(1, 2))
            return np.asarray(expected / weights.sum(axis=(1, 2)))
        right: Floats = (self.pairwise * ahead).sum(axis=(1, 2)) / (m * (m - 1) / 2)
        return 2 * right - 1

    def tiers(self, confidence: float) -> Integers:
        """The finest positions with ties in which i is before j only if `P[i, j] >= confidence`.

        Where `P[j, i]` falls short, i can be no later than j. Labels on a cycle of such bounds tie
        in every valid answer, and no others need to, so these tiers order the most pairs. Their
        order is forced too, except for even odds at confidence 0.5, where the prediction decides.
        """
        m = self.positions.shape[1]
        no_later = (self.pairwise.transpose(0, 2, 1) < confidence) | np.eye(m, dtype=bool)
        for k in range(m):  # Warshall's transitive closure.
            no_later |= no_later[:, :, k, None] & no_later[:, None, k, :]
        # Along a bound, the first part of this key never falls and the second grows, except within
        # a tier. The third, a tier's first label, separates tiers that no bound joins.
        latest = (no_later * self.positions[:, :, None]).max(axis=1)
        first_label = (no_later & no_later.transpose(0, 2, 1)).argmax(axis=1)
        key = (latest * (m + 1) + no_later.sum(axis=1)) * m + first_label
        return np.asarray(1 + (key[:, :, None] < key[:, None, :]).sum(axis=1), dtype=np.int64)


def check_confidence(confidence: Any) -> None:
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) <= 1:
        raise InputError(
            f"`confidence={confidence!r}` is out of range: give a probability from 0.5 to 1."
        )
