"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that split on pairs of labels.

A row's *ballot* has two halves, with an entry for each pair of labels: its weight times +1, -1 or 0
for before, after or tied; and its weight if it ranks both labels at all. So a tie counts as
evidence that neither comes first, and an unknown pair does not count.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Mask, Rows, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel

Singles = NDArray[np.float32]

FEATURE, CHILD, FIRST, STOP = range(4)  # The columns of `nodes`. A leaf's child is 0.
_MAX_LEAF_SIZE = 32  # Even rows that all agree are split to this size, to keep leaves local.
_MAX_PAIRS = 256  # With more, each tree learns from a random choice of them.
_IN_BAG = 0.7  # The share of the rows that choose a tree's splits.


class Tree(NamedTuple):
    nodes: Int32s  # (n_nodes, 4). The second child follows the first.
    cuts: Singles  # (n_nodes,): a row goes to the second child if its feature is above this.
    rows: Int32s  # (n_rows,): all training rows, with each node's in `rows[first:stop]`.
    in_bag: Mask  # (n_rows,): the rows that chose the splits.


def pair_ballots(Y: Floats, weights: Floats, rng: np.random.Generator) -> Singles:
    """The ballot of each row, of shape (n_rows, 2 * n_pairs)."""
    first, second = np.triu_indices(Y.shape[1], 1)
    pairs = rng.permutation(len(first))[:_MAX_PAIRS] if len(first) > _MAX_PAIRS else slice(None)
    return _ballots(Y, weights, first[pairs], second[pairs])


def is_sampled(n_labels: int) -> bool:
    """Whether `pair_ballots` differ from one call to the next."""
    return n_labels * (n_labels - 1) // 2 > _MAX_PAIRS


def grow_tree(
    columns: Singles, votes: Singles, groups: Rows, n_tries: int, rng: np.random.Generator
) -> Tree:
    """`columns` is (n_features, n_rows). Each split is the best of `n_tries` random ones.

    The rows of a group are all in the bag, or all out of it.
    """
    n, n_groups = columns.shape[1], int(groups.max()) + 1
    in_bag = (rng.permutation(n_groups) < max(1, round(_IN_BAG * n_groups)))[groups]
    nodes, cuts = np.zeros((2 * n, 4), np.int32), np.zeros(2 * n, np.float32)
    n_nodes = _grow(
        columns, votes, np.flatnonzero(in_bag), n_tries, int(rng.integers(2**62)), nodes, cuts
    )
    rows = np.arange(n, dtype=np.int32)
    _assign_rows(columns, nodes[:n_nodes], cuts, rows)
    return Tree(nodes[:n_nodes].copy(), cuts[:n_nodes].copy(), rows, in_bag)


@kernel
def _ballots(Y: TwoD[Floats], weights: Floats, first: Rows, second: Rows) -> Singles:
    n_pairs = len(first)
    votes = np.empty((len(Y), 2 * n_pairs), np.float32)
    for row in range(len(Y)):
        for p in range(n_pairs):
            lead = Y[row, second[p]] - Y[row, first[p]]
            votes[row, p] = weights[row] * (np.int64(lead > 0) - np.int64(lead < 0))
            votes[row, n_pairs + p] = weights[row] * (lead == lead)
    return votes


