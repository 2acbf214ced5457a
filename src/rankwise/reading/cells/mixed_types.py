"""Prepare the cells of a sheet or of JSON, where one column may mix numbers, dates and text.

Each cell is written as it would be in a CSV, and is then typed by the same code. So a table gives
the same result in every format.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import polars as pl

from rankwise.reading.cells import numbers
from rankwise.reading.cells.text import stripped


def spell(cell: object) -> str:
    """Write one cell as text."""
    match cell:
        case str():
            return cell.strip()
        case bool():
            return str(cell).lower()
        case float():
            return repr(cell).removesuffix(".0")
        case timedelta():
            return spell(cell.total_seconds())
    return "" if cell is None else str(cell)


def spell_columns(
    columns: Mapping[str, Sequence[object]], decimal: str | None
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return the columns as text, and the decimal mark of each one that stores a fraction.

    Stored numbers are written with the same mark as the numbers that their column holds as text, so
    that both are read correctly.
    """
    spelled, marks = [], {}
    for name, cells in columns.items():
        floats = pl.Series(name, [c if type(c) is float else None for c in cells], pl.Float64)
        others = [None if c is None or type(c) is float else spell(c) for c in cells]
        texts = stripped(pl.Series(name, others, pl.String))
        digits = floats.cast(pl.String).str.strip_suffix(".0")
        if digits.str.contains(".", literal=True).any():
            marks[name] = _mark(texts, decimal)
            digits = digits.str.replace(".", marks[name], literal=True)
        spelled.append(texts.fill_null(digits))
    return pl.DataFrame(spelled), marks


def _mark(texts: pl.Series, decimal: str | None) -> str:
    if not texts.str.contains(r"\d[.,]\d").any():
        return "."
    return decimal or numbers.decimal_mark(texts) or numbers.settle_mark(texts, set())
