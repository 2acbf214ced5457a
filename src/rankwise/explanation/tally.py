"""Count the rows of each end at each distinct value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.explanation.edges import place_edges
from rankwise.kernels import kernel

MANY_VALUES = 2_000  # More than there can be bins.
_SMALL = 64  # Whole numbers from 0 up to this are counted in one pass, with no sort.


def tally(values: NDArray[Any], n_top: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the distinct values, rising, and the rows of each end under each, then all its rows.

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
    levels, starts = _runs(both[order])
    in_top = np.concatenate([[0], np.cumsum(order < n_top)])[starts]
    return levels, np.array([in_top, starts - in_top])


@dataclass(frozen=True)
class Thinned:
    """What binning needs of a column with many values: its edges, and the values beside them."""

    n_values: int
    edges: dict[int | None, NDArray[Any]]  # By the `n_bins` of `place_edges`.


def tally_long(
    values: NDArray[Any], n_top: int, layouts: Sequence[int | None]
) -> tuple[NDArray[Any], NDArray[np.int64], Thinned | None]:
    """`tally`, thinned to any `layouts`: in full it takes three times its column's memory."""
    kind: Any = "stable" if values.itemsize <= 2 else None  # Which is a radix sort for those.
    levels, starts = _runs(np.sort(values, kind=kind))
    thinned, n_values = None, len(levels)
    if layouts and n_values > MANY_VALUES:
        thinned = Thinned(n_values, {n: place_edges(levels, starts, n) for n in layouts})
        marks = np.searchsorted(levels, np.concatenate(list(thinned.edges.values())))
        kept = np.unique(np.concatenate([[0, n_values - 1], marks - 1, marks]))
        levels, starts = levels[kept], starts[np.append(kept, n_values)]
    in_top = np.append(np.searchsorted(np.sort(values[:n_top], kind=kind), levels), n_top)
    return levels, np.array([in_top, starts - in_top]), thinned


def _runs(rising: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The distinct values, and where each starts, and then the length."""
    is_start = np.ones(len(rising) + 1, bool)
    is_start[1:-1] = rising[1:] != rising[:-1]
    starts = np.flatnonzero(is_start)
    return (rising if len(starts) > len(rising) else rising[is_start[:-1]]), starts


@kernel
def _tally_small(values: NDArray[np.uint64], n_top: int, table: NDArray[np.int64]) -> int:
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
