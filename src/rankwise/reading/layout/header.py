"""Find the header row, which may have titles, comments and empty rows above it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.text import without_markers
from rankwise.reading.messages import Line, detailed_note

Row = Sequence[str]

HEAD_ROWS = 60  # The number of rows that are searched for the header.
_NUMBER = re.compile(r"[-+\u2212(=$€£]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£+=]?")


def find_header(rows: Sequence[Row]) -> int:
    """Return the index of the header among the first rows."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    widths = Counter(filled_width(rows[i]) for i in filled[len(filled) // 2 :])
    width = max(widths, key=lambda n: (widths[n], n))
    if (after_gap := _header_after_gap(rows, filled, width)) is not None:
        return after_gap
    above = 0  # The most filled cells in any row that was skipped.
    for i in filled:
        row = rows[i]
        cells = sum(map(bool, row))
        if _is_comment(rows, i, width):
            continue
        if filled_width(row) >= width and (2 * cells > width or width <= 2):
            # A first row that is merely short is still the header, if this one is data.
            is_data = 2 * above > width and not _is_above_numbers(rows, i)
            return filled[0] if is_data or all(map(is_number, row)) else i
        if cells > max(2, width // 2):
            return i
        above = max(above, cells)
    return filled[0]


def title_notes(above: Sequence[Row], place: Line) -> list[Note]:
    """Return a note if any of the rows `above` the header has text."""
    if title := next(filter(any, above), None):
        skipped = f". The text above it is skipped: {shown(title)}."
        return [detailed_note("The header is on ", place, skipped, code="title-skipped")]
    return []


def header_notes(header: Row, place: Line) -> list[Note]:
    """Return a note if the header looks like data."""
    if 2 * sum(map(is_number, header)) <= len(header):
        return []
    doubt = (
        f" is taken for the header, but looks like data: {shown(header)}. "
        "If it is, add a line of column names."
    )
    return [detailed_note(place, doubt, code="header-looks-like-data", severity="warning")]


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some spelling."""
    return _NUMBER.fullmatch(cell) is not None


def filled_width(row: Row) -> int:
    """Count the fields of a row up to the last one that is filled."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _is_above_numbers(rows: Sequence[Row], i: int) -> bool:
    """Whether a row has no number, and the next row has one."""
    below = rows[i + 1] if i + 1 < len(rows) else ()
    return not any(map(is_number, rows[i])) and any(map(is_number, below))


def _header_after_gap(rows: Sequence[Row], filled: list[int], width: int) -> int | None:
    """Find a full row of names after the first empty row, unless a table starts above it."""
    at = next((i for before, i in pairwise(filled) if i > before + 1), None)
    if at is None or sum(map(bool, rows[at])) < width or not _is_above_numbers(rows, at):
        return None
    has_begun = filled_width(rows[filled[0]]) >= width and any(
        any(map(is_number, rows[i])) for i in filled[1:] if i < at
    )
    has_gaps = without_markers(pl.Series(rows[at])).has_nulls()
    return None if has_begun or has_gaps else at


def _is_comment(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is a comment or a `key:` with its value, and the data does not start next."""
    row, below = rows[i], rows[i + 1 : i + 2]
    if not (row[0].startswith("# ") or row[0].endswith(":")) or not below:
        return False
    return filled_width(row) != width or not any(map(is_number, below[0]))
