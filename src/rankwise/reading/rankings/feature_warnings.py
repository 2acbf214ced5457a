"""Warn about features that a ranker should probably not learn from."""

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.notes import Note
from rankwise.reading.cells.text import is_text
from rankwise.reading.cells.words import split_of
from rankwise.reading.rankings.column_names import is_identifier
from rankwise.reading.rankings.orders import mostly_orders

_ENOUGH_ROWS = 20  # With more, a column that counts the rows or equals a label is no accident.


def feature_notes(X: pl.DataFrame, Y: Floats) -> list[Note]:
    """Point out features that only number or name the rows, or that give the rankings away."""
    notes = [
        Note(
            f"Column {column.name!r} seems to number the rows, and is used as a feature. "
            "If it only names them, give it as `id`.",
            "feature-numbers-rows",
            severity="warning",
            columns=[column.name],
        )
        for column in X
        if _counts_rows(column)
    ]
    notes += [
        Note(
            f"Column {column.name!r} differs in every row, and is used as a feature. "
            "If it only names the rows, give it as `id`.",
            "feature-names-rows",
            severity="warning",
            columns=[column.name],
        )
        for column in X
        if _names_rows(column) and not _counts_rows(column) and not split_of(column)
    ]
    notes += [
        Note(
            f"Column {column.name!r} seems to hold rankings too, and is used as a feature. "
            "If it gives the answer away, name it in `exclude`.",
            "feature-holds-rankings",
            severity="warning",
            columns=[column.name],
        )
        for column in X
        if mostly_orders(column) or _copies_a_label(column, Y)
    ]
    return notes


def _counts_rows(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or len(column) <= _ENOUGH_ROWS:
        return False
    return bool((column.diff()[1:] == 1).all(ignore_nulls=False))


def _names_rows(column: pl.Series) -> bool:
    """Whether no value repeats, in a long column of text or in a column with a name like `id`."""
    has_text = is_text(column.dtype)
    has_id_name = is_identifier(column.name) and (has_text or column.dtype.is_integer())
    enough = 1 if has_id_name else _ENOUGH_ROWS
    return (has_text or has_id_name) and enough < column.count() == column.drop_nulls().n_unique()


def _copies_a_label(column: pl.Series, Y: Floats) -> bool:
    if not column.dtype.is_numeric() or len(column) <= _ENOUGH_ROWS:
        return False
    values = column.cast(pl.Float64).to_numpy()
    alike = Y.T[Y[0] == values[0]]
    return any(np.array_equal(values, y, equal_nan=True) for y in alike) and column.n_unique() > 1
