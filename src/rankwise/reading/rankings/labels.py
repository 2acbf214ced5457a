"""Labels that are found in cells: their spelling, their order and their number."""

from dataclasses import dataclass

import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.sorting import natural_key
from rankwise.core.wording import listed
from rankwise.reading.cells.text import stripped
from rankwise.reading.limits import MAX_RANKING_CELLS, check_cells, check_labels

MAX_STRANGERS = 100  # Rows that have no label in common.


@dataclass(frozen=True)
class Matrix:
    """Positions and their labels. Not a frame, in which a label such as * would be a pattern."""

    Y: Floats
    labels: list[str]


def as_labels(column: pl.Series) -> pl.Series:
    """The cells as text. A whole number loses its point, and an accent has one spelling."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"Column {column.name!r} must hold labels, not {column.dtype} values.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return stripped(column.cast(pl.String)).str.normalize("NFC")


def natural_order(cells: pl.Series) -> list[str]:
    """The distinct labels, sorted with `L2` before `L10`."""
    return sorted(cells.drop_nulls().unique(), key=natural_key)


def check_found(mentions: pl.Series, n_rows: int, option: str, notes: list[str]) -> None:
    """Refuse absurd labels before a matrix is made of them. `mentions` holds each use of one."""
    labels = mentions.drop_nulls().unique()
    check_labels(len(labels), _advice(mentions, option))
    check_cells(n_rows, len(labels), MAX_RANKING_CELLS, _advice(mentions, option))
    check_recurring(mentions, n_rows, option)
    if len(labels) < 2:
        raise InputError(f"A ranking needs two or more labels, but `{option}` finds {len(labels)}.")
    notes += twin_notes(labels)


def twin_notes(distinct: pl.Series) -> list[str]:
    """A note, if some of the names look like one that is spelled in two ways."""
    keys = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.$", "")
    twins = keys.filter(keys.is_duplicated())
    if twins.is_empty():
        return []
    return [
        f"{listed(sorted(distinct.filter(keys == twins.min())))} differ only in letter case, "
        "spaces or a last full stop, and are kept apart. If they are one, spell them alike."
    ]


def check_recurring(mentions: pl.Series, n_rows: int, option: str) -> None:
    """Refuse many rows whose labels all differ, as identifiers do."""
    if n_rows > MAX_STRANGERS and n_rows <= mentions.count() == mentions.drop_nulls().n_unique():
        raise InputError(
            f"There are {mentions.count():,} labels, and none comes twice. "
            + _advice(mentions, option)
        )


def _advice(mentions: pl.Series, option: str) -> str:
    return f"If {mentions.name!r} holds identifiers, and not labels, correct `{option}`."
