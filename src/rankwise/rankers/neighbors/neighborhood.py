"""Predict a query's ranking from those of its neighbours, by their votes or their likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.limits import check_pairs
from rankwise.rankers.neighbors.nearest import Nearest
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.mallows import spread
from rankwise.rankings.mallows.likelihood import MallowsFitter
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

_TIE_BREAK = 1e-7  # The weight of the whole training set. The neighbours' weights sum to 1.
PRIOR_VOTES = (0.05, 0.5, 5.0)  # Its weights in a probability, as numbers of neighbours.
_REACH = 1
TUNING_ADVICE = "Give fewer labels, or set `n_neighbors`, `weights` and `inference` yourself."


@dataclass(frozen=True)
class TrainingRankings:
    """The training rankings, with the weight of each."""

    tiers: Tiers
    weights: Floats
    prior: Floats  # (m, m): the share of the training set that puts i before j.
    groups: Integers | None = None  # Rows that are left out together, numbered from 0.

    @cached_property
    def largest_group(self) -> int:
        return 1 if self.groups is None else int(np.bincount(self.groups).max())

    @cached_property
    def are_complete(self) -> bool:
        """Whether all are complete and strict, so that the Kemeny order is the likeliest centre."""
        return bool((self.tiers.max(axis=1) == self.tiers.shape[1] - 1).all())

    @cached_property
    def rankings(self) -> MallowsFitter:
        return MallowsFitter(self.tiers)


class Neighborhoods:
    """The k nearest rankings of each query, weighted."""

    def __init__(
        self, training: TrainingRankings, nearest: Nearest, k: int, weighting: str
    ) -> None:
        """With "distance", a neighbour at distance d has the weight `(1 - d / D)^2`.

        D is the distance of the nearest row that is left out. So the weights need no scale, and a
        row that becomes a neighbour starts with almost no weight.
        """
        check_pairs(len(nearest.rows), len(training.prior), TUNING_ADVICE)
        self.training = training
        self.rows = np.ascontiguousarray(nearest.rows[:, :k])
        weights = training.weights[self.rows]
        if weighting == "distance":
            beyond = nearest.distances[:, min(k, nearest.rows.shape[1] - 1), None]
            closeness = (beyond - nearest.distances[:, :k]) / np.where(beyond > 0, beyond, 1)
            weights *= closeness * closeness + 1e-4
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        self.votes = np.zeros((len(self.rows), *training.prior.shape))
        _count_votes(training.tiers, self.rows, self.weights, self.votes)

    @cached_property
    def consensus(self) -> Integers:
        """The Kemeny order of the votes. The whole training set breaks their ties."""
        return predicted_positions(self.votes + _TIE_BREAK * self.training.prior)

    def centers(self, inference: str) -> Integers:
        if inference == "votes" or self.training.are_complete:
            return self.consensus
        return self._fit(_REACH, want_theta=False)[0]

    def mallows(self, inference: str) -> tuple[Integers, Floats]:
        if inference == "likelihood" and not self.training.are_complete:
            return self._fit(_REACH, want_theta=True)
        return self.consensus, spread.theta_for_votes(self.votes, self.consensus)

    def log_odds(self) -> list[Floats]:
        """The log odds of the votes, shrunk towards the training set's by each of `PRIOR_VOTES`."""
        one_vote = (self.weights**2).sum(axis=1)[:, None, None] * self.training.prior
        wins = (np.log(self.votes + n_votes * one_vote) for n_votes in PRIOR_VOTES)
        return [logs - logs.transpose(0, 2, 1) for logs in wins]

    def pairwise(self, slopes: Floats) -> Floats:
        """Each pair's probability, from a weighted sum of `log_odds`."""
        terms = zip(slopes, self.log_odds(), strict=True)
        return np.asarray(expit(sum(slope * odds for slope, odds in terms)))

    def _fit(self, reach: int, want_theta: bool) -> tuple[Integers, Floats]:
        rankings = self.training.rankings
        return rankings.fit(
            self.rows, self.weights, self.consensus, reach=reach, want_theta=want_theta
        )


@kernel
def _count_votes(
    tiers: TwoD[Tiers], rows: TwoD[Integers], weights: TwoD[Floats], votes: ThreeD[Floats]
) -> None:
    m = tiers.shape[1]
    for q in range(len(rows)):
        if m > 32:
            check_interrupt()
        for k in range(rows.shape[1]):
            # Unsigned, so that numba does not test for a negative index.
            row, weight = np.uint64(rows[q, k]), weights[q, k]
            for i in range(m):
                tier = tiers[row, i]
                cast = weight * (tier != UNKNOWN)
                for j in range(m):
                    votes[q, i, j] += cast * (tier < tiers[row, j])
