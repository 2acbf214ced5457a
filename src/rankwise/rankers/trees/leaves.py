"""Kernels that find the leaves of each query, and add up the training rows in them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankwise.core.arrays import (
    Floats,
    Int32s,
    Integers,
    Mask,
    ReadOnly,
    Rows,
    Singles,
    ThreeD,
    TwoD,
)
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel, thread_map
from rankwise.rankers.trees.growing import CHILD, FEATURE, FIRST, STOP, Indices
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

_QUERIES_AT_ONCE, _QUERIES_FOR_A_THREAD = 512, 256
_WALKS_AT_ONCE = 32


class Queries(NamedTuple):
    """Rows whose neighbourhoods are wanted."""

    find_leaves: Callable[[Rows | slice], Int32s]
    find_places: Callable[[], np.ndarray]  # Where each query falls among the first tree's rows.
    own_groups: Rows  # The group that has no vote on each query, or -1.
    groups: Rows  # The group of each training row, if some query has its own.
    n_threads: int

    def add_up(
        self, rows: Int32s, weights: Floats, tiers: Tiers, labels: Rows, values: Floats
    ) -> tuple[Floats, Floats]:
        """The votes of each query's neighbours on its `labels`, and the mean of their `values`.

        Either may have no columns. A block holds queries that are alike, because they visit the
        same nodes, which then stay in the processor's cache.
        """
        n, m = labels.shape
        votes, means = np.zeros((n, m, m)), np.zeros((n, values.shape[1]))

        def on_block(some: Rows | slice) -> None:
            queries = self.find_leaves(some), self.own_groups[some], labels[some]
            room = np.zeros(len(weights)), np.empty(len(weights) + 1, np.uint32), np.empty(m, "i2")
            found = votes[some], means[some]
            _add_up(*queries, rows, self.groups, weights, tiers, values, *room, *found)
            votes[some], means[some] = found

        n_threads = min(self.n_threads, 1 + n // _QUERIES_FOR_A_THREAD)
        if (n_blocks := n_threads * -(-n // (n_threads * _QUERIES_AT_ONCE))) <= 1:
            on_block(slice(None))
        else:
            blocks = np.array_split(self.find_places().argsort(), n_blocks)
            with thread_map(n_threads) as run:
                list(run(on_block, blocks))
        return votes, means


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
def trace_paths(
    trees: Rows,
    roots: Integers,
    nodes: TwoD[Int32s],
    rows: TwoD[Int32s],
    leaves: TwoD[Int32s],
    parents: Int32s,
) -> None:
    """Fill in the parent of each node, and `leaves[t, row]`: the last node of tree t to hold it."""
    for t in trees:
        for node in range(roots[t], roots[t + 1]):
            child = roots[t] + nodes[node, CHILD]
            if nodes[node, CHILD]:
                parents[child], parents[child + 1] = node, node
            else:
                for place in range(nodes[node, FIRST], nodes[node, STOP]):
                    leaves[t, np.uint32(rows[t, place])] = node


@kernel
def find_own_leaves(
    own_rows: Rows,
    in_bag: TwoD[Mask],
    leaves: TwoD[Int32s],
    parents: Int32s,
    groups: Rows,
    group_sizes: Rows,
    nodes: TwoD[Int32s],
    rows: TwoD[Int32s],
    leaf_size: int,
    spans: ThreeD[Int32s],
) -> None:
    """As `find_leaves`, for training rows, each of which climbs from `leaves[t, row]`.

    A span is left empty if the row chose the tree's splits. The rows of its own group do not count
    towards `leaf_size`.
    """
    for t in range(len(rows)):
        for q in range(len(own_rows)):
            row = own_rows[q]
            if in_bag[row, t]:
                continue
            node, group = leaves[t, row], groups[row]
            while node >= 0:
                spans[q, t, 0], spans[q, t, 1] = nodes[node, FIRST], nodes[node, STOP]
                node = parents[node]
                place, stop = nodes[node, FIRST], nodes[node, STOP]
                n_others = stop - place - group_sizes[group]  # This is a lower bound.
                if group_sizes[group] > 1 and n_others <= leaf_size:
                    n_others = 0
                    while place < stop and n_others <= leaf_size:
                        n_others += groups[rows[t, place]] != group
                        place += 1
                if n_others > leaf_size:
                    break


@kernel
def _add_up(
    spans: ThreeD[Int32s],
    own_groups: Rows,
    labels: TwoD[Rows],
    rows: TwoD[Int32s],
    groups: Rows,
    weights: Floats,
    tiers: TwoD[Tiers],
    values: TwoD[Floats],
    shares: Floats,
    neighbors: Indices,
    ballot: Tiers,
    votes: ThreeD[Floats],
    means: TwoD[Floats],
) -> None:
    """Each leaf of a query shares one unit of weight among its rows, which then vote.

    A tie is half a vote each way. A query that has no neighbours keeps its zeros.
    """
    m = labels.shape[1]
    for q in range(len(spans)):
        check_interrupt()
        group, n_neighbors, n_leaves = own_groups[q], 0, 0
        for t in range(len(rows)):
            first, stop, leaf_weight = np.uint32(spans[q, t, 0]), np.uint32(spans[q, t, 1]), 0.0
            for place in range(first, stop):
                row = np.uint32(rows[t, place])
                if group < 0 or groups[row] != group:
                    leaf_weight += weights[row]
            for place in range(first, stop):
                row = np.uint32(rows[t, place])
                if group < 0 or groups[row] != group:
                    neighbors[np.uint32(n_neighbors)] = row
                    n_neighbors += shares[row] == 0
                    shares[row] += weights[row] / leaf_weight + 1e-300
            n_leaves += leaf_weight > 0
        for voter in range(n_neighbors):
            row = neighbors[voter]
            share, shares[row] = shares[row] / n_leaves, 0.0
            for k in range(values.shape[1]):
                means[q, k] += share * values[row, k]
            for i in range(m):
                ballot[i] = tiers[row, np.uint32(labels[q, i])]
            for i in range(m):
                tier = ballot[i]
                if tier != UNKNOWN:
                    for j in range(m):
                        half = (tier < ballot[j]) + (tier <= ballot[j])
                        votes[q, i, j] += 0.5 * share * half
