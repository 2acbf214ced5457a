"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that split on pairs of labels.

A row's *ballot* has an entry for each pair of labels: +1, -1 or 0 for before, after or tied, and
NaN if it does not rank both. So a tie counts as evidence that neither comes first, and an unknown
pair does not count. Any other numbers can serve as ballots too.

The features stand in a random order, and a node tries one random cut on each of a *run* of them.
The innermost loops go along the run, so that the processor does the tries side by side.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, Rows, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel

Singles = NDArray[np.float32]
# Loops are vectorised only if no index can count from the end, so the indices have no sign.
Indices = NDArray[np.uint32]

FEATURE, CHILD, FIRST, STOP = range(4)  # The columns of `nodes`. A leaf's child is 0.
_MAX_LEAF_SIZE = 32  # Even rows that all agree are split to this size, to keep leaves local.
_MAX_PAIRS = 256  # With more, each batch of trees learns from a random choice of them.
_IN_BAG = 0.7  # The share of the rows that choose a tree's splits.
_RANGE_ROWS, _MAX_STEP = 64, 8  # A large node finds a feature's range in a part of its rows.
_BLOCK = 8  # So many columns of tallies are added up in one pass.
_SHORT_RUN, _LONG_RUN = 16, 32
_LINE = np.uint64(_LONG_RUN)  # `_grow` works in lines of this length, with a cell for each try.
_LOW, _HIGH, _CUT, _SCORE = (_LINE * np.uint64(k) for k in range(4))


class Trees(NamedTuple):
    """Some trees, one after the other."""

    sizes: Integers  # (n_trees,): the number of nodes in each.
    nodes: Int32s  # (n_nodes, 4). The second child follows the first.
    cuts: Singles  # (n_nodes,): a row goes to the second child if its feature is above this.
    rows: Int32s  # (n_trees, n_rows): all training rows, with a node's in `[first:stop]`.
    in_bag: Mask  # (n_trees, n_rows): the rows that chose the splits.


@dataclass(frozen=True)
class Grower:
    """The training rows, laid out for growing trees."""

    table: Singles  # The features in `order`, which starts again so that any may begin a run.
    order: Int32s
    weights: Singles
    groups: Rows  # The rows of a group are all in a tree's bag, or all out of it.

    @classmethod
    def of(cls, X: Floats, weights: Floats, groups: Rows, rng: np.random.Generator) -> Self:
        order = rng.permutation(d := X.shape[1]).astype(np.int32)
        padded = np.vstack([X, X[:1]], dtype=np.float32)  # The last row has no tallies.
        table = padded.take(np.resize(order, d + _run_length(d) - 1), axis=1)
        return cls(table, order, weights.astype(np.float32), groups)

    def grow(
        self, ballots: Singles, tries: Integers, leaf_size: int, rng: np.random.Generator
    ) -> Trees:
        """A tree for each number in `tries`. Its splits are the best of about so many random ones.

        A node of at most `leaf_size` rows is not split.
        """
        n, n_trees = len(ballots), len(tries)
        draws = rng.random((n_trees, self.groups.max() + 1))
        last = max(1, round(_IN_BAG * draws.shape[1])) - 1
        in_bag = (draws <= np.partition(draws, last)[:, last, None]).take(self.groups, axis=1)
        rows = np.arange(n, dtype=np.int32)[None].repeat(n_trees, axis=0)
        sizes, most = np.zeros(n_trees, np.int64), 2 * n * n_trees
        nodes, cuts = np.zeros((most, 4), np.int32), np.zeros(most, np.float32)
        tallies, masses = _tallies(ballots, self.weights, rng)
        work, sums = (np.empty(_LONG_RUN * k, np.float32) for k in (4, tallies.shape[1]))
        runs = [_run_length(min(n_tries, len(self.order))) for n_tries in tries]
        given = self.table, self.order, tallies, masses, in_bag, np.c_[tries, runs], leaf_size
        seed, members = rng.integers(2**62), np.empty(n + 4, np.uint32)
        end = _grow(*given, seed, members, work, sums, sizes, nodes, cuts, rows)
        return Trees(sizes, nodes[:end].copy(), cuts[:end].copy(), rows, in_bag)


