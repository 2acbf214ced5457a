"""Gradient-boosted trees for each pair of labels, on binned features, stopped on held-out rows."""

import math
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel, thread_map
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.training.holdout import TrainingSplits
from rankwise.rankers.training.pooling import sorted_and_pooled

Bins = NDArray[np.uint8]

_BINS = 128
_DEPTH = 6
_LEAVES = 2**_DEPTH  # Trees are full. Node k has the children 2k and 2k + 1, from the root at 1.
_LEARNING_RATE = 0.1
_MAX_ROUNDS, _PATIENCE = 400, 15
_MAX_FEATURES = 12  # Each tree sees this many random features, and a random half of the rows.
_RIDGE, _MIN_CURVATURE = 1.0, 0.05
_TREES_AT_ONCE = 64


@dataclass(frozen=True)
class Boosted(Part):
    """The mean of one model for each fold. A pair's log odds are the sum of its trees' leaves."""

    edges: Floats  # (n_features, _BINS - 1)
    pairs: Integers  # (n_trees, 2): the labels whose log odds a tree adds to.
    features: Int32s  # (n_trees, _LEAVES)
    cuts: Bins  # (n_trees, _LEAVES): a row goes to the second child if its bin is above this.
    leaves: Floats  # (n_trees, _LEAVES): rounded to 32 bits, which halves them in a file.

    _layout: ClassVar = {
        "edges": Array("float64", "de"),
        "pairs": Array("int64", "t2"),
        "features": Array("int32", "tk"),
        "cuts": Array("uint8", "tk"),
        "leaves": Array("float64", "tk"),
    }

    @classmethod
    def fit(cls, splits: TrainingSplits, seed: int, n_threads: int) -> tuple[Self, Floats]:
        """Return the model, and the log odds that it gives to the held-out rows."""
        m, n_folds = splits.Y.shape[1], len(splits.held_out)
        edges = sorted_and_pooled(splits.X)[
            np.arange(1, _BINS) * (len(splits.X) - 1) // _BINS
        ].T.copy()
        bins = _binned(splits.X, edges)
        odds = [np.zeros((len(rows), m, m)) for rows in splits.held_out]

        def boost(task: tuple[int, list[int]]) -> tuple[np.ndarray, ...]:
            fold, (i, j) = task
            held_out, signs = splits.held_out[fold], np.sign(splits.Y[:, j] - splits.Y[:, i])
            ordered = np.flatnonzero(np.abs(signs) == 1)
            is_test = np.isin(ordered, held_out)
            rows = np.concatenate([ordered[~is_test], ordered[is_test]])
            trees = _no_trees(_MAX_ROUNDS)
            given = bins[rows], signs[rows], splits.weights[rows], int(np.count_nonzero(~is_test))
            n_trees = _boost(*given, np.random.default_rng([seed, fold, i, j]), *trees)
            features, cuts, leaves = trees[0][:n_trees], trees[1][:n_trees], trees[2][:n_trees]
            pairs, found = np.tile(np.array([i, j]), (n_trees, 1)), np.zeros((len(held_out), 1, 1))
            _add_trees(bins[held_out], 0 * pairs, features, cuts, leaves, found)
            odds[fold][:, i, j] = found[:, 0, 0]
            return pairs, features, cuts, (leaves / n_folds).astype(np.float32).astype(np.float64)

        tasks = product(range(n_folds), np.column_stack(np.triu_indices(m, 1)).tolist())
        with thread_map(n_threads) as run:
            arrays = map(np.concatenate, zip(*run(boost, tasks), strict=True))
        joined = np.concatenate(odds)
        return cls(edges, *arrays), joined - joined.transpose(0, 2, 1)

    @classmethod
    def empty(cls, n_features: int) -> Self:
        """A model with no trees, whose log odds are all 0."""
        return cls(np.zeros((n_features, _BINS - 1)), np.zeros((0, 2), np.int64), *_no_trees(0))

    def log_odds(self, X: Floats, n_labels: int) -> Floats:
        odds = np.zeros((len(X), n_labels, n_labels))
        _add_trees(_binned(X, self.edges), self.pairs, self.features, self.cuts, self.leaves, odds)
        return odds - odds.transpose(0, 2, 1)

    def _check(self, sizes: Sizes) -> None:
        """The kernels use the pairs and the features as indices."""
        if not (
            sizes["k"] == _LEAVES
            and ((self.pairs >= 0) & (self.pairs < sizes["m"])).all()
            and ((self.features >= 0) & (self.features < sizes["d"])).all()
        ):
            raise ValueError("its boosted trees are not valid")


def _no_trees(n: int) -> tuple[Int32s, Bins, Floats]:
    shape = n, _LEAVES
    return np.zeros(shape, np.int32), np.full(shape, _BINS, np.uint8), np.zeros(shape)


@kernel
def _binned(X: TwoD[Floats], edges: TwoD[Floats]) -> Bins:
    """How many of its feature's edges each value is above."""
    bins = np.empty(X.shape, np.uint8)
    for row in range(len(X)):
        for j in range(len(edges)):
            above = 0
            for edge in range(edges.shape[1]):
                above += edges[j, edge] < X[row, j]
            bins[row, j] = above
    return bins


@inner_kernel
def _leaf(bins: Bins, row: int, features: Int32s, cuts: Bins, tree: int) -> int:
    node = 1
    for _ in range(_DEPTH):
        node = 2 * node + (bins[row, features[tree, node]] > cuts[tree, node])
    return int(node - _LEAVES)


