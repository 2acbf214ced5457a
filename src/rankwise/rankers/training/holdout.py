"""The training rows, and which of them must be held out together."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.errors import InputError
from rankwise.rankers.training.copies import Copies, first_rows, number_rows
from rankwise.rankings.matrix import group_codes

_SAMPLE_ROWS, _SAMPLE_PAIRS = 1_000, 1 << 20
_MIN_RELATED = 0.05  # As a share of the rows.


class HeldOut(NamedTuple):
    """The true positions of some training rows, and the probabilities predicted for them."""

    Y: Floats
    pairwise: Floats
    weights: Floats | None = None  # None if they are equal.
    positions: Integers | None = None  # None if the ranker predicts the Kemeny order.

    @classmethod
    def joined(cls, parts: list["HeldOut"]) -> "HeldOut":
        """The rows of all the parts, which must have every field."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def thinned(self, most: int) -> "HeldOut":
        """At most that many of the rows, evenly spaced."""
        step = max(1, -(-len(self.Y) // most))
        return HeldOut._make(
            part if part is None else np.ascontiguousarray(part[::step]) for part in self
        )


@dataclass(frozen=True)
class TrainingRows:
    """Encoded rows of positive weight, in which one row may stand for several copies."""

    X: Floats
    Y: Floats
    weights: Floats
    groups: Rows | None  # Numbered from 0. None if each row is a group of its own.
    places: Rows  # For each row that was given, the row here that stands for it.

    @classmethod
    def of(cls, X: Floats, Y: Floats, weights: Floats, groups: Rows | None, *, merge: bool) -> Self:
        """A table that is given k times is kept once. Other copies share a group.

        With `merge`, they also become one row, with the sum of their weights.
        """
        copies = Copies.find(X, Y, groups)
        places = copies.exact if merge else copies.repeats
        groups = copies.related if groups is None else groups
        if places.max() + 1 < len(X):
            kept, times = first_rows(places), len(X) // (copies.repeats.max() + 1)
            X, Y, groups = X[kept], Y[kept], groups[kept]
            weights = np.bincount(places, weights) / times
        return cls(X, Y, weights, groups if 1 < groups.max() + 1 < len(X) else None, places)

    @property
    def n_groups(self) -> int:
        return len(self.X) if self.groups is None else int(self.groups.max()) + 1

    @property
    def are_related(self) -> bool:
        """Whether so many rows share a group that they are clearly less evidence than they seem."""
        return self.n_groups <= (1 - _MIN_RELATED) * len(self.X)

    @property
    def leaves_pairs_open(self) -> bool:
        """Whether some row ties two labels, or leaves one unknown."""
        return not (np.diff(np.sort(self.Y, axis=1), axis=1) > 0).all()

    @property
    def have_ties(self) -> bool:
        return bool((np.diff(np.sort(self.Y, axis=1), axis=1) == 0).any())

    @property
    def sample_size(self) -> int:
        """How many rows are enough to check probabilities. With many labels, fewer are."""
        return max(20, min(_SAMPLE_ROWS, _SAMPLE_PAIRS // self.Y.shape[1] ** 2))

    def sample(self) -> Rows:
        """That many random rows, the same each time."""
        return np.random.default_rng(0).permutation(len(self.X))[: self.sample_size]

    def at_most(self, most: int) -> Self:
        """At most that many random rows, the same each time."""
        some = np.sort(np.random.default_rng(0).permutation(len(self.X))[:most])
        groups = None if self.groups is None else number_rows(self.groups[some])
        return type(self)(
            self.X[some], self.Y[some], self.weights[some], groups, np.arange(len(some))
        )

    def folds(self, n_folds: int, enough: int, rng: np.random.Generator) -> list[Rows]:
        """Random folds of whole groups, but only as many as it takes to hold `enough` rows."""
        parts = np.array_split(rng.permutation(self.n_groups), min(n_folds, self.n_groups))
        if self.groups is None:
            return parts[: -(-enough // len(parts[0]))]
        folds: list[Rows] = []
        while parts and sum(map(len, folds)) < enough:
            folds.append(np.flatnonzero(np.isin(self.groups, parts.pop(0))))
        return folds


def training_groups(groups: Any, used: Mask) -> Rows | None:
    """The codes of the `groups` given to `fit`, for the rows that are `used`."""
    if groups is None:
        return None
    codes = group_codes(groups, len(used))[used]
    if np.ptp(codes) == 0:
        raise InputError(
            "All the rows are in one group, so none can be held out. Give at least two groups, "
            "or fit without groups."
        )
    return number_rows(codes)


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
