"""A grown forest as plain arrays. The rows that share a query's leaves are its neighbourhood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import ClassVar, NamedTuple, Self

import numpy as np

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, Rows, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel, thread_map
from rankwise.core.limits import check_array, check_pairs
from rankwise.core.shapes import count, finite
from rankwise.core.state import Array, Part, Sizes, State, restore
from rankwise.rankers.engines import tree_packing, trees
from rankwise.rankers.engines.calibration import fit_weights, log_loss
from rankwise.rankers.engines.copies import first_rows, number_rows
from rankwise.rankers.engines.pooling import rounded_range, sorted_and_pooled
from rankwise.rankers.engines.preferences import Preferences, all_labels, calibration_labels
from rankwise.rankers.engines.trees import CHILD, FEATURE, FIRST, STOP, Singles
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers, to_tiers
from rankwise.rankings.matrix import preference_counts

_OFFSET_ROWS = 1_000
LEAF_SIZES = (1, 4, 12, 36, 108)
_TUNING_ROWS = 3_000  # Training rows on which the leaf size and the slope are chosen.
_QUERIES_AT_ONCE = 512
_WALKS_AT_ONCE = 32
_PRIOR_WEIGHT = 0.007  # The weight of the whole training set. A neighbourhood has the weight 1.


def check_size(Y: Floats, n_trees: int) -> None:
    """Refuse a forest that would need too much memory to store or to tune."""
    n_rows, n_labels = Y.shape
    check_pairs(
        min(n_rows, _TUNING_ROWS), n_labels, "Give fewer labels, or choose a linear ranker."
    )
    what = f"{n_trees:,} trees of {n_rows:,} rows"
    check_array(what, (n_trees, n_rows), "Give fewer rows or trees.", item_bytes=4)


@dataclass(frozen=True)
class Forest(Part):
    """The trees, the training rankings that vote in their leaves, and the calibration."""

    offset: Floats  # Features are centred and scaled, so that 32 bits can tell them apart.
    scale: Floats
    roots: Integers  # (n_trees + 1,): where each tree's nodes start.
    nodes: Int32s
    cuts: Singles
    rows: Int32s  # (n_trees, n_rows)
    tiers: Tiers
    weights: Floats
    prior: Floats  # (m, m): the share of the training set that puts i before j.
    leaf_size: int  # A query stops at the first node with no more rows than this.
    slope: float  # Turns the log odds of the votes into those of a calibrated probability.

    _layout: ClassVar = {
        "offset": Array("float64", "d"),
        "scale": Array("float64", "d"),
        **tree_packing.LAYOUT,
        "rows": Array("int32", "tn"),
        "tiers": Array("int16", "nm"),
        "weights": Array("float64", "n"),
        "prior": Array("float64", "mm"),
        "leaf_size": lambda size: count(size) and size < 2**31,
        "slope": finite,
    }

    @classmethod
    def grow(
        cls,
        X: Floats,
        Y: Floats,
        weights: Floats,
        n_trees: int,
        seed: int,
        n_threads: int,
        groups: Rows | None = None,
        ballots: Singles | None = None,
        most_tries: tuple[int, ...] = (32,),
    ) -> tuple[Self, "Bags"]:
        """Grow the trees. Then choose the leaf size and the slope on out-of-bag rows.

        The trees split on the pairs of labels in Y, unless other `ballots` are given. A split is
        the best of a few random ones, and the trees take the limits in `most_tries` in turn.
        """
        check_size(Y, n_trees)
        codes = np.arange(len(X)) if groups is None else groups
        span, weights = np.ptp(rounded_range(X), axis=0), weights / weights.mean()
        offset, scale = (
            np.median(sorted_and_pooled(X[:: -(-len(X) // _OFFSET_ROWS)]), axis=0),
            np.divide(1, span, out=np.zeros_like(span), where=span > 1e-300),
        )
        columns = np.ascontiguousarray(((X - offset) * scale).T, np.float32)
        *rngs, rng = np.random.default_rng(seed).spawn(n_trees + 1)
        if ballots is None and not trees.is_sampled(Y.shape[1]):
            ballots = trees.ballots(Y, weights, rng)
        tries = cycle(min(max(X.shape[1], 12), most) for most in most_tries)

        def grow_one(rng: np.random.Generator, n_tries: int) -> trees.Tree:
            votes = trees.ballots(Y, weights, rng) if ballots is None else ballots
            return trees.grow_tree(columns, votes, codes, n_tries, rng)

        with thread_map(n_threads) as run:
            nodes, cuts, rows, in_bag = zip(*run(grow_one, rngs, tries), strict=True)
        counts = preference_counts(Y, weights) + 1
        grown = np.cumsum([0, *map(len, nodes)]), np.concatenate(nodes), np.concatenate(cuts)
        forest = cls(
            offset,
            scale,
            *grown,
            np.array(rows),
            to_tiers(Y),
            weights,
            counts / (counts + counts.T),
            1,
            1.0,
        )
        bags = Bags(forest.rows, np.array(in_bag).T.copy(), codes, n_threads)
        return forest._tuned(bags, np.sort(rng.permutation(len(X))[:_TUNING_ROWS]), Y), bags

    def votes(self, X: Floats, n_threads: int = 1) -> Floats:
        """(n, m, m): the weight of each query's neighbourhood that puts i before j."""
        return self._votes(self._new_rows(X, n_threads), all_labels(len(X), len(self.prior)))

    def log_odds(self, votes: Floats, labels: Rows | None = None) -> Floats:
        """The calibrated log odds of `votes`, which may be on only some `labels` of each row."""
        prior = self.prior if labels is None else self.prior[labels[:, :, None], labels[:, None]]
        logs = np.log(votes + _PRIOR_WEIGHT * prior)
        odds: Floats = self.slope * (logs - logs.transpose(0, 2, 1))
        return odds

    def relevance(self) -> Floats:
        """How many rows the splits on each feature divide, as a share of the most: in (0, 1]."""
        splits = self.nodes[self.nodes[:, CHILD] > 0]
        sizes = splits[:, STOP] - splits[:, FIRST]
        divided = np.bincount(splits[:, FEATURE], sizes, len(self.scale)).astype(np.float64) + 1
        return divided / float(divided.max())

    def out_of_bag(self, bags: "Bags", rows: Rows, labels: Rows | None = None) -> Floats:
        """The votes on training rows, from the trees grown without each. Its group has no vote."""
        labels = all_labels(len(rows), len(self.prior)) if labels is None else labels
        return self._votes(self._own_rows(bags, rows), labels)

    def means(self, X: Floats, values: Floats, n_threads: int = 1) -> Floats:
        """(n, k): the mean over each query's neighbourhood of `values`, k for each training row."""
        return self._means(self._new_rows(X, n_threads), values)

    def out_of_bag_means(self, bags: "Bags", rows: Rows, values: Floats) -> Floats:
        """As `means`, for training rows, with the neighbourhoods of `out_of_bag`."""
        return self._means(self._own_rows(bags, rows), values)

    def _tuned(self, bags: "Bags", rows: Rows, Y: Floats) -> Self:
        labels, tried = calibration_labels(Y[rows]), []
        observed = Preferences.for_calibration(Y[rows[:, None], labels], self.weights[rows])
        for leaf_size in LEAF_SIZES:
            forest = replace(self, leaf_size=leaf_size)
            votes = forest.out_of_bag(bags, rows, labels)
            odds = observed.log_odds([forest.log_odds(votes, labels)])
            slope = fit_weights(odds, observed.weights)
            tried.append((log_loss(odds @ slope, observed.weights), leaf_size, float(slope[0])))
            if tried[-1] != min(tried):
                break
        _, leaf_size, best_slope = min(tried)
        return replace(self, leaf_size=leaf_size, slope=max(best_slope, 1e-3))

    def _new_rows(self, X: Floats, n_threads: int) -> "_Queries":
        scaled = _scaled(X, self.offset, self.scale)
        forest = self.nodes, self.cuts, self.leaf_size
        return _Queries(
            lambda some: _find_leaves(scaled[some], self.roots, *forest),
            lambda: _find_leaves(scaled, self.roots[:2], *forest)[:, 0, 0],
            np.full(len(X), -1, np.intp),
            np.empty(0, np.intp),
            n_threads,
        )

    def _own_rows(self, bags: "Bags", rows: Rows) -> "_Queries":
        rows, sizes = np.array(rows, np.intp), np.bincount(bags.groups)
        given = bags.places, bags.groups, sizes, self.roots, self.nodes, self.rows, self.leaf_size
        return _Queries(
            lambda some: _find_own_leaves(rows[some], *given),
            lambda: self.rows[0].argsort()[rows],
            bags.groups[rows],
            bags.groups,
            bags.n_threads,
        )

    def _votes(self, queries: "_Queries", labels: Rows) -> Floats:
        votes = np.zeros((*labels.shape, labels.shape[1]))
        queries.add_up(_count_votes, (self.rows, self.tiers, self.weights), labels, out=votes)
        return votes

    def _means(self, queries: "_Queries", values: Floats) -> Floats:
        means = np.zeros((len(queries.own_groups), values.shape[1]))
        given = self.rows, np.ascontiguousarray(values, np.float64), self.weights
        queries.add_up(_average, given, out=means)
        return means

    def unlinked(self) -> Self:
        """The same votes, from leaves that name a ranking and no longer the row that gave it.

        Following one row through the leaves of all the trees would narrow down its features.
        The result cannot give out-of-bag votes.
        """
        kinds = number_rows(self.tiers, self.weights)
        return replace(self, rows=first_rows(kinds)[kinds].astype(np.int32)[self.rows])

    def _to_state(self, smallest_leaf: int | None = None) -> State:
        """The nodes that no query reaches are left out. Give any smaller leaf size that is used."""
        state = super()._to_state()
        grown = state.pop("roots"), state.pop("nodes"), state.pop("cuts")
        return state | tree_packing.pack(*grown, min(self.leaf_size, smallest_leaf or 2**31))

    @classmethod
    def _from_state(cls, state: State, sizes: Sizes) -> Self:
        """Check that every index which the kernels follow is in bounds."""
        sizes = {name: sizes[name] for name in "dm"}
        state = restore(state, cls._layout, sizes)
        packed = {name: state.pop(name) for name in tree_packing.LAYOUT}
        forest = cls(**state, **tree_packing.unpack(packed, sizes["t"], sizes["n"], sizes["d"]))
        in_bounds = forest.rows.min() >= 0 and forest.rows.max() < sizes["n"]
        if not (in_bounds and (forest.weights > 0).all() and (forest.prior > 0).all()):
            raise ValueError("its forest is not valid")
        return forest


