"""The chances of a win, a tie and a loss between two labels.

The strengths give each pair's share of the points, and one more number gives its ties. A pair's own
record then corrects those as far as the records differ from the model by more than chance.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers


@dataclass(frozen=True)
class HeadToHead:
    strengths: Floats
    tie_rate: float  # That of two equal labels.
    pairs: Integers  # (pairs, 2): the labels that met,
    shares: Floats  # the share of the points of the first,
    ties: Floats  # and their chance of a tie.

    @classmethod
    def of(
        cls, strengths: Floats, pairs: Integers, results: Floats, held: Floats | None, worth: float
    ) -> Self:
        """`results` has each pair's wins, losses and ties, each `worth` so many independent ones.

        If they come from rankings, `held` counts those of each label, and the records correct the
        shares as well as the ties.
        """
        n = results.sum(axis=1)
        won, _, tied = results.T / n
        shares = expit(strengths[pairs[:, 0]] - strengths[pairs[:, 1]])
        if held is not None:
            # Each label's place in a ranking explains a third of the variance of a pair's result.
            # The strengths have absorbed that, as far as they rest on the same rankings.
            left = 1 - np.minimum(n[:, None] / held[pairs], 1).sum(axis=1) / 3
            variances = shares * (1 - shares) - _ties(shares, _tie_rate(shares, tied, n)) / 4
            shares = _shrunk(won + tied / 2, shares, left * variances, n * worth)
        rate = _tie_rate(shares, tied, n)
        ties = _ties(shares, rate)
        ties = _shrunk(tied, ties, ties * (1 - ties), n * worth)
        return cls(strengths, rate, pairs, shares, ties)

    def among_first(self, n: int) -> Self:
        """The same chances for only the first labels."""
        kept = (self.pairs < n).all(axis=1)
        pairs, shares, ties = self.pairs[kept], self.shares[kept], self.ties[kept]
        return replace(self, strengths=self.strengths[:n], pairs=pairs, shares=shares, ties=ties)

    def all_shares(self) -> Floats:
        shares: Floats = expit(self.strengths[:, None] - self.strengths)
        first, second = self.pairs.T
        shares[first, second], shares[second, first] = self.shares, 1 - self.shares
        return shares

    def chances(self, label: int) -> tuple[Floats, Floats, Floats]:
        """That this label wins, ties and loses against each label."""
        shares = expit(self.strengths[label] - self.strengths)
        ties = _ties(shares, self.tie_rate)
        met, is_second = np.nonzero(self.pairs == label)
        others = self.pairs[met, 1 - is_second]
        shares[others] = np.where(is_second, 1 - self.shares[met], self.shares[met])
        ties[others] = self.ties[met]
        ties = np.minimum(ties, 2 * np.minimum(shares, 1 - shares))
        return shares - ties / 2, ties, 1 - shares - ties / 2


def _ties(shares: Floats, rate: float) -> Floats:
    """The chance of a tie, if `tie**2` is in proportion to `win * loss` (Davidson, 1970).

    Here `win + tie / 2` is the share, and equal labels tie at the `rate`.
    """
    even = 4 * shares * (1 - shares)
    root = np.sqrt(rate**2 * np.maximum(1 - even, 0) + even * (1 - rate) ** 2)
    return np.asarray(even * rate / np.maximum(rate + root, 1e-300))


def _tie_rate(shares: Floats, tied: Floats, n: Floats) -> float:
    """The rate at which the expected number of ties is the observed one, or else the nearest."""

    def excess(rate: float) -> float:
        return float((n * (_ties(shares, rate) - tied)).sum())

    if not tied.any():
        return 0.0
    return float(brentq(excess, 0, 1)) if excess(1) > 0 else 1.0


def _shrunk(observed: Floats, expected: Floats, variances: Floats, n: Floats) -> Floats:
    """Empirical Bayes for shares of `n` results, each of which has one of the `variances`.

    The true shares vary around the expected ones with `spread` times the largest variance that a
    share can have. `spread` comes from the method of moments, in which one result says nothing.
    """
    largest, noise, weights = expected * (1 - expected), variances / n, np.maximum(n - 1, 0)
    excess = (weights * ((observed - expected) ** 2 - noise)).sum()
    room = (weights * (largest - noise)).sum()
    spread = np.clip(excess / room, 0, 1) if room > 0 else 0
    trust = spread * largest / np.maximum(spread * largest + (1 - spread) * noise, 1e-300)
    return np.asarray(expected + trust * (observed - expected))
