"""Fit a centre and a theta to each of many weighted sets of incomplete rankings."""

import math

import numpy as np

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rankings.mallows import exhaustive
from rankwise.rankings.mallows.local_search import improve_center
from rankwise.rankings.mallows.marginal import (
    MAX_TIE_ORDERS,
    UNKNOWN,
    Tiers,
    Workspace,
    has_too_many_ties,
)

MAX_LABELS = 24  # The recursion has about 80 states at 16 labels, 500 at 24 and 10,000 at 32.


def exceeded_limit(tiers: Tiers) -> str | None:
    """Say which limit of the exact likelihood these rankings exceed, or return None.

    A row that orders no pair is never fitted, so it does not count.
    """
    if tiers.shape[1] > MAX_LABELS and (tiers[tiers.max(axis=1) > 0] == UNKNOWN).any():
        return (
            f"The exact likelihood of incomplete rankings is limited to {MAX_LABELS} labels, "
            f"and there are {tiers.shape[1]}."
        )
    if (rows := np.flatnonzero(has_too_many_ties(tiers))).size:
        return (
            f"Row {rows[0] + 1:,} has both unknown labels and ties that can be ordered in more "
            f"than {MAX_TIE_ORDERS:,} ways, which is the limit of the exact likelihood."
        )
    return None


def check_limits(tiers: Tiers, way_out: str) -> None:
    """Refuse rankings that exceed a limit. `way_out` is the sentence that says what to do."""
    if problem := exceeded_limit(tiers):
        raise InputError(f"{problem} {way_out}")


class MallowsFitter:
    """Fits Mallows models to weighted subsets of fixed rankings. Equal rankings are merged."""

    def __init__(self, tiers: Tiers) -> None:
        self.tiers = tiers = np.ascontiguousarray(tiers)
        as_bytes = tiers.view(f"V{tiers.shape[1] * tiers.itemsize}").ravel()
        _, first, kind = np.unique(as_bytes, return_index=True, return_inverse=True)
        self._first_equal = first[kind]
        self._grid = exhaustive.grid_for(tiers)

    def fit(
        self,
        members: Integers,
        weights: Floats,
        starts: Integers,
        *,
        reach: int,
        want_theta: bool = True,
        keep_unranked: bool = False,
    ) -> tuple[Integers, Floats]:
        """Return the centre of each set, in positions, and its theta.

        Args:
            members, weights: (n_sets, size): the rankings in each set.
            starts: (n_sets, m): each set's pairwise consensus, in positions. It breaks ties, and
                starts the local search.
            reach: How far the local search moves a label at a time.
            want_theta: Without it, thetas may be NaN.
            keep_unranked: Fit also the labels that no member ranks. Otherwise they keep their
                positions in `starts`, since the likelihood would use them only to widen gaps.
        """
        (n_sets, size), m = members.shape, self.tiers.shape[1]
        centers, thetas = starts.copy(), np.empty(n_sets)
        space = Workspace.of(m, None if m <= MAX_LABELS else 1)
        slots = np.full(len(self.tiers), -1)
        patterns, ints = np.empty((size, m), np.int16), np.empty((3, m), np.int64)
        scratch = slots, patterns, np.empty(size), ints
        sets = self.tiers, self._first_equal, members, weights
        search = keep_unranked, want_theta, self._grid, reach
        _fit_each(*sets, *search, space, *scratch, centers, thetas)
        return centers, thetas

    def fit_locally(self, start: Integers, weights: Floats) -> tuple[Integers, float]:
        """Fit one model to all the rankings by local search, moving labels any distance.

        Each ranking must order a pair and have a positive weight.
        """
        m, labels, distinct = len(start), start.argsort(), np.unique(self._first_equal)
        patterns = np.ascontiguousarray(self.tiers[distinct][:, labels])
        if _all_agree(patterns):
            return start, -math.inf
        totals = np.bincount(self._first_equal, weights)[distinct].astype(np.float64)
        order = np.empty(m, np.int64)
        space = Workspace.of(m, None if m <= MAX_LABELS else 1)
        theta = improve_center(patterns, totals, m, m, True, space, order)
        return labels[order].argsort() + 1, theta


@kernel
def _fit_each(
    tiers: TwoD[Tiers],
    first_equal: Integers,
    members: TwoD[Integers],
    weights: TwoD[Floats],
    keep_unranked: bool,
    want_theta: bool,
    grid: exhaustive.LikelihoodGrid,
    reach: int,
    space: Workspace,
    slots: Integers,
    patterns: TwoD[Tiers],
    totals: Floats,
    ints: TwoD[Integers],
    centers: TwoD[Integers],
    thetas: Floats,
) -> None:
    """Fit each set, by exhaustive search if there are few labels, and otherwise by local search."""
    m = tiers.shape[1]
    labels, places, order = ints[0], ints[1], ints[2]
    for s in range(len(members)):
        check_interrupt()
        n = 0
        for k in range(members.shape[1]):
            row = first_equal[members[s, k]]
            if weights[s, k] > 0 and _orders_a_pair(tiers[row]):
                if slots[row] < 0:
                    slots[row], totals[n] = n, 0.0
                    for j in range(m):
                        patterns[n, j] = tiers[row, j]
                    n += 1
                totals[slots[row]] += weights[s, k]
        for k in range(members.shape[1]):
            slots[first_equal[members[s, k]]] = -1

        n_free = _to_patterns(patterns[:n], centers[s], keep_unranked, labels, places, order)
        if n == 0 or _all_agree(patterns[:n]):
            thetas[s] = -math.inf if n else 0.0
            continue
        if m <= exhaustive.MAX_LABELS:
            thetas[s] = exhaustive.search_all(
                patterns[:n], totals[:n], n_free, want_theta, grid, space, order
            )
        else:
            thetas[s] = improve_center(
                patterns[:n], totals[:n], n_free, reach, want_theta, space, order
            )
        for p in range(m):
            centers[s, labels[order[p]]] = places[p]


@inner_kernel
def _orders_a_pair(tiers: Tiers) -> bool:
    found = False
    for tier in tiers:
        found |= tier > 0
    return found


@inner_kernel
def _to_patterns(
    patterns: Tiers,
    center: Integers,
    keep_unranked: bool,
    labels: Integers,
    places: Integers,
    scratch: Integers,
) -> int:
    """Turn rows of tiers into patterns, in place, and return the number of labels to fit.

    Those labels come first, in the centre's order. The others go last, where they change no
    probability. `labels` and `places` receive each entry's label and its position in the centre.
    """
    m = len(center)
    for label in range(m):
        scratch[center[label] - 1] = label
    n_free = n_fixed = 0
    for label in scratch:
        is_free = keep_unranked
        for v in range(len(patterns)):
            is_free |= patterns[v, label] != UNKNOWN
        p = n_free if is_free else m - 1 - n_fixed
        labels[p], places[p] = label, center[label]
        n_free, n_fixed = n_free + is_free, n_fixed + (not is_free)
    for v in range(len(patterns)):
        for p in range(m):
            scratch[p] = patterns[v, labels[p]]
        for p in range(m):
            patterns[v, p] = scratch[p]
    return n_free


@kernel
def _all_agree(patterns: TwoD[Tiers]) -> bool:
    """Whether no pattern contradicts the centre, so that theta = -inf makes them all certain."""
    for v in range(len(patterns)):
        highest = 0
        for tier in patterns[v]:
            if UNKNOWN < tier < highest:
                return False
            highest = max(highest, tier)
    return True
