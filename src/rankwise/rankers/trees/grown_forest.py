"""A grown forest as plain arrays. The rows that share a query's leaves are its neighbourhood."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, Rows, Singles, TwoD
from rankwise.core.errors import InputError
from rankwise.core.kernels import kernel, thread_map
from rankwise.core.limits import check_array, check_pairs
from rankwise.core.options import is_number
from rankwise.core.shapes import count, finite
from rankwise.core.state import Array, Part, Sizes, State, restore
from rankwise.rankers.training.copies import first_rows, number_rows
from rankwise.rankers.training.pooling import rounded_range, sorted_and_pooled
from rankwise.rankers.training.preferences import (
    Preferences,
    all_labels,
    calibration_labels,
    fit_weights,
    log_loss,
)
from rankwise.rankers.trees.growing import (
    CHILD,
    FEATURE,
    FIRST,
    STOP,
    Grower,
    Trees,
    is_sampled,
    pair_ballots,
)
from rankwise.rankers.trees.leaves import (
    Queries,
    find_leaves,
    find_own_leaves,
    to_cut_scale,
    trace_paths,
)
from rankwise.rankings.mallows.marginal import Tiers, to_tiers
from rankwise.rankings.matrix import preference_counts

MAX_TREES = 1_000_000
_OFFSET_ROWS = 1_000  # The features are centred on the medians of at most this many rows.
_MANY_ROWS, _PILOT_TREES = 3_000, 12
_CELLS_FOR_A_THREAD = 2_000  # With fewer, threads mostly wait for each other in Python.
_CLEAR_RISE = 1.003  # The search for a leaf size stops once the error grows by this factor.
LEAF_SIZES = (1, 4, 12, 36, 108)
_TUNING_ROWS, _TUNING_LABELS = 3_000, 6_000
_PRIOR_WEIGHT = 0.007  # The weight of the whole training set. A neighbourhood has the weight 1.

# The trees in the few numbers that a file needs. Nodes are numbered in the order in which they were
# made, and the children of a node divide its rows. So the size of each first child gives all the
# links and all the ranges of rows.
_PACKED = {
    "first_sizes": Array("int32", "k"),  # For each node, the rows of its first child. 0 in a leaf.
    "features": Array("int32", "s"),  # These two are only for the nodes that split.
    "cuts": Array("float32", "s"),
}


def as_tree_count(n_estimators: Any) -> int:
    """The number of trees that a user asked for, if it is valid."""
    if not is_number(n_estimators, Integral) or not 1 <= n_estimators <= MAX_TREES:
        raise InputError(
            f"`n_estimators={n_estimators!r}` is out of range: give 1 or more, "
            f"and at most {MAX_TREES:,}."
        )
    return int(n_estimators)


def _check_size(Y: Floats, n_trees: int) -> None:
    """Refuse a forest that would need too much memory to store or to tune."""
    n_rows, n_labels = Y.shape
    check_pairs(
        min(n_rows, _TUNING_ROWS), n_labels, "Give fewer labels, or choose a linear ranker."
    )
    what = f"{n_trees:,} trees of {n_rows:,} rows"
    check_array(what, (n_trees, n_rows), "Give fewer rows or trees.", item_bytes=4)


def _tuning_rows(Y: Floats, weights: Floats, in_bag: Mask, rng: np.random.Generator) -> Rows:
    """Random out-of-bag rows on which to choose a leaf size.

    Few will do if each ranks many labels, and if the `weights`, whose mean is 1, are even.
    """
    labels_per_row = max(np.count_nonzero(~np.isnan(Y)) / len(Y), 1)
    enough = int(_TUNING_LABELS / labels_per_row * np.mean(weights**2))
    rows = np.flatnonzero(~in_bag.all(axis=0) | in_bag.all())
    return np.sort(rng.permutation(rows)[: np.clip(enough, _TUNING_ROWS // 3, _TUNING_ROWS)])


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
        **_PACKED,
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
        leaf_size_needed: Callable[[Self, "Bags"], int] = lambda forest, _: forest.leaf_size,
    ) -> tuple[Self, "Bags"]:
        """Grow the trees. Then choose the leaf size and the slope on out-of-bag rows.

        The trees split on the pairs of labels in Y, unless other `ballots` are given. A split is
        the best of a few random ones, and the trees take the limits in `most_tries` in turn.

        On many rows, a few pilot trees are grown and tuned first. They share a bag, so that all of
        them vote on each row outside it. The other trees stop at one size below the pilot trees'
        `leaf_size_needed`, because more trees do best with smaller leaves.
        """
        _check_size(Y, n_trees)
        n, rng = len(X), np.random.default_rng(seed)
        n_threads = min(n_threads, 1 + X.size // _CELLS_FOR_A_THREAD)
        groups = np.arange(n) if groups is None else groups
        span, weights = np.ptp(rounded_range(X), axis=0), weights / weights.mean()
        offset = np.median(sorted_and_pooled(X[:: -(-n // _OFFSET_ROWS)]), axis=0)
        scale = np.divide(1, span, out=np.zeros_like(span), where=span > 1e-300)
        grower = Grower.of((X - offset) * scale, weights, groups, rng)
        if ballots is None and not is_sampled(Y.shape[1]):
            ballots = pair_ballots(Y, rng)
        counts = preference_counts(Y, weights) + 1
        voters = to_tiers(Y), weights, counts / (counts + counts.T)
        grown: list[Trees] = []

        def add_trees(
            tries: Integers, leaf_sizes: tuple[int, ...], bag: Mask | None = None
        ) -> tuple[Self, Bags]:
            def grow_batch(tries: Integers, rng: np.random.Generator) -> Trees:
                votes, k = pair_ballots(Y, rng) if ballots is None else ballots, len(tries)
                in_bag = grower.draw_bags(k, rng) if bag is None else bag.repeat(k, axis=0)
                return grower.grow(votes, in_bag, tries, leaf_sizes[0], rng)

            batches = np.array_split(tries, -(-len(tries) // (10 if n < _MANY_ROWS else 4)))
            with thread_map(n_threads) as run:
                grown.extend(run(grow_batch, batches, rng.spawn(len(batches))))
            sizes, nodes, cuts, rows, in_bag = map(np.concatenate, zip(*grown, strict=True))
            roots, tested = np.append(0, sizes.cumsum()), _tuning_rows(Y, weights, in_bag, rng)
            forest = cls(offset, scale, roots, nodes, cuts, rows, *voters, 1, 1.0)
            bags = Bags(forest, in_bag.T.copy(), groups, n_threads, tested, leaf_sizes)
            return forest._tuned(bags, Y), bags

        tries = np.resize(np.minimum(max(X.shape[1], 12), most_tries), n_trees)
        if n < _MANY_ROWS or n_trees < 4 * _PILOT_TREES:
            return add_trees(tries, LEAF_SIZES)
        first, others = np.split(tries, [max(_PILOT_TREES, n_trees // 8)])
        needed = leaf_size_needed(*add_trees(first, LEAF_SIZES[1:], grower.draw_bags(1, rng)))
        return add_trees(others, LEAF_SIZES[LEAF_SIZES.index(needed) - 1 :])

    def votes(self, X: Floats, n_threads: int = 1) -> Floats:
        """(n, m, m): the weight of each query's neighbourhood that puts i before j."""
        return self._votes(self._new_rows(X, n_threads), all_labels(len(X), len(self.prior)))

    def log_odds(self, votes: Floats, labels: Rows | None = None) -> Floats:
        """The calibrated log odds of `votes`, which may be on only some `labels` of each row."""
        prior = self.prior if labels is None else self.prior[labels[:, :, None], labels[:, None]]
        logs = np.log(votes + _PRIOR_WEIGHT * prior)
        odds: Floats = self.slope * (logs - logs.transpose(0, 2, 1))
        return odds

    def probabilities(self, votes: Floats) -> Floats:
        """(n, m, m): the calibrated probability that i comes before j."""
        return np.asarray(expit(self.log_odds(votes)))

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

    def _tuned(self, bags: "Bags", Y: Floats) -> Self:
        rows = bags.tested
        labels, slopes = calibration_labels(Y[rows]), {}
        observed = Preferences.for_calibration(Y[rows[:, None], labels], self.weights[rows])

        def loss(leaf_size: int) -> float:
            votes = replace(self, leaf_size=leaf_size).out_of_bag(bags, rows, labels)
            odds = observed.log_odds([self.log_odds(votes, labels)])
            slopes[leaf_size] = slope = fit_weights(odds, observed.weights)
            return log_loss(odds @ slope, observed.weights)

        leaf_size = bags.best_leaf_size(loss)
        return replace(self, leaf_size=leaf_size, slope=max(float(slopes[leaf_size][0]), 1e-3))

    def _new_rows(self, X: Floats, n_threads: int) -> Queries:
        scaled = to_cut_scale(X, self.offset, self.scale)
        forest = self.nodes, self.cuts, self.leaf_size
        return Queries(
            lambda some: find_leaves(scaled[some], self.roots, *forest),
            lambda: find_leaves(scaled, self.roots[:2], *forest)[:, 0, 0],
            np.full(len(X), -1, np.intp),
            np.empty(0, np.intp),
            n_threads,
        )

    def _own_rows(self, bags: "Bags", rows: Rows) -> Queries:
        rows, sizes = np.array(rows, np.intp), np.bincount(bags.groups)
        given = bags.in_bag, *bags.paths, bags.groups, sizes, self.nodes, self.rows, self.leaf_size

        def find(some: Rows | slice) -> Int32s:
            spans = np.zeros((len(rows[some]), len(self.rows), 2), np.int32)
            find_own_leaves(rows[some], *given, spans)
            return spans

        groups = bags.groups
        return Queries(find, lambda: bags.places[rows], groups[rows], groups, bags.n_threads)

    def _votes(self, queries: Queries, labels: Rows) -> Floats:
        return queries.add_up(self.rows, self.weights, self.tiers, labels, np.empty((0, 0)))[0]

    def _means(self, queries: Queries, values: Floats) -> Floats:
        no_labels = np.empty((len(queries.own_groups), 0), np.intp)
        values = np.ascontiguousarray(values, np.float64)
        return queries.add_up(self.rows, self.weights, self.tiers, no_labels, values)[1]

    def unlinked(self) -> Self:
        """The same votes, from leaves that name a ranking and not the row that gave it.

        Following one row through the leaves of all the trees would narrow down its features.
        The result cannot give out-of-bag votes.
        """
        kinds = number_rows(self.tiers, self.weights)
        return replace(self, rows=first_rows(kinds)[kinds].astype(np.int32)[self.rows])

    def _to_state(self, smallest_leaf: int | None = None) -> State:
        """The nodes that no query reaches are left out. Give any smaller leaf size that is used."""
        state = super()._to_state()
        grown = state.pop("roots"), state.pop("nodes"), state.pop("cuts")
        return state | _pack(*grown, min(self.leaf_size, smallest_leaf or 2**31))

    @classmethod
    def _from_state(cls, state: State, sizes: Sizes) -> Self:
        """Check that every index which the kernels follow is in bounds."""
        sizes = {name: sizes[name] for name in "dm"}
        state = restore(state, cls._layout, sizes)
        packed = {name: state.pop(name) for name in _PACKED}
        forest = cls(**state, **_unpack(packed, sizes["t"], sizes["n"], sizes["d"]))
        in_bounds = forest.rows.min() >= 0 and forest.rows.max() < sizes["n"]
        if not (in_bounds and (forest.weights > 0).all() and (forest.prior > 0).all()):
            raise ValueError("its forest is not valid")
        return forest


