"""Each column is cut into bins, so that a condition is a range of adjacent bins."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from rankwise.core.arrays import Floats, Int32s, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, warn
from rankwise.rules.conditions import Condition, Equals, Interval, Missing
from rankwise.rules.edges import quantile_edges
from rankwise.rules.matching import widened

Terms = tuple[int, ...]  # A rule: the sorted indices of its conditions in `Grid.conditions`.

_BINS = 24
_SLACK = 0.5  # The share of a bin by which an edge may move to become rounder.
_MAX_CATEGORIES = 64


@dataclass(frozen=True)
class Grid:
    """The distinct binned rows, in sorted order, and the conditions that rules are made of."""

    conditions: list[Condition]
    # For each condition: its column, its first bin, and the bin after its last.
    spans: NDArray[np.intp]
    bins: Int32s  # (columns, rows). Bins are numbered across the columns.
    one_hot: Any  # The same as a sparse (rows, bins) matrix.
    hits: Floats  # For each distinct row, the total weight of its copies in the positive class.
    weights: Floats  # The total weight of all its copies.

    def meets(self, terms: Terms) -> Mask:
        mask = np.ones(len(self.weights), bool)
        for column, first, stop in self.spans[list(terms)].tolist():
            mask &= (self.bins[column] >= first) & (self.bins[column] < stop)
        return mask

    def sums(self, values: Floats, terms: Terms) -> Floats:
        """(conditions, k): the sum of `values` (rows, k) where `terms` and that condition hold."""
        rows = np.flatnonzero(self.meets(terms))
        by_bin = (self.one_hot[rows] if terms else self.one_hot).T @ values[rows]
        below: Floats = np.vstack([np.zeros(values.shape[1]), by_bin.cumsum(axis=0)])
        return below[self.spans[:, 2]] - below[self.spans[:, 1]]

    def conditions_of(self, terms: Terms) -> tuple[Condition, ...]:
        """A rule's conditions, with two bounds on one column joined into one interval."""
        rule: list[Condition] = []
        for condition in (self.conditions[term] for term in terms):
            for k, earlier in enumerate(rule):
                if joined := earlier.joined(condition):
                    rule[k] = joined
                    break
            else:
                rule.append(condition)
        return tuple(rule)


@dataclass(frozen=True)
class _Binned:
    """One column in bins. The last bin holds its missing values."""

    bins: NDArray[Any]
    count: int
    spans: dict[Condition, tuple[int, int]]


def make_grid(
    frame: pl.DataFrame, hits: Mask, weights: Floats, categorical: Collection[str]
) -> Grid:
    """Bin the rows and merge equal ones, so that a weight of 2 is exactly the row given twice."""
    cuts = [_bin_column(column, weights, column.name in categorical) for column in frame]
    starts = np.cumsum([0] + [cut.count for cut in cuts])
    spans = [
        (column, starts[column] + first, starts[column] + stop)
        for column, cut in enumerate(cuts)
        for first, stop in cut.spans.values()
    ]
    codes = np.column_stack([cut.bins.astype(np.uint8) for cut in cuts])
    _, firsts, merged = np.unique(
        codes.view(f"V{len(cuts)}").ravel(), return_index=True, return_inverse=True
    )
    bins = (codes[firsts] + starts[:-1]).astype(np.int32)
    pointers = np.arange(0, bins.size + 1, len(cuts))
    return Grid(
        [condition for cut in cuts for condition in cut.spans],
        np.array(spans, np.intp).reshape(-1, 3),
        np.ascontiguousarray(bins.T),
        sparse.csr_array((np.ones(bins.size), bins.ravel(), pointers), (len(bins), starts[-1])),
        np.bincount(merged, weights * hits).astype(np.float64),
        np.bincount(merged, weights).astype(np.float64),
    )


def _bin_column(column: pl.Series, weights: Floats, categorical: bool) -> _Binned:
    name, column = column.name, _as_feature(column)
    known = column.is_not_null().to_numpy()
    cells = column.drop_nulls()
    levels = cells.unique().sort()
    level = (cells.rank("dense") - 1).to_numpy()
    mass = np.bincount(level, weights[known], len(levels))
    all_finite = not levels.dtype.is_float() or levels.is_finite().all()
    if levels.dtype == pl.String or (all_finite and (categorical or len(levels) <= 2)):
        cut = _by_value(name, levels, mass)
    else:
        cut = _by_edges(name, levels, mass)

    bins = np.full(len(column), cut.count)
    bins[known] = cut.bins[level]
    spans = dict(cut.spans)
    if not known.all():
        spans[Missing(name)] = cut.count, cut.count + 1
    return _Binned(bins, cut.count + 1, spans)


def _by_value(name: str, levels: pl.Series, mass: NDArray[Any]) -> _Binned:
    """A bin for each of the most common values, and one for the rest."""
    kept = np.sort(np.argsort(-mass, kind="stable")[:_MAX_CATEGORIES])
    if np.delete(mass, kept).max(initial=0) > 1:  # An identifier loses nothing.
        text = (
            f"Column {name!r} has {len(levels):,} categories, and a scorecard tells only the "
            f"{_MAX_CATEGORIES} most common apart. Merge the rare ones."
        )
        warn(Note(text, "categories-left-out", severity="warning", columns=[name]))
    bins = np.full(len(levels), len(kept))
    bins[kept] = np.arange(len(kept))
    values = enumerate(levels[kept])
    return _Binned(bins, len(kept) + 1, {Equals(name, value): (k, k + 1) for k, value in values})


def _by_edges(name: str, levels: pl.Series, mass: NDArray[Any]) -> _Binned:
    """Bins between round edges, with a condition for each side of each edge."""
    values = levels.to_numpy()
    edges = quantile_edges(values, np.append(0, mass.cumsum()), _BINS, _SLACK)
    spans: dict[Condition, tuple[int, int]] = {}
    for k, edge in enumerate(edges.tolist(), 1):
        spans[Interval(name, edge, None)] = k, len(edges) + 1
        spans[Interval(name, None, edge)] = 0, k
    return _Binned(np.searchsorted(edges, values, side="right"), len(edges) + 1, spans)


def _as_feature(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        return widened(column).fill_nan(None)
    if isinstance(dtype, pl.Datetime):
        return column.dt.cast_time_unit("us")
    if dtype.is_integer() or dtype in (pl.String, pl.Boolean, pl.Date):
        return column
    raise InputError(
        f"Column {column.name!r} holds {dtype} values, which cannot be features. "
        "Drop it, or turn it into numbers or text."
    )
