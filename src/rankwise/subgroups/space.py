"""Each column as the ranks of its values, in which a condition is a range of ranks."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Int32s, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rules.conditions import Condition, Equals, Interval, Missing
from rankwise.rules.edges import place_edges, roundest, roundest_date
from rankwise.rules.matching import widened
from rankwise.rules.usable_columns import identifies_rows, is_constant, is_usable

MAX_CATEGORIES = 250  # A row's bin must fit in a byte.
_MOST_CUTS_OF_A_BAND = 16


class Term(NamedTuple):
    """The rows whose rank in a column is at least `first`, and below `stop`."""

    column: int
    first: int
    stop: int


@dataclass(frozen=True)
class Column:
    """A missing value has the rank `len(levels)`."""

    name: str
    ordered: bool
    levels: NDArray[Any]  # The distinct values. If `ordered`, they rise.
    ranks: Int32s  # Each row's index in `levels`.
    starts: Integers  # The first rank of each bin, and one more to end the last bin.
    n_categories: int  # How many of the first levels get a condition, unless `ordered`.

    def meets(self, term: Term) -> Mask:
        return (self.ranks >= term.first) & (self.ranks < term.stop)

    def candidates(self) -> list[tuple[int, int, float]]:
        """Each condition as a range of bins, with how many conditions it counts as."""
        n_known = len(self.starts) - 2
        missing, known = Missing(self.name), Interval(self.name, None, None)
        if self.ordered:
            cuts = range(1, n_known)
            coarse = cuts if len(cuts) <= _MOST_CUTS_OF_A_BAND else cuts[1::2]
            one = Interval(self.name, 0, None).n_choices(n_known, ordered=True)
            two = Interval(self.name, 0, 1).n_choices(len(coarse) + 1, ordered=True)
            found = [(*ends, one) for cut in cuts for ends in ((0, cut), (cut, n_known))]
            found += [(first, stop, two) for first, stop in combinations(coarse, 2)]
        else:
            found = [(k, k + 1, 0.0) for k in range(self.n_categories)]
        if (self.ranks == len(self.levels)).any():
            found.append((n_known, n_known + 1, missing.n_choices(n_known, ordered=True)))
            if self.ordered:
                found.append((0, n_known, known.n_choices(n_known, ordered=True)))
        return found if self.ordered else [(first, stop, len(found)) for first, stop, _ in found]

    def halves(self, cut: Term, span: Term | None, rows: Mask) -> list[Term]:
        """`cut` within `span`, and a term for the other `rows`. Empty if there is no such term."""
        others, n_levels = self.ranks[rows & ~self.meets(cut)], len(self.levels)
        if not len(others):
            return []
        low, high = int(others.min()), int(others.max())
        if low == high == n_levels or (low == high and not self.ordered):
            return [cut, Term(cut.column, low, low + 1)]
        if not self.ordered or high == n_levels:
            return []
        span = span or Term(cut.column, 0, n_levels)
        if cut.first == n_levels:
            return [cut, span]
        at = cut.first if high < cut.first else cut.stop if low >= cut.stop else None
        return [] if at is None else [span._replace(stop=at), span._replace(first=at)]

    def condition(self, term: Term) -> Condition:
        n_levels = len(self.levels)
        if term.first == n_levels:
            return Missing(self.name)
        value = self.levels[term.first : term.first + 1].tolist()[0]
        is_one_value = term.stop == term.first + 1 and value not in (-math.inf, math.inf)
        if not self.ordered or is_one_value:
            return Equals(self.name, value)
        low = self.round_bound(term.first, term.first) if term.first else None
        high = self.round_bound(term.stop, term.stop) if term.stop < n_levels else None
        return Interval(self.name, low, high)

    def round_bound(self, first: int, last: int, near: int | None = None) -> Any:
        """The roundest value that has between `first` and `last` levels below it."""
        window = self.levels[[first - 1, last, last if near is None else near]]
        if window.dtype.kind == "M":
            return roundest_date(*window).item()
        return roundest(*window.tolist())

    def rank_of(self, bound: Any) -> int:
        return int(np.searchsorted(self.levels, np.array(bound, self.levels.dtype)))


def read_columns(
    frame: pl.DataFrame, used: Mask, categorical: Collection[str], min_rows: float
) -> tuple[list[Column], list[Note]]:
    """The columns that can describe the `used` rows, and notes on the others."""
    columns = []
    unusable, identifiers, constant = [], [], []
    for whole in frame.get_columns():
        name = whole.name
        if isinstance(whole.dtype, pl.Categorical | pl.Enum):
            whole = whole.cast(pl.String)
        if not is_usable(whole.dtype):
            unusable.append(name)
        elif is_constant(values := whole.filter(used)):
            constant.append(name)
        elif name not in categorical and identifies_rows(whole, frame.height):
            identifiers.append(name)
        elif name in categorical or whole.dtype in (pl.String, pl.Boolean):
            columns.append(_of_categories(values, min_rows))
        else:
            columns.append(_of_numbers(values))

    notes = []
    if identifiers:
        text = f"Skipped as identifiers: {listed(identifiers)}. To use one, give `categorical`."
        notes.append(Note(text, "identifiers-skipped", columns=identifiers))
    if constant:
        text = f"Skipped as empty or the same in every row: {listed(constant)}."
        notes.append(Note(text, "constant-columns-skipped", columns=constant))
    if unusable:
        text = f"Skipped as neither text, numbers, booleans nor dates: {listed(unusable)}."
        notes.append(Note(text, "columns-unusable", columns=unusable))
    crowded = [c.name for c in columns if c.n_categories == MAX_CATEGORIES < len(c.levels)]
    if crowded:
        text = f"Only the {MAX_CATEGORIES} most common values are searched in {listed(crowded)}."
        notes.append(Note(text, "rare-categories-not-searched", columns=crowded))
    if not columns and not constant:
        raise InputError(" ".join(["No column is left to describe the rows with.", *notes]))
    return columns, notes


def _ranked(values: pl.Series) -> tuple[pl.Series, Int32s, Integers]:
    """The levels in rising order, each row's rank, and the rows at each level."""
    if values.dtype.is_float():
        values = widened(values).fill_nan(None)
        values = values.set(values == 0, 0.0)  # Not -0.0.
    elif isinstance(values.dtype, pl.Datetime):
        values = values.dt.cast_time_unit("us")
    dense = values.rank("dense").fill_null(0).to_numpy().astype(np.int32)  # 0 is missing.
    counts = np.bincount(dense)[1:]
    examples = np.zeros(len(counts) + 1, np.int64)
    examples[dense] = np.arange(len(dense))
    return values.gather(examples[1:]), np.where(dense, dense - 1, len(counts)), counts


def _of_numbers(values: pl.Series) -> Column:
    distinct, ranks, counts = _ranked(values)
    levels = distinct.to_numpy()
    cuts = np.searchsorted(levels, place_edges(levels, np.cumsum([0, *counts]), None))
    starts = np.array([0, *cuts, len(levels), len(levels) + 1], np.int64)
    return Column(values.name, True, levels, ranks, starts, 0)


def _of_categories(values: pl.Series, min_rows: float) -> Column:
    """The most common values come first. Those that get no condition share a bin."""
    if values.dtype.is_float() and values.is_infinite().any():
        values = values.fill_nan(None).cast(pl.String)  # JSON and SQL have no infinite number.
    levels, ranks, counts = _ranked(values)
    order = np.argsort(-counts, kind="stable")
    n_kept = min(int((counts >= min_rows).sum()), MAX_CATEGORIES)
    places = np.append(np.argsort(order), len(levels)).astype(np.int32)
    starts = np.unique([*range(n_kept + 1), len(levels), len(levels) + 1])
    by_count = np.array(levels.gather(order).to_list(), object)
    return Column(values.name, False, by_count, places[ranks], starts, n_kept)
