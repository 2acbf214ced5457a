"""The columns that can describe a row, reduced to the rows of the two ends."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.errors import InputError
from rankwise.explanation.ends import Ends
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

    def meets(self, first: int, stop: int) -> NDArray[np.bool_]:
        """Which rows hold one of `levels[first:stop]`, which is not empty."""
        mask: NDArray[np.bool_]
        if stop == first + 1:
            mask = self.values == self.levels[first]
        else:
            mask = (self.values >= self.levels[first]) & (self.values <= self.levels[stop - 1])
        return mask if self.missing is None else mask & ~self.missing


def read_attributes(
    frame: pl.DataFrame,
    ends: Ends,
    names: list[str],
    *,
    categorical: Collection[str],
    wanted: Collection[str],
) -> tuple[list[Attribute], list[str]]:
    """Return the attributes among `names`, and notes. No `wanted` column counts as an identifier."""
    schema = frame.schema
    unusable = [name for name in names if not _is_usable(schema[name])]
    names = [name for name in names if name not in unusable]
    attributes, identifiers = [], []
    for column in _gather(frame[names], ends.rows):
        attribute = _read(column, len(ends.top), column.name in categorical)
        hardly_repeats = len(attribute.levels) >= 0.9 * attribute.below[:, -1].sum()
        if hardly_repeats and column.name not in wanted and _identifies_rows(frame[column.name]):
            identifiers.append(column.name)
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


def _gather(frame: pl.DataFrame, rows: NDArray[np.intp]) -> list[pl.Series]:
    return frame[rows].get_columns() if frame.width else []


def _is_usable(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime)


def _identifies_rows(column: pl.Series) -> bool:
    """Text that hardly repeats; or distinct whole numbers that count rows or are named as an id."""
    column = column.drop_nulls()
    if len(column) < 3:
        return False
    if column.dtype == pl.String:
        return column.n_unique() >= 0.95 * len(column)
    if not column.dtype.is_integer():
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", column.name)]
    if words and "of" not in words and (words[-1] in _ID_WORDS or words[0] in ("id", "serial")):
        return column.n_unique() == len(column)
    low, high = int(column.min()), int(column.max())  # type: ignore[arg-type]
    is_run = high - low + 1 == len(column) >= _FEWEST_ROWS_IN_A_RUN
    return is_run and _ORDER_WORDS.isdisjoint(words) and column.n_unique() == len(column)


def _read(column: pl.Series, n_top: int, categorical: bool) -> Attribute:
    dtype = column.dtype
    if dtype.is_float():
        if dtype != pl.Float64:  # Through its digits, so that a narrow 0.7 stays 0.7.
            column = column.cast(pl.String).cast(pl.Float64)
        column = column.fill_nan(None)
    elif isinstance(dtype, pl.Datetime):
        column = column.dt.cast_time_unit("us")

    categories = None
    if categorical or isinstance(dtype, pl.String | pl.Boolean):
        if dtype.is_float() and column.is_infinite().any():
            column = column.cast(pl.String)  # JSON and SQL have no infinite number.
        categories = column.drop_nulls().unique().sort().to_list()
        column = column.rank("dense") - 1

    missing = column.is_null().to_numpy() if column.has_nulls() else None
    values = (
        column if missing is None else column.fill_null(strategy="min").fill_null(0)
    ).to_numpy()
    if missing is None:
        levels, below = _tally(values, n_top)
    else:
        levels, below = _tally(values[~missing], n_top - int(missing[:n_top].sum()))
    return Attribute(column.name, values, missing, levels, below, categories)


def _tally(values: NDArray[Any], n_top: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return `levels` and `below` for values of which the first `n_top` are the top's."""
    levels = np.unique(values, return_counts=True)[0]
    below = np.empty((2, len(levels) + 1), np.int64)
    for end, part in enumerate((values[:n_top], values[n_top:])):
        below[end, :-1] = np.searchsorted(np.sort(part), levels)
        below[end, -1] = len(part)
    return levels, below
