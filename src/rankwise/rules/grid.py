"""Columns in bins, so that a condition is a range of bins and its rows are counted by subtraction.

A column's *levels* are its distinct values, and a row's *rank* is the index of its level. A *bin*
is a run of levels, and a row's *code* is the index of its bin. A missing value comes last in both.
Callers choose the edges, and the ranges that they want as conditions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, TwoD
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rules.conditions import (
    Bounded,
    Condition,
    Contains,
    Equals,
    Interval,
    Missing,
    OneOf,
    PartOneOf,
)
from rankwise.rules.matching import widened

Codes = NDArray[np.uint8]


class Bins(NamedTuple):
    """How the levels of one column are cut. It holds no row."""

    name: str
    starts: Sequence[int]  # The first rank of each bin, and then the number of levels.
    bounds: Sequence[Any] = ()  # Of ordered bins: None, the edges between them, and None.
    values: Sequence[Any] = ()  # Of other bins: the one value of each. Rare values have none.
    # If they cut a part of a date, a pair of columns or one word: any condition on that.
    derived: Bounded | PartOneOf | Contains | None = None

    @classmethod
    def between(cls, name: str, levels: NDArray[Any], edges: NDArray[Any]) -> Self:
        """Ordered bins. Both the `levels` and the `edges` rise."""
        bounds = [None, *edges.tolist(), None]
        if levels.dtype.kind in "iu" and levels.dtype != edges.dtype:  # Exact beyond 2^53.
            levels, edges = levels.astype(object), edges.astype(object)
        return cls(name, [0, *np.searchsorted(levels, edges).tolist(), len(levels)], bounds)

    @classmethod
    def of_edges(cls, name: str, edges: Sequence[Any], derived: Bounded | None = None) -> Self:
        """Ordered bins for rows that have no ranks, so that each bin counts as one level."""
        return cls(name, range(len(edges) + 2), [None, *edges, None], (), derived)

    @classmethod
    def of_values(cls, name: str, values: Sequence[Any], n_rare: int = 0) -> Self:
        """A bin for each of the `values`, and one for the `n_rare` levels after them, if any."""
        starts = range(len(values) + 1)
        return cls(name, [*starts, len(values) + n_rare] if n_rare else starts, (), values)

    @property
    def n_bins(self) -> int:
        """Without the bin of the missing values, whose code this is."""
        return len(self.starts) - 1

    def condition(self, first: int, stop: int) -> Condition:
        """What selects the bins from `first` up to `stop`. Only ordered bins can be joined."""
        if first == len(self.starts) - 1:
            return Missing(self.name)
        if not self.bounds:
            return Equals(self.name, self.values[first])
        if isinstance(self.derived, Bounded):
            return replace(self.derived, low=self.bounds[first], high=self.bounds[stop])
        return Interval(self.name, self.bounds[first], self.bounds[stop])

    def any_of(self, taken: Sequence[int], *, with_rare: bool) -> Condition:
        """What selects these bins of values. With the rare ones, it names the values left out."""
        named = tuple(value for k, value in enumerate(self.values) if (k in taken) != with_rare)
        if isinstance(self.derived, Contains):
            return self.derived
        if isinstance(self.derived, PartOneOf):
            return replace(self.derived, values=named, negated=with_rare)
        if len(taken) == 1 and not (with_rare and self.n_bins > len(self.values)):
            return Equals(self.name, self.values[taken[0]])
        return OneOf(self.name, named, with_rare)

    def ranks(self, first: int, stop: int) -> tuple[int, int]:
        """The same range of bins as a range of ranks."""
        is_missing = stop > self.n_bins
        return self.starts[first], self.starts[-1] + 1 if is_missing else self.starts[stop]

    def below(self, below_levels: Integers) -> Integers:
        """From running sums by level to running sums by bin. A range's sum is then a difference."""
        is_same = below_levels.shape[-1] == len(self.starts) and not self.bounds
        return below_levels if is_same else below_levels.take(self.starts, axis=-1)

    def codes(self, ranks: NDArray[np.integer]) -> Codes:
        sizes = np.diff([*self.starts, self.starts[-1] + 1])
        return np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes).take(ranks)


class Term(NamedTuple):
    """The rows whose rank in a column is at least `first`, and below `stop`."""

    column: int
    first: int
    stop: int


@dataclass(frozen=True)
class Column:
    """A column in bins, with the rank of each row."""

    bins: Bins
    levels: NDArray[Any]  # If it is ordered, they rise. Otherwise they are Python's own values.
    ranks: Int32s

    @classmethod
    def between(cls, levels: pl.Series, ranks: Int32s, edges: NDArray[Any]) -> Self:
        """An ordered column, from what `ranked` gives."""
        rising = levels.to_numpy()
        return cls(Bins.between(levels.name, rising, edges), rising, ranks)

    @classmethod
    def of_values(cls, levels: pl.Series, ranks: Int32s, order: Integers, n_named: int) -> Self:
        """Put the levels in this `order`. Those after the first `n_named` share a bin."""
        values = levels.gather(order).to_list()
        places = np.append(np.argsort(order), len(order)).astype(np.int32)
        bins = Bins.of_values(levels.name, values[:n_named], len(values) - n_named)
        return cls(bins, np.array(values, object), places[ranks])

    @property
    def name(self) -> str:
        return self.bins.name

    @property
    def is_ordered(self) -> bool:
        return bool(self.bins.bounds)

    @property
    def has_missing(self) -> bool:
        return bool((self.ranks == len(self.levels)).any())

    def meets(self, term: Term) -> Mask:
        return (self.ranks >= term.first) & (self.ranks < term.stop)

    def take(self, rows: Integers) -> Self:
        return replace(self, ranks=self.ranks[rows])


