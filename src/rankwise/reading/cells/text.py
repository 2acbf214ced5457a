"""Text cells: find those that are blank or mean "missing", and point at a cell in a message."""

import re
from collections.abc import Callable
from typing import Literal

import polars as pl

from rankwise.reading.messages import Cell

# A column with more distinct values than this is not treated as a set of categories.
MANY = 20
_LONGEST_SHOWN = 60
_SAMPLE = 2_000

MISSING = (
    r"(?i)^(n/?a|n\.a\.?|<na>|nan|nat|null|none|nil|missing|\\N|\?|[-\u2013\u2014\u2212]+|\.+"
    r"|#(n/a|div/0!|value!|ref!|num!|null!|name\?))$"
)


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def holds_objects(dtype: pl.DataType) -> bool:
    """Whether the cells are lists, records, bytes or Python objects, which have no plain text."""
    return dtype.is_nested() or dtype in (pl.Object, pl.Binary)


def booleans_as_digits(cells: pl.Series) -> pl.Series:
    return cells.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")


def stripped(column: pl.Series) -> pl.Series:
    """Strip the outer spaces of each cell. A cell with nothing left becomes null."""
    return column.str.strip_chars().replace("", None)


def normalized(cells: pl.Series, form: Literal["NFC", "NFKC"] = "NFC") -> pl.Series:
    """Write text in Unicode's composed form (NFC), so that `é` is the same however it was stored.

    Apply this to any text that is compared with categories. Other types are returned unchanged.
    NFKC also turns full-width letters and the like into the usual ones.
    """
    if cells.dtype != pl.String or cells.str.len_bytes().sum() == cells.str.len_chars().sum():
        return cells
    return cells.str.normalize(form)


def without_markers(cells: pl.Series, distinct: pl.Series | None = None) -> pl.Series:
    """Replace markers for a missing value, such as `NA`, `?` and `-`, with null.

    If the `distinct` cells are known, they show more quickly that there is no marker.
    """
    if distinct is not None and not distinct.str.contains(MISSING).any():
        return cells
    return cells.set(cells.str.contains(MISSING).fill_null(False), None)


def cleaned(column: pl.Series) -> pl.Series:
    """The cells as stripped text, with null for those that are blank or mean "missing"."""
    return without_markers(stripped(column.cast(pl.String)))


def is_word(cell: str | None) -> bool:
    """Whether a cell is surely neither blank nor a marker. For one cell, polars would be slower."""
    bare = (cell or "").strip()
    return bool(bare) and bare.isascii() and not re.match(MISSING, bare)


def by_value(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """Return `convert(cells)`. If many cells are the same, each value is converted only once."""
    if not _repeat(cells):
        return convert(cells)
    values = cells.drop_nulls().unique()
    places = cells.cast(pl.Enum(values)).to_physical()
    return convert(values).gather(places)


def _repeat(cells: pl.Series) -> bool:
    """Whether a long column seems to have at most about 10,000 distinct values."""
    if len(cells) <= _SAMPLE:
        return False
    sample = cells.gather_every(len(cells) // _SAMPLE).drop_nulls()
    return sample.n_unique() < 0.9 * len(sample)


def unread(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Flag the cells that are filled, but could not be parsed into a value."""
    return cells.is_not_null() & values.is_null()


def first(cells: pl.Series, where: pl.Series) -> Cell:
    """Return the first cell for which `where` is true, for use in a message."""
    row = where.arg_true()[0]
    cell = cells[row]
    if isinstance(cell, str) and len(cell) > _LONGEST_SHOWN:
        cell = cell[: _LONGEST_SHOWN - 3] + "..."
    return Cell(cell, row + 1)