def pair_ballots(Y: Floats, rng: np.random.Generator) -> Singles:
    """The ballot of each row, of shape (n_rows, n_pairs)."""
    first, second = np.triu_indices(Y.shape[1], 1)
    pairs, by_label = rng.permutation(len(first))[:_MAX_PAIRS], np.ascontiguousarray(Y.T)
    ballots = np.empty((len(pairs), len(Y)), np.float32)
    for ballot, i, j in zip(ballots, first[pairs], second[pairs], strict=True):
        np.sign(by_label[j] - by_label[i], out=ballot)
    return ballots.T


def is_sampled(n_labels: int) -> bool:
    """Whether `pair_ballots` leave some pairs out."""
    return n_labels * (n_labels - 1) // 2 > _MAX_PAIRS


def _run_length(n_tries: int) -> int:
    return _SHORT_RUN if n_tries < (_SHORT_RUN + _LONG_RUN) // 2 else _LONG_RUN


def _tallies(
    ballots: Singles, weights: Singles, rng: np.random.Generator
) -> tuple[Singles, Indices]:
    """What a split adds up: each row's weighted values, then the weights that they have.

    Also return the column of each value's weight. Ballots without gaps share one weight, and are
    added with random signs into a few values. That keeps squared errors on average (Charikar, Chen
    and Farach-Colton, 2002), so a try costs the same for any number of labels.
    """
    (n, n_values), unknown = ballots.shape, np.isnan(ballots)
    if unknown.any():
        values, known = np.where(unknown, 0, ballots), ~unknown
        masses = n_values + np.arange(n_values)
    else:
        # The factors differ a little, so that two ballots that differ never give the same values.
        factors = rng.uniform(0.9, 1.1, n_values) * np.sign(rng.random(n_values) - 0.5)
        order, folded = rng.permutation(n_values), np.zeros((min(n_values, _BLOCK - 1), n), "f4")
        for some in np.split(order, range(len(folded), n_values, len(folded))):
            folded[: len(some)] += ballots.T[some] * factors[some, None].astype(np.float32)
        values, known = folded.T, np.ones((n, 1), bool)
        masses = np.full(len(folded), len(folded))
    tallies = np.zeros((n + 1, (masses[-1] // _BLOCK + 1) * _BLOCK), np.float32)
    np.multiply(values, weights[:, None], out=tallies[:n, : masses[0]])
    np.multiply(known, weights[:, None], out=tallies[:n, masses[0] : masses[-1] + 1])
    return tallies, masses.astype(np.uint32)


@kernel
def _grow(
    table: TwoD[Singles],
    order: Int32s,
    tallies: TwoD[Singles],
    masses: Indices,
    in_bag: TwoD[Mask],
    tries: TwoD[Integers],
    leaf_size: int,
    seed: int,
    members: Indices,
    work: Singles,
    sums: Singles,
    sizes: Integers,
    nodes: TwoD[Int32s],
    cuts: Singles,
    rows: TwoD[Int32s],
) -> int:
    """Grow trees into the last four arrays, and return the number of nodes.

    `tries` holds each tree's number of tries and the length of its runs. A split's score is
    `sum(values)^2 / sum(weights)`, added over both sides and all values. The highest score gives
    the lowest squared error. The steps are local functions, which compile faster than kernels.
    """

    def agree(n: int) -> bool:
        """Whether the `n` members that have a value all have the same one."""
        p, same = 0, True
        while same and p < len(masses):
            i, value, mass = 0, np.float32(0), np.float32(0)
            while same and i < n:
                other, other_mass = tallies[members[i], p], tallies[members[i], masses[p]]
                same = abs(other * mass - value * other_mass) <= 1e-6 * abs(other * mass)
                if other_mass > 0:
                    value, mass = other, other_mass
                i += 1
            p += 1
        return same

    def find_ranges(n: int, step: int, start: np.uint64, run: np.uint64) -> None:
        for j in range(run):
            work[_LOW + j], work[_HIGH + j], work[_SCORE + j] = np.inf, -np.inf, 0
        for i in range(0, n, step):
            row = members[i]
            for j in range(run):
                value, low, high = table[row, start + j], work[_LOW + j], work[_HIGH + j]
                work[_LOW + j] = value if value < low else low
                work[_HIGH + j] = value if value > high else high

    def add_up(n: int, start: np.uint64, run: np.uint64) -> None:
        """Sum the tallies of the members above each cut, four members at a time."""
        for cell in range(len(sums)):
            sums[cell] = 0
        members[n] = members[n + 1] = members[n + 2] = len(table) - 1
        for i in range((n + 3) >> 2):
            a, b, c, d = members[4 * i], members[4 * i + 1], members[4 * i + 2], members[4 * i + 3]
            for block in range(tallies.shape[1] >> 3):
                for j in range(run):
                    cut, column = work[_CUT + j], start + j
                    a_in, b_in = (
                        np.float32(table[a, column] > cut),
                        np.float32(table[b, column] > cut),
                    )
                    c_in, d_in = (
                        np.float32(table[c, column] > cut),
                        np.float32(table[d, column] > cut),
                    )
                    for k in range(_BLOCK):
                        p = np.uint64(_BLOCK * block + k)
                        half = a_in * tallies[a, p] + b_in * tallies[b, p]
                        sums[_LINE * p + j] += half + (c_in * tallies[c, p] + d_in * tallies[d, p])

    def score(run: np.uint64, last: np.uint64) -> None:
        for p in range(len(masses)):
            values, weights = _LINE * np.uint64(p), _LINE * masses[p]
            total, whole = sums[values + last], sums[weights + last]
            tiny = np.float32(1e-5 * whole + 1e-30)
            for j in range(run):
                side, mass = sums[values + j], sums[weights + j]
                rest, rest_mass = total - side, abs(whole - mass)
                work[_SCORE + j] += side * side / (mass + tiny) + rest * rest / (rest_mass + tiny)

    end, n_features = 0, len(order)
    for t in range(len(rows)):
        root, node, end = end, end - 1, end + 1
        nodes[root, STOP] = rows.shape[1]
        run, last = np.uint64(tries[t, 1]), np.uint64(tries[t, 1] - 1)
        while node + 1 < end:
            node += 1
            first, stop = np.uint32(nodes[node, FIRST]), np.uint32(nodes[node, STOP])
            if stop - first <= leaf_size:
                continue
            if stop - first > 256 or node & 255 == 0:
                check_interrupt()
            n = 0
            for place in range(first, stop):
                members[np.uint32(n)] = row = np.uint32(rows[t, place])
                n += in_bag[t, row]
            n_tries = 1 if agree(n) else tries[t, 0]
            if n < 2 or (n_tries == 1 and stop - first <= _MAX_LEAF_SIZE):
                continue

            best, best_column, best_cut = np.float32(-1), np.uint64(0), np.float32(0)
            n_seen, n_tried = 0, 0
            step = 1 + n // _RANGE_ROWS if n < _RANGE_ROWS * _MAX_STEP else _MAX_STEP
            seed = seed * 6364136223846793005 + 1442695040888963407
            offset = (seed >> 33) & 0x7FFFFFFF
            while 2 * n_tried < n_tries and n_seen < n_features:
                start = np.uint64((offset + n_seen) % n_features)
                find_ranges(n, step, start, run)
                for j in range(last):
                    seed = seed * 6364136223846793005 + 1442695040888963407
                    low, high = work[_LOW + j], work[_HIGH + j]
                    cut = np.float32(low + ((seed >> 40) * 2.0**-24 + 0.5) * (high - low))
                    work[_CUT + j] = cut if cut < high else low
                work[_CUT + last] = -np.inf  # The last place of a run adds up the whole node.
                add_up(n, start, run)
                score(run, last)
                for j in range(last):
                    if work[_LOW + j] < work[_HIGH + j] and n_tried < n_tries:
                        n_tried += 1
                        if work[_SCORE + j] > best:
                            best, best_column, best_cut = (
                                work[_SCORE + j],
                                start + j,
                                work[_CUT + j],
                            )
                n_seen += tries[t, 1] - 1
                if n_seen >= n_features and step > 1 and not n_tried:
                    n_seen, step = 0, 1
            if not n_tried:
                continue

            middle = np.int64(first)
            for place in range(first, stop):
                row = np.uint32(rows[t, place])
                rows[t, place] = rows[t, np.uint32(middle)]
                rows[t, np.uint32(middle)] = row
                middle += table[row, best_column] <= best_cut
            nodes[node, FEATURE], cuts[node] = order[np.int64(best_column) % n_features], best_cut
            nodes[node, CHILD] = end - root
            nodes[end, FIRST], nodes[end, STOP] = first, middle
            nodes[end + 1, FIRST], nodes[end + 1, STOP] = middle, stop
            end += 2
        sizes[t] = end - root
    return end