@dataclass(frozen=True)
class Bags:
    """What out-of-bag votes need, beyond the forest."""

    rows: Int32s  # Those of the forest.
    in_bag: Mask  # (n_rows, n_trees)
    groups: Rows  # (n_rows,)
    n_threads: int

    @cached_property
    def places(self) -> Int32s:
        """(n_trees, n_rows): where each row stands in `rows`, or -1 if it is in the tree's bag."""
        places = np.zeros_like(self.rows)
        for found, rows, in_bag in zip(places, self.rows, self.in_bag.T, strict=True):
            found[rows] = np.arange(len(rows))
            found[in_bag] = -1
        return places


class _Queries(NamedTuple):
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
def _scaled(X: TwoD[Floats], offset: Floats, scale: Floats) -> Singles:
    """New rows on the scale of the cuts, all of which lie between -1 and 1."""
    scaled = np.empty(X.shape, np.float32)
    for row in range(len(X)):
        for j in range(len(scale)):
            scaled[row, j] = min(max((X[row, j] - offset[j]) * scale[j], -2.0), 2.0)
    return scaled


@kernel
def _find_leaves(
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
def _find_own_leaves(
    own_rows: Rows,
    places: TwoD[Int32s],
    groups: Rows,
    group_sizes: Rows,
    roots: Integers,
    nodes: TwoD[Int32s],
    rows: TwoD[Int32s],
    leaf_size: int,
) -> Int32s:
    """As `_find_leaves`, for training rows, each of which goes to the child that holds it.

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
def _count_votes(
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
def _average(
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
