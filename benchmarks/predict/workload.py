"""Synthetic scores of any size, for the measures of serving and growth."""

import numpy as np


def scores(n_rows: int, n_columns: int, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Features, and a noisy score for each label that is linear, curved and stepped in them."""
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=(9, n_labels))
    X = rng.normal(size=(n_rows, n_columns))
    terms = np.c_[X[:, :5], np.sin(2 * X[:, :2]), X[:, 2] * X[:, 3], 2 * (X[:, 4] > 0.5)]
    return X, terms @ slopes + rng.normal(size=(n_rows, n_labels))


def rankings(n_rows: int, n_columns: int, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """The same features, and the positions of the scores."""
    X, values = scores(n_rows, n_columns, n_labels)
    return X, (-values).argsort(axis=1).argsort(axis=1) + 1.0
