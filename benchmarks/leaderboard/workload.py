"""Simulated arena votes. The peer's environment imports this too, so it needs only NumPy."""

import numpy as np


def arena(n_votes: int, n_labels: int) -> dict[str, list[str]]:
    """The columns left, right and winner, as text. A fifth of the votes are ties."""
    rng = np.random.default_rng(0)
    strengths = rng.normal(0, 0.6, n_labels)
    left = rng.integers(n_labels, size=n_votes)
    right = (left + rng.integers(1, n_labels, size=n_votes)) % n_labels
    right_wins = rng.logistic(size=n_votes) > strengths[left] - strengths[right]
    outcomes = np.where(rng.random(n_votes) < 0.2, 2, right_wins)
    names = np.array([f"vendor-model-{j}-instruct" for j in range(n_labels)], dtype=object)
    words = np.array(["model_a", "model_b", "tie"], dtype=object)
    return {
        "left": names[left].tolist(),
        "right": names[right].tolist(),
        "winner": words[outcomes].tolist(),
    }
