"""A grown forest as plain arrays. The rows that share a query's leaves are its neighbourhood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import cycle
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, Rows, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel, thread_map
from rankwise.core.limits import check_array, check_pairs
from rankwise.core.shapes import count, finite
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.engines import trees
from rankwise.rankers.engines.calibration import fit_weights, log_loss
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.engines.trees import CHILD, FEATURE, FIRST, STOP, Singles
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers, to_tiers
from rankwise.rankings.matrix import preference_counts

LEAF_SIZES = (1, 4, 12, 36, 108)
_TUNING_ROWS = 3_000  # Training rows on which the leaf size and the slope are chosen.
_QUERIES_AT_ONCE = 512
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
        "roots": Array("int64", "r"),
        "nodes": Array("int32", "k4"),
        "cuts": Array("float32", "k"),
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
        span, weights = np.ptp(X, axis=0), weights / weights.mean()
        offset, scale = (
            np.median(X, axis=0),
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
        bags = Bags(X, np.array(in_bag).T.copy(), codes, n_threads)
        return forest._tuned(bags, np.sort(rng.permutation(len(X))[:_TUNING_ROWS]), Y), bags

    def votes(self, X: Floats, n_threads: int = 1) -> Floats:
        """(n, m, m): the weight of each query's neighbourhood that puts i before j."""
        return self._votes(
            X, np.full(len(X), -1), np.zeros((1, 1), bool), np.zeros(1, np.intp), n_threads
        )

    def log_odds(self, votes: Floats) -> Floats:
        logs = np.log(votes + _PRIOR_WEIGHT * self.prior)
        odds: Floats = self.slope * (logs - logs.transpose(0, 2, 1))
        return odds

    def relevance(self) -> Floats:
        """How many rows the splits on each feature divide, as a share of the most: in (0, 1]."""
        splits = self.nodes[self.nodes[:, CHILD] > 0]
        sizes = splits[:, STOP] - splits[:, FIRST]
        divided = np.bincount(splits[:, FEATURE], sizes, len(self.scale)).astype(np.float64) + 1
        return divided / float(divided.max())

    def out_of_bag(self, bags: "Bags", rows: NDArray[np.intp]) -> Floats:
        """The votes on training rows, from the trees grown without each. Its group has no vote."""
        return self._votes(bags.X[rows], rows, bags.in_bag, bags.groups, bags.n_threads)

    def means(self, X: Floats, values: Floats, n_threads: int = 1) -> Floats:
        """(n, k): the mean over each query's neighbourhood of `values`, k for each training row."""
        no_bags = np.zeros((1, 1), bool), np.zeros(1, np.intp)
        return self._votes(X, np.full(len(X), -1), *no_bags, n_threads, values)

    def out_of_bag_means(self, bags: "Bags", rows: Rows, values: Floats) -> Floats:
        """As `means`, for training rows, with the neighbourhoods of `out_of_bag`."""
        return self._votes(bags.X[rows], rows, bags.in_bag, bags.groups, bags.n_threads, values)

    def _tuned(self, bags: "Bags", rows: NDArray[np.intp], Y: Floats) -> Self:
        observed, tried = Preferences.for_calibration(Y[rows], self.weights[rows]), []
        for leaf_size in LEAF_SIZES:
            forest = replace(self, leaf_size=leaf_size)
            odds = observed.log_odds([forest.log_odds(forest.out_of_bag(bags, rows))])
            slope = fit_weights(odds, observed.weights)
            tried.append((log_loss(odds @ slope, observed.weights), leaf_size, float(slope[0])))
            if tried[-1] != min(tried):
                break
        _, leaf_size, best_slope = min(tried)
        return replace(self, leaf_size=leaf_size, slope=max(best_slope, 1e-3))

    def _votes(
        self,
        X: Floats,
        own_rows: NDArray[np.intp],
        in_bag: Mask,
        groups: Rows,
        n_threads: int,
        values: Floats | None = None,
    ) -> Floats:
        """The votes of each neighbourhood on the pairs, or its means of `values` if given."""
        queries = ((X - self.offset) * self.scale).clip(-2, 2).astype(np.float32)
        add_up: Callable[..., None] = _count_votes if values is None else _average
        cast: np.ndarray = self.tiers if values is None else np.ascontiguousarray(values, float)
        shape = self.prior.shape if values is None else values.shape[1:]
        votes = np.zeros((len(X), *shape))
        forest = self.roots, self.nodes, self.cuts, self.rows, self.leaf_size
        sizes = np.bincount(groups)

        def vote(start: int) -> None:
            some = slice(start, start + _QUERIES_AT_ONCE)
            spans = np.zeros((len(queries[some]), len(self.rows), 2), np.int32)
            _find_leaves(queries[some], own_rows[some], in_bag, groups, sizes, *forest, spans)
            add_up(spans, own_rows[some], groups, self.rows, cast, self.weights, votes[some])

        starts = range(0, len(X), _QUERIES_AT_ONCE)
        with thread_map(min(n_threads, len(starts))) as run:
            list(run(vote, starts))
        return votes

    def _check(self, sizes: Sizes) -> None:
        if not self._is_valid(sizes["d"]):
            raise ValueError("its forest is not valid")

    def _is_valid(self, n_features: int) -> bool:
        """Whether every index that the kernels follow is in bounds, and every path ends."""
        sizes, (n_trees, n_rows) = np.diff(self.roots), self.rows.shape
        if (
            len(sizes) != n_trees
            or self.roots[0]
            or (sizes < 1).any()
            or sizes.sum() != len(self.nodes)
        ):
            return False
        feature, child, first, stop = self.nodes.T
        local = np.arange(len(self.nodes)) - np.repeat(self.roots[:-1], sizes)
        return bool(
            ((child == 0) | ((local < child) & (child < np.repeat(sizes, sizes) - 1))).all()
            and ((feature >= 0) & (feature < n_features)).all()
            and ((first >= 0) & (first <= stop) & (stop <= n_rows)).all()
            and ((self.rows >= 0) & (self.rows < n_rows)).all()
            and (self.weights > 0).all()
            and (self.prior > 0).all()
        )


