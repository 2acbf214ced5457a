"""Which pairs of labels a true ranking is likely to order. Tau counts only those.

If rankings give only their first few labels, the pairs that count are easier than the others when
the rest are tied last, and harder when the rest are unknown.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.engines.holdout import HeldOut

_LEVELS = 6  # The steps of confidence, from a probability of 0.5 to one of 1.
_MIN_Z = 4.0  # Smaller departures from an even share are taken as chance.
_PRIOR_PAIRS = 2.0  # Keeps every weight above 0.


@dataclass(frozen=True)
class ScoredPairs(Part):
    """A pair's weight is a factor for its two predicted places, times one for its confidence."""

    by_places: Floats
    by_confidence: Floats

    _layout: ClassVar = {
        "by_places": Array("float64", "mm"),
        "by_confidence": Array("float64", "c"),
    }

    @classmethod
    def of(cls, held_out: HeldOut) -> Self | None:
        """None if every pair is as likely to be ordered, as with labels deleted at random."""
        Y, pairwise = held_out.Y, held_out.pairwise
        ordered = np.abs(Y[:, :, None] - Y[:, None, :]) > 0
        scored, pairs = ordered.any(axis=(1, 2)), ~np.eye(Y.shape[1], dtype=bool)
        ordered, pairwise = ordered[scored], pairwise[scored]
        if ordered[:, pairs].all():
            return None
        (n, m, _), share = ordered.shape, ordered[:, pairs].mean()
        places = _places(pairwise)
        counts = np.bincount(places.ravel(), ordered.ravel(), m * m).reshape(m, m)
        by_places = (counts + _PRIOR_PAIRS * share) / (n + _PRIOR_PAIRS)

        confidence = np.abs(2 * pairwise - 1)[:, pairs]
        surplus = ordered[:, pairs] - ordered[:, pairs].mean(axis=1, keepdims=True)
        trend = (surplus * confidence).sum(axis=1)  # Above 0 if a row's sure pairs count more.
        uneven = np.abs(counts - n * share)[pairs].max() > _MIN_Z * np.sqrt(n * share * (1 - share))
        if not uneven and abs(trend.sum()) <= _MIN_Z * np.sqrt(trend @ trend) + 1e-9:
            return None
        levels = np.rint(confidence * (_LEVELS - 1)).astype(np.intp).ravel()
        found, expected = (
            np.bincount(levels, values[:, pairs].ravel(), _LEVELS) + _PRIOR_PAIRS
            for values in (ordered, by_places.ravel()[places])
        )
        return cls(by_places, found / expected)

    def weights(self, pairwise: Floats) -> Floats:
        """The weight of each pair in each row, of shape (n, m, m)."""
        steps = np.linspace(0, 1, len(self.by_confidence))
        factors = np.interp(np.abs(2 * pairwise - 1), steps, self.by_confidence)
        return np.asarray(self.by_places.ravel()[_places(pairwise)] * factors)

    def _check(self, sizes: Sizes) -> None:
        if not sizes["c"] or min(self.by_places.min(), self.by_confidence.min()) <= 0:
            raise ValueError("the weights of its pairs are not valid")


def _places(pairwise: Floats) -> Integers:
    """For each pair, an index into an (m, m) table of the places that its labels should take."""
    expected = pairwise.sum(axis=1).round(9)  # So that rounding errors break no ties.
    places = expected.argsort(axis=1, kind="stable").argsort(axis=1)
    return np.asarray(places[:, :, None] * places.shape[1] + places[:, None, :])
