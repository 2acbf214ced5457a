"""Drop the rows under the header that are not data: units, repeated headers, totals, footnotes."""

import math
import re
from itertools import islice

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.numbers import as_floats
from rankwise.reading.cells.text import without_markers
from rankwise.reading.layout.header import Row, filled_width, is_number
from rankwise.reading.layout.totals import (
    SUMMED_COLUMNS,
    TOLERANCE,
    labelled_rows,
    possible_total_notes,
    without_totals,
)

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|average|mean)\b.{0,20}")
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]")
_FOOTNOTE = re.compile(r"[#*©`].*|.*:.*|(\S+ ){3}.*")


def drop_extra_rows(frame: pl.DataFrame, header: Row, notes: list[Note]) -> pl.DataFrame:
    """Drop empty rows, a row of units, repeated headers, totals and footnotes."""
    if all(column.has_nulls() for column in frame):
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    if pl.String in frame.dtypes:
        frame = _without_text_rows(frame, header, notes)
    return without_unlabelled_total(frame, notes)


def _without_text_rows(frame: pl.DataFrame, header: Row, notes: list[Note]) -> pl.DataFrame:
    if frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
        same = [pl.nth(i).eq_missing(name or None) for i, name in enumerate(header)]
        rest = frame.filter(~pl.all_horizontal(same))
        if repeats := frame.height - rest.height:
            text = f"Rows that repeat the header are skipped ({repeats:,} of them)."
            notes.append(Note(text, "repeated-header-skipped"))
        frame = rest
    if (labelled := labelled_rows(frame)).height:
        frame = without_totals(frame, labelled, notes)
    while frame.height > 1 and (kind := _last_row_kind(frame, notes)):
        text = f"A {kind} under the table is skipped: {shown(_row(frame, -1))}."
        notes.append(Note(text, "last-total-skipped" if kind == "total" else "footnote-skipped"))
        frame = frame.head(-1)
    if labelled.height:
        is_handled = _TOTAL.fullmatch(next(filter(None, _row(frame, -1)), ""))
        notes += possible_total_notes(frame.head(-1) if is_handled else frame)
    if frame.height > 2 and _starts_with_labels(frame):
        row = shown(_row(frame, 0))
        text = f"The row under the header holds units or more names, and is skipped: {row}."
        notes.append(Note(text, "units-row-skipped"))
        frame = frame.slice(1)
    return frame


def without_unlabelled_total(frame: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Drop a last row that has no label such as `Total`, but holds the sums of the columns.

    A match in one column alone may be chance, so it is not enough.
    """
    if frame.height < 4:
        return frame
    row = _row(frame, -1)
    if _TOTAL.fullmatch(next(filter(None, row), "")):
        return frame  # Rows with such a label have been handled already.
    numeric = islice((i for i, cell in enumerate(row) if is_number(cell)), SUMMED_COLUMNS)
    sums = sum(_ends_with_largest(c) and _ends_with_sum(c) for c in map(frame.to_series, numeric))
    if not sums:
        return frame
    is_long = frame.height > 10
    lacks_label = any(
        not cell and c.null_count() == 1 and not _holds_numbers(c.tail(50))
        for c, cell in zip(frame, row, strict=True)
    )
    if lacks_label or (sums > 1 and is_long):
        notes.append(
            Note(f"A total under the table is skipped: {shown(row)}.", "last-total-skipped")
        )
        return frame.head(-1)
    if is_long or sums > 1:
        notes.append(_possible_total_note(row))
    return frame


def _possible_total_note(row: Row) -> Note:
    text = f"The last row may be a total, but is kept as data: {shown(row)}."
    return Note(text, "possible-last-total", severity="warning")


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
    if len(labels) == 1:  # One word alone may be a typo in a row of data.
        alone = frame.width > 1 and sum(map(bool, words)) == 1
        return alone or _UNIT.fullmatch(labels[0]) is not None
    return len(labels) > 1 and not _appear_again(frame, [i for i in numeric if words[i]])


def _appear_again(frame: pl.DataFrame, places: list[int]) -> bool:
    """Whether the first row's words appear again below, as a value such as `absent` would."""
    return all(frame[0, i] in frame.to_series(i).slice(1) for i in places)


def _holds_numbers(column: pl.Series) -> bool:
    cells = without_markers(column.cast(pl.String)).drop_nulls()
    return sum(map(is_number, cells)) > 0.8 * len(cells)


def _last_row_kind(frame: pl.DataFrame, notes: list[Note]) -> str | None:
    """Return "total" or "footnote" if the last row is one, and None if it is data."""
    row = _row(frame, -1)
    label = next(filter(None, row))
    if _TOTAL.fullmatch(label):
        if any(_ends_with_sum(column) for column in frame):
            return "total"
        gaps = (c for c, cell in zip(frame, row, strict=True) if not cell and c.null_count() == 1)
        if next(gaps, None) is not None or _holds_numbers(frame[-51:-1, row.index(label)]):
            return "total"
        if " " not in label or label.lower().endswith("total"):
            notes.append(_possible_total_note(row))
    if frame.width > 1 and filled_width(row) == 1 and _FOOTNOTE.fullmatch(label):
        is_usual = frame.to_series(0).head(20).cast(pl.String).str.contains(r":|( \S+){3}").all()
        return None if is_usual else "footnote"
    return None


def _ends_with_largest(column: pl.Series) -> bool:
    """Whether the last cell is larger than those just above it, at least three of them not 0."""
    *above, last = as_floats(column.tail(50)).fill_null(0).abs()
    return sum(map(bool, above)) >= 3 and bool(last > max(above))


def _ends_with_sum(column: pl.Series) -> bool:
    """Whether the last cell is the sum of those above it."""
    values = as_floats(column)
    total = values[-1]
    return bool(total) and math.isclose(total, values.head(-1).sum(), rel_tol=TOLERANCE)
