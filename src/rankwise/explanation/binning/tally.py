"""Count the rows of each end at each distinct value of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Integers
from rankwise.core.kernels import kernel

_SMALL = 64  # Whole numbers from 0 up to this are counted in one pass, with no sort.


def tally(values: NDArray[Any], n_top: int) -> tuple[NDArray[Any], Integers]:
    """Return the sorted distinct values, and each end's rows below each value, then its total.

    The first `n_top` values are the top's.
    """
    if values.dtype.kind in "iu":
        whole = values.astype(np.int64, copy=False).view(np.uint64)
        whole.flags.writeable = False  # One array type, so that the kernel compiles once.
        table = np.zeros((3, _SMALL + 1), np.int64)
        if n := _tally_small(whole, n_top, table):
            return table[2, :n].astype(values.dtype, copy=False), table[:2, : n + 1]

    top, bottom = np.sort(values[:n_top]), np.sort(values[n_top:])
    both = np.concatenate([top, bottom])
    order = np.argsort(both, kind="stable")  # Two sorted runs, so this is one merge.
    both = both[order]
    is_start = np.ones(len(both) + 1, bool)
    is_start[1:-1] = both[1:] != both[:-1]
    starts = np.flatnonzero(is_start)
    in_top = np.concatenate([[0], np.cumsum(order < n_top)])[starts]
    return both[starts[:-1]], np.array([in_top, starts - in_top])


@kernel
def _tally_small(values: NDArray[np.uint64], n_top: int, table: Integers) -> int:
    """Fill rows 0 and 1 of a zeroed `table` with the running counts, and row 2 with the values.

    Return the number of distinct values, or 0 if one is not small.
    """
    for row in range(len(values)):
        if values[row] >= _SMALL:
            return 0
        table[0 if row < n_top else 1, values[row]] += 1
    n = under_top = under_bottom = 0
    for value in range(_SMALL):
        top, bottom = table[0, value], table[1, value]
        if top + bottom:
            table[0, n], table[1, n], table[2, n] = under_top, under_bottom, value
            under_top, under_bottom, n = under_top + top, under_bottom + bottom, n + 1
    table[0, n], table[1, n] = under_top, under_bottom
    return n
