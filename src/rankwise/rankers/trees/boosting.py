"""Gradient-boosted trees for the log odds of the pairs of labels, stopped on held-out rows.

All the pairs share the splits of a tree, and a leaf has a value for each pair. So the rows are
sorted into leaves once in a round, and not once for each pair.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, ReadOnly, Rows, Singles, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.training.holdout import TrainingSplits
from rankwise.rankers.training.pooling import sorted_and_pooled
from rankwise.rankers.training.preferences import log_loss, tempered

Bins = NDArray[np.uint8]

_BINS = 256
_EDGES = np.sin(np.arange(1, _BINS) / _BINS * np.pi / 2) ** 2  # Quantiles, closer in the tails.
_STRIDE = 8  # A node tries every eighth edge between the bins, from a random start.
_RIDGE, _MAX_FACTOR = 4.0, 40
_FIRST_RATE, _LAST_RATE, _WARM_UP = 0.12, 0.4, 40  # It grows by the first rate in that many rounds.
_MAX_TREES = 400  # For all the folds together.
_ROUNDS_PER_CHECK, _PATIENCE = 5, 15
_LEAF_STEP = 2.0**-9  # Leaves are rounded to this, which keeps a file small.
_NO_CUT = np.finfo(float).max


class Tree(NamedTuple):
    """A full tree. Node k has the children 2k and 2k + 1, from the root at 1."""

    features: Int32s  # (n_leaves,)
    cuts: Floats  # (n_leaves,): a row goes to the second child if its feature is above this.
    leaves: Floats  # (n_leaves, n_pairs)


@dataclass(frozen=True)
class Boosted(Part):
    """A pair's log odds are the sum of its leaves. The pairs are in the order of `triu_indices`."""

    first_pairs: Integers  # (n_trees,): a tree's leaves are for a run of pairs, which starts here.
    features: Int32s
    cuts: Floats
    leaves: Floats

    _layout: ClassVar = {
        "first_pairs": Array("int64", "t"),
        "features": Array("int32", "tk"),
        "cuts": Array("float64", "tk"),
        "leaves": Array("float64", "tkp"),
    }

    @classmethod
    def mean_of(cls, models: Sequence[list[Tree]]) -> Self:
        features, cuts, leaves = map(np.array, zip(*chain(*models), strict=True))
        rounded = np.rint(leaves / len(models) / _LEAF_STEP) * _LEAF_STEP + 0.0
        return cls(np.zeros(len(leaves), np.int64), features, cuts, rounded)

    def log_odds(self, X: Floats, n_labels: int) -> Floats:
        scores = np.zeros((len(X), math.comb(n_labels, 2)))
        _add_trees(X, self.first_pairs, self.features, self.cuts, self.leaves, scores)
        return _matrices(scores, n_labels)

    def _check(self, sizes: Sizes) -> None:
        """The kernel uses the pairs and the features as indices."""
        last = math.comb(sizes["m"], 2) - sizes["p"]
        if not (
            sizes["k"] > 1
            and ((self.first_pairs >= 0) & (self.first_pairs <= last)).all()
            and ((self.features >= 0) & (self.features < sizes["d"])).all()
        ):
            raise ValueError("its boosted trees are not valid")


@cache
def _pairs(n_labels: int) -> tuple[Rows, ...]:
    return np.triu_indices(n_labels, 1)


def _matrices(scores: Floats, n_labels: int) -> Floats:
    """The log odds of each pair, as an array of shape (n, m, m)."""
    first, second = _pairs(n_labels)
    odds = np.zeros((len(scores), n_labels, n_labels))
    odds[:, first, second] = scores
    return odds - odds.transpose(0, 2, 1)