@dataclass(frozen=True)
class Bags:
    """What out-of-bag votes need, beyond the forest. It is not kept after fitting."""

    X: Floats
    in_bag: Mask  # (n_rows, n_trees)
    groups: Rows  # (n_rows,)
    n_threads: int


@kernel
def _find_leaves(
    queries: TwoD[Singles],
    own_rows: NDArray[np.intp],
    in_bag: TwoD[Mask],
    groups: Rows,
    group_sizes: Rows,
    roots: Integers,
    nodes: TwoD[Int32s],
    cuts: Singles,
    rows: TwoD[Int32s],
    leaf_size: int,
    spans: ThreeD[Int32s],
) -> None:
    """Set `spans[q, t]` to the range of `rows[t]` that is in the leaf of query q in tree t.

    It is empty if the query is a training row that chose the tree's splits. The rows of that row's
    own group do not count towards `leaf_size`. The outer loop is over trees,
    so that one tree stays in the processor's cache.
    """
    for t in range(len(rows)):
        for q in range(len(queries)):
            is_own = own_rows[q] >= 0
            if is_own and in_bag[own_rows[q], t]:
                continue
            node, group = roots[t], groups[own_rows[q]] if is_own else -1
            n_own = group_sizes[group] if is_own else 0
            while nodes[node, CHILD]:
                first, stop = nodes[node, FIRST], nodes[node, STOP]
                if stop - first <= leaf_size + n_own and (
                    n_own <= 1
                    or not _has_more_others(rows[t, first:stop], groups, group, leaf_size)
                ):
                    break
                node = (
                    roots[t] + nodes[node, CHILD] + (queries[q, nodes[node, FEATURE]] > cuts[node])
                )
            spans[q, t, 0], spans[q, t, 1] = nodes[node, FIRST], nodes[node, STOP]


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
    own_rows: NDArray[np.intp],
    groups: Rows,
    rows: TwoD[Int32s],
    tiers: TwoD[Tiers],
    weights: Floats,
    votes: ThreeD[Floats],
) -> None:
    """Add up the votes of each query's neighbours. A tie gives half a vote each way."""
    shares, neighbors = np.zeros(len(tiers)), np.empty(len(tiers) + 1, np.int32)
    m = tiers.shape[1]
    for q in range(len(spans)):
        n_neighbors, total = _share(spans[q], own_rows[q], groups, rows, weights, shares, neighbors)
        for row in neighbors[:n_neighbors]:
            share, shares[row] = shares[row] / total, 0.0
            for i in range(m):
                tier = tiers[row, i]
                if tier != UNKNOWN:
                    for j in range(m):
                        half = (tier < tiers[row, j]) + (tier <= tiers[row, j])
                        votes[q, i, j] += 0.5 * share * half


@kernel
def _average(
    spans: ThreeD[Int32s],
    own_rows: NDArray[np.intp],
    groups: Rows,
    rows: TwoD[Int32s],
    values: TwoD[Floats],
    weights: Floats,
    means: TwoD[Floats],
) -> None:
    """Average the values of each query's neighbours. A query that has none keeps its zeros."""
    shares, neighbors = np.zeros(len(values)), np.empty(len(values) + 1, np.int32)
    for q in range(len(spans)):
        n_neighbors, total = _share(spans[q], own_rows[q], groups, rows, weights, shares, neighbors)
        for row in neighbors[:n_neighbors]:
            share, shares[row] = shares[row] / total, 0.0
            for k in range(values.shape[1]):
                means[q, k] += share * values[row, k]


@inner_kernel
def _share(
    spans: Int32s,
    own_row: int,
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
    group = groups[own_row] if own_row >= 0 else -1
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
