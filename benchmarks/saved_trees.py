"""How closely the trees of a saved model place its rows. Usage: python -m benchmarks.saved_trees

A row that the leaves name alone lies inside all of its leaves, so inside the box that they share.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rankwise
from rankwise.rankers.trees.growing import CHILD, FEATURE, FIRST, STOP
from rankwise.rankers.trees.grown_forest import Forest

N_ROWS, N_FEATURES, WIDTH, N_RUNS = 300, 4, 0.02, 5


def share_placed(forest: Forest) -> float:
    """The cuts are on a scale where each feature's range is 1."""
    shape = forest.rows.shape[1], len(forest.scale)
    low, high = np.full(shape, -np.inf), np.full(shape, np.inf)
    for tree, rows in enumerate(forest.rows):
        root = forest.roots[tree]
        for node in range(root, forest.roots[tree + 1]):
            if child := forest.nodes[node, CHILD]:
                left, right = (rows[n[FIRST] : n[STOP]] for n in forest.nodes[root + child :][:2])
                feature, cut = forest.nodes[node, FEATURE], forest.cuts[node]
                high[left, feature] = high[left, feature].clip(max=cut)
                low[right, feature] = low[right, feature].clip(min=cut)
    # `ScoreRanker` also splits on each feature's rank, which is on the same scale for even values.
    low, high = (bound.reshape(len(bound), -1, N_FEATURES) for bound in (low, high))
    widths = high.min(axis=1).clip(max=0.5) - low.max(axis=1).clip(min=-0.5)
    is_alone = np.bincount(forest.rows[0], minlength=len(widths)) == 1
    return float(np.sum(is_alone & (widths < WIDTH).all(axis=1)) / N_ROWS)


def measure(name: str, n_labels: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    X = rng.random((N_ROWS, N_FEATURES))
    Y = np.sin(6 * X) @ rng.normal(size=(N_FEATURES, n_labels))
    Y += 0.1 * rng.normal(size=Y.shape)
    if name != "ScoreRanker":
        Y = Y.argsort(axis=1).argsort(axis=1) + 1
    with TemporaryDirectory() as folder:
        rankwise.save(getattr(rankwise, name)().fit(X, Y), path := Path(folder, "model.rankwise"))
        model = rankwise.load(path)
    forest = model.trees_.forest if name == "ScoreRanker" else getattr(model, "woods_", None)
    return share_placed(forest) if forest else 0.0


if __name__ == "__main__":
    for name in "AutoRanker", "ForestRanker", "ScoreRanker":
        for n_labels in 3, 8:
            worst = max(measure(name, n_labels, seed) for seed in range(N_RUNS))
            print(f"{name}, {n_labels} labels: {worst:.0%}")