@dataclass(frozen=True)
class Grid:
    """Some columns on the same rows, and the conditions that rules are made of."""

    columns: Sequence[Column]
    n_rows: int
    ranges: Integers  # For each condition: its column, its first bin and the bin after its last.

    @cached_property
    def codes(self) -> Codes:
        """(columns, rows)"""
        found = [column.bins.codes(column.ranks) for column in self.columns]
        return np.array(found, np.uint8).reshape(-1, self.n_rows)

    def term(self, k: int) -> Term:
        """The ranks that condition `k` selects."""
        column, first, stop = self.ranges[k].tolist()
        return Term(column, *self.columns[column].bins.ranks(first, stop))

    def condition(self, k: int) -> Condition:
        column, first, stop = self.ranges[k].tolist()
        return self.columns[int(column)].bins.condition(first, stop)

    def meets(self, terms: Iterable[Term]) -> Mask:
        mask = np.ones(self.n_rows, bool)
        for term in terms:
            mask &= self.columns[term.column].meets(term)
        return mask

    def sums(self, values: Floats, among: Mask) -> Floats:
        """(conditions, k): the sum of `values` (rows, k) over the rows `among` that meet each."""
        by_bin = _sums_of_doubles(values, np.flatnonzero(among), self.codes)
        below = by_bin.reshape(-1, values.shape[1]).cumsum(axis=0).reshape(by_bin.shape)
        columns, ends = self.ranges[:, 0], np.minimum(self.ranges[:, 1:], below.shape[1] - 1)
        sums: Floats = below[columns, ends[:, 1]] - below[columns, ends[:, 0]]
        return sums


def ranked(column: pl.Series) -> tuple[pl.Series, Int32s]:
    """The levels in rising order, and each row's rank."""
    column = _comparable(column)
    if column.dtype.is_float():
        column = column.fill_nan(None).set(column == 0, 0.0)  # Not -0.0.
    dense = column.rank("dense").fill_null(0).to_numpy().astype(np.int32)  # 0 is missing.
    n_levels = int(dense.max(initial=0))
    examples = np.zeros(n_levels + 1, np.int64)
    examples[dense] = np.arange(len(dense))
    return column.gather(examples[1:]), np.where(dense, dense - 1, n_levels)


def codes_between(values: NDArray[Any], edges: NDArray[Any]) -> Codes:
    """Each value's bin, without ranks. With few edges, this is far quicker than ranking."""
    codes = np.zeros(len(values), np.uint8)
    for edge in edges:
        codes += (values >= edge).view(np.uint8)
    return codes


def as_categories(column: pl.Series) -> pl.Series:
    """JSON and SQL have no infinite number, so codes that include one become text."""
    if not column.dtype.is_float():
        return column
    column = widened(column).fill_nan(None)
    return column.cast(pl.String) if column.is_infinite().any() else column


def encode(
    column: pl.Series, *, categorical: bool, widen: bool = True
) -> tuple[NDArray[Any], Mask | None, list[Any] | None]:
    """A column as an array, without sorting it: its values, its missing rows and its categories.

    The values are numbers or dates, or else indices of the categories. Where a row is missing, its
    value means nothing. Widening narrow floats is slow, so a caller may do it for just the levels.
    """
    dtype = column.dtype
    if widen or not dtype.is_float():
        column = _comparable(column)

    categories = None
    if isinstance(dtype, pl.Enum):  # Text that was streamed, with its categories in order.
        column = column.to_physical()
        used = column.drop_nulls().unique().sort()
        categories = dtype.categories.gather(used).to_list()
        if len(used) < len(dtype.categories):
            column = column.replace(used, pl.int_range(len(used), eager=True))
    elif categorical or isinstance(dtype, pl.String | pl.Boolean):
        column = as_categories(column)
        categories = column.drop_nulls().unique().sort().to_list()
        if dtype == pl.String:  # Ranking would sort every row's text.
            column = column.cast(pl.Enum(categories)).to_physical()
        else:
            column = column.rank("dense") - 1

    missing: Mask | None = None
    if not column.dtype.is_integer():
        values = column.to_numpy()
        missing = nans if (nans := np.isnan(values)).any() else None
    elif column.has_nulls():
        values, missing = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
    else:
        values = column.to_numpy()
    return values, missing, categories


@inner_kernel
def sums_by_bin(table: NDArray[Any], rows: Integers, codes: Codes) -> Floats:
    """(columns, 1 + bins, k): zeros, and then the sums of `table` over the `rows` in each bin.

    `table` is (rows, k), in single or double precision, and `codes` is (columns, rows).
    """
    width, n_columns, n_bins = table.shape[1], len(codes), int(codes.max()) + 1
    by_bin = np.zeros((n_columns, 1 + n_bins, width))
    for r in rows:
        row = table[r]
        for column in range(n_columns):
            sums = by_bin[column, codes[column, r] + 1]
            for c in range(width):
                sums[c] += row[c]
    return by_bin


@kernel
def _sums_of_doubles(table: TwoD[Floats], rows: Integers, codes: TwoD[Codes]) -> Any:
    """`sums_by_bin` for Python to call, which needs fixed types."""
    return sums_by_bin(table, rows, codes)


def _comparable(column: pl.Series) -> pl.Series:
    """With the precision of a condition's values: 64 bits for a float, microseconds for a time."""
    is_time = isinstance(column.dtype, pl.Datetime)
    return column.dt.cast_time_unit("us") if is_time else widened(column)