@kernel
def _add_trees(
    bins: TwoD[Bins],
    pairs: TwoD[Integers],
    features: TwoD[Int32s],
    cuts: TwoD[Bins],
    leaves: TwoD[Floats],
    odds: ThreeD[Floats],
) -> None:
    """Several trees advance together, so that their waits for memory overlap."""
    nodes = np.empty(_TREES_AT_ONCE, np.int64)
    for start in range(0, len(pairs), _TREES_AT_ONCE):
        check_interrupt()
        n_trees = min(_TREES_AT_ONCE, len(pairs) - start)
        for row in range(len(bins)):
            for k in range(n_trees):
                nodes[k] = 1
            for _ in range(_DEPTH):
                for k in range(n_trees):
                    tree, node = start + k, nodes[k]
                    nodes[k] = 2 * node + (bins[row, features[tree, node]] > cuts[tree, node])
            for k in range(n_trees):
                tree = start + k
                odds[row, pairs[tree, 0], pairs[tree, 1]] += leaves[tree, nodes[k] - _LEAVES]


@kernel
def _boost(
    bins: TwoD[Bins],
    signs: Floats,
    weights: Floats,
    n_train: int,
    rng: np.random.Generator,
    features: TwoD[Int32s],
    cuts: TwoD[Bins],
    leaves: TwoD[Floats],
) -> int:
    """Newton boosting on the first `n_train` rows. Return the best number of trees for the rest."""
    n, d = bins.shape
    scores, derivatives = np.zeros(n), np.empty((n_train, 2), np.float32)
    rows, columns = np.empty(n_train, np.int64), np.arange(d)
    sums = np.empty((_LEAVES // 2, min(d, _MAX_FEATURES), _BINS, 2), np.float32)
    best_loss, best_rounds = math.inf, 0
    for tree in range(len(leaves)):
        check_interrupt()
        n_rows, loss = 0, 0.0
        for row in range(n_train, n):
            loss += weights[row] * math.log1p(math.exp(-signs[row] * scores[row]))
        if loss < best_loss * (1 - 1e-3):
            best_loss, best_rounds = loss, tree
        if tree > best_rounds + _PATIENCE:
            break
        for row in range(n_train):
            if signs[row] * scores[row] < 8 and rng.random() < 0.5:
                wrong = 1 / (1 + math.exp(signs[row] * scores[row]))
                derivatives[n_rows, 0] = weights[row] * wrong * signs[row]
                derivatives[n_rows, 1] = weights[row] * wrong * (1 - wrong)
                rows[n_rows] = row
                n_rows += 1
        for k in range(sums.shape[1]):
            other = k + int(rng.random() * (d - k))
            columns[k], columns[other] = columns[other], columns[k]
        _grow(
            bins,
            rows[:n_rows],
            derivatives,
            columns,
            sums,
            features[tree],
            cuts[tree],
            leaves[tree],
        )
        for row in range(n):
            scores[row] += leaves[tree, _leaf(bins, row, features, cuts, tree)]
    return best_rounds


@inner_kernel
def _grow(
    bins: Bins,
    rows: Integers,
    derivatives: NDArray[np.float32],
    columns: Integers,
    sums: NDArray[np.float32],
    features: Int32s,
    cuts: Bins,
    leaves: Floats,
) -> None:
    """Grow a tree by levels. A side with gradient G and curvature H scores `G^2 / (H + ridge)`."""
    nodes, totals = np.ones(len(rows), np.int64), np.zeros((2 * _LEAVES, 2))
    for k in range(len(rows)):
        totals[1, 0] += derivatives[k, 0]
        totals[1, 1] += derivatives[k, 1]
    for depth in range(_DEPTH):
        first = 1 << depth
        flat = sums[:first].reshape(-1)
        for k in range(len(flat)):
            flat[k] = 0
        for k in range(len(rows)):
            at, row, gradient, curvature = (
                nodes[k] - first,
                rows[k],
                derivatives[k, 0],
                derivatives[k, 1],
            )
            for c in range(sums.shape[1]):
                cell = bins[row, columns[c]]
                sums[at, c, cell, 0] += gradient
                sums[at, c, cell, 1] += curvature
        for node in range(first, 2 * first):
            all_g, all_h = totals[node, 0], totals[node, 1]
            best, best_g, best_h = all_g * all_g / (all_h + _RIDGE) + 1e-3, all_g, all_h
            for c in range(sums.shape[1] if all_h > 2 * _MIN_CURVATURE else 0):
                g = h = 0.0
                for cell in range(_BINS - 1):
                    if sums[node - first, c, cell, 1] == 0:
                        continue
                    g, h = g + sums[node - first, c, cell, 0], h + sums[node - first, c, cell, 1]
                    score = g * g / (h + _RIDGE) + (all_g - g) ** 2 / (all_h - h + _RIDGE)
                    if score > best and min(h, all_h - h) >= _MIN_CURVATURE:
                        best, best_g, best_h = score, g, h
                        features[node], cuts[node] = columns[c], cell
            totals[2 * node, 0], totals[2 * node, 1] = best_g, best_h
            totals[2 * node + 1, 0], totals[2 * node + 1, 1] = all_g - best_g, all_h - best_h
        for k in range(len(rows)):
            nodes[k] = 2 * nodes[k] + (bins[rows[k], features[nodes[k]]] > cuts[nodes[k]])
    for leaf in range(_LEAVES):
        leaves[leaf] = (
            _LEARNING_RATE * totals[_LEAVES + leaf, 0] / (totals[_LEAVES + leaf, 1] + _RIDGE)
        )
