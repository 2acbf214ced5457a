"""Tables with no header, such as the bare numbers of the field's MATLAB workbooks."""

import re
from collections.abc import Sequence

import polars as pl

from rankwise.reading.table import Table

_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(?:_[0-9]+)?")  # `_2` if repeated


def is_bare(frame: pl.DataFrame, wanted: Sequence[str]) -> bool:
    """Whether the first row was taken for names, and none of the columns `wanted` goes by one.

    Whole numbers alone may well be names, unless some column is wanted as `column_3`.
    """
    names = frame.columns
    if not all(map(_NUMBER.fullmatch, names)) or not set(names).isdisjoint(wanted):
        return False
    is_meant = any(name.startswith("column_") for name in wanted)
    is_numeric = all(dtype.is_numeric() for dtype in frame.dtypes)
    return is_meant or (is_numeric and any("." in name for name in names))


def can_restore(table: Table) -> bool:
    """Whether the names still spell the first row, and no row was skipped on their account."""
    fits = all(
        dtype == pl.String or (dtype.is_numeric() and _NUMBER.fullmatch(name))
        for name, dtype in table.frame.schema.items()
    )
    return fits and not table.depends_on_header


def _other_notes(table: Table) -> list[str]:
    void = set(table.header_doubts)
    return [note for note in table.notes if note not in void]


def unheaded(table: Table, held: str = "only numbers") -> Table:
    """The table with its names back in the first row. What that row `held` is the reason."""
    notes, width = _other_notes(table), table.frame.width
    notes.append(
        f"The first row holds {held}, so it is read as data."
        + (f" The columns are called 'column_1' to 'column_{width}'." if width > 1 else "")
    )
    return Table(with_first_row(table.frame), tuple(notes))


def with_first_row(frame: pl.DataFrame) -> pl.DataFrame:
    """The same for a frame. In a column of text, the number keeps its spelling."""
    names = [f"column_{number}" for number in range(1, frame.width + 1)]
    cells = [_cell(name, dtype) for name, dtype in frame.schema.items()]
    first = pl.DataFrame({name: [cell] for name, cell in zip(names, cells, strict=True)})
    body = frame.rename(dict(zip(frame.columns, names, strict=True)))
    return pl.concat([first, body], how="vertical_relaxed")


def _cell(name: str, dtype: pl.DataType) -> str | float:
    text = number[1] if (number := _NUMBER.fullmatch(name)) else name
    if not dtype.is_numeric():
        return text
    return int(text) if re.fullmatch("-?[0-9]{1,18}", text) else float(text)
