"""Summaries of the training rows that stand for several rows each, so that a model may be shared.

Quantiles, ranges and landmarks would otherwise be the cells of single rows.
"""

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.rankers.training.copies import first_rows, number_rows

_POOL = 3  # The fewest rows behind a stored value.
_RANGE_STEPS = 16
_SAMPLE_ROWS = 6_000  # Centres are made from at most this many rows.


def sorted_and_pooled(X: Floats) -> Floats:
    """Each column in rising order, where a rare value gives way to the mean of its pool.

    A pool is `_POOL` values in a row, and the last pool also takes the remainder. Pools do not
    overlap, so their means cannot be solved for the values.
    """
    ordered = np.sort(X, axis=0)
    starts = np.arange(max(len(X) // _POOL, 1)) * _POOL
    sizes = np.diff(starts, append=len(X))
    means = np.add.reduceat(ordered / sizes.repeat(sizes)[:, None], starts).repeat(sizes, axis=0)
    starts_run = ordered[_POOL - 1 :] == ordered[: 1 - _POOL]
    is_common = np.zeros(X.shape, bool)
    for shift in range(_POOL):
        is_common[shift : shift + len(starts_run)] |= starts_run
    return np.sort(np.where(is_common, ordered, means.clip(ordered[0], ordered[-1])), axis=0)


def rounded_range(X: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, rounded outwards by up to 1/16 of their distance."""
    low, high = X.min(axis=0), X.max(axis=0)
    step = np.ldexp(0.5, np.frexp(high / _RANGE_STEPS - low / _RANGE_STEPS)[1]).clip(1e-300)
    return (
        np.where(low < high, np.floor(low / step) * step, low),
        np.where(low < high, np.ceil(high / step) * step, high),
    )


def centers(X: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Up to `most` means, each of a random row and its nearest others, `_POOL` rows in all.

    Copies count as one row, and no row is in two means. A mean that equals a row is left out.
    """
    rows = X[rng.permutation(len(X))[:_SAMPLE_ROWS]]
    rows = rows[first_rows(number_rows(rows))]
    is_free, squares, found = np.ones(len(rows), bool), (rows**2).sum(axis=1), []
    for _ in range(min(most, len(rows) // _POOL)):
        distances = squares - 2 * (rows @ rows[is_free.argmax()])  # Up to a constant.
        pool = np.argpartition(np.where(is_free, distances, np.inf), _POOL - 1)[:_POOL]
        is_free[pool], center = False, rows[pool].mean(axis=0)
        if not np.isclose(rows[pool], center).all(axis=1).any():
            found.append(center)
    return np.reshape(found, (len(found), X.shape[1]))