@dataclass(frozen=True)
class Bags:
    """What out-of-bag votes need, beyond the forest."""

    forest: Forest  # Its leaf size does not matter.
    in_bag: Mask  # (n_rows, n_trees)
    groups: Rows  # (n_rows,)
    n_threads: int
    tested: Rows = field(default_factory=lambda: np.arange(0))  # They choose the leaf size.
    leaf_sizes: tuple[int, ...] = LEAF_SIZES  # The choices. The last trees stop at the smallest.

    def best_leaf_size(self, error: Callable[[int], float]) -> int:
        """Try larger leaves until the error clearly rises. Of equal sizes, take the largest."""
        best, least = self.leaf_sizes[0], np.inf
        for leaf_size in self.leaf_sizes:
            if (found := error(leaf_size)) <= least:
                best, least = leaf_size, found
            elif found > _CLEAR_RISE * least:
                break
        return best

    @cached_property
    def places(self) -> Rows:
        """Where each row stands among the rows of the first tree."""
        return np.asarray(self.forest.rows[0].argsort())

    @cached_property
    def paths(self) -> tuple[Int32s, Int32s]:
        """The leaves and the parents of `trace_paths`."""
        forest = self.forest
        leaves, parents = np.empty_like(forest.rows), np.full(len(forest.nodes), -1, np.int32)

        def trace(trees: Rows) -> None:
            trace_paths(trees, forest.roots, forest.nodes, forest.rows, leaves, parents)

        with thread_map(self.n_threads) as run:
            list(run(trace, np.array_split(np.arange(len(leaves)), self.n_threads)))
        return leaves, parents


