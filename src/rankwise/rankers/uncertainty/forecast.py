"""How sure a prediction is: the tau to expect of it, and its tiers."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.blocks import small_blocks
from rankwise.rankers.training.holdout import HeldOut
from rankwise.rankings.matrix import positions_by
from rankwise.rankings.metrics import kendall_tau


@dataclass(frozen=True)
class Forecast:
    """A ranker's probabilities and predicted rankings for some rows."""

    pairwise: Floats  # (n, m, m): the probability that label i comes before label j.
    positions: Integers  # (n, m): the ranking that it predicts.
    trust: Floats | None = None  # (n,): 1, but down to 0 for a row far outside the training data.
    expected_tau: Floats | None = None  # (n,): given if tau does not count all pairs alike.

    def reliability(self) -> Floats:
        """The expected tau: the mean of `2 P[i, j] - 1` over the pairs with i predicted first."""
        if self.expected_tau is not None:
            return self.expected_tau
        m = self.positions.shape[1]
        ahead = self.positions[:, :, None] < self.positions[:, None, :]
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


_LEVELS = 6  # The steps of confidence, from a probability of 0.5 to one of 1.
_MIN_Z = 4.0  # Smaller departures from an even share are taken as chance.
_PRIOR_PAIRS = 2.0  # Keeps every weight above 0.
_PRIOR_ROWS = 2.0  # Keeps a few rows from moving the expected tau far.


@dataclass(frozen=True)
class ScoredPairs(Part):
    """A pair's weight is a factor for its two predicted places, times one for its confidence.

    Tau counts only the pairs that the true ranking orders. If rankings give only their first few
    labels, those pairs are easier than the others when the rest are tied last, and harder when the
    rest are unknown.
    """

    by_places: Floats
    by_confidence: Floats
    correction: Floats  # The intercept and slope of a line that is added to the expected tau.

    _layout: ClassVar = {
        "by_places": Array("float64", "mm"),
        "by_confidence": Array("float64", "c"),
        "correction": Array("float64", "2"),
    }

    @classmethod
    def of(cls, held_out: HeldOut) -> Self | None:
        """None if no labels tie and all pairs are ordered as often, as after random deletions."""
        Y, pairwise = held_out.Y, held_out.pairwise
        before, pairs = Y[:, :, None] < Y[:, None, :], ~np.eye(Y.shape[1], dtype=bool)
        ordered = before | before.transpose(0, 2, 1)
        if not (scored := ordered.any(axis=(1, 2))).all():
            ordered, pairwise = ordered[scored], pairwise[scored]
        even = cls(np.ones(pairs.shape), np.ones(1), np.zeros(2))
        if_even = even if (np.diff(np.sort(Y, axis=1), axis=1) == 0).any() else None
        if ordered[:, pairs].all():
            return if_even
        (n, m, _), share = ordered.shape, ordered[:, pairs].mean()
        counts, trend = np.zeros((m, m)), np.zeros(n)
        for rows in small_blocks(pairwise):
            places, is_ordered = _places(pairwise[rows]), ordered[rows][:, pairs]
            counts += np.bincount(places.ravel(), ordered[rows].ravel(), m * m).reshape(m, m)
            surplus = is_ordered - is_ordered.mean(axis=1, keepdims=True)
            # This is above 0 if a row's sure pairs count more.
            trend[rows] = (surplus * np.abs(2 * pairwise[rows] - 1)[:, pairs]).sum(axis=1)
        uneven = np.abs(counts - n * share)[pairs].max() > _MIN_Z * np.sqrt(n * share * (1 - share))
        if not uneven and abs(trend.sum()) <= _MIN_Z * np.sqrt(trend @ trend) + 1e-9:
            return if_even

        by_places = (counts + _PRIOR_PAIRS * share) / (n + _PRIOR_PAIRS)
        found, expected = np.full((2, _LEVELS), _PRIOR_PAIRS)
        for rows in small_blocks(pairwise):
            confidence = np.abs(2 * pairwise[rows] - 1)[:, pairs].ravel()
            levels = np.rint(confidence * (_LEVELS - 1)).astype(np.intp)
            usual = by_places.ravel()[_places(pairwise[rows])]
            found += np.bincount(levels, ordered[rows][:, pairs].ravel(), _LEVELS)
            expected += np.bincount(levels, usual[:, pairs].ravel(), _LEVELS)
        return cls(by_places, found / expected, np.zeros(2))

    def corrected(self, held_out: HeldOut) -> Self:
        """With the line that takes the expected tau of held-out rows nearest to their true tau."""
        Y, pairwise, weights, positions = held_out
        positions = usual_places(pairwise) if positions is None else positions
        parts = (Forecast(pairwise[rows], positions[rows]) for rows in small_blocks(pairwise))
        expected = np.concatenate([self.expected_tau(part, 1.0) for part in parts])
        errors = np.asarray(kendall_tau(Y, positions, average=False)) - expected
        weights = (1 if weights is None else weights / weights.mean()) * ~np.isnan(errors)
        terms = np.column_stack([np.ones(len(Y)), expected])
        squares = np.einsum("n,ni,nj->ij", weights, terms, terms) + _PRIOR_ROWS * np.eye(2)
        sums = np.einsum("n,ni->i", weights * np.nan_to_num(errors), terms)
        return replace(self, correction=np.linalg.solve(squares, sums))

    def expected_tau(self, forecast: Forecast, trust: Floats | float) -> Floats:
        """For each row, from probabilities that are those of a pair which does not tie."""
        margins, positions = 2 * forecast.pairwise - 1, forecast.positions
        steps = np.linspace(0, 1, len(self.by_confidence))
        factors = np.interp(np.abs(margins), steps, self.by_confidence)
        weights = self.by_places.ravel()[_places(forecast.pairwise)] * factors
        weights *= positions[:, :, None] < positions[:, None, :]
        found = (margins * weights).sum(axis=(1, 2)) / weights.sum(axis=(1, 2))
        intercept, slope = self.correction
        halfway = (1 + found) / 2  # The line must not turn a likely order into a certain one.
        return np.asarray(found + trust * intercept + slope * found).clip(-1, halfway)

    def _check(self, sizes: Sizes) -> None:
        if not sizes["c"] or min(self.by_places.min(), self.by_confidence.min()) <= 0:
            raise ValueError("the weights of its pairs are not valid")


def usual_places(pairwise: Floats) -> Integers:
    """Positions by the pairs that a label wins, which start as the Kemeny order does if it can."""
    return positions_by((pairwise > 0.5).sum(axis=2) + pairwise.mean(axis=2))


def _places(pairwise: Floats) -> Integers:
    """For each pair, an index into an (m, m) table of the places that its labels should take."""
    expected = pairwise.sum(axis=1).round(9)  # So that rounding errors break no ties.
    places = expected.argsort(axis=1, kind="stable").argsort(axis=1)
    return np.asarray(places[:, :, None] * places.shape[1] + places[:, None, :])
