"""Kernels that find the leaves of each query, and add up the training rows in them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankwise.core.arrays import Floats, Int32s, Integers, ReadOnly, Rows, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel, thread_map
from rankwise.rankers.trees.growing import (
    CHILD,
    FEATURE,
    FIRST,
    STOP,
    Singles,
)
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

_QUERIES_AT_ONCE = 512
_WALKS_AT_ONCE = 32


class Queries(NamedTuple):
    """Rows whose neighbourhoods are wanted."""

    find_leaves: Callable[[Rows | slice], Int32s]
    find_places: Callable[[], np.ndarray]  # Where each query falls among the first tree's rows.
    own_groups: Rows  # The group that has no vote on each query, or -1.
    groups: Rows  # The group of each training row, if some query has its own.
    n_threads: int

    def add_up(
        self,
        function: Callable[..., None],
        shared: tuple[np.ndarray, ...],
        *by_query: np.ndarray,
        out: Floats,
    ) -> None:
        """Call a kernel with the leaves of each block of queries, and their part of `by_query`.

        The kernel fills their part of `out`. A block holds queries that are alike, because
        they visit the same nodes, which then stay in the processor's cache.
        """

        def on_block(some: Rows | slice) -> None:
            leaves, found = (self.find_leaves(some), self.own_groups[some], self.groups), out[some]
            function(*leaves, *shared, *(array[some] for array in by_query), found)
            out[some] = found

        if (n := len(self.own_groups)) <= _QUERIES_AT_ONCE:
            on_block(slice(None))
            return
        blocks = np.array_split(self.find_places().argsort(), -(-n // _QUERIES_AT_ONCE))
        with thread_map(min(self.n_threads, len(blocks))) as run:
            list(run(on_block, blocks))


@kernel
def to_cut_scale(X: ReadOnly[TwoD[Floats]], offset: Floats, scale: Floats) -> Singles:
    """New rows on the scale of the cuts, all of which lie between -1 and 1."""
    scaled = np.empty(X.shape, np.float32)
    for row in range(len(X)):
        for j in range(len(scale)):
            scaled[row, j] = min(max((X[row, j] - offset[j]) * scale[j], -2.0), 2.0)
    return scaled


@kernel
def find_leaves(
    queries: TwoD[Singles], roots: Integers, nodes: TwoD[Int32s], cuts: Singles, leaf_size: int
) -> Int32s:
    """Set `spans[q, t]` to the range of `rows[t]` that is in the leaf of query q in tree t.

    Several walks advance together, so that their waits for memory overlap. They are taken tree by
    tree, so that one tree stays in the processor's cache for many queries.
    """
    n_queries, n_trees = len(queries), len(roots) - 1
    spans = np.empty((n_queries, n_trees, 2), np.int32)
    walks = np.empty((_WALKS_AT_ONCE, 3), np.int64)  # The query, the tree and the node.
    for start in range(0, n_trees * n_queries, _WALKS_AT_ONCE):
        n_walks = min(_WALKS_AT_ONCE, n_trees * n_queries - start)
        for w in range(n_walks):
            t, q = divmod(start + w, n_queries)
            walks[w, 0], walks[w, 1], walks[w, 2] = q, t, roots[t]
        is_moving = True
        while is_moving:
            is_moving = False
            for w in range(n_walks):
                q, t, node = walks[w, 0], walks[w, 1], walks[w, 2]
                size, child = nodes[node, STOP] - nodes[node, FIRST], nodes[node, CHILD]
                child += queries[q, nodes[node, FEATURE]] > cuts[node]
                moves = (nodes[node, CHILD] > 0) & (size > leaf_size)
                walks[w, 2] = node + moves * (roots[t] + child - node)
                is_moving |= moves
        for w in range(n_walks):
            q, t, node = walks[w, 0], walks[w, 1], walks[w, 2]
            spans[q, t, 0], spans[q, t, 1] = nodes[node, FIRST], nodes[node, STOP]
    return spans


@kernel
def find_own_leaves(
    own_rows: Rows,
    places: TwoD[Int32s],
    groups: Rows,
    group_sizes: Rows,
    roots: Integers,
    nodes: TwoD[Int32s],
    rows: TwoD[Int32s],
    leaf_size: int,
) -> Int32s:
    """As `find_leaves`, for training rows, each of which goes to the child that holds it.

    A span is empty if the row chose the tree's splits. The rows of its own group do not count
    towards `leaf_size`.
    """
    spans = np.zeros((len(own_rows), len(rows), 2), np.int32)
    for t in range(len(rows)):
        for q in range(len(own_rows)):
            place = places[t, own_rows[q]]
            if place < 0:
                continue
            node, group = roots[t], groups[own_rows[q]]
            n_own = group_sizes[group]
            while nodes[node, CHILD]:
                first, stop = nodes[node, FIRST], nodes[node, STOP]
                if stop - first <= leaf_size + n_own and (
                    n_own <= 1
                    or not _has_more_others(rows[t, first:stop], groups, group, leaf_size)
                ):
                    break
                child = roots[t] + nodes[node, CHILD]
                node = child + (place >= nodes[child, STOP])
            spans[q, t, 0], spans[q, t, 1] = nodes[node, FIRST], nodes[node, STOP]
    return spans


@inner_kernel
def _has_more_others(rows: Int32s, groups: Rows, group: int, most: int) -> bool:
    """Whether more than `most` of the rows are outside `group`."""
    for row in rows:
        most -= groups[row] != group
        if most < 0:
            return True
    return False


@kernel
def count_votes(
    spans: ThreeD[Int32s],
    own_groups: Rows,
    groups: Rows,
    rows: TwoD[Int32s],
    tiers: TwoD[Tiers],
    weights: Floats,
    labels: TwoD[Rows],
    votes: ThreeD[Floats],
) -> None:
    """Add up the votes of each query's neighbours on its labels. A tie is half a vote each way."""
    shares, neighbors = np.zeros(len(tiers)), np.empty(len(tiers) + 1, np.int32)
    m = labels.shape[1]
    ballot = np.empty(m, np.int16)
    for q in range(len(spans)):
        n_voters, total = _share(spans[q], own_groups[q], groups, rows, weights, shares, neighbors)
        for row in neighbors[:n_voters]:
            share, shares[row] = shares[row] / total, 0.0
            for i in range(m):
                ballot[i] = tiers[row, labels[q, i]]
            for i in range(m):
                tier = ballot[i]
                if tier != UNKNOWN:
                    for j in range(m):
                        half = (tier < ballot[j]) + (tier <= ballot[j])
                        votes[q, i, j] += 0.5 * share * half


