"""Turn the cells of one sheet into a table.

A cell that is shown as 25% is read like the text `25%`, although it stores 0.25.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, TypeGuard

import polars as pl
from python_calamine import CalamineSheet

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.inferring import duration_note, type_columns
from rankwise.reading.cells.mixed_types import spell, spell_columns
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.workbook_scan import SheetFacts
from rankwise.reading.layout.extra_rows import drop_extra_rows
from rankwise.reading.layout.header import (
    HEAD_ROWS,
    find_header,
    find_survey_header,
    header_notes,
    is_number,
    numbered_names,
)
from rankwise.reading.layout.names import all_matches, tidy_names, with_exact_names
from rankwise.reading.messages import Line
from rankwise.reading.table import Originals, Table, tidied

SheetRows = dict[int, list[Any]]  # The rows that are not empty, by their index from 0.

Columns = Mapping[str, Sequence[object]]


@dataclass(frozen=True)
class Merge:
    """A merged cell. Its value is in its first row and column."""

    rows: range
    columns: range


@dataclass(frozen=True)
class Sheet:
    """A sheet, with its cells as calamine holds them."""

    name: str
    cells: CalamineSheet
    merges: list[Merge]
    facts: SheetFacts

    def filled_rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield the index and the cells of each row that is not empty, starting at column A."""
        if self.cells.start is None:
            return
        margin: list[Any] = [""] * self.cells.start[1]
        for place, row in enumerate(self.cells.iter_rows()):
            if row.count("") < len(row):
                yield place, margin + row


def read_sheet(sheet: Sheet, rows: SheetRows, options: FileOptions) -> Table:
    """Find the table among the rows, in the same way as in a CSV."""
    notes: list[Note] = []
    if not any(any(map(spell, row)) for row in rows.values()):
        raise InputError(f"The sheet {sheet.name!r} is empty. Choose another with `sheet`.")
    width = len(next(iter(rows.values())))
    merges = [m for m in sheet.merges if m.rows[:1] and m.columns[:1]]
    merges = [m for m in merges if m.rows[0] in rows and m.columns[0] < width]
    _fill_down(rows, merges)
    at, header = _header(rows, merges, options, notes)
    if any(merge.rows[0] > at and len(merge.rows) > 1 for merge in merges):
        text = "A cell that is merged over several rows gives its value to each of them."
        notes.append(Note(text, "merged-cells-filled"))

    body = [row for place, row in rows.items() if place > at]
    columns = list(zip(*body, strict=True)) or [()] * width
    used = [i for i in range(width) if header[i] or columns[i].count("") < len(body)]
    header = [header[i] for i in used]
    names = tidy_names(header, notes) if any(header) else numbered_names(len(used))
    cells = dict(zip(names, (columns[i] for i in used), strict=True))
    notes += [
        duration_note(name) for name, column in cells.items() if timedelta in map(type, column)
    ]
    frame, marks = _spelled(cells, used, sheet.facts, options, notes)
    options = with_exact_names(options, frame.columns)
    frame = type_columns(drop_extra_rows(frame, header, options, notes), options, notes, marks)
    labels = (cell for cell in rows.get(at, ()) if isinstance(cell, str))
    originals = Originals(tidied(labels))
    return Table(frame, (*notes, *_lost_cell_notes(sheet.facts)), _originals=originals)


def _spelled(
    cells: Columns, places: list[int], facts: SheetFacts, options: FileOptions, notes: list[Note]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Do what `spell_columns` does, with percentages as they are shown in the sheet."""
    counts = None
    if facts.percents is not None:
        counts = {name: facts.percents.get(i, 0) for name, i in zip(cells, places, strict=True)}
        counts |= dict.fromkeys(all_matches(options.stored_percents, list(cells)), 0)
    scaled = {name: times_100(cells[name]) for name in percent_columns(cells, counts, notes)}
    frame, marks = spell_columns({**cells, **scaled}, options.decimal)
    signed = [with_percent_signs(frame[name], column) for name, column in scaled.items()]
    return frame.with_columns(signed), marks


def _lost_cell_notes(facts: SheetFacts) -> Iterator[Note]:
    if facts.has_errors:
        yield Note("Cells with an error, such as #N/A, count as missing.", "error-cells")
    if facts.has_uncomputed:
        text = (
            "Formulas that were saved without their result count as missing. To compute them, "
            "open the workbook in a spreadsheet and save it."
        )
        yield Note(text, "formulas-without-result", severity="warning")


def _fill_down(rows: SheetRows, merges: list[Merge]) -> None:
    last = max(rows)
    for merge in merges:
        top, left = merge.rows[0], merge.columns[0]
        for place in range(top + 1, min(merge.rows[-1], last) + 1):
            if place in rows:
                rows[place][left] = rows[top][left]


def _header(
    rows: SheetRows, merges: list[Merge], options: FileOptions, notes: list[Note]
) -> tuple[int, list[str]]:
    """Return the header's row index and its names, which are empty if there is no header.

    A name that repeats under a merged title gets that title in front of it.
    """
    start = next(place for place, row in rows.items() if any(map(spell, row)))
    blank = [""] * len(rows[start])
    head = [list(map(spell, rows.get(place, blank))) for place in range(start, start + HEAD_ROWS)]
    at, has_header = find_header(head, options)
    if survey := find_survey_header(head, at, options):
        place = Line(start + survey.first + 1, "row")
        notes += [*header_notes(head, survey.first, True, place, options), survey.note()]
        return start + survey.last, [*survey.names, *blank][: len(blank)]
    if not has_header:
        notes += header_notes(head, at, False, Line(start + at + 1, "row"), options)
        return start + at - 1, blank
    header = head[at]
    titles = [merge for merge in merges if len(merge.columns) > 1]
    may_span = at + 1 < len(head) and not (options.header and options.all_rows)
    if may_span and _has_names_below(start + at, head[at + 1], titles):
        at += 1
        header = [name or above for name, above in zip(head[at], header, strict=True)]
    place = Line(start + at + 1, "row")
    notes += header_notes(head, at, True, place, options)

    counts = Counter(header)
    for merge in titles:
        if merge.rows[-1] == start + at - 1:
            title = spell(rows[merge.rows[0]][merge.columns[0]])
            for i in range(merge.columns[0], min(merge.columns[-1] + 1, len(header))):
                if header[i] and counts[header[i]] > 1:
                    header[i] = f"{title} {header[i]}"
    return start + at, header


def _has_names_below(place: int, below: list[str], titles: list[Merge]) -> bool:
    """Whether a row's cells are merged over columns that the next row names one by one."""
    spans = [merge.columns for merge in titles if merge.rows[-1] == place]
    named = all(all(below[span.start : span.stop]) for span in spans)
    return bool(spans) and named and not any(map(is_number, below))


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
