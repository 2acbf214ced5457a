"""Which columns can describe rows: not identifiers, constants or lists."""

import re

import polars as pl

from rankwise.reading.cells.text import is_text

_ID_WORDS = {"id", "key", "no", "nr", "number", "serial", "row", "unnamed", "uid", "#"}
_ORDER_WORDS = {"rank", "position", "place", "year", "age", "score"}
_OTHER_USABLE = pl.String, pl.Enum, pl.Boolean, pl.Date, pl.Datetime
_FEWEST_ROWS_IN_A_RUN = 20
_RUN_SEEN = 0.99  # A large sample of consecutive numbers spans at least this share of them.


def identifies_rows(column: pl.Series, n_rows: int) -> bool:
    """Text that hardly repeats; or distinct whole numbers that count rows or are named as an id.

    The column holds all of the table's `n_rows`, or a large sample of them.
    """
    if not (is_text(column.dtype) or column.dtype.is_integer()) or column.count() < 3:
        return False
    known = column.drop_nulls()
    if is_text(column.dtype):
        return known.n_unique() >= 0.95 * len(known)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", column.name)]
    if words and "of" not in words and (words[-1] in _ID_WORDS or words[0] in ("id", "serial")):
        return known.n_unique() == len(known)
    span = int(known.max()) - int(known.min()) + 1  # type: ignore[arg-type]
    if len(column) == n_rows:
        is_run = span == len(known) >= _FEWEST_ROWS_IN_A_RUN
    else:
        is_run = _RUN_SEEN * n_rows <= span <= n_rows
    return is_run and _ORDER_WORDS.isdisjoint(words) and known.n_unique() == len(known)


def is_constant(column: pl.Series) -> bool:
    """Whether every row has the same value, or every row has none."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return bool(column.eq_missing(column.head(1)).all())


def is_usable(dtype: pl.DataType) -> bool:
    """Whether conditions can be made on a column of this type."""
    return dtype.is_numeric() or isinstance(dtype, _OTHER_USABLE)
