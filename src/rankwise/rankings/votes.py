"""Rankings that hold only the labels they rank, so that their size follows the votes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, ThreeD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel


@dataclass(frozen=True)
class Pairs:
    """Votes between two labels. Each array has an entry for each vote."""

    left: Integers
    right: Integers
    outcomes: Floats  # 1 if the left label won, 0 if the right one did, and 0.5 for a draw.
    weights: Floats
    groups: Integers | None = None


@dataclass(frozen=True)
class Orders:
    """Rankings of any length. Ranking `r` is `labels[starts[r]:starts[r + 1]]`, best first."""

    starts: Integers
    labels: Integers
    tied: Mask  # Whether each entry of `labels` ties with the one before it.
    weights: Floats
    groups: Integers | None = None

    @classmethod
    def of(
        cls,
        Y: Floats,
        weights: Floats,
        groups: Integers | None = None,
        places: Integers | None = None,
    ) -> Self:
        """From a rank matrix. `places[r, j]` is the label of `Y[r, j]`, which is `j` by default."""
        rows, columns = np.nonzero(~np.isnan(Y))
        columns = columns[np.lexsort((Y[rows, columns], rows))]
        positions = Y[rows, columns]
        tied = np.zeros(len(rows), bool)
        tied[1:] = (rows[1:] == rows[:-1]) & (positions[1:] == positions[:-1])
        starts = np.searchsorted(rows, np.arange(len(Y) + 1))
        labels = columns if places is None else places[rows, columns]
        return cls(starts, labels.astype(np.int64), tied, np.array(weights, float), groups)

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    def where(self, kept: Mask) -> "Orders":
        entries = np.repeat(kept, self.lengths)
        starts = np.concatenate([[0], np.cumsum(self.lengths[kept])]).astype(np.int64)
        groups = None if self.groups is None else self.groups[kept]
        return Orders(starts, self.labels[entries], self.tied[entries], self.weights[kept], groups)


@dataclass(frozen=True)
class Votes:
    """Votes between two labels, and the rankings of three labels or more."""

    n_labels: int
    pairs: Pairs
    orders: Orders

    @classmethod
    def of_pairs(cls, pairs: Pairs, n_labels: int) -> Self:
        groups = None if pairs.groups is None else pairs.groups[:0]
        return cls(n_labels, pairs, Orders.of(np.empty((0, 0)), np.empty(0), groups))

    @classmethod
    def of_orders(cls, orders: Orders, n_labels: int) -> Self:
        """A ranking of two labels becomes a pair, and their tie a draw."""
        counts = orders.weights > 0
        two = orders.where(counts & (orders.lengths == 2))
        outcomes = np.where(two.tied[1::2], 0.5, 1.0)
        pairs = Pairs(two.labels[::2], two.labels[1::2], outcomes, two.weights, two.groups)
        return cls(n_labels, pairs, orders.where(counts & (orders.lengths > 2)))

    def reweighted(self, change: Callable[[Floats], Floats]) -> "Votes":
        pairs, orders = self.pairs, self.orders
        return Votes(
            self.n_labels,
            replace(pairs, weights=change(pairs.weights)),
            replace(orders, weights=change(orders.weights)),
        )

    def each_in_a_group(self) -> "Votes":
        """The same votes, each in a group of its own."""
        n, more = len(self.pairs.weights), len(self.orders.weights)
        pairs = replace(self.pairs, groups=np.arange(n))
        return Votes(self.n_labels, pairs, replace(self.orders, groups=n + np.arange(more)))

    @property
    def total(self) -> float:
        """The weight of all the votes and rankings."""
        return float(self.pairs.weights.sum() + self.orders.weights.sum())

    @cached_property
    def by_side(self) -> Floats:
        """(m, m, 3): the weight of the pairs with each left and right label, by their outcome.

        The last axis is a win for the right label, a draw, and a win for the left label.
        """
        m, pairs = self.n_labels, self.pairs
        cells = (pairs.left * m + pairs.right) * 3
        cells += pairs.outcomes > 0
        cells += pairs.outcomes == 1
        counts = np.bincount(cells, pairs.weights, 3 * m * m)
        return counts.astype(float, copy=False).reshape(m, m, 3)

    @cached_property
    def pair_points(self) -> Floats:
        """(m, m): the wins of `i` against `j` among the pairs. A draw is half a win for each."""
        lost, drawn, won = np.moveaxis(self.by_side, 2, 0)
        points: Floats = won + lost.T + (drawn + drawn.T) / 2
        return points

    @cached_property
    def _order_counts(self) -> Floats:
        """(2, m, m): how often the longer rankings list `i` before `j`, strictly and in a tie."""
        counts, orders = np.zeros((2, self.n_labels, self.n_labels)), self.orders
        if len(orders.weights):
            _count_pairs(orders.starts, orders.labels, orders.tied, orders.weights, counts)
        return counts

    @property
    def wins(self) -> Floats:
        """(m, m): the weight of the votes and rankings that put `i` strictly before `j`."""
        wins: Floats = self.by_side[:, :, 2] + self.by_side[:, :, 0].T + self._order_counts[0]
        return wins

    @property
    def ties(self) -> Floats:
        """(m, m): the weight of the votes and rankings that tie `i` and `j`."""
        one_way = self.by_side[:, :, 1] + self._order_counts[1]
        ties: Floats = one_way + one_way.T
        return ties

    @property
    def points(self) -> Floats:
        """(m, m): `wins`, and half of each draw."""
        points: Floats = self.pair_points + self._order_counts[0]
        return points

    @property
    def n_rankings(self) -> Floats:
        """The weight of the votes and rankings that hold each label."""
        weights = np.repeat(self.orders.weights, self.orders.lengths)
        in_orders = np.bincount(self.orders.labels, weights, self.n_labels)
        held: Floats = self.pair_points.sum(axis=0) + self.pair_points.sum(axis=1) + in_orders
        return held


@kernel
def _count_pairs(
    starts: Integers, labels: Integers, tied: Mask, weights: Floats, counts: ThreeD[Floats]
) -> None:
    for row in range(len(weights)):
        check_interrupt()
        for k in range(starts[row], starts[row + 1]):
            is_tie = 1
            for later in range(k + 1, starts[row + 1]):
                is_tie = is_tie if tied[later] else 0
                counts[is_tie, labels[k], labels[later]] += weights[row]
