"""The conditions that segments are made of, and what each adds to the significance correction.

The search starts on a grid, and then moves each threshold to any rank. So a rule's bounds are
rounded from the levels beside them, and are not the grid's edges.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rules.conditions import Condition, Equals, Interval, Missing
from rankwise.rules.edges import place_edges, roundest_of
from rankwise.rules.grid import Codes, Column, Grid, Term, as_categories, ranked
from rankwise.rules.usable_columns import identifies_rows, is_constant, triage
from rankwise.subgroups.inputs import WeightedRankings

MAX_CATEGORIES = 250  # A row's code must fit in a byte.
_MOST_CUTS_OF_A_BAND = 16

Terms = tuple[Term, ...]


@dataclass(frozen=True)
class Space(Grid):
    """Every condition on the grid. The rows are in an order that depends only on their content."""

    votes: WeightedRankings
    costs: Floats  # The log of how many conditions each counts as, within its column.

    @classmethod
    def of(cls, columns: Sequence[Column], votes: WeightedRankings) -> "Space":
        keys = [*votes.Y.T, votes.weights, *(column.ranks for column in columns)]
        order = np.lexsort(keys if votes.groups is None else [*keys, votes.groups])
        listing = [(j, *one) for j, column in enumerate(columns) for one in _ranges(column)]
        table = np.array(listing).reshape(-1, 4)
        ranges, costs = table[:, :3].astype(np.int64), np.log(table[:, 3])
        return cls([c.take(order) for c in columns], len(order), ranges, votes.take(order), costs)

    @cached_property
    def between_groups(self) -> Floats:
        """The share of each column's variation that lies between groups."""
        return np.array([_share_between(codes, self.votes.groups) for codes in self.codes])

    def highest_cost(self, terms: Terms, max_length: int) -> float:
        """The log of the largest correction that a rule on the same columns can have."""
        costs = [self.costs[self.ranges[:, 0] == term.column].max() for term in terms]
        return float(sum(costs)) + self.length_cost(len(terms), max_length)

    def length_cost(self, length: int, max_length: int) -> float:
        """The lengths share the level equally, and so do the sets of columns of one length."""
        n = len(self.columns)
        return math.log(min(max_length, n) * math.comb(n, length))


def read_columns(
    frame: pl.DataFrame, used: Mask, categorical: Collection[str], min_rows: float
) -> tuple[list[Column], list[Note]]:
    """The columns that can describe the `used` rows, and notes on the others."""
    is_coded = pl.Categorical | pl.Enum
    whole = {c.name: c.cast(pl.String) if isinstance(c.dtype, is_coded) else c for c in frame}
    kept, _, notes = triage(
        {name: column.dtype for name, column in whole.items()},
        lambda name: is_constant(whole[name].filter(used)),
        lambda name: name not in categorical and identifies_rows(whole[name], frame.height),
        "To use one, give `categorical`.",
    )
    columns = [_binned(whole[name].filter(used), name in categorical, min_rows) for name in kept]
    crowded = [c.name for c in columns if len(c.bins.values) == MAX_CATEGORIES < len(c.levels)]
    if crowded:
        text = f"Only the {MAX_CATEGORIES} most common values are searched in {listed(crowded)}."
        notes.append(Note(text, "rare-categories-not-searched", columns=crowded))
    return columns, notes


def condition_of(column: Column, term: Term) -> Condition:
    """A term as it is written, with the roundest bounds that select the same rows."""
    n_levels = len(column.levels)
    if term.first == n_levels:
        return Missing(column.name)
    value = column.levels[term.first : term.first + 1].tolist()[0]
    is_one_value = term.stop == term.first + 1 and value not in (-math.inf, math.inf)
    if not column.is_ordered or is_one_value:
        return Equals(column.name, value)
    low, high = (
        round_bound(column, rank, rank, rank) if 0 < rank < n_levels else None
        for rank in (term.first, term.stop)
    )
    return Interval(column.name, low, high)


def round_bound(column: Column, first: int, last: int, near: int) -> Any:
    """The roundest value that has between `first` and `last` levels below it."""
    return roundest_of(column.levels[[first - 1, last, near]])


def _binned(cells: pl.Series, categorical: bool, min_rows: float) -> Column:
    """Of categories, the most common come first."""
    categorical = categorical or cells.dtype in (pl.String, pl.Boolean)
    levels, ranks = ranked(as_categories(cells) if categorical else cells)
    counts = np.bincount(ranks)[: len(levels)]
    if not categorical:
        edges = place_edges(levels.to_numpy(), np.append(0, counts.cumsum()), None)
        return Column.between(levels, ranks, edges)
    n_named = min(int((counts >= min_rows).sum()), MAX_CATEGORIES)
    return Column.of_values(levels, ranks, np.argsort(-counts, kind="stable"), n_named)


def _ranges(column: Column) -> list[tuple[int, int, float]]:
    """Each condition as a range of bins, with how many conditions it counts as."""
    n_bins = column.bins.n_bins
    if not column.is_ordered:
        firsts = [*range(len(column.bins.values)), *([n_bins] if column.has_missing else [])]
        return [(first, first + 1, len(firsts)) for first in firsts]

    def choices(low: int | None, high: int | None, n_values: int = n_bins) -> float:
        return Interval(column.name, low, high).n_choices(n_values, ordered=True)

    cuts = range(1, n_bins)
    coarse = cuts if len(cuts) <= _MOST_CUTS_OF_A_BAND else cuts[1::2]
    one, two = choices(0, None), choices(0, 1, len(coarse) + 1)
    found = [(*ends, one) for cut in cuts for ends in ((0, cut), (cut, n_bins))]
    found += [(first, stop, two) for first, stop in combinations(coarse, 2)]
    if column.has_missing:
        found.append((n_bins, n_bins + 1, Missing(column.name).n_choices(n_bins, ordered=True)))
        found.append((0, n_bins, choices(None, None)))
    return found


def _share_between(values: Codes, groups: Integers | None) -> float:
    """The intraclass correlation, from 0 to 1."""
    if groups is None or not (variance := values.var()):
        return 0.0
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / np.maximum(sizes, 1)
    within = ((values - means[groups]) ** 2).sum() / max(len(values) - np.count_nonzero(sizes), 1)
    return max(0.0, float(1 - within / variance))
