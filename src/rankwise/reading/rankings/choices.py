"""Columns of choices, which name the first label, the second and so on."""

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.reading.cells.text import without_markers
from rankwise.reading.rankings.labels import (
    Matrix,
    as_labels,
    check_found,
    check_recurring,
    natural_order,
)


def from_choices(cells: pl.DataFrame, zero: str | None, notes: list[str]) -> Matrix:
    """The positions of columns that name the first label, the second and so on."""
    columns = _without_blanks([as_labels(column) for column in cells], zero, notes)
    widest = max(columns, key=pl.Series.n_unique)
    mentions = pl.concat([column.alias(widest.name) for column in columns])
    check_found(mentions, cells.height, "choices", notes)
    check_recurring(widest, cells.height, "choices")

    labels = natural_order(mentions)
    Y = np.full((cells.height, len(labels)), np.nan)
    n_placed = np.zeros(cells.height)
    for column in columns:
        rows = np.flatnonzero(column.is_not_null().to_numpy())
        chosen = column.drop_nulls().cast(pl.Enum(labels)).to_physical().to_numpy()
        if (again := ~np.isnan(Y[rows, chosen])).any():
            raise _repeated(column, int(rows[again.argmax()]))
        n_placed[rows] += 1
        Y[rows, chosen] = n_placed[rows]
    return Matrix(Y, labels)


def _without_blanks(
    columns: list[pl.Series], zero: str | None, notes: list[str]
) -> list[pl.Series]:
    """Null for a choice that was not made. A word such as `NA` that leads an order is a label."""
    real = [without_markers(column) for column in columns]
    found = {cell for c, r in zip(columns, real, strict=True) for cell in c.filter(r.is_null())}
    leading = set(columns[0].filter(real[1].is_not_null()))
    blanks = sorted(cell for cell in found if cell and not (cell.isalpha() and cell in leading))
    if blanks:
        notes.append(f"Cells with {listed(blanks)} count as no choice.")
    if kept := sorted(found - {None, *blanks}):
        notes.append(f"{kept[0]!r} is read as a label. If it means no choice, empty those cells.")
    if zero == "unlisted":
        blanks.append("0")
    elif zero is None and any("0" in column for column in columns):
        notes.append('0 is read as a label. If it means no choice, give `zero="unlisted"`.')
    return [column.set(column.is_in(blanks).fill_null(False), None) for column in columns]


def _repeated(column: pl.Series, row: int) -> InputError:
    way_out = "List it once."
    if column[row] == "0":
        way_out = 'If 0 means no choice, give `zero="unlisted"`.'
    elif column[row].isdecimal():
        way_out = "List it once. If the columns hold positions, name them in `labels`."
    return InputError(
        f"Row {row + 1:,} repeats the label {column[row]!r} in {column.name!r}. {way_out}"
    )
