"""Ranks as league tables publish them: `=17`, `3rd`, `601-610`, `1401+`."""

import polars as pl

from rankwise.reading.cells.durations import as_seconds
from rankwise.reading.cells.numbers import as_numbers, parse_numbers, text_cells
from rankwise.reading.cells.text import MANY, first, unread
from rankwise.reading.messages import LocatedError

_WHOLE = r"[1-9]\d{0,2}(?:,\d{3})+|\d+"
_BAND = rf"\s*(?:\+|(?:[-\u2010-\u2015\u2212]|to)\s*(?:{_WHOLE}))"
_RANK = rf"(?i)^(?:[=#]|T-?|No\.)?\s*({_WHOLE})(?:st|nd|rd|th|\.)?(?:\s*[=T]|{_BAND})?$"


def as_ranks(column: pl.Series) -> pl.Series:
    """Convert a column of ranks to numbers. A band such as `601-610` counts as its lower bound."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return as_numbers(column)
    cells = text_cells(column, "ranks")
    ranks = parse_ranks(cells)
    if unread(cells, ranks).any():
        seconds = as_seconds(cells)
        others = parse_numbers(cells, ".") if seconds is None else seconds
        ranks = ranks.cast(pl.Float64).fill_null(others)
    if (bad := unread(cells, ranks)).any():
        raise LocatedError(
            f"Column {column.name!r} must hold ranks, such as 17, =17 or 601-610, but has ",
            first(cells, bad),
            ".",
        )
    return ranks


def published_ranks(cells: pl.Series) -> pl.Series | None:
    """Return the ranks if the cells clearly are ranks, and None otherwise.

    Many cells must be plain positions, because bands alone may be ages and `T17` may be a label.
    """
    ranks = parse_ranks(cells)
    if unread(cells, ranks).any() or ranks.n_unique() <= MANY:
        return None
    places = cells.filter(cells.str.contains(r"^=?\s*\d+\s*=?$"))
    return ranks if places.n_unique() >= MANY // 2 else None


def parse_ranks(cells: pl.Series) -> pl.Series:
    """The first number of each rank. Other cells become null."""
    return cells.str.extract(_RANK).str.replace_all(",", "").cast(pl.Int64, strict=False)