@inner_kernel
def _random(state: NDArray[np.uint64]) -> float:
    """Uniform on [0, 1), from a linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float((state[0] >> np.uint64(11)) * 2.0**-53)


@kernel
def _grow(
    columns: TwoD[Singles],
    votes: TwoD[Singles],
    rows: NDArray[np.intp],
    n_tries: int,
    seed: int,
    nodes: TwoD[Int32s],
    cuts: Singles,
) -> int:
    """Grow a tree into `nodes` and `cuts`, and return the number of nodes.

    A split's score is `sum(signs)^2 / sum(known)`, added over both sides and all pairs. The highest
    score gives the lowest squared error of the signs.
    """
    n_features, n_pairs = len(columns), votes.shape[1] // 2
    state, features = np.full(1, seed, np.uint64), np.arange(n_features)
    total, side = np.empty(2 * n_pairs, np.float32), np.empty(2 * n_pairs, np.float32)
    values, picked = np.empty(len(rows), np.float32), np.empty(len(rows) + 1, np.intp)
    nodes[0, STOP], node, n_nodes = len(rows), -1, 1
    while (node := node + 1) < n_nodes:
        members = rows[nodes[node, FIRST] : nodes[node, STOP]]
        n = len(members)
        if n < 2:
            continue
        _add_up(votes, members, total)
        agree = True
        for p in range(n_pairs):
            agree &= abs(total[p]) >= total[n_pairs + p] * (1 - 1e-5)
        if agree and n <= _MAX_LEAF_SIZE:
            continue

        best, n_tried, n_useful = -1.0, 0, n_features
        while n_useful and n_tried < (1 if agree else n_tries):
            if n > 256 or node % 256 == 0:
                check_interrupt()
            # Features take turns in a random order, and a constant one drops out.
            turn = n_tried % n_useful
            k = turn + int(_random(state) * (n_useful - turn))
            features[turn], features[k] = features[k], features[turn]
            column, low, high = columns[features[turn]], np.float32(np.inf), np.float32(-np.inf)
            for i in range(n):
                values[i] = value = column[members[i]]
                low, high = min(low, value), max(high, value)
            if low == high:
                n_useful -= 1
                features[turn], features[n_useful] = features[n_useful], features[turn]
                continue
            n_tried += 1
            cut = np.float32(low + _random(state) * (high - low))
            cut = cut if cut < high else low
            n_above = 0
            for i in range(n):
                n_above += values[i] > cut
            above, n_picked = 2 * n_above < n, 0  # Add up the smaller side only.
            for i in range(n):
                picked[n_picked] = members[i]
                n_picked += (values[i] > cut) == above
            _add_up(votes, picked[:n_picked], side)
            score = 0.0
            for p in range(n_pairs):
                known, rest = side[n_pairs + p], total[n_pairs + p] - side[n_pairs + p]
                tiny = 1e-5 * total[n_pairs + p] + 1e-30
                score += side[p] ** 2 / (known + tiny) + (total[p] - side[p]) ** 2 / (
                    abs(rest) + tiny
                )
            if score > best:
                best, nodes[node, FEATURE], cuts[node] = score, features[turn], cut
        if n_tried:
            nodes[node, CHILD] = n_nodes
            _partition(columns, nodes, cuts, node, rows)
            n_nodes += 2
    return n_nodes


@inner_kernel
def _add_up(votes: Singles, rows: NDArray[np.intp], total: Singles) -> None:
    for p in range(len(total)):
        total[p] = 0
    for k in range(0, len(rows) - 3, 4):
        a, b, c, d = votes[rows[k]], votes[rows[k + 1]], votes[rows[k + 2]], votes[rows[k + 3]]
        for p in range(len(total)):
            total[p] += (a[p] + b[p]) + (c[p] + d[p])
    for k in range(len(rows) // 4 * 4, len(rows)):
        for p in range(len(total)):
            total[p] += votes[rows[k], p]


@inner_kernel
def _partition(columns: Singles, nodes: Int32s, cuts: Singles, node: int, rows: np.ndarray) -> None:
    """Partition the rows of `node` between its children."""
    column, child = columns[nodes[node, FEATURE]], nodes[node, CHILD]
    middle = nodes[node, FIRST]
    for i in range(middle, nodes[node, STOP]):
        row = rows[i]
        rows[i], rows[middle] = rows[middle], row
        middle += column[row] <= cuts[node]
    nodes[child, FIRST], nodes[child, STOP] = nodes[node, FIRST], middle
    nodes[child + 1, FIRST], nodes[child + 1, STOP] = middle, nodes[node, STOP]


@kernel
def _assign_rows(columns: TwoD[Singles], nodes: TwoD[Int32s], cuts: Singles, rows: Int32s) -> None:
    """Send all rows down the tree, also those that did not choose its splits."""
    nodes[0, STOP] = len(rows)
    for node in range(len(nodes)):
        if nodes[node, CHILD]:
            _partition(columns, nodes, cuts, node, rows)
