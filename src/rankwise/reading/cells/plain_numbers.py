"""A fast path for the most common columns: plain numbers, with a few markers such as `?`."""

import polars as pl

from rankwise.reading.cells.text import unread, without_markers

_HEAD_ROWS = 200
_CERTAIN_POINT = r"^-?(?:[0-9]*\.(?:[0-9]{1,2}|[0-9]{4,})|0\.[0-9]+)$"


def plain_numbers(column: pl.Series, decimal: str | None) -> pl.Series | None:
    """Return the numbers that the full typing would give, or None if the column needs that."""
    head = column.head(_HEAD_ROWS)
    if decimal != "," and head.str.contains(_CERTAIN_POINT).any():
        values = column.cast(pl.Float64, strict=False).fill_nan(None)
    elif head.cast(pl.Int64, strict=False).count():
        if (column.str.starts_with("0") & (column != "0")).any():
            return None
        values = column.cast(pl.Int64, strict=False)
    else:
        return None
    rest = column.filter(unread(column, values)).unique()
    return None if without_markers(rest).count() else values


def with_plain_integers(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert each text column to Int64 if its cells are spelled exactly as integers print."""
    if pl.String not in frame.dtypes:
        return frame
    texts = frame.select(pl.col(pl.String))
    whole = texts.cast(pl.Int64, strict=False)
    return frame.with_columns(
        column
        for column, cells in zip(whole, texts, strict=True)
        if 0 < column.count() == cells.count() and column.cast(pl.String).equals(cells)
    )
