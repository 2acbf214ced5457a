"""Simulated arena votes. The peers' environments import this too, so it needs only NumPy."""

import numpy as np


def arena(n_votes: int, n_labels: int, n_adjusted: int = 0) -> dict:
    """The columns left, right and winner, as text. A fifth of the votes are ties.

    Each adjustment adds a number for both sides: left_0 and right_0, and so on.
    """
    rng = np.random.default_rng(0)
    strengths = rng.normal(0, 0.6, n_labels)
    left = rng.integers(n_labels, size=n_votes)
    right = (left + rng.integers(1, n_labels, size=n_votes)) % n_labels
    gaps, numbers = strengths[left] - strengths[right], {}
    for k in range(n_adjusted):
        numbers[f"left_{k}"], numbers[f"right_{k}"] = a, b = rng.normal(size=(2, n_votes))
        gaps += 0.3 * (a - b) / (k + 1)
    right_wins = rng.logistic(size=n_votes) > gaps
    outcomes = np.where(rng.random(n_votes) < 0.2, 2, right_wins)
    names = np.array([f"vendor-model-{j}-instruct" for j in range(n_labels)], dtype=object)
    words = np.array(["model_a", "model_b", "tie"], dtype=object)
    return {
        "left": names[left].tolist(),
        "right": names[right].tolist(),
        "winner": words[outcomes].tolist(),
        **numbers,
    }
