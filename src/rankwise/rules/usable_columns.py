"""Which columns can describe rows: not identifiers, constants or lists."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.text import is_text

_ID_WORDS = {"id", "key", "no", "nr", "number", "serial", "row", "unnamed", "uid", "#"}
_ORDER_WORDS = {"rank", "position", "place", "year", "age", "score"}
_OTHER_USABLE = pl.String, pl.Enum, pl.Boolean, pl.Date, pl.Datetime
_FEWEST_ROWS_IN_A_RUN = 20
_RUN_SEEN = 0.99  # A large sample of consecutive numbers spans at least this share of them.


class NoColumnsError(InputError):
    """Every column was left out or skipped."""


def triage(
    dtypes: Mapping[str, pl.DataType],
    has_one_value: Callable[[str], bool],
    is_identifier: Callable[[str], bool],
    on_identifiers: str,
    rows: str = "row",
    *,
    may_keep_none: bool = False,
) -> tuple[list[str], list[str], list[Note]]:
    """The columns that can describe rows, the constant ones, and notes on all that are skipped.

    `on_identifiers` says how to use one after all, and `rows` says which rows were looked at.
    Constant columns alone give no rule, which is not an error.
    """
    kept, identifiers, constant, unusable = [], [], [], []
    for name, dtype in dtypes.items():
        if not is_usable(dtype):
            unusable.append(name)
        elif has_one_value(name):
            constant.append(name)
        elif is_identifier(name):
            identifiers.append(name)
        else:
            kept.append(name)

    notes = []
    if identifiers:
        text = f"Skipped as identifiers: {listed(identifiers)}. {on_identifiers}"
        notes.append(Note(text, "identifiers-skipped", columns=identifiers))
    if constant:
        text = f"Skipped as empty or the same in every {rows}: {listed(constant)}."
        notes.append(Note(text, "constant-columns-skipped", columns=constant))
    if unusable:
        text = f"Skipped as neither text, numbers, booleans nor dates: {listed(unusable)}."
        notes.append(Note(text, "columns-unusable", columns=unusable))
    if not (kept or constant or may_keep_none):
        raise NoColumnsError(" ".join(["No column is left to describe the rows with.", *notes]))
    return kept, constant, notes


def identifies_rows(column: pl.Series, n_rows: int) -> bool:
    """Text that hardly repeats; or distinct whole numbers that count rows or are named as an id.

    The column holds all of the table's `n_rows`, or a large sample of them.
    """
    if not (is_text(column.dtype) or column.dtype.is_integer()) or column.count() < 3:
        return False
    known = column.drop_nulls()
    if is_text(column.dtype):
        return known.n_unique() >= 0.95 * len(known)
    words = name_words(column.name)
    if words and "of" not in words and (words[-1] in _ID_WORDS or words[0] in ("id", "serial")):
        return known.n_unique() == len(known)
    span = int(known.max()) - int(known.min()) + 1  # type: ignore[arg-type]
    if len(column) == n_rows:
        is_run = span == len(known) >= _FEWEST_ROWS_IN_A_RUN
    else:
        is_run = _RUN_SEEN * n_rows <= span <= n_rows
    return is_run and _ORDER_WORDS.isdisjoint(words) and known.n_unique() == len(known)


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", name)]


def is_constant(column: pl.Series) -> bool:
    """Whether every row has the same value, or every row has none."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return bool(column.eq_missing(column.head(1)).all())


def is_usable(dtype: pl.DataType) -> bool:
    """Whether conditions can be made on a column of this type."""
    return dtype.is_numeric() or isinstance(dtype, _OTHER_USABLE)