@kernel
def average(
    spans: ThreeD[Int32s],
    own_groups: Rows,
    groups: Rows,
    rows: TwoD[Int32s],
    values: TwoD[Floats],
    weights: Floats,
    means: TwoD[Floats],
) -> None:
    """Average the values of each query's neighbours. A query that has none keeps its zeros."""
    shares, neighbors = np.zeros(len(values)), np.empty(len(values) + 1, np.int32)
    for q in range(len(spans)):
        n_voters, total = _share(spans[q], own_groups[q], groups, rows, weights, shares, neighbors)
        for row in neighbors[:n_voters]:
            share, shares[row] = shares[row] / total, 0.0
            for k in range(values.shape[1]):
                means[q, k] += share * values[row, k]


@inner_kernel
def _share(
    spans: Int32s,
    group: int,
    groups: Rows,
    rows: Int32s,
    weights: Floats,
    shares: Floats,
    neighbors: Int32s,
) -> tuple[int, float]:
    """Each leaf of one query shares one unit of weight among its rows, into `shares`.

    List those rows in `neighbors`, and return their number and their total weight.
    """
    check_interrupt()
    n_neighbors, total = 0, 0.0
    for t in range(len(rows)):
        leaf = rows[t, spans[t, 0] : spans[t, 1]]
        leaf_weight = 0.0
        for row in leaf:
            leaf_weight += weights[row] * (group < 0 or groups[row] != group)
        for row in leaf:
            if group < 0 or groups[row] != group:
                neighbors[n_neighbors] = row
                n_neighbors += shares[row] == 0
                shares[row] += weights[row] / leaf_weight + 1e-300
        total += leaf_weight > 0
    return n_neighbors, total
