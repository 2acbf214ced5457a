"""A frame as an Excel workbook, in which users' text is never a formula, a link or a number."""

import io
import math
from datetime import date, datetime
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from rankwise.core.errors import InputError
from rankwise.report.safety import flattened

MAX_ROWS = 1_048_575  # Below the header.
MAX_CHARACTERS = 32_767
_MAX_EXACT = 10**15  # Excel shows 15 digits of a number.
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and is a day out early in that year.
_WIDEST = 420  # Pixels.


def to_xlsx(frame: pl.DataFrame, sheet_name: str) -> bytes:
    """One sheet with a header row. The same frame gives the same bytes."""
    frame = flattened(frame)
    if frame.height > MAX_ROWS:
        raise InputError(
            f"A workbook holds at most {MAX_ROWS:,} rows, not {frame.height:,}. Name a .csv file."
        )
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet, bold = book.add_worksheet(sheet_name), book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.set_row(0, None, bold)
        for k, column in enumerate(frame):
            if column.dtype == pl.Float32:  # By its digits, so that 0.7 stays 0.7.
                column = column.cast(pl.String).cast(pl.Float64)
            for row, value in enumerate([column.name, *column]):
                _write(sheet, row, k, value, time if column.dtype == pl.Datetime else day)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        sheet.autofit(_WIDEST)
    return buffer.getvalue()


def _write(sheet: Any, row: int, column: int, value: Any, date_format: Any) -> None:
    """A value that Excel would change is written as text."""
    match value:
        case None:
            pass
        case float() if math.isnan(value):
            pass
        case bool():
            sheet.write_boolean(row, column, value)
        case int() if abs(value) < _MAX_EXACT:
            sheet.write_number(row, column, value)
        case float() if math.isfinite(value):
            sheet.write_number(row, column, value)
        case date() if value.year >= _FIRST_YEAR:
            sheet.write_datetime(row, column, value, date_format)
        case str() if len(value) > MAX_CHARACTERS:
            raise InputError(
                f"A workbook's cell holds at most {MAX_CHARACTERS:,} characters, but one in row "
                f"{row + 1:,} has {len(value):,}. Name a .csv file."
            )
        case str() if value.startswith("<r>"):  # In one piece, XlsxWriter would take it for XML.
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        case _:
            sheet.write_string(row, column, str(value))
