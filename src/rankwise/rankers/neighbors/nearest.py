"""The nearest training rows of each query. Of equally near rows, the earlier comes first."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel

_TILE = 512  # Training rows that stay in the cache while the queries pass over them.
_DISTANCES_AT_ONCE = 1 << 20


class Nearest(NamedTuple):
    rows: Integers  # (n_queries, k), nearest first
    distances: Floats

    def without(self, own_rows: Integers) -> "Nearest":
        """Drop each query's own row, or its farthest if duplicates have pushed that row out."""
        drop = self.rows == own_rows[:, None]
        drop[:, -1] |= ~drop.any(axis=1)
        shape = len(own_rows), self.rows.shape[1] - 1
        return Nearest(self.rows[~drop].reshape(shape), self.distances[~drop].reshape(shape))

    def outside(self, own_groups: Integers, groups: Integers, k: int) -> "Nearest":
        """Keep the k nearest rows that are not in each query's own group."""
        kept = (groups[self.rows] == own_groups[:, None]).argsort(axis=1, kind="stable")[:, :k]
        return Nearest(
            np.take_along_axis(self.rows, kept, 1), np.take_along_axis(self.distances, kept, 1)
        )


def find_nearest(train: Floats, queries: Floats, k: int, metric: Any) -> Nearest:
    """Compare every pair, a block at a time, so that memory never holds them all."""
    if metric == "euclidean" and sorts_all(len(train), k):
        return _by_sorting(train, queries, k)
    rows, distances = np.zeros((len(queries), k), np.int64), np.full((len(queries), k), np.inf)
    if metric == "euclidean":
        _euclidean(train, queries, rows, distances)
        _sort_heaps(rows, distances)
        return Nearest(rows, np.sqrt(distances))

    step = max(1, _DISTANCES_AT_ONCE // len(train))
    for start in range(0, len(queries), step):
        some = slice(start, start + step)
        try:
            block = pairwise_distances(queries[some], train, metric=metric)
        except ValueError as error:
            raise InputError(f"`metric={metric!r}` cannot be used on this X: {error}") from error
        if not np.isfinite(block).all() or block.min() < -1e-9:
            raise InputError(f"`metric={metric!r}` gave a distance that is negative or not finite.")
        for q, found in enumerate(block.clip(0).astype(np.float64), start):
            _push_nearer(found, rows, distances, q)
    _sort_heaps(rows, distances)
    return Nearest(rows, distances)


def sorts_all(n_rows: int, k: int) -> bool:
    """Whether so many rows are wanted that sorting them all beats a heap, whatever k is."""
    return 8 * k >= n_rows


def _by_sorting(train: Floats, queries: Floats, k: int) -> Nearest:
    """NumPy sorts integers fastest, so a row's number goes in its squared distance's last bits.

    Squares that differ only in those bits, by a billionth at most, count as equal.
    """
    keys, last_bits = np.zeros((len(queries), len(train))), (1 << len(train).bit_length()) - 1
    _all_squares(np.ascontiguousarray(train.T), queries, keys)
    bits = keys.view(np.int64)
    bits &= ~last_bits
    bits |= np.arange(len(train))
    bits.sort(axis=1)
    return Nearest(bits[:, :k] & last_bits, np.sqrt((bits[:, :k] & ~last_bits).view(np.float64)))


@kernel
def _all_squares(columns: TwoD[Floats], queries: TwoD[Floats], squares: TwoD[Floats]) -> None:
    for q in range(len(queries)):
        check_interrupt()
        for j in range(len(columns)):
            value = queries[q, j]
            for i in range(columns.shape[1]):
                squares[q, i] += (columns[j, i] - value) ** 2


@kernel
def _euclidean(
    train: TwoD[Floats], queries: TwoD[Floats], rows: TwoD[Integers], squares: TwoD[Floats]
) -> None:
    """Filter a tile of rows at once by `|x|^2 - 2 q.x` in 32 bits, with room for its rounding.

    Only the few that pass get their squared differences summed in 64 bits, which gives exactly 0
    for a duplicate, and the same sum in any block.
    """
    n, d = train.shape
    padded, slack = (d + 3) // 4 * 4, (d + 8) * 2.4e-7
    tile, query = (
        np.zeros((padded, _TILE), np.float32),
        np.zeros((len(queries), padded), np.float32),
    )
    lengths, sums = np.zeros(_TILE, np.float32), np.zeros(_TILE, np.float32)
    own_lengths, flags = np.zeros(len(queries)), np.zeros(_TILE, np.uint8)
    flag_words = flags.view(np.uint64)
    for q in range(len(queries)):
        for j in range(d):
            query[q, j] = -2 * queries[q, j]
            own_lengths[q] += (1 - slack) * queries[q, j] * queries[q, j]
    for first in range(0, n, _TILE):
        check_interrupt()
        size = min(_TILE, n - first)
        for i in range(size):
            length = 0.0
            for j in range(d):
                tile[j, i] = train[first + i, j]
                length += train[first + i, j] * train[first + i, j]
            lengths[i] = (1 - slack) * length
        for q in range(len(queries)):
            for i in range(_TILE):
                sums[i] = lengths[i]
            for j in range(0, padded, 4):
                a, b, c, e = query[q, j], query[q, j + 1], query[q, j + 2], query[q, j + 3]
                for i in range(_TILE):
                    near, far = a * tile[j, i] + b * tile[j + 1, i], c * tile[j + 2, i]
                    sums[i] += near + (far + e * tile[j + 3, i])
            threshold = _threshold(squares[q, 0] * (1 + slack), own_lengths[q])
            for i in range(_TILE):
                flags[i] = not sums[i] > threshold
            for word in range(_TILE // 8):  # Test eight flags at once, since few are set.
                if not flag_words[word]:
                    continue
                for i in range(8 * word, min(8 * word + 8, size)):
                    if sums[i] > threshold:
                        continue
                    square = 0.0
                    for j in range(d):
                        square += (train[first + i, j] - queries[q, j]) ** 2
                    if square < squares[q, 0]:
                        _replace_worst(first + i, square, rows.shape[1], rows, squares, q)
                        threshold = _threshold(squares[q, 0] * (1 + slack), own_lengths[q])


@inner_kernel
def _threshold(worst: float, own_length: float) -> np.float32:
    """Rows whose 32-bit estimate is above this are skipped. If the query is too large, none are."""
    return np.float32(worst - own_length + 1e-30 if own_length < 1e30 else np.inf)


@kernel
def _push_nearer(found: Floats, rows: TwoD[Integers], distances: TwoD[Floats], q: int) -> None:
    """Add the near ones of `found`, the distance of each training row, to heap `q`."""
    worst = distances[q, 0]
    for i in range(len(found)):
        if found[i] < worst:
            _replace_worst(i, found[i], rows.shape[1], rows, distances, q)
            worst = distances[q, 0]


@inner_kernel
def _replace_worst(
    row: int, distance: float, size: int, rows: Integers, distances: Floats, q: int
) -> None:
    """Invariant: in the first `size` entries, no child is farther, or as far and later."""
    at, child = 0, 1
    while child < size:
        other = min(child + 1, size - 1)
        left, right = distances[q, child], distances[q, other]
        child += (right > left) | ((right == left) & (rows[q, other] > rows[q, child]))
        farther = distances[q, child]
        if farther < distance or (farther == distance and rows[q, child] <= row):
            break
        rows[q, at], distances[q, at] = rows[q, child], farther
        at, child = child, 2 * child + 1
    rows[q, at], distances[q, at] = row, distance


@kernel
def _sort_heaps(rows: TwoD[Integers], distances: TwoD[Floats]) -> None:
    for q in range(len(rows)):
        for last in range(rows.shape[1] - 1, 0, -1):
            row, distance = rows[q, last], distances[q, last]
            rows[q, last], distances[q, last] = rows[q, 0], distances[q, 0]
            _replace_worst(row, distance, last, rows, distances, q)
