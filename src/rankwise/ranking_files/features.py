"""Features that a ranker should probably not learn from."""

import numpy as np
import polars as pl

from rankwise.ranking_files.orders import mostly_orders
from rankwise.rankings.matrix import Floats

_ENOUGH_ROWS = 20  # With more, a column that counts the rows or equals a label is no accident.


def feature_notes(X: pl.DataFrame, Y: Floats) -> list[str]:
    """Point out features that only number the rows, or that give the rankings away."""
    notes = [
        f"Column {column.name!r} seems to number the rows, and is used as a feature. "
        "If it only names them, give it as `id`."
        for column in X
        if column.dtype.is_integer()
        and len(column) > _ENOUGH_ROWS
        and (column.diff()[1:] == 1).all(ignore_nulls=False)
    ]
    return notes + [
        f"Column {column.name!r} seems to hold rankings too, and is used as a feature. "
        "If it gives the answer away, name it in `exclude`."
        for column in X
        if mostly_orders(column) or _copies_a_label(column, Y)
    ]


def _copies_a_label(column: pl.Series, Y: Floats) -> bool:
    if not column.dtype.is_numeric() or len(column) <= _ENOUGH_ROWS:
        return False
    values = column.cast(pl.Float64).to_numpy()
    alike = Y.T[Y[0] == values[0]]
    return any(np.array_equal(values, y, equal_nan=True) for y in alike) and column.n_unique() > 1