def boost(
    splits: TrainingSplits, held_out: Rows, rng: np.random.Generator
) -> tuple[list[Tree], Floats]:
    """Newton boosting on the other rows, until the loss of the `held_out` ones stops falling.

    Return the trees, and their log odds for those rows. With more folds, each gets fewer and longer
    steps. A tree learns from a random share of the rows, which is smaller in a long table, and
    with many labels, so that the time grows with the labels and not with their pairs.
    """
    X, Y, weights = np.ascontiguousarray(splits.X), splits.Y, splits.weights
    (n, m), n_folds = Y.shape, len(splits.held_out)
    edges = sorted_and_pooled(X)[(_EDGES * (n - 1)).astype(int)].T
    bins = np.column_stack([*map(np.searchsorted, edges, X.T)]).astype(np.uint8)
    signs = np.column_stack(
        [(Y[:, i] < Y[:, j]).astype(np.int8) - (Y[:, i] > Y[:, j]) for i, j in np.c_[_pairs(m)]]
    )
    training = np.setdiff1d(np.flatnonzero(signs.any(axis=1)), held_out, assume_unique=True)
    tested_weights = (np.abs(signs[held_out]) * tempered(weights[held_out])[:, None]).ravel()
    share = min(0.7, 6 / m, 70 / math.sqrt(len(training) + 1))
    n_leaves = 8 if n < 1_000 else 16 if n < 2_000 else 32

    scores, from_first = np.zeros(signs.shape), np.zeros(1, np.int64)
    trees, best_loss, best_rounds = [], math.inf, 0
    for rounds in range(math.ceil(_MAX_TREES / n_folds)):
        if rounds % _ROUNDS_PER_CHECK == 0:
            loss = log_loss((signs[held_out] * scores[held_out]).ravel(), tested_weights)
            if loss < best_loss * (1 - 1e-3):
                best_loss, best_rounds = loss, rounds
            if rounds >= best_rounds + _PATIENCE:
                break
        rows = training[rng.random(len(training)) < share]
        derivatives = _derivatives(scores.take(rows, 0), signs.take(rows, 0), weights[rows])
        features, cuts, steps = grow_tree(bins.take(rows, 0), edges, derivatives, n_leaves, rng)
        leaves = steps * min(_FIRST_RATE * (n_folds + rounds / _WARM_UP), _LAST_RATE)
        trees.append(Tree(features, cuts, leaves))
        _add_trees(X, from_first, features[None], cuts[None], leaves[None], scores)
    return trees, _matrices(scores[held_out], m)


