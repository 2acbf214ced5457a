"""Telling the table from what people put around it: titles, units, totals and footnotes."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

import polars as pl

from rankwise.core.wording import shown
from rankwise.reading.cells.numbers import as_floats
from rankwise.reading.cells.text import without_markers
from rankwise.reading.layout.totals import (
    SUMMED_COLUMNS,
    TOLERANCE,
    doubt_totals,
    labelled_rows,
    without_totals,
)

Row = Sequence[str]

HEAD_ROWS = 60  # The header is sought among so many.
_NUMBER = re.compile(r"[-+\u2212(=$€£]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£+=]?")
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|average|mean)\b.{0,20}")
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]")
_FOOTNOTE = re.compile(r"[#*©`].*|.*:.*|(\S+ ){3}.*")


def find_header(rows: Sequence[Row]) -> int:
    """Which of the first rows is the header. Those above it are titles, comments or empty."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    reaches = Counter(_reach(rows[i]) for i in filled[len(filled) // 2 :])
    width = max(reaches, key=lambda reach: (reaches[reach], reach))
    if (after_gap := _header_after_gap(rows, filled, width)) is not None:
        return after_gap
    above = 0  # the most cells in a row that was passed over
    for i in filled:
        row = rows[i]
        cells = sum(map(bool, row))
        if _is_remark(rows, i, width):
            continue
        if _reach(row) >= width and (2 * cells > width or width <= 2):
            # A first row that is merely short is still the header, if this one is data.
            is_data = 2 * above > width and not _heads_numbers(rows, i)
            return filled[0] if is_data or all(map(is_number, row)) else i
        if cells > max(2, width // 2):
            return i
        above = max(above, cells)
    return filled[0]


def title_notes(above: Sequence[Row], place: str) -> list[str]:
    """What to say of the rows above the header, which is at a place such as "line 3"."""
    if title := next(filter(any, above), None):
        return [f"The header is on {place}. What stands above it is skipped: {shown(title)}."]
    return []


def doubt_header(header: Row, place: str) -> list[str]:
    """A note, if the header looks like data."""
    if 2 * sum(map(is_number, header)) <= len(header):
        return []
    return [
        f"{place.capitalize()} is taken for the header, but looks like data: {shown(header)}. "
        "If it is, add a line of column names."
    ]


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some spelling."""
    return _NUMBER.fullmatch(cell) is not None


def drop_extra_rows(frame: pl.DataFrame, header: Row, notes: list[str]) -> pl.DataFrame:
    """Without the rows that are no data: empty ones, units, repeated headers, totals, the foot."""
    if all(column.has_nulls() for column in frame):
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    if pl.String in frame.dtypes:
        frame = _without_worded_rows(frame, header, notes)
    return without_bare_total(frame, notes)


def _without_worded_rows(frame: pl.DataFrame, header: Row, notes: list[str]) -> pl.DataFrame:
    if frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
        same = [pl.nth(i).eq_missing(name or None) for i, name in enumerate(header)]
        rest = frame.filter(~pl.all_horizontal(same))
        if repeats := frame.height - rest.height:
            notes.append(f"Rows that repeat the header are skipped ({repeats:,} of them).")
        frame = rest
    if (labelled := labelled_rows(frame)).height:
        frame = without_totals(frame, labelled, notes)
    while frame.height > 1 and (kind := _foot(frame, notes)):
        notes.append(f"A {kind} under the table is skipped: {shown(_row(frame, -1))}.")
        frame = frame.head(-1)
    if labelled.height:
        is_judged = _TOTAL.fullmatch(next(filter(None, _row(frame, -1)), ""))
        notes += doubt_totals(frame.head(-1) if is_judged else frame)
    if frame.height > 2 and _starts_with_labels(frame):
        notes.append(
            f"The row under the header holds units or more names, and is skipped: "
            f"{shown(_row(frame, 0))}."
        )
        frame = frame.slice(1)
    return frame


def without_bare_total(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Without a last row that only its sums show to be a total. One sum alone may be chance."""
    if frame.height < 4:
        return frame
    row = _row(frame, -1)
    if _TOTAL.fullmatch(next(filter(None, row), "")):
        return frame  # It has been judged by its label.
    numeric = islice((i for i, cell in enumerate(row) if is_number(cell)), SUMMED_COLUMNS)
    sums = sum(_stands_out(c) and _sums_up(c) for c in map(frame.to_series, numeric))
    if not sums:
        return frame
    is_long = frame.height > 10
    lacks_label = any(
        not cell and c.null_count() == 1 and not _holds_numbers(c.tail(50))
        for c, cell in zip(frame, row, strict=True)
    )
    if lacks_label or (sums > 1 and is_long):
        notes.append(f"A total under the table is skipped: {shown(row)}.")
        return frame.head(-1)
    if is_long or sums > 1:
        notes.append(f"The last row may be a total, but is kept as data: {shown(row)}.")
    return frame


def _reach(row: Row) -> int:
    """The number of fields up to the last that is filled."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _heads_numbers(rows: Sequence[Row], i: int) -> bool:
    """Whether a row has no number, and the next has."""
    below = rows[i + 1] if i + 1 < len(rows) else ()
    return not any(map(is_number, rows[i])) and any(map(is_number, below))


def _header_after_gap(rows: Sequence[Row], filled: list[int], width: int) -> int | None:
    """A full row of names after the first empty row, unless a table has begun above it."""
    at = next((i for before, i in pairwise(filled) if i > before + 1), None)
    if at is None or sum(map(bool, rows[at])) < width or not _heads_numbers(rows, at):
        return None
    has_begun = _reach(rows[filled[0]]) >= width and any(
        any(map(is_number, rows[i])) for i in filled[1:] if i < at
    )
    has_gaps = without_markers(pl.Series(rows[at])).has_nulls()
    return None if has_begun or has_gaps else at


def _is_remark(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is a comment or a `key:` with its value, and the data does not start next."""
    row, below = rows[i], rows[i + 1 : i + 2]
    if not (row[0].startswith("# ") or row[0].endswith(":")) or not below:
        return False
    return _reach(row) != width or not any(map(is_number, below[0]))


def _row(frame: pl.DataFrame, i: int) -> list[str]:
    return ["" if cell is None else str(cell) for cell in frame.row(i)]


def _starts_with_labels(frame: pl.DataFrame) -> bool:
    """Whether the first row has no number, and has words above the columns of numbers."""
    row = _row(frame, 0)
    if any(map(is_number, row)):
        return False
    if frame.width > 1 and not "".join(row).strip("-"):  # A dash stands for "no unit".
        return True
    words = without_markers(pl.Series(row)).fill_null("")
    numeric = [i for i, column in enumerate(frame.slice(1, 50)) if _holds_numbers(column)]
    labels = [words[i] for i in numeric if words[i]]
    if len(labels) == 1:  # One word alone may be a slip in a true row.
        alone = frame.width > 1 and sum(map(bool, words)) == 1
        return alone or _UNIT.fullmatch(labels[0]) is not None
    return len(labels) > 1 and not _recur(frame, [i for i in numeric if words[i]])


def _recur(frame: pl.DataFrame, places: list[int]) -> bool:
    """Whether the first row's words come again below, as `absent` would."""
    return all(frame[0, i] in frame.to_series(i).slice(1) for i in places)


def _holds_numbers(column: pl.Series) -> bool:
    cells = without_markers(column.cast(pl.String)).drop_nulls()
    return sum(map(is_number, cells)) > 0.8 * len(cells)


def _foot(frame: pl.DataFrame, notes: list[str]) -> str | None:
    """What the last row is, if it is not data."""
    row = _row(frame, -1)
    label = next(filter(None, row))
    if _TOTAL.fullmatch(label):
        if any(_sums_up(column) for column in frame):
            return "total"
        gaps = (c for c, cell in zip(frame, row, strict=True) if not cell and c.null_count() == 1)
        if next(gaps, None) is not None or _holds_numbers(frame[-51:-1, row.index(label)]):
            return "total"
        if " " not in label or label.lower().endswith("total"):
            notes.append(f"The last row may be a total, but is kept as data: {shown(row)}.")
    if frame.width > 1 and _reach(row) == 1 and _FOOTNOTE.fullmatch(label):
        is_usual = frame.to_series(0).head(20).cast(pl.String).str.contains(r":|( \S+){3}").all()
        return None if is_usual else "footnote"
    return None


def _stands_out(column: pl.Series) -> bool:
    """Whether the last cell is larger than those just above it, of which three are not 0."""
    *above, last = as_floats(column.tail(50)).fill_null(0).abs()
    return sum(map(bool, above)) >= 3 and bool(last > max(above))


def _sums_up(column: pl.Series) -> bool:
    """Whether the last cell is the sum of those above it."""
    values = as_floats(column)
    total = values[-1]
    return bool(total) and math.isclose(total, values.head(-1).sum(), rel_tol=TOLERANCE)
