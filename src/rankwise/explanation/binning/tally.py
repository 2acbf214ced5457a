"""Count the rows of each end at each distinct value of a column.

`tally_long` does that for millions of rows without sorting them. Binning looks only at the values
near some quantiles, and next to the edges that it then picks. So the values are put into buckets,
and only the buckets at those places are sorted. The edges and their counts are exactly those of the
full tally, which would also take three times the memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask, ReadOnly, Rows, TwoD
from rankwise.core.kernels import kernel
from rankwise.rules.edges import place_edges, ranks_consulted
from rankwise.rules.matching import widened

_SMALL = 64  # Whole numbers from 0 up to this are counted in one pass, with no sort.
_ROWS_AHEAD = 64  # Scattered rows are asked for early, so that many come from memory at once.

Counts = Integers

MANY_VALUES = 2_000  # More than there can be bins.
_DEPTH = 13  # Of the search tree, whose leaves are the buckets.
_LANES = 16  # Values that go down the tree side by side, so that none waits for memory.
_NEAR = np.arange(-2, 3)[:, None]


def tally(values: NDArray[Any], n_top: int) -> tuple[NDArray[Any], Integers]:
    """Return the sorted distinct values, and each end's rows below each value, then its total.

    The first `n_top` values are the top's.
    """
    if values.dtype.kind in "iu":
        whole = np.ascontiguousarray(values, np.int64).view()
        whole.setflags(write=False)
        if small := tally_small(whole, np.arange(len(whole)), n_top):
            return small[1].astype(values.dtype), small[2]

    top, bottom = np.sort(values[:n_top]), np.sort(values[n_top:])
    both = np.concatenate([top, bottom])
    order = np.argsort(both, kind="stable")  # Two sorted runs, so this is one merge.
    both = both[order]
    is_start = np.ones(len(both) + 1, bool)
    is_start[1:-1] = both[1:] != both[:-1]
    starts = np.flatnonzero(is_start)
    in_top = np.concatenate([[0], np.cumsum(order < n_top)])[starts]
    return both[starts[:-1]], np.array([in_top, starts - in_top])


def tally_small(
    column: Integers, rows: Rows, n_top: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Integers] | None:
    """`column[rows]` as bytes, and then its `tally`. None unless every value is small."""
    values, levels = np.empty(len(rows), np.uint8), np.empty(_SMALL, np.uint8)
    below = np.zeros((2, _SMALL + 1), np.int64)
    n = _tally_small(column, rows, n_top, values, levels, below)
    return (values, levels[:n], below[:, : n + 1]) if n else None


@kernel
def _tally_small(
    column: ReadOnly[Integers],
    rows: Rows,
    n_top: int,
    values: NDArray[np.uint8],
    levels: NDArray[np.uint8],
    table: TwoD[Integers],
) -> int:
    """Fill `values`, `levels`, and a zeroed `table` with the running counts.

    Return the number of distinct values, or 0 if one is not small.
    """
    for k in range(len(rows)):
        ahead = rows[np.uint64(k + _ROWS_AHEAD if k + _ROWS_AHEAD < len(rows) else k)]
        _prefetch(np.int64(column.ctypes.data) + ahead * column.itemsize)
        cell = np.uint64(column[np.uint64(rows[k])])  # A negative number becomes large.
        if cell >= _SMALL:
            return 0
        values[k] = cell
        table[np.uint64(k >= n_top), cell] += 1
    n = under_top = under_bottom = 0
    for value in range(_SMALL):
        top, bottom = table[0, value], table[1, value]
        if top + bottom:
            table[0, n], table[1, n], levels[n] = under_top, under_bottom, value
            under_top, under_bottom, n = under_top + top, under_bottom + bottom, n + 1
    table[0, n], table[1, n] = under_top, under_bottom
    return n


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """In a kernel: start loading this address into the cache. numba has no function for that.

    Without it, finding the rules of a wide table of small numbers takes a tenth to a fifth longer.
    """

    def generate(_: Any, builder: Any, __: Any, args: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        hints = map(number, (0, 2, 1))  # To read, into L2, as data.
        builder.call(function, [builder.inttoptr(args[0], pointer), *hints])

    return types.none(types.int64), generate


@dataclass(frozen=True)
class LongTally:
    """What `tally` gives. With many distinct values, `levels` has only those next to an edge."""

    codes: NDArray[Any]  # For each row, the index of the highest level that is not above its value.
    levels: NDArray[Any]
    below: Counts
    n_values: int  # The number of distinct values, or a lower bound on it.
    edges: dict[int | None, NDArray[Any]]  # By `n_bins`. Empty if `levels` has every value.


def tally_long(values: NDArray[Any], n_top: int, layouts: Sequence[int | None]) -> LongTally:
    """`layouts` lists each `n_bins` to place edges for. With none, every value is a level."""
    splitters = np.unique(_as_floats(values[:: len(values) // 2**_DEPTH + 1]))[1:]
    if not layouts or len(splitters) < MANY_VALUES:
        return _by_hashing(values, n_top)

    buckets = _Buckets(values, n_top, splitters)
    ranks = np.concatenate([ranks_consulted(len(values), n_bins) for n_bins in layouts])
    _, levels, below = buckets.tally(np.searchsorted(buckets.counts.sum(axis=0).cumsum(), ranks))
    edges = {n_bins: place_edges(levels, below.sum(axis=0), n_bins) for n_bins in layouts}
    every_edge = np.concatenate(list(edges.values()))
    rows, levels, below = buckets.tally(buckets.of(every_edge))
    marks = np.searchsorted(levels, every_edge)
    kept = np.unique(np.concatenate([[0, len(levels) - 1], marks - 1, marks]))
    codes = buckets.codes(levels[kept], rows)
    return LongTally(codes, levels[kept], below[:, [*kept, -1]], len(splitters), edges)


class _Buckets:
    """Bucket k holds the values from splitter k - 1 up to splitter k. None is empty."""

    def __init__(self, values: NDArray[Any], n_top: int, splitters: Floats) -> None:
        self.values, self.n_top, self.splitters = values, n_top, splitters
        padded = np.full(2**_DEPTH, np.nan)
        padded[: len(splitters)] = splitters
        self.numbers = np.empty(len(values), np.uint16)
        self.counts = np.zeros((2, len(splitters) + 1), np.int64)
        _assign_buckets(_as_floats(values), n_top, padded, self.numbers, self.counts)

    def of(self, values: NDArray[Any]) -> NDArray[np.intp]:
        return np.searchsorted(
            self.splitters, _as_floats(values.astype(self.values.dtype)), "right"
        )

    def tally(self, around: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[Any], Counts]:
        """Tally the first and last buckets, and those near `around`: rows, levels and counts."""
        is_chosen = np.zeros(self.counts.shape[1], bool)
        is_chosen[(around + _NEAR).clip(0, len(is_chosen) - 1)] = is_chosen[[0, -1]] = True
        rows = np.empty(self.counts[:, is_chosen].sum() + 1, np.intp)
        rows = rows[: _rows_in_buckets(self.numbers, is_chosen, rows)]
        levels, below = tally(self.values[rows], int(np.searchsorted(rows, self.n_top)))
        skipped = (self.counts * ~is_chosen).cumsum(axis=1)
        return (
            rows,
            _widened_levels(levels),
            below + skipped.take(np.append(self.of(levels), -1), axis=1),
        )

    def codes(self, levels: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
        """Each row's level. `rows` lists all that share a bucket with one of the `levels`."""
        by_bucket = np.searchsorted(self.of(levels), np.arange(self.counts.shape[1])) - 1
        codes = by_bucket.astype(np.min_scalar_type(len(levels)))[self.numbers]
        narrow = levels.astype(self.values.dtype)
        codes[rows] = np.searchsorted(narrow, self.values[rows], "right") - 1
        return codes


