"""Attributes: the columns that rules may use, reduced to the rows of the two ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Mask, Rows
from rankwise.core.errors import InputError
from rankwise.core.kernels import thread_map
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.binning.tally import LongTally, tally, tally_long, tally_small
from rankwise.explanation.ends.cut import Ends
from rankwise.explanation.inputs.settings import Bins
from rankwise.explanation.inputs.table import Roles
from rankwise.rules.edges import HISTOGRAM_BINS, place_edges
from rankwise.rules.matching import widened
from rankwise.rules.usable_columns import identifies_rows, is_constant, is_usable

LONG = 100_000  # With this many rows in the ends, threads and `tally_long` are faster.


class NoColumnsError(InputError):
    """Every column was left out or skipped."""


@dataclass(frozen=True)
class Attribute:
    """One column on the rows of the top and then of the bottom, with a tally of its values."""

    name: str
    values: NDArray[Any]  # Numbers or dates, or else indices: of `categories`, or of `long.levels`.
    missing: Mask | None  # Where True, the entry in `values` means nothing.
    levels: NDArray[Any]  # The distinct values, in rising order.
    below: Integers  # (2, n_levels + 1): each end's rows below each level, then its total.
    categories: list[Any] | None
    bins: Bins
    long: LongTally | None = None  # Then `levels` may have only some of the values.

    @property
    def n_values(self) -> int:
        return self.long.n_values if self.long else len(self.levels)

    def edges(self, n_bins: int | None) -> NDArray[Any]:
        """As for `place_edges`."""
        if self.long and self.long.edges:
            return self.long.edges[n_bins]
        return place_edges(self.levels, self.below.sum(axis=0), n_bins)

    def meets(self, first: int, stop: int) -> Mask:
        """Which rows hold one of `levels[first:stop]`, which is not empty."""
        low, high = (first, stop - 1) if self.long else (self.levels[first], self.levels[stop - 1])
        mask: Mask
        if stop == first + 1:
            mask = self.values == low
        elif stop == len(self.levels):
            mask = self.values >= low
        else:
            mask = self.values <= high
            if first:
                mask &= self.values >= low
        if self.missing is not None:
            mask &= ~self.missing
        return mask


def read_attributes(
    frame: pl.DataFrame, n_rows: int, ends: Ends, roles: Roles, n_threads: int
) -> tuple[list[Attribute], list[Note]]:
    """Return the attributes, and notes on the columns that cannot serve as one.

    The frame holds some or all of a table's `n_rows`.
    """
    columns = {column.name: column for column in frame.get_columns()}
    usable = {name: is_usable(columns[name].dtype) for name in roles.attributes}
    unusable = [name for name, is_so in usable.items() if not is_so]
    found = _tally_all([columns[name] for name in usable if usable[name]], ends, roles, n_threads)
    attributes, identifiers, constant = [], [], []
    for attribute in found:
        name, below = attribute.name, attribute.below
        has_many_values = attribute.long and attribute.long.edges
        n_known = below.item(0, -1) + below.item(1, -1)
        hardly_repeats = has_many_values or attribute.n_values >= 0.9 * n_known
        if hardly_repeats and name not in roles.wanted and identifies_rows(frame[name], n_rows):
            identifiers.append(name)
        elif attribute.n_values <= 1 and is_constant(frame[name]):
            constant.append(attribute)
        else:
            attributes.append(attribute)

    notes = []
    if identifiers:
        text = f"Skipped as identifiers: {listed(identifiers)}. "
        if not roles.id:
            text += "To name the rows by one, and not by their number from 0, give it as `id`. "
        text += "To use one in rules, name it in `categorical` or `columns`."
        notes.append(Note(text, "identifiers-skipped", columns=identifiers))
    if constant:
        names = [attribute.name for attribute in constant]
        rows = "row"
        if frame.height < n_rows:
            rows = f"one of the {frame.height:,} rows held (both ends, and a sample of the rest)"
        text = f"Skipped as empty or the same in every {rows}: {listed(names)}."
        notes.append(Note(text, "constant-columns-skipped", columns=names))
        attributes = attributes or constant  # Alone they give no rule, which is not an error.
    if unusable:
        text = f"Skipped as neither text, numbers, booleans nor dates: {listed(unusable)}."
        notes.append(Note(text, "columns-unusable", columns=unusable))
    if not attributes:
        raise NoColumnsError(" ".join(["No column is left to describe the rows with.", *notes]))
    return attributes, notes


def _tally_all(
    columns: list[pl.Series], ends: Ends, roles: Roles, n_threads: int
) -> list[Attribute]:
    n_top = len(ends.top)
    if sum(ends.sizes) < LONG:
        return _tally_short(columns, ends.rows, n_top, roles)
    rows = pl.Series(ends.rows).cast(pl.get_index_type())

    def tallied(column: pl.Series) -> Attribute:
        """Copy one column at a time, to save memory."""
        return attribute_of(column.rechunk()[rows], n_top, roles)

    with thread_map(n_threads) as each:
        return list(each(tallied, columns))


def _tally_short(columns: list[pl.Series], rows: Rows, n_top: int, roles: Roles) -> list[Attribute]:
    """Small whole numbers are counted where they lie. The other columns are gathered together."""

    def in_place(column: pl.Series) -> Attribute | None:
        name = column.name
        is_array = (
            type(column.dtype) is pl.Int64 and column.n_chunks() == 1 and not column.has_nulls()
        )
        if not is_array or name in roles.categorical:
            return None
        small = tally_small(column.to_numpy(), rows, n_top)
        return small and Attribute(name, small[0], None, *small[1:], None, roles.bins[name])

    found = list(map(in_place, columns))
    others = [column for column, one in zip(columns, found, strict=True) if one is None]
    gathered = iter(gather(pl.DataFrame(others), rows) if others else [])
    return [one or attribute_of(next(gathered), n_top, roles) for one in found]


def gather(frame: pl.DataFrame, rows: NDArray[np.intp]) -> list[pl.Series]:
    """`frame[rows]` by columns. If they are in several chunks, filtering first is far faster."""
    if max(frame.n_chunks("all"), default=1) == 1:
        return frame[rows].get_columns()
    wanted = np.zeros(frame.height, bool)
    wanted[rows] = True
    places: NDArray[np.intp] = np.cumsum(wanted)[rows] - 1
    return frame.filter(wanted).rechunk()[places].get_columns()


def attribute_of(column: pl.Series, n_top: int, roles: Roles) -> Attribute:
    """Tally a column whose first `n_top` rows are the top's."""
    name, bins = column.name, roles.bins[column.name]
    is_long, categorical = len(column) >= LONG, name in roles.categorical
    values, missing, categories = encode(column, categorical=categorical, widen=not is_long)
    known = values
    if missing is not None:
        known, n_top = values[~missing], n_top - int(missing[:n_top].sum())
    if not is_long:
        return Attribute(name, values, missing, *tally(known, n_top), categories, bins)
    shown = HISTOGRAM_BINS if bins is None else bins
    layouts = [None, shown] if categories is None and isinstance(shown, int) else []
    long = tally_long(known, n_top, layouts)
    codes = long.codes
    if missing is not None:
        codes = np.zeros(len(values), codes.dtype)
        codes[~missing] = long.codes
    return Attribute(name, codes, missing, long.levels, long.below, categories, bins, long)


def encode(
    column: pl.Series, *, categorical: bool, widen: bool = True
) -> tuple[NDArray[Any], Mask | None, list[Any] | None]:
    """Return an attribute's `values`, `missing` and `categories`.

    Widening narrow floats is slow, and `tally_long` does it for just the levels.
    """
    dtype = column.dtype
    if dtype.is_float() and (widen or categorical):
        column = widened(column)
    elif isinstance(dtype, pl.Datetime):
        column = column.dt.cast_time_unit("us")

    categories = None
    if isinstance(dtype, pl.Enum):  # Text that was streamed, with its categories in order.
        column = column.to_physical()
        used = column.drop_nulls().unique().sort()
        categories = dtype.categories.gather(used).to_list()
        if len(used) < len(dtype.categories):
            column = column.replace(used, pl.int_range(len(used), eager=True))
    elif categorical or isinstance(dtype, pl.String | pl.Boolean):
        if dtype.is_float():
            column = column.fill_nan(None)
            if column.is_infinite().any():
                column = column.cast(pl.String)  # JSON and SQL have no infinite number.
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