def grow_tree(
    bins: Bins, edges: Floats, derivatives: Singles, n_leaves: int, rng: np.random.Generator
) -> Tree:
    """A tree whose leaves are Newton steps. Each node chooses among a few random features.

    A row's bin is the number of the feature's `edges` that its value is above.
    """
    (n, d), width = bins.shape, derivatives.shape[1]
    n_tries = min(max(d // 2, 8), 24, d)
    tried = rng.random((n_leaves, d)).argsort()[:, :n_tries].copy()
    shifts = rng.integers(_STRIDE, size=tried.shape)
    features, last_bins = np.zeros(n_leaves, np.int32), np.full(n_leaves, _BINS)
    totals, ranges = np.zeros((2 * n_leaves, width), np.float32), np.zeros((2 * n_leaves, 2), int)
    totals[1], ranges[1, 1] = np.ones(n, np.float32) @ derivatives, n
    sums = np.zeros((_BINS // _STRIDE + 2, width), np.float32)
    _grow(bins, derivatives, tried, shifts, np.arange(n), ranges, sums, totals, features, last_bins)
    cuts = np.where(
        last_bins < _BINS - 1, edges[features, np.minimum(last_bins, _BINS - 2)], _NO_CUT
    )
    slopes, curvatures = totals[n_leaves:, : width // 2], totals[n_leaves:, width // 2 :]
    return Tree(features, cuts, (slopes / (np.abs(curvatures) + _RIDGE)).astype(np.float64))


def _derivatives(scores: Floats, signs: NDArray[np.int8], weights: Floats) -> Singles:
    """The downward slope of each row's logistic loss for each pair, and then the curvatures.

    A pair that is nearly decided has little curvature, so the ridge would hide the few rows that
    reverse it. Both are therefore scaled up, until the pairs' total curvatures are even.
    """
    leanings = np.tanh(scores.astype(np.float32) / 2)  # 2p - 1, where p is the probability.
    halves = np.abs(signs) * (weights[:, None] / 2).astype(np.float32)
    slopes, curvatures = halves * (signs - leanings), halves * (1 - leanings * leanings) / 2
    totals = np.ones(len(signs), np.float32) @ curvatures
    factors = np.clip(totals.max() / (totals + 1e-9), 1, _MAX_FACTOR)
    return np.hstack([slopes * factors, curvatures * factors], dtype=np.float32)


@kernel
def _grow(
    bins: TwoD[Bins],
    derivatives: TwoD[Singles],
    tried: TwoD[Integers],
    shifts: TwoD[Integers],
    rows: Rows,
    ranges: TwoD[Integers],
    sums: TwoD[Singles],
    totals: TwoD[Singles],
    features: Int32s,
    last_bins: Integers,
) -> None:
    """Split each node. A side with slope G and curvature H scores `G^2 / (H + ridge)` for a pair.

    A node has the `rows` in its range, and the `totals` of their derivatives. The first row of
    `sums` adds up one side, and the others are a histogram.
    """
    width, ridge = derivatives.shape[1], np.float32(_RIDGE)
    n_pairs = width // 2
    for node in range(1, len(features)):
        check_interrupt()
        start, stop, best = ranges[node, 0], ranges[node, 1], np.float32(-1)
        for t in range(tried.shape[1]):
            feature, shift, filled = tried[node, t], shifts[node, t], np.int64(0)
            for at in range(start, stop):
                own = np.uint64(rows[at])  # An unsigned index needs no check for a negative one.
                place = np.uint64((bins[own, feature] + shift) // _STRIDE + 1)
                filled |= 1 << np.int64(place)
                for k in range(width):
                    sums[place, k] += derivatives[own, k]
            for cell in range(1, len(sums)):
                if not filled >> cell & 1:
                    continue
                for k in range(width):
                    sums[0, k] += sums[cell, k]
                    sums[cell, k] = 0
                score = np.float32(0)
                for k in range(n_pairs):
                    g, h = sums[0, k], sums[0, n_pairs + k]
                    other_g, other_h = totals[node, k] - g, abs(totals[node, n_pairs + k] - h)
                    score += g * g / (h + ridge) + other_g * other_g / (other_h + ridge)
                if score > best:
                    best, features[node] = score, feature
                    last_bins[node] = cell * _STRIDE - 1 - shift
                    for k in range(width):
                        totals[2 * node, k] = sums[0, k]
                        totals[2 * node + 1, k] = totals[node, k] - sums[0, k]
            for k in range(width):
                sums[0, k] = 0
        middle, feature, last_bin = start, features[node], last_bins[node]
        for at in range(start, stop):
            row = rows[at]
            rows[at], rows[middle] = rows[middle], row
            middle += bins[row, feature] <= last_bin
        ranges[2 * node, 0], ranges[2 * node, 1] = start, middle
        ranges[2 * node + 1, 0], ranges[2 * node + 1, 1] = middle, stop


@kernel
def _add_trees(
    X: ReadOnly[TwoD[Floats]],
    first_pairs: Integers,
    features: TwoD[Int32s],
    cuts: TwoD[Floats],
    leaves: ThreeD[Floats],
    scores: TwoD[Floats],
) -> None:
    """Add the leaf that each row reaches in each tree to the row's scores."""
    n_leaves = leaves.shape[1]
    for tree in range(len(leaves)):
        check_interrupt()
        first = first_pairs[tree]
        for row in range(len(X)):
            node = 1
            while node < n_leaves:
                node = 2 * node + (X[row, features[tree, node]] > cuts[tree, node])
            for k in range(leaves.shape[2]):
                scores[row, first + k] += leaves[tree, node - n_leaves, k]
