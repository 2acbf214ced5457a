"""Read a sheet's cell that is shown as 25% like the text `25%`, although it stores 0.25."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TypeGuard

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed

Columns = Mapping[str, Sequence[object]]


def percent_columns(
    columns: Columns, counts: Mapping[str, int] | None, notes: list[Note]
) -> list[str]:
    """Name the columns whose numbers are mostly percentages, given the `counts` of such cells.

    The stored numbers of a column are on one scale, so they are converted all together or not at
    all. `counts` is None if the workbook's number formats are unknown.
    """
    if counts is None:
        if shares := [name for name, cells in columns.items() if _may_be_shares(cells)]:
            text = (
                f"The number formats of an xls workbook are not read. If {listed(shares)} is shown "
                "in percent, 25% is read as 0.25. To read it as 25, save the workbook as xlsx."
            )
            notes.append(Note(text, "percent-cells-as-stored", columns=shares))
        return []
    stored = {name: sum(map(_is_stored, columns[name])) for name, n in counts.items() if n}
    names = [name for name, n in stored.items() if 0 < n <= 2 * counts[name]]
    if names:
        text = f"The percentages in {listed(names)} are read as they are shown: 25% is 25."
        notes.append(Note(text, "percent-cells", columns=names))
    if others := [name for name, n in stored.items() if n > 2 * counts[name]]:
        text = (
            f"Only some cells of {listed(others)} are shown as percentages, so they are read as "
            "they are stored: 25% is 0.25. To read it as 25, format the whole column as percent."
        )
        notes.append(Note(text, "percent-cells-as-stored", columns=others))
    return names


def times_100(cells: Sequence[object]) -> list[object]:
    """Move the decimal point of the stored numbers, so that 0.07 becomes exactly 7."""
    return [
        float(Decimal(f"{cell:.15g}").scaleb(2)) if _is_stored(cell) else cell for cell in cells
    ]


def with_percent_signs(spelled: pl.Series, cells: Sequence[object]) -> pl.Series:
    """Add the sign to those of the `spelled` cells that the sheet stores as numbers."""
    return (spelled + "%").zip_with(pl.Series(map(_is_stored, cells), dtype=pl.Boolean), spelled)


def _is_stored(cell: object) -> TypeGuard[float]:
    return type(cell) in (float, int)


def _may_be_shares(cells: Sequence[object]) -> bool:
    numbers = list(filter(_is_stored, cells))
    return all(abs(number) <= 1 for number in numbers) and any(number % 1 for number in numbers)
