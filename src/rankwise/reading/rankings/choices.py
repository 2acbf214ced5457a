"""Columns of choices, which name the first label, the second and so on."""

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.text import without_markers
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    as_labels,
    check_found_labels,
    check_labels_repeat,
    natural_order,
    similar_spelling_notes,
)


def from_choices(cells: pl.DataFrame, zero: str | None, notes: list[Note]) -> LabeledPositions:
    """The positions of columns that name the first label, the second and so on."""
    columns = _without_blanks([as_labels(column) for column in cells], zero, notes)
    widest = max(columns, key=pl.Series.n_unique)
    mentions = pl.concat([column.alias(widest.name) for column in columns])
    check_found_labels(mentions, cells.height, "choices")
    notes += similar_spelling_notes(mentions, cells.columns)
    check_labels_repeat(widest, cells.height, "choices")

    labels = natural_order(mentions)
    Y = np.full((cells.height, len(labels)), np.nan)
    n_placed = np.zeros(cells.height)
    for column in columns:
        rows = np.flatnonzero(column.is_not_null().to_numpy())
        chosen = column.drop_nulls().cast(pl.Enum(labels)).to_physical().to_numpy()
        if (again := ~np.isnan(Y[rows, chosen])).any():
            raise _repeated_label_error(column, int(rows[again.argmax()]))
        n_placed[rows] += 1
        Y[rows, chosen] = n_placed[rows]
    return LabeledPositions(Y, labels)


def _without_blanks(
    columns: list[pl.Series], zero: str | None, notes: list[Note]
) -> list[pl.Series]:
    """Set the cells that mean no choice to null.

    A word such as `NA` is kept as a label if some row has it first and goes on to a second choice.
    """
    real = [without_markers(column) for column in columns]
    found = {cell for c, r in zip(columns, real, strict=True) for cell in c.filter(r.is_null())}
    leading = set(columns[0].filter(real[1].is_not_null()))
    blanks = sorted(cell for cell in found if cell and not (cell.isalpha() and cell in leading))
    if blanks:
        notes.append(
            Note(
                f"Cells with {listed(blanks)} count as no choice.",
                "empty-choice-markers",
                columns=_columns_with(blanks, columns),
            )
        )
    if kept := sorted(found - {None, *blanks}):
        notes.append(
            Note(
                f"{kept[0]!r} is read as a label. If it means no choice, empty those cells.",
                "marker-read-as-label",
                severity="warning",
                columns=_columns_with(kept[:1], columns),
            )
        )
    if zero == "unlisted":
        blanks.append("0")
    elif zero is None and any("0" in column for column in columns):
        notes.append(
            Note(
                '0 is read as a label. If it means no choice, give `zero="unlisted"`.',
                "zero-read-as-label",
                severity="warning",
                columns=_columns_with(["0"], columns),
            )
        )
    return [column.set(column.is_in(blanks).fill_null(False), None) for column in columns]


def _columns_with(cells: list[str], columns: list[pl.Series]) -> list[str]:
    return [column.name for column in columns if column.is_in(cells).any()]


def _repeated_label_error(column: pl.Series, row: int) -> InputError:
    way_out = "List it once."
    if column[row] == "0":
        way_out = 'If 0 means no choice, give `zero="unlisted"`.'
    elif column[row].isdecimal():
        way_out = "List it once. If the columns hold positions, name them in `labels`."
    return InputError(
        f"Row {row + 1:,} repeats the label {column[row]!r} in {column.name!r}. {way_out}"
    )
