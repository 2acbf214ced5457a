"""The rankers that every shared test runs on, and a problem that they can all learn."""

import numpy as np
import polars as pl

import rankwise

RANKERS = {
    "auto": rankwise.AutoRanker(),
    "forest": rankwise.ForestRanker(30),
    "pairwise": rankwise.PairwiseRanker(),
    "perceptron": rankwise.ConstraintRanker(),
    "batch": rankwise.ConstraintRanker("batch"),
    "loglinear": rankwise.LogLinearRanker(),
    "neighbors": rankwise.MallowsNeighborsRanker(),
}


def problem(n=120, *, labels=4, missing=0.0, noise=0.2, seed=0):
    """Three features, and rankings by noisy linear utilities."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    utilities = X @ random.normal(size=(3, labels)) + noise * random.logistic(size=(n, labels))
    Y = (-utilities).argsort(axis=1).argsort(axis=1) + 1.0
    return X, np.where(random.random(Y.shape) < missing, np.nan, Y)


def table(n=60):
    """A frame with text and gaps, and a frame of positions that follow its `town`."""
    towns = ["Ayr", "Bath", "Cork"] * (n // 3)
    X = pl.DataFrame({"town": towns, "age": [None if i % 7 == 0 else 20 + i for i in range(n)]})
    positions = {"Ayr": (1, 2, 3), "Bath": (3, 1, 2), "Cork": (2, 3, 1)}
    return X, pl.DataFrame([positions[t] for t in towns], ["tea", "milk", "ale"], orient="row")