def _pack(roots: Integers, nodes: Int32s, cuts: Singles, leaf_size: int) -> State:
    """The arrays of `_PACKED`. A node of at most `leaf_size` rows becomes a leaf."""
    sizes = nodes[:, STOP] - nodes[:, FIRST]
    splits = np.flatnonzero((nodes[:, CHILD] > 0) & (sizes > leaf_size))
    children = roots[roots.searchsorted(splits, "right") - 1] + nodes[splits, CHILD]
    first_sizes, kept = np.zeros_like(sizes), np.zeros(len(nodes), bool)
    first_sizes[splits] = sizes[children]
    kept[roots[:-1]] = kept[children] = kept[children + 1] = True
    features = nodes[splits, FEATURE]
    return {"first_sizes": first_sizes[kept], "features": features, "cuts": cuts[splits]}


def _unpack(packed: State, n_trees: int, n_rows: int, n_features: int) -> State:
    """The `roots`, `nodes` and `cuts` of a `Forest`. Trees that are not valid are a ValueError."""
    first_sizes, features = packed["first_sizes"], packed["features"]
    splits, n_nodes = np.flatnonzero(first_sizes), len(first_sizes)
    roots, nodes = np.zeros(n_trees + 1, np.int64), np.zeros((n_nodes, 4), np.int32)
    if not (
        n_trees * n_rows > 0
        and len(splits) == len(features)
        and ((features >= 0) & (features < n_features)).all()
        and _link(first_sizes, n_rows, roots, nodes)
    ):
        raise ValueError("its forest is not valid")
    cuts = np.zeros(n_nodes, np.float32)
    nodes[splits, FEATURE], cuts[splits] = features, packed["cuts"]
    return {"roots": roots, "nodes": nodes, "cuts": cuts}


@kernel
def _link(first_sizes: Int32s, n_rows: int, roots: Integers, nodes: TwoD[Int32s]) -> bool:
    """Fill in the roots, and each node's child and rows. Return whether they make whole trees."""
    for tree in range(len(roots) - 1):
        root = node = roots[tree]
        end = root + 1
        if end > len(nodes):
            return False
        nodes[root, STOP] = n_rows
        while node < end:
            size = first_sizes[node]
            if size:
                first, stop = nodes[node, FIRST], nodes[node, STOP]
                if not 0 < size < stop - first or end + 2 > len(nodes):
                    return False
                nodes[node, CHILD] = end - root
                nodes[end, FIRST], nodes[end, STOP] = first, first + size
                nodes[end + 1, FIRST], nodes[end + 1, STOP] = first + size, stop
                end += 2
            node += 1
        roots[tree + 1] = end
    return bool(roots[-1] == len(nodes))
