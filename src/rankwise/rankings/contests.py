"""Contests: votes, choices and rankings in one form, whose size follows the votes.

A contest is one row of the data. It has an entry for each label that takes part.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, TwoD
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel

MAX_PAIRS = 50_000_000  # Of different pairs of labels that meet. Each takes about 100 bytes.


class Pairing(NamedTuple):
    """A slot for each two labels that meet, in the order in which a contest lists them.

    If there are more meetings than pairs of labels, `slots` is empty, and the slot of `i` and `j`
    is `i * n_labels + j`. Otherwise it has the slot of each meeting, contest by contest.
    """

    first: Integers
    second: Integers
    slots: Integers


@dataclass(frozen=True)
class Contests:
    """Contest `r` has the entries from `starts[r]` up to `starts[r + 1]`."""

    n_labels: int
    starts: Integers
    labels: Int32s
    # In a ranking, more points are better. Otherwise they are the entry's share of the one win.
    points: Floats
    weights: Floats  # Of each contest.
    # (entries - contests, effects): those of each entry less those of its contest's last entry,
    # which has no row here. Only such differences matter.
    covariates: Floats
    groups: tuple[Integers, ...] = ()  # For each kind of group, each contest's group.
    are_rankings: bool = False

    @classmethod
    def of_pairs(
        cls,
        n_labels: int,
        left: Integers,
        right: Integers,
        outcomes: Floats,
        weights: Floats,
        differences: Floats | None = None,
        groups: tuple[Integers, ...] = (),
    ) -> Self:
        """An outcome is the left label's share of the win. `differences` are left less right."""
        n = len(left)
        labels, points = np.empty(2 * n, np.int32), np.empty(2 * n)
        labels[::2], labels[1::2], points[::2] = left, right, outcomes
        np.subtract(1, outcomes, out=points[1::2])
        covariates = np.empty((n, 0)) if differences is None else np.ascontiguousarray(differences)
        starts = np.arange(0, 2 * n + 1, 2)
        return cls(n_labels, starts, labels, points, weights, covariates, groups)

    @classmethod
    def of_counts(
        cls, n_labels: int, left: Integers, right: Integers, halves: Integers, counts: Floats
    ) -> Self:
        """Pairs whose outcome is in halves of a win. Equal votes become one, if they are many."""
        if 3 * n_labels**2 < len(left):
            keys: Integers = left * n_labels
            keys += right
            keys *= 3
            keys += halves
            totals = np.asarray(np.bincount(keys, counts), np.float64)
            keys = np.flatnonzero(totals).astype(np.int64)
            (left, right), halves, counts = np.divmod(keys // 3, n_labels), keys % 3, totals[keys]
        return cls.of_pairs(n_labels, left, right, halves / 2, counts)

    @classmethod
    def of_positions(
        cls,
        n_labels: int,
        Y: Floats,
        weights: Floats,
        places: Integers | None = None,
        starts: Integers | None = None,
        covariates: Floats | None = None,
        groups: tuple[Integers, ...] = (),
    ) -> Self:
        """From a rank matrix, or from a flat `Y` whose rows begin at `starts`, and are not empty.

        Each cell of a flat `Y` has its label in `places`, and may have a row of `covariates`. If no
        row tells more than its one winner, the rows are choices, and a row of three or more with no
        winner is left out.
        """
        Y = Y.ravel()
        starts = np.arange(0, len(Y) + 1, n_labels) if starts is None else starts
        firsts, widths, is_held = starts[:-1], np.diff(starts), ~np.isnan(Y)
        is_first = np.fmin.reduceat(Y, firsts).repeat(widths) == Y
        is_last = np.fmax.reduceat(Y, firsts).repeat(widths) == Y
        n_held, n_first, n_last = (np.add.reduceat(x, firsts) for x in (is_held, is_first, is_last))
        names_winner = (n_first == 1) & (n_last == n_held - 1)
        kept = (n_held > 1) & (weights > 0)
        is_telling = kept & (n_held > 2) & (n_first < n_held)
        are_rankings = not names_winner[is_telling].all()
        if not are_rankings:
            kept &= is_telling | (n_held == 2)
        cells = np.flatnonzero(is_held & kept.repeat(widths))
        starts = np.concatenate([[0], np.cumsum(n_held[kept])])
        values = np.empty((len(cells), 0)) if covariates is None else covariates[cells]
        lasts = starts[1:] - 1
        return cls(
            n_labels,
            starts,
            (cells % n_labels if places is None else places[cells]).astype(np.int32),
            -Y[cells] if are_rankings else is_first[cells] / n_first[kept].repeat(n_held[kept]),
            weights[kept],
            np.delete(values - values[lasts].repeat(n_held[kept], axis=0), lasts, axis=0),
            tuple(one[kept] for one in groups),
            are_rankings,
        )

    @property
    def are_pairs(self) -> bool:
        return len(self.labels) == 2 * len(self.weights)

    @cached_property
    def rows(self) -> Integers:
        """The contest of each entry."""
        return np.repeat(np.arange(len(self.weights)), np.diff(self.starts))

    @cached_property
    def pairing(self) -> Pairing:
        m, n_meetings = self.n_labels, len(self.weights)
        if not self.are_pairs:
            lengths = np.diff(self.starts)
            n_meetings = int(lengths @ (lengths - 1)) // 2
        if min(m * m, n_meetings) > MAX_PAIRS:
            raise InputError(
                f"Up to {min(m * m, n_meetings):,} pairs of labels meet, and the limit is "
                f"{MAX_PAIRS:,}. Check that the labels are not identifiers, or keep fewer of them."
            )
        if m * m <= n_meetings:
            return Pairing(*np.divmod(np.arange(m * m), m), np.empty(0, np.int64))
        keys = np.empty(n_meetings, np.int64)
        _list_meetings(self.starts, self.labels, m, keys)
        distinct, slots = np.unique(keys, return_inverse=True)
        return Pairing(*np.divmod(distinct, m), slots)

    @cached_property
    def tally(self) -> tuple[Floats, Floats]:
        """The first label's wins, losses and ties in each slot, and the weight on each label."""
        results, held = np.zeros((len(self.pairing.first), 3)), np.zeros(self.n_labels)
        arrays = self.starts, self.labels, self.points, self.weights, self.pairing.slots
        _tally(*arrays, self.are_rankings, results, held)
        return results, held

    def points_table(self, tie: float = 0.5) -> Any:
        """The sparse table of each label's wins against each other, where a tie counts as `tie`."""
        (first, second, _), (won, lost, tied) = self.pairing, self.tally[0].T
        shape = self.n_labels, self.n_labels
        table = csr_array((won + tie * tied, (first, second)), shape)
        return table + csr_array((lost + tie * tied, (second, first)), shape)

    def summed(self) -> "Contests":
        """Contests of the same likelihood without covariates: where it can, one for each slot."""
        if not (self.are_pairs or self.are_rankings):
            return replace(self, covariates=self.covariates[:, :0].copy(), groups=())
        (first, second, _), results = self.pairing, self.tally[0]
        totals = results.sum(axis=1)
        met: Mask = totals > 0
        shares = (results[met, 0] + results[met, 2] / 2) / totals[met]
        return Contests.of_pairs(self.n_labels, first[met], second[met], shares, totals[met])

    def with_covariates(self, covariates: Floats) -> "Contests":
        changed = replace(self, covariates=covariates)
        vars(changed).update(pairing=self.pairing, tally=self.tally)
        return changed


@kernel
def _list_meetings(starts: Integers, labels: Int32s, n_labels: int, keys: Integers) -> None:
    meeting = 0
    for row in range(len(starts) - 1):
        for a in range(starts[row], starts[row + 1]):
            for b in range(a + 1, starts[row + 1]):
                keys[meeting] = labels[a] * n_labels + labels[b]
                meeting += 1


@kernel
def _tally(
    starts: Integers,
    labels: Int32s,
    points: Floats,
    weights: Floats,
    slots: Integers,
    are_rankings: bool,
    results: TwoD[Floats],
    held: Floats,
) -> None:
    """A choice says nothing about two labels that were both passed over."""
    meeting = 0
    for row in range(len(weights)):
        if row % 256 == 0:
            check_interrupt()
        for a in range(starts[row], starts[row + 1]):
            held[labels[a]] += weights[row]
            for b in range(a + 1, starts[row + 1]):
                slot = slots[meeting] if len(slots) else labels[a] * len(held) + labels[b]
                meeting += 1
                if are_rankings or points[a] + points[b] > 0:
                    result = (points[a] < points[b]) + 2 * (points[a] == points[b])
                    results[slot, result] += weights[row]
