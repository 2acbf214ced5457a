"""Open a workbook (xlsx, xlsb, xls or ods), and choose the sheet that holds the table."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading import limits
from rankwise.reading.cells.mixed_types import spell
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.sheets import Merge, Sheet, read_sheet
from rankwise.reading.formats.workbook_scan import (
    SheetFacts,
    open_archive,
    scan_ods,
    scan_xlsb,
    scan_xlsx,
)
from rankwise.reading.layout.header import is_number
from rankwise.reading.layout.names import matches
from rankwise.reading.messages import detailed_note
from rankwise.reading.table import Table

_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, SyntaxError),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)
_SCORED_ROWS = 100
_MOST_NOTE_ROWS = 20


def read_workbook(data: bytes, options: FileOptions) -> Table:
    """Read the sheet that `options` names, or else the only one that holds a table."""
    notes: list[Note] = []
    sheet = options.sheet
    with _opening():
        book = _Book(data)
        chosen = _choose(book, notes) if sheet is None else book.load(_find(sheet, book.names))
        rows = dict(chosen.filled_rows())
    table = read_sheet(chosen, rows, options)
    return replace(table, notes=(*notes, *table.notes))


class _Book:
    def __init__(self, data: bytes) -> None:
        self._archive = open_archive(data) if data.startswith(b"PK") else None
        self._scanned: dict[str, SheetFacts] = {}
        if self._archive and "content.xml" in self._archive.namelist():
            self._scanned = scan_ods(self._archive)
            _check_sizes(self._scanned)
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names: list[str] = self._book.sheet_names
        self.worksheets = [s.name for s in sheets]
        self.visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]

    def load(self, name: str) -> Sheet:
        """Load a sheet's cells. Its size is checked as early as its format allows."""
        facts = self._scan(name)
        _check_sizes({name: facts})
        has_merges = not self._scanned  # calamine cannot read those of an ods file.
        cells = self._book.get_sheet_by_name(name, load_merged_cells=has_merges)
        last_row, last_column = cells.end or (-1, -1)
        _check_size(name, last_row + 1, last_column + 1, limits.MAX_SHEET_CELLS)
        merges = [
            Merge(range(top, bottom + 1), range(left, right + 1))
            for (top, left), (bottom, right) in (cells.merged_cell_ranges if has_merges else ())
        ]
        return Sheet(name, cells, merges, facts)

    def _scan(self, name: str) -> SheetFacts:
        if self._archive is None:
            return SheetFacts()
        if self._scanned:
            return self._scanned[name]
        is_binary = "xl/workbook.bin" in self._archive.namelist()
        return (scan_xlsb if is_binary else scan_xlsx)(self._archive, name)


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except BaseException as error:
        # A panic in calamine is not an `Exception`, and its class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"It is a damaged workbook, or not a workbook at all: {error}.") from error


def _check_sizes(scanned: dict[str, SheetFacts]) -> None:
    """Check the size of sheets that are about to be loaded together."""
    for name, facts in scanned.items():
        is_sparse = 100 * facts.n_filled < facts.n_rows * facts.n_columns
        limit = limits.MAX_SPARSE_SHEET_CELLS if is_sparse else limits.MAX_SHEET_CELLS
        _check_size(name, facts.n_rows, facts.n_columns, limit)
    n_cells = sum(facts.n_rows * facts.n_columns for facts in scanned.values())
    if n_cells > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"Its sheets span {n_cells:,} cells, and the limit is {limits.MAX_SHEET_CELLS:,} "
            "cells. Save the sheet as CSV."
        )


def _check_size(name: str, n_rows: int, n_columns: int, limit: int) -> None:
    advice = f"Delete any stray cell far from the table on {name!r}, or save it as CSV."
    limits.check_cells(n_rows, n_columns, limit, advice)


def _find(sheet: str | int, names: list[str]) -> str:
    """Find a sheet. Text is tried as a name first, since a sheet may be called 2024."""
    if isinstance(sheet, str) and len(found := matches(sheet, names)) == 1:
        return found[0]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if str(sheet).strip() not in by_number:
        raise InputError(
            f"`sheet` names {sheet!r}, but the sheets are {listed(names, most=20)}. "
            "Give a name, or a number from 1."
        )
    return by_number[str(sheet).strip()]


def _choose(book: _Book, notes: list[Note]) -> Sheet:
    """Choose the sheet that is most like a table. If several tie, the user must choose."""
    best: Sheet | None = None
    scores: dict[str, int] = {}
    for name in book.visible:
        sheet = book.load(name)
        scores[name] = _table_score(sheet)
        if scores[name] > (scores[best.name] if best else 0):
            best = sheet
    hidden = [name for name in book.worksheets if name not in scores]
    if best is None:
        advice = f" Name a hidden one with `sheet`: {listed(hidden)}." if hidden else ""
        raise InputError(f"Its sheets are empty.{advice}")
    tied = [name for name in scores if scores[name] == scores[best.name]]
    if len(tied) > 1:
        raise InputError(
            f"Several sheets could hold the table: {listed(tied, most=20)}. "
            "Choose one with `sheet`."
        )
    if others := [name for name in scores if scores[name] and name != best.name] + hidden:
        text = (
            f"The table is read from the sheet {best.name!r}, and not from {listed(others)}. "
            "Choose another with `sheet`."
        )
        notes.append(detailed_note(text, code="sheet-chosen", variant=[best.name, *others]))
    return best


def _table_score(sheet: Sheet) -> int:
    """Score a sheet: 0 if empty, 1 for a few lines of notes or of `key, value`, 2 for a table."""
    rows = [
        list(filter(None, map(spell, row))) for _, row in islice(sheet.filled_rows(), _SCORED_ROWS)
    ]
    if not rows:
        return 0
    wide = sum(len(row) > 2 for row in rows)
    with_numbers = sum(any(map(is_number, row)) for row in rows)
    is_table = wide > 1 or len(rows) > _MOST_NOTE_ROWS or 2 * with_numbers > len(rows)
    return 2 if is_table and len(rows) > 1 else 1
