"""The public label ranking sets, split in the same way for every tool. Needs only NumPy."""

import os
import sys
from pathlib import Path

import numpy as np


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features, scaled to [0, 1] so that every tool sees one distance, and positions."""
    folder = os.environ.get("RANKWISE_DATA")
    if not folder:
        sys.exit("Set RANKWISE_DATA to the folder of public data sets.")
    path = Path(folder, "label_ranking", f"{name}.csv")
    with path.open() as file:
        is_label = np.array([name.startswith("L") for name in file.readline().split(",")])
        table = np.loadtxt(file, delimiter=",")
    X = table[:, ~is_label]
    return (X - X.min(axis=0)) / np.ptp(X, axis=0).clip(1e-300), table[:, is_label]


def split(name: str, missing: float = 0.0, fold: int = 0) -> tuple[np.ndarray, ...]:
    """One of ten folds: training X and Y, with labels deleted, then test X and Y."""
    X, Y = load(name)
    rng = np.random.default_rng(0)
    is_test = rng.permutation(len(X)) % 10 == fold
    deleted = rng.random(Y.shape) < missing
    dense = np.where(deleted, np.inf, Y).argsort(axis=1).argsort(axis=1) + 1
    return X[~is_test], np.where(deleted, np.nan, dense)[~is_test], X[is_test], Y[is_test]


def tau(Y: np.ndarray, predicted: np.ndarray) -> float:
    """Kendall's tau over all the pairs that Y orders."""
    signs = [np.nan_to_num(np.sign(Z[:, :, None] - Z[:, None, :])) for Z in (Y, predicted)]
    return float((signs[0] * signs[1]).sum() / np.abs(signs[0]).sum())