def _as_floats(values: NDArray[Any]) -> Floats:
    """Close values may become equal, but their order is never reversed."""
    numbers = values.view(np.int64) if values.dtype.kind == "M" else values
    return np.ascontiguousarray(numbers, np.float64)


def _widened_levels(levels: NDArray[Any]) -> NDArray[Any]:
    return widened(pl.Series(levels)).to_numpy() if levels.dtype == np.float32 else levels


def _by_hashing(values: NDArray[Any], n_top: int) -> LongTally:
    numbers = values.view(np.int64) if values.dtype.kind == "M" else values
    if numbers.dtype.kind in "iu" and numbers.itemsize <= 2:  # Small enough to index a table.
        every = np.arange(np.iinfo(numbers.dtype).min, np.iinfo(numbers.dtype).max + 1)
        distinct, codes = every.astype(numbers.dtype), numbers.astype(np.intp) - every[0]
    else:
        column = pl.Series(numbers)
        distinct = column.unique().sort().to_numpy()
        places = np.arange(len(distinct))
        codes = column.replace_strict(distinct, places, return_dtype=pl.Int64).to_numpy()
        codes = codes.astype(np.intp, copy=False)  # An empty column keeps its type.
    counts = np.array([np.bincount(c, minlength=len(distinct)) for c in np.split(codes, [n_top])])
    is_seen = counts.any(axis=0)
    codes = (is_seen.cumsum() - 1).astype(np.min_scalar_type(is_seen.sum()))[codes]
    levels = _widened_levels(distinct[is_seen].view(values.dtype))
    below = np.pad(counts[:, is_seen].cumsum(axis=1), [(0, 0), (1, 0)])
    return LongTally(codes, levels, below, len(levels), {})


@kernel
def _assign_buckets(
    values: Floats,
    n_top: int,
    splitters: Floats,
    numbers: NDArray[np.uint16],
    counts: TwoD[Integers],
) -> None:
    """A binary search with no branch. A value's bucket is the number of splitters up to it."""
    at = np.empty(_LANES, np.uint64)
    for start in range(0, len(values), _LANES):
        some = values[start : start + _LANES]
        at[:] = 0
        for level in range(_DEPTH - 1, -1, -1):
            step = np.uint64(1 << level)
            for k in range(len(some)):
                at[k] += step * np.uint64(splitters[at[k] + step - np.uint64(1)] <= some[k])
        for k in range(len(some)):
            numbers[start + k] = at[k]
            counts[int(start + k >= n_top), at[k]] += 1


@kernel
def _rows_in_buckets(numbers: NDArray[np.uint16], is_chosen: Mask, rows: Integers) -> int:
    """List the rows of the chosen buckets, and count them. `rows` needs one extra entry."""
    n = 0
    for row in range(len(numbers)):
        rows[n] = row
        n += is_chosen[numbers[row]]
    return n
