"""Count a set of rows in each bin of each column.

The search changes one condition at a time, so most sets are close to one that it counted a moment
ago. The counts of the closest one are corrected for the rows that differ.
"""

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Int32s, ThreeD, TwoD
from rankwise.core.kernels import kernel
from rankwise.explanation.summary.scan import N_BINS
from rankwise.rules.bitsets import Bits, count_bits

_SLOTS = N_BINS + 1  # The extra one keeps the columns from competing for the same cache lines.
_MOST_SETS, _MOST_BYTES = 64, 32_000_000  # To remember.
_COLUMNS_AT_ONCE = 128  # So that their counts stay in the fastest cache.


class BinCounter:
    """`codes` has a bin for each row and column. Its first `n_own` rows are in the end."""

    def __init__(self, codes: NDArray[np.uint8], n_own: int) -> None:
        self._codes, self._n_own = np.ascontiguousarray(codes), n_own
        n_rows, n_columns = codes.shape
        n_sets = 1 + int(np.clip(_MOST_BYTES // (8 * n_columns * _SLOTS), 1, _MOST_SETS))
        self._sets = np.zeros((n_sets, -(-n_rows // 64)), np.uint64)  # The first stays empty.
        self._counts = np.zeros((n_sets, 2, n_columns * _SLOTS), np.int32)
        self._newest = 0

    def count(self, rows: Bits) -> Int32s:
        """Return (2, n_columns, bins), for the end and the rest. A later call overwrites it."""
        self._newest = self._newest % (len(self._sets) - 1) + 1
        _recount(self._codes, rows, self._n_own, self._sets, self._counts, self._newest)
        counts: Int32s = self._counts[self._newest].reshape(2, -1, _SLOTS)
        return counts


@kernel
def _recount(
    codes: TwoD[NDArray[np.uint8]],
    rows: Bits,
    n_own: int,
    sets: TwoD[Bits],
    counts: ThreeD[Int32s],
    new: int,
) -> None:
    """Put the `rows` in `sets[new]`. For every k, `counts[k]` holds the counts of `sets[k]`."""
    closest, fewest = 0, len(codes) + 1
    for k in range(len(sets)):
        n_different = 0
        for w in range(sets.shape[1]):
            n_different += count_bits(sets[k, w] ^ rows[w])
        if n_different < fewest:
            closest, fewest = k, n_different
    for side in range(2):
        for slot in range(counts.shape[2]):
            counts[new, side, slot] = counts[closest, side, slot]
    for first in range(0, codes.shape[1], _COLUMNS_AT_ONCE):
        columns = range(first, min(first + _COLUMNS_AT_ONCE, codes.shape[1]))
        for w in range(sets.shape[1]):
            different = sets[closest, w] ^ rows[w]
            while different:
                lowest = different & -different
                different ^= lowest
                row = 64 * w + count_bits(lowest - np.uint64(1))
                side, change = int(row >= n_own), 1 if rows[w] & lowest else -1
                for j in columns:  # Unsigned, so that numba does not test for a negative index.
                    slot = np.uint64(j * _SLOTS) + codes[np.uint64(row), np.uint64(j)]
                    counts[new, side, slot] += change
    for w in range(sets.shape[1]):
        sets[new, w] = rows[w]
