"""The columns that can describe a row, reduced to the rows of the two ends."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.errors import InputError
from rankwise.explanation.ends import Ends
from rankwise.explanation.matching import plain_numbers
from rankwise.explanation.roles import Roles
from rankwise.explanation.settings import Bins
from rankwise.explanation.tally import tally
from rankwise.wording import listed

_ID_WORDS = {"id", "key", "no", "nr", "number", "serial", "row", "unnamed", "uid", "#"}
_ORDER_WORDS = {"rank", "position", "place", "year", "age", "score"}
_FEWEST_ROWS_IN_A_RUN = 20


@dataclass(frozen=True)
class Attribute:
    """One column on the rows of the top and then of the bottom, with a tally of its values."""

    name: str
    values: NDArray[Any]  # Numbers or dates; for a category, each row's index into `categories`.
    missing: NDArray[np.bool_] | None  # Where True, `values` holds anything.
    levels: NDArray[Any]  # The distinct values, rising.
    below: NDArray[np.int64]  # (2, n_levels + 1): the rows of each end under each level, then all.
    categories: list[Any] | None
    bins: Bins

    def meets(self, first: int, stop: int) -> NDArray[np.bool_]:
        """Which rows hold one of `levels[first:stop]`, which is not empty."""
        low, high = self.levels[first], self.levels[stop - 1]
        mask: NDArray[np.bool_] = (
            self.values == low
            if stop == first + 1
            else (self.values >= low) & (self.values <= high)
        )
        if self.missing is not None:
            mask &= ~self.missing
        return mask


def read_attributes(
    frame: pl.DataFrame, ends: Ends, roles: Roles
) -> tuple[list[Attribute], list[str]]:
    """Return the attributes, and notes on the columns that cannot serve as one."""
    schema = frame.schema
    unusable = [name for name in roles.attributes if not _is_usable(schema[name])]
    names = [name for name in roles.attributes if name not in unusable]
    columns = gather(frame[names], ends.rows) if names else []
    attributes, identifiers = [], []
    for attribute in attributes_on(columns, len(ends.top), roles):
        name, below = attribute.name, attribute.below
        hardly_repeats = len(attribute.levels) >= 0.9 * (below[0, -1] + below[1, -1])
        if hardly_repeats and name not in roles.wanted and _identifies_rows(frame[name]):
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
    wanted = np.zeros(frame.height, bool)
    wanted[rows] = True
    places: NDArray[np.intp] = np.cumsum(wanted)[rows] - 1
    return frame.filter(wanted).rechunk()[places].get_columns()


def feature_names(frame: pl.DataFrame, roles: Roles) -> list[str]:
    """The columns that a model may learn from: those that will be the attributes."""
    usable = [name for name in roles.attributes if _is_usable(frame[name].dtype)]
    return [name for name in usable if name in roles.wanted or not _identifies_rows(frame[name])]


def _is_usable(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or isinstance(dtype, pl.String | pl.Boolean | pl.Date | pl.Datetime)


def _identifies_rows(column: pl.Series) -> bool:
    """Text that hardly repeats; or distinct whole numbers that count rows or are named as an id."""
    if not (column.dtype == pl.String or column.dtype.is_integer()) or column.count() < 3:
        return False
    column = column.drop_nulls()
    if column.dtype == pl.String:
        return column.n_unique() >= 0.95 * len(column)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", column.name)]
    if words and "of" not in words and (words[-1] in _ID_WORDS or words[0] in ("id", "serial")):
        return column.n_unique() == len(column)
    low, high = int(column.min()), int(column.max())  # type: ignore[arg-type]
    is_run = high - low + 1 == len(column) >= _FEWEST_ROWS_IN_A_RUN
    return is_run and _ORDER_WORDS.isdisjoint(words) and column.n_unique() == len(column)


def attributes_on(columns: list[pl.Series], n_top: int, roles: Roles) -> list[Attribute]:
    """Tally columns whose first `n_top` rows are the top's."""
    attributes = []
    for column in columns:
        name = column.name
        values, missing, categories = encode(column, categorical=name in roles.categorical)
        if missing is None:
            levels, below = tally(values, n_top)
        else:
            levels, below = tally(values[~missing], n_top - int(missing[:n_top].sum()))
        attributes.append(
            Attribute(name, values, missing, levels, below, categories, roles.bins[name])
        )
    return attributes


def encode(
    column: pl.Series, *, categorical: bool
) -> tuple[NDArray[Any], NDArray[np.bool_] | None, list[Any] | None]:
    """Return an attribute's `values`, `missing` and `categories`."""
    dtype = column.dtype
    if dtype.is_float():
        column = plain_numbers(column)
    elif isinstance(dtype, pl.Datetime):
        column = column.dt.cast_time_unit("us")

    categories = None
    if categorical or isinstance(dtype, pl.String | pl.Boolean):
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
