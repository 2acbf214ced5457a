"""Drop the rows under the header that are not data: units, repeated headers, totals, footnotes.

A row is dropped only on evidence, and always with a note. `all_rows` turns all of this off.
"""

import re

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.text import without_markers
from rankwise.reading.hints import Hints
from rankwise.reading.layout.header import Row, filled_width, is_number
from rankwise.reading.layout.totals import without_totals

_KEEP = "To keep every row, give `all_rows=True`."
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%$€£°²³].*|[kcmµ]?(g|m|l|s|W|Wh|Pa|V|Hz)(/\w+)?|h|min|years|days|EUR|USD|GBP"
)
_LONGEST_ANSWER = 15  # A longer text above a column of numbers is a description of the column.
_SENTENCE = re.compile(r"[#*©†`].*|.*:.*|(\S+ ){3}.*")
_FOOTNOTE = re.compile(
    r"(?i)([#*]+ |[©†`]|(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte) ?\d*:"
    r"|(generated|exported|downloaded|printed|last updated)( on| at| by| from|:)).*"
)


def drop_extra_rows(
    frame: pl.DataFrame, header: Row, hints: Hints, notes: list[Note]
) -> pl.DataFrame:
    """Drop empty rows, a row of units, repeated headers, totals and footnotes."""
    n_after_gap = 0  # The number of rows under the last empty row.
    if all(column.has_nulls() for column in frame):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        runs = filled.rle().struct.unnest().filter("value")["len"]
        n_after_gap = runs[-1] if len(runs) > 1 else 0
        frame = frame.filter(filled)
    if hints.all_rows:
        return frame
    if pl.String in frame.dtypes:
        if any(header):
            frame = _without_repeated_headers(frame, header, notes)
        if hints.block.is_last:
            frame = _without_footnotes(frame, n_after_gap, notes)
        if any(header) and hints.block.is_first and frame.height > 2 and _starts_with_units(frame):
            row = shown(_row(frame, 0))
            text = f"The row under the header holds units or more names, and is skipped: {row}."
            notes.append(Note(f"{text} {_KEEP}", "units-row-skipped"))
            frame = frame.slice(1)
    return without_totals(frame, hints.block, notes)


def _without_repeated_headers(frame: pl.DataFrame, header: Row, notes: list[Note]) -> pl.DataFrame:
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    same = [pl.nth(i).eq_missing(name or None) for i, name in enumerate(header)]
    rest = frame.filter(~pl.all_horizontal(same))
    if repeats := frame.height - rest.height:
        text = f"Rows that repeat the header are skipped ({repeats:,} of them). {_KEEP}"
        notes.append(Note(text, "repeated-header-skipped"))
    return rest


def _without_footnotes(frame: pl.DataFrame, n_after_gap: int, notes: list[Note]) -> pl.DataFrame:
    """Drop the last rows that hold one sentence each, if something shows that they are not data.

    That is a start such as `Source:`, an empty row above them, or numbers in the rest of their
    column. A title such as `Alien: Covenant` shows nothing.
    """
    height = end = frame.height
    while frame.width > 1 and end > 1 and filled_width(row := _row(frame, end - 1)) == 1:
        if not _SENTENCE.fullmatch(row[0]) and not _FOOTNOTE.fullmatch(row[0]):
            break
        end -= 1
    if end == height:
        return frame
    cells = frame.to_series(0).cast(pl.String)
    above = cells.head(end).tail(50).drop_nulls()
    start = next((i for i in range(end, height) if _FOOTNOTE.fullmatch(cells[i])), height)
    if all(map(_FOOTNOTE.fullmatch, above)):
        start = height
    if _holds_numbers(above):
        start = end
    elif height - n_after_gap >= end:
        start = min(start, height - n_after_gap)
    if start > end and not all(map(_SENTENCE.fullmatch, above)):
        text = (
            f"A row under the table may be a footnote, but is kept as data: "
            f"{shown(_row(frame, start - 1))}. If it is one, delete it from the file."
        )
        notes.append(Note(text, "possible-footnote", severity="warning"))
    for i in range(start, height):
        text = f"A footnote under the table is skipped: {shown(_row(frame, i))}. {_KEEP}"
        notes.append(Note(text, "footnote-skipped"))
    return frame.head(start)


def _row(frame: pl.DataFrame, i: int) -> list[str]:
    return ["" if cell is None else str(cell) for cell in frame.row(i)]


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has no number, and has units or names above the columns of numbers.

    A row of data may have words there too, such as `absent`. So the words must be units or long
    descriptions, or three different words, or all that the row holds.
    """
    row = _row(frame, 0)
    if any(map(is_number, row)):
        return False
    if frame.width > 1 and not "".join(row).strip("-"):  # A dash stands for "no unit".
        return True
    words = without_markers(pl.Series(row)).fill_null("")
    places = [i for i, cells in enumerate(frame.slice(1, 50)) if words[i] and _holds_numbers(cells)]
    labels = [words[i] for i in places]
    if not labels or all(frame[0, i] in frame.to_series(i).slice(1) for i in places):
        return False
    if any(map(_UNIT.fullmatch, labels)) or len(set(labels)) > 2:
        return True
    is_alone = frame.width > 1 and sum(map(bool, words)) == len(labels)
    return is_alone or (len(set(labels)) > 1 and max(map(len, labels)) > _LONGEST_ANSWER)


def _holds_numbers(column: pl.Series) -> bool:
    cells = without_markers(column.cast(pl.String)).drop_nulls()
    return sum(map(is_number, cells)) > 0.8 * len(cells)
