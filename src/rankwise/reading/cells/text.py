"""Text cells: which are blank, which stand for a missing value, and how to point at one."""

import polars as pl

from rankwise.reading.messages import Cell

# A column with more distinct values than this is no set of categories.
MANY = 20
_LONGEST_SHOWN = 60

_MISSING = (
    r"(?i)^(n/?a|n\.a\.?|<na>|nan|nat|null|none|nil|missing|\\N|\?|[-\u2013\u2014\u2212]+|\.+"
    r"|#(n/a|div/0!|value!|ref!|num!|null!|name\?))$"
)


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def stripped(column: pl.Series) -> pl.Series:
    """Text without its outer spaces, and null where nothing is left."""
    return column.str.strip_chars().replace("", None)


def without_markers(cells: pl.Series) -> pl.Series:
    """Null in place of `NA`, `?`, `-` and their like."""
    return cells.set(cells.str.contains(_MISSING).fill_null(False), None)


def unread(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Which cells hold something that gave no value."""
    return cells.is_not_null() & values.is_null()


def first(cells: pl.Series, where: pl.Series) -> Cell:
    """The first such cell, as in "'abc' in row 3"."""
    row = where.arg_true()[0]
    cell = cells[row]
    if isinstance(cell, str) and len(cell) > _LONGEST_SHOWN:
        cell = cell[: _LONGEST_SHOWN - 3] + "..."
    return Cell(cell, row + 1)
