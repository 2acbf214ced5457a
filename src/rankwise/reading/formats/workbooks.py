"""Opening a workbook (xlsx or xls), and choosing the sheet that holds the table."""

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
from rankwise.reading.formats.sheets import Sheet, read_sheet
from rankwise.reading.formats.xlsx_survey import Survey, open_archive, survey_sheet
from rankwise.reading.hints import Hints
from rankwise.reading.layout.header import is_number
from rankwise.reading.layout.names import matches
from rankwise.reading.messages import detailed_note
from rankwise.reading.table import Table

_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, SyntaxError),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)
_GLANCE_ROWS = 100
_MOST_NOTE_ROWS = 20


def read_workbook(data: bytes, hints: Hints) -> Table:
    """The table on the given sheet, or on the only one that holds a table."""
    notes: list[Note] = []
    sheet = hints.sheet
    with _opening():
        book = _Book(data)
        chosen = _choose(book, notes) if sheet is None else book.load(_find(sheet, book.names))
        rows, merges = dict(chosen.filled_rows()), chosen.merges()
    table = read_sheet(chosen, rows, merges, hints)
    return replace(table, notes=(*notes, *table.notes))


class _Book:
    def __init__(self, data: bytes) -> None:
        self._xlsx = open_archive(data) if data.startswith(b"PK") else None
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names: list[str] = self._book.sheet_names
        self.worksheets = [s.name for s in sheets]
        self.visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]

    def load(self, name: str) -> Sheet:
        """A sheet's cells, with its size checked as soon as its format allows."""
        survey = survey_sheet(self._xlsx, name) if self._xlsx else Survey()
        is_sparse = 100 * survey.n_filled < survey.n_rows * survey.n_columns
        limit = limits.MAX_SPARSE_SHEET_CELLS if is_sparse else limits.MAX_SHEET_CELLS
        _check_size(name, survey.n_rows, survey.n_columns, limit)
        cells = self._book.get_sheet_by_name(name)
        last_row, last_column = cells.end or (-1, -1)
        _check_size(name, last_row + 1, last_column + 1, limits.MAX_SHEET_CELLS)
        return Sheet(name, cells, survey.notes)


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except BaseException as error:
        # A panic of the reader is no `Exception`, and its class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"It is a damaged workbook, or none at all: {error}.") from error


def _check_size(name: str, n_rows: int, n_columns: int, limit: int) -> None:
    advice = f"Delete any stray cell far from the table on {name!r}, or save it as CSV."
    limits.check_cells(n_rows, n_columns, limit, advice)


def _find(sheet: str | int, names: list[str]) -> str:
    """A name comes before a number, as a sheet may be called 2024. An int is always a number."""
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
    """The one sheet that is most like a table. Between equals, the user must choose."""
    best: Sheet | None = None
    likeness: dict[str, int] = {}
    for name in book.visible:
        sheet = book.load(name)
        likeness[name] = _likeness(sheet)
        if likeness[name] > (likeness[best.name] if best else 0):
            best = sheet
    hidden = [name for name in book.worksheets if name not in likeness]
    if best is None:
        way_out = f" Name a hidden one with `sheet`: {listed(hidden)}." if hidden else ""
        raise InputError(f"Its sheets are empty.{way_out}")
    rivals = [name for name in likeness if likeness[name] == likeness[best.name]]
    if len(rivals) > 1:
        raise InputError(
            f"Several sheets could hold the table: {listed(rivals, most=20)}. "
            "Choose one with `sheet`."
        )
    if others := [name for name in likeness if likeness[name] and name != best.name] + hidden:
        text = (
            f"The table is read from the sheet {best.name!r}, and not from {listed(others)}. "
            "Choose another with `sheet`."
        )
        notes.append(detailed_note(text, code="sheet-chosen", variant=[best.name, *others]))
    return best


def _likeness(sheet: Sheet) -> int:
    """0 if it is empty, 1 for a few lines of notes or of `key, value`, and 2 for a table."""
    rows = [
        list(filter(None, map(spell, row))) for _, row in islice(sheet.filled_rows(), _GLANCE_ROWS)
    ]
    if not rows:
        return 0
    wide = sum(len(row) > 2 for row in rows)
    with_numbers = sum(any(map(is_number, row)) for row in rows)
    is_table = wide > 1 or len(rows) > _MOST_NOTE_ROWS or 2 * with_numbers > len(rows)
    return 2 if is_table and len(rows) > 1 else 1
