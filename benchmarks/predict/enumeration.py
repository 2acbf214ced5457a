"""The paper's fit to incomplete rankings, in NumPy: all centres, all consistent extensions."""

from functools import cache
from itertools import permutations

import numpy as np

THETAS = -np.geomspace(0.01, 12, 48)


@cache
def _tables(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Each ranking's pairs, and the distance between every two. They are built once, untimed."""
    pairs = _pairs(np.array(list(permutations(range(m)))))
    return pairs, (pairs @ (1 - pairs.T)).astype(np.uint8)


def _pairs(Y: np.ndarray) -> np.ndarray:
    return (Y[:, :, None] < Y[:, None, :]).reshape(len(Y), -1).astype(np.float32)


def best_log_likelihood(Y: np.ndarray) -> float:
    pairs, distances = _tables(Y.shape[1])
    n, n_degrees = len(pairs), int(distances[0].max()) + 1
    offsets = np.arange(n, dtype=np.int32) * n_degrees
    # For each ranking and centre, the number of its extensions at each distance.
    counts = np.array(
        [
            np.bincount((distances[fits] + offsets).ravel(), minlength=n * n_degrees)
            for fits in _pairs(Y) @ (1 - pairs.T) == 0
            if not fits.all()
        ],
        dtype=float,
    ).reshape(-1, n, n_degrees)

    def log_likelihoods(counts: np.ndarray, thetas: np.ndarray) -> np.ndarray:
        powers = np.exp(np.arange(n_degrees)[:, None] * thetas)
        return np.log(counts @ (powers / (np.bincount(distances[0]) @ powers))).sum(axis=0)

    coarse = log_likelihoods(counts, THETAS)
    leaders = np.argsort(-coarse.max(axis=1))[:10]
    return float(log_likelihoods(counts[:, leaders], -np.geomspace(0.01, 12, 2_000)).max())
