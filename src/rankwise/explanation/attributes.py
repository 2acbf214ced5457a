"""The columns that can describe a row, reduced to the rows of the two ends."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.errors import InputError
from rankwise.explanation.edges import HISTOGRAM_BINS, place_edges
from rankwise.explanation.ends import Ends
from rankwise.explanation.identifiers import identifies_rows
from rankwise.explanation.matching import plain_numbers
from rankwise.explanation.roles import Roles
from rankwise.explanation.settings import Bins
from rankwise.explanation.tally import tally
from rankwise.explanation.thinning import Thinned, tally_long
from rankwise.kernels import thread_map
from rankwise.wording import listed

LONG = 100_000  # Rows in the ends, from which threads and `tally_long` pay.


@dataclass(frozen=True)
class Attribute:
    """One column on the rows of the top and then of the bottom, with a tally of its values."""

    name: str
    values: NDArray[Any]  # Numbers or dates; for a category, each row's index into `categories`.
    missing: NDArray[np.bool_] | None  # Where True, `values` holds anything.
    levels: NDArray[Any]  # The distinct values, rising.
    below: NDArray[np.int64]  # (2, n_levels + 1): the rows of each end under each level, then all.
    thinned: Thinned | None  # If `levels` has only some of the values.
    categories: list[Any] | None
    bins: Bins

    @property
    def n_values(self) -> int:
        return self.thinned.n_values if self.thinned else len(self.levels)

    def edges(self, n_bins: int | None) -> NDArray[Any]:
        """As for `place_edges`."""
        if self.thinned:
            return self.thinned.edges[n_bins]
        return place_edges(self.levels, self.below.sum(axis=0), n_bins)

    def meets(self, first: int, stop: int) -> NDArray[np.bool_]:
        """Which rows hold one of `levels[first:stop]`, which is not empty."""
        low, high = self.levels[[first, stop - 1]].astype(self.values.dtype)
        mask: NDArray[np.bool_] = (
            self.values == low
            if stop == first + 1
            else (self.values >= low) & (self.values <= high)
        )
        if self.missing is not None:
            mask &= ~self.missing
        return mask


def read_attributes(
    frame: pl.DataFrame, n_rows: int, ends: Ends, roles: Roles, n_threads: int
) -> tuple[list[Attribute], list[str]]:
    """Return the attributes, and notes on the columns that cannot serve as one.

    The frame holds some or all of a table's `n_rows`.
    """
    schema = frame.schema
    unusable = [name for name in roles.attributes if not _is_usable(schema[name])]
    names = [name for name in roles.attributes if name not in unusable]
    columns = gather(frame[names], ends.rows) if names else []
    with thread_map(n_threads if sum(ends.sizes) >= LONG else 1) as each:
        found = list(each(partial(attribute_of, n_top=len(ends.top), roles=roles), columns))
    attributes, identifiers = [], []
    for attribute in found:
        name, below = attribute.name, attribute.below
        hardly_repeats = attribute.thinned or attribute.n_values >= 0.9 * below[:, -1].sum()
        if hardly_repeats and name not in roles.wanted and identifies_rows(frame[name], n_rows):
            identifiers.append(name)
        else:
            attributes.append(attribute)

    notes = []
    if identifiers:
        notes.append(
            f"Skipped as identifiers: {listed(identifiers)}. To use one, name it in `categorical` "
            "or `columns`."
        )
    if unusable:
        notes.append(f"Skipped as neither text, numbers, booleans nor dates: {listed(unusable)}.")
    if not attributes:
        raise InputError(" ".join(["No column is left to describe the rows with.", *notes]))
    return attributes, notes


def gather(frame: pl.DataFrame, rows: NDArray[np.intp]) -> list[pl.Series]:
    """`frame[rows]` by columns. Filtering first reads memory in order, and is far faster."""
    if np.array_equal(rows, np.arange(len(rows))):
        return frame.head(len(rows)).get_columns()
    wanted = np.zeros(frame.height, bool)
    wanted[rows] = True
    places: NDArray[np.intp] = np.cumsum(wanted)[rows] - 1
    return frame.filter(wanted).rechunk()[places].get_columns()


def feature_names(frame: pl.DataFrame, roles: Roles) -> list[str]:
    """The columns that a model may learn from: those that will be the attributes."""
    usable = [name for name in roles.attributes if _is_usable(frame[name].dtype)]
    return [
        name
        for name in usable
        if name in roles.wanted or not identifies_rows(frame[name], frame.height)
    ]


def _is_usable(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or isinstance(
        dtype, pl.String | pl.Enum | pl.Boolean | pl.Date | pl.Datetime
    )


def attribute_of(column: pl.Series, n_top: int, roles: Roles) -> Attribute:
    """Tally a column whose first `n_top` rows are the top's."""
    name, bins = column.name, roles.bins[column.name]
    is_long, categorical = len(column) >= LONG, name in roles.categorical
    values, missing, categories = encode(column, categorical=categorical, widen=not is_long)
    known = values
    if missing is not None:
        known, n_top = values[~missing], n_top - int(missing[:n_top].sum())
    if not is_long:
        return Attribute(name, values, missing, *tally(known, n_top), None, categories, bins)
    shown = HISTOGRAM_BINS if bins is None else bins
    layouts = [None, shown] if categories is None and isinstance(shown, int) else []
    return Attribute(name, values, missing, *tally_long(known, n_top, layouts), categories, bins)


def encode(
    column: pl.Series, *, categorical: bool, widen: bool = True
) -> tuple[NDArray[Any], NDArray[np.bool_] | None, list[Any] | None]:
    """Return an attribute's `values`, `missing` and `categories`.

    Widening narrow floats is slow, and `tally_long` does it for just the levels.
    """
    dtype = column.dtype
    if dtype.is_float() and (widen or categorical):
        column = plain_numbers(column)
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
        column = column.rank("dense") - 1

    missing: NDArray[np.bool_] | None = None
    if not column.dtype.is_integer():
        values = column.to_numpy()
        missing = nans if (nans := np.isnan(values)).any() else None
    elif column.has_nulls():
        values, missing = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
    else:
        values = column.to_numpy()
    return values, missing, categories
