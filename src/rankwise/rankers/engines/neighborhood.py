"""From a query's nearest rankings to its own: by their votes, or by their likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers
from rankwise.core.kernels import kernel
from rankwise.core.limits import check_pairs
from rankwise.rankers.engines.nearest import Nearest
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.mallows import spread
from rankwise.rankings.mallows.likelihood import MallowsFitter
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

_TIE_BREAK = 1e-7  # The weight of the whole training set beside the neighbours', which sum to 1.
PRIOR_VOTES = (0.05, 0.5, 5.0)  # The same, in neighbours, for a probability.
_REACH = 1
TOO_MANY_TO_TUNE = "Give fewer labels, or set `n_neighbors`, `weights` and `inference` yourself."


@dataclass(frozen=True)
class Electorate:
    """The training rankings."""

    tiers: Tiers
    weights: Floats
    prior: Floats  # (m, m): the share of the training set that puts i before j.

    @cached_property
    def is_plain(self) -> bool:
        """Whether all are complete and strict, so that the Kemeny order is the likeliest centre."""
        return bool((self.tiers.max(axis=1) == self.tiers.shape[1] - 1).all())

    @cached_property
    def rankings(self) -> MallowsFitter:
        return MallowsFitter(self.tiers)


class Neighborhoods:
    """The k nearest rankings of each query, weighted."""

    def __init__(self, electorate: Electorate, nearest: Nearest, k: int, weighting: str) -> None:
        """By distance, a neighbour weighs `(1 - d / D)^2`, where D is the distance of the first row
        left out. That needs no scale, and no row's weight jumps as it enters."""
        check_pairs(len(nearest.rows), len(electorate.prior), TOO_MANY_TO_TUNE)
        self.electorate = electorate
        self.rows = np.ascontiguousarray(nearest.rows[:, :k])
        weights = electorate.weights[self.rows]
        if weighting == "distance":
            beyond = nearest.distances[:, min(k, nearest.rows.shape[1] - 1), None]
            closeness = (beyond - nearest.distances[:, :k]) / np.where(beyond > 0, beyond, 1)
            weights *= closeness * closeness + 1e-4
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        self.votes = np.zeros((len(self.rows), *electorate.prior.shape))
        _count_votes(electorate.tiers, self.rows, self.weights, self.votes)

    @cached_property
    def consensus(self) -> Integers:
        """The Kemeny order of the votes. The training set settles what they leave open."""
        return predicted_positions(self.votes + _TIE_BREAK * self.electorate.prior)

    def centers(self, inference: str) -> Integers:
        if inference == "votes" or self.electorate.is_plain:
            return self.consensus
        return self._fit(_REACH, want_theta=False)[0]

    def mallows(self, inference: str) -> tuple[Integers, Floats]:
        if inference == "likelihood" and not self.electorate.is_plain:
            return self._fit(_REACH, want_theta=True)
        return self.consensus, spread.theta_for_votes(self.votes, self.consensus)

    def log_odds(self) -> list[Floats]:
        """Of each pair's votes, drawn towards the training set's by each of `PRIOR_VOTES`."""
        one_vote = (self.weights**2).sum(axis=1)[:, None, None] * self.electorate.prior
        wins = (np.log(self.votes + n_votes * one_vote) for n_votes in PRIOR_VOTES)
        return [logs - logs.transpose(0, 2, 1) for logs in wins]

    def pairwise(self, slopes: Floats) -> Floats:
        """Each pair's probability, from a weighted sum of `log_odds`."""
        terms = zip(slopes, self.log_odds(), strict=True)
        return np.asarray(expit(sum(slope * odds for slope, odds in terms)))

    def _fit(self, reach: int, want_theta: bool) -> tuple[Integers, Floats]:
        rankings = self.electorate.rankings
        return rankings.fit(
            self.rows, self.weights, self.consensus, reach=reach, want_theta=want_theta
        )


@kernel
def _count_votes(tiers: Tiers, rows: Integers, weights: Floats, votes: Floats) -> None:
    m = tiers.shape[1]
    for q in range(len(rows)):
        for k in range(rows.shape[1]):
            row, weight = rows[q, k], weights[q, k]
            for i in range(m):
                tier = tiers[row, i]
                cast = weight * (tier != UNKNOWN)
                for j in range(m):
                    votes[q, i, j] += cast * (tier < tiers[row, j])
