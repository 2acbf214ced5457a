"""The figures to read: each side's order, the pairs that change, and what could have been seen."""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.arrays import Floats, Mask
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.matrix import near_one, preference_counts
from rankwise.subgroups.content import Change, Sensitivity
from rankwise.subgroups.contrasts import contrasts_of, z_needed
from rankwise.subgroups.inputs import Settings, WeightedRankings
from rankwise.subgroups.space import Space

MAX_CHANGES = 5
_SHARES = (0.5, 0.2, 0.05)
_Z_OF_POWER = 0.8416  # The normal quantile of 80%.


class Side:
    """The rankings of some rows, as the weight and the number of votes for each pair's winner."""

    def __init__(self, votes: WeightedRankings, rows: Mask) -> None:
        own = votes.take(rows)
        self.wins = preference_counts(own.Y, own.weights)
        counts = preference_counts(own.Y, own.copies)
        self.n_votes: Floats = counts + counts.T

    @property
    def shares(self) -> Floats:
        """`[i, j]` is how often i comes before j, or NaN if no row orders them."""
        met, shares = self.wins + self.wins.T, np.full(self.wins.shape, np.nan)
        np.divide(self.wins, met, out=shares, where=met > 0)
        return shares

    def distance(self, other: "Side") -> float:
        """The sum of the squared differences in shares, less what chance adds to it."""
        met = (self.n_votes > 0) & (other.n_votes > 0)
        (p, n), (q, k) = ((side.shares[met], side.n_votes[met]) for side in (self, other))
        pooled = (p * n + q * k) / (n + k)
        return max(0.0, float(((p - q) ** 2 - pooled * (1 - pooled) * (1 / n + 1 / k)).sum()))

    def order(self, labels: Sequence[str]) -> list[str]:
        """The Kemeny order of the labels that these rows compare."""
        met = np.flatnonzero(self.n_votes.any(axis=1))
        if not len(met):
            return []
        wins = near_one(self.wins[np.ix_(met, met)].ravel())[0].reshape(1, len(met), len(met))
        return [labels[k] for k in met[predicted_positions(wins)[0].argsort()]]

    def changes(self, others: "Side", labels: Sequence[str]) -> list[Change]:
        """The pairs by their change in share, less two standard errors of a share of one half.

        So a pair with few votes does not lead by chance. After the first, it must exceed them.
        """
        own, other = self.shares, others.shares
        with np.errstate(divide="ignore"):
            clear = own - other - np.sqrt(1 / self.n_votes + 1 / others.n_votes)
        gaining = np.argwhere(own > other)
        pairs = gaining[np.argsort(-clear[tuple(gaining.T)], kind="stable")[:MAX_CHANGES]]
        figures = own, other, self.n_votes, others.n_votes
        return [
            Change(labels[i], labels[j], *(float(figure[i, j]) for figure in figures))
            for k, (i, j) in enumerate(pairs.tolist())
            if k == 0 or clear[i, j] > 0
        ]


def sensitivity(space: Space, settings: Settings) -> list[Sensitivity]:
    """The changes that a rule of one typical condition shows 4 times in 5, by a normal model.

    They are for the median label and pair, and for votes that are evenly split.
    """
    if not len(space.ranges):
        return []
    votes, c = space.votes, contrasts_of(space.votes)
    m = c.n_labels
    wins = preference_counts(votes.Y, votes.weights)
    met, counts = wins + wins.T, preference_counts(votes.Y, c.squared_weights)
    counts += counts.T
    # How much the correlation of a label's votes within a row multiplies their variance.
    alone = np.divide(4 * wins * wins.T, met, out=np.zeros((m, m)), where=met > 0).sum(axis=1)
    together = np.einsum("r,rc->c", c.weights, c.variances[:, :m])
    factors = np.divide(together, alone, out=np.ones(m), where=alone > 0)
    ranked = met.any(axis=1)
    errors = (
        np.median(np.sqrt(factors * counts.sum(axis=1))[ranked] / met.sum(axis=1)[ranked]),
        np.median(np.sqrt(counts[met > 0]) / met[met > 0]),
    )
    firsts = np.unique(space.ranges[:, 0], return_index=True)[1]
    cost = float(np.median(space.costs[firsts])) + space.length_cost(1, settings.max_length)
    needed = [z_needed(n, math.log(settings.alpha) - cost) for n in (m, max(c.n_pairs, 1))]

    def change(share: float, z: float, error: float) -> float | None:
        z += _Z_OF_POWER
        found = z * error * math.sqrt(c.inflation / (share * (1 - share))) / 2
        is_reachable = share * votes.copies.sum() >= settings.min_rows and (
            votes.groups is None or share * (len(c.unit_starts) - 1) > z * z / 2
        )
        return float(found) if found <= 0.5 and is_reachable else None

    return [
        Sensitivity(share, *(change(share, *pair) for pair in zip(needed, errors, strict=True)))
        for share in _SHARES
    ]
