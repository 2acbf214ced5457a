"""Survey a sheet of an xlsb workbook. The records are those of Microsoft's [MS-XLSB]."""

import zipfile
from collections import Counter
from collections.abc import Iterator

from rankwise.reading.formats.survey import PERCENT_FORMATS, Survey, is_percent_format, linked_part

_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES_START = 0, 44, 47, 156, 617
_FILLED_CELLS = {*range(2, 12), 62}
_NUMBER_CELLS = {2, 5, 9}
_ERROR_CELLS = {3, 11}


def survey_xlsb(archive: zipfile.ZipFile, sheet: str) -> Survey:
    """Scan the cell records of a sheet. Each starts with its column and its style."""
    styles = _percent_styles(archive)
    percents: Counter[int] = Counter()
    row = n_rows = n_columns = n_filled = 0
    has_errors = False
    for kind, body in _records(archive.read(_part(archive, sheet))):
        if kind == _ROW:
            row = _integer(body[:4])
        elif kind in _FILLED_CELLS:
            column = _integer(body[:4])
            n_rows, n_columns = max(n_rows, row + 1), max(n_columns, column + 1)
            n_filled += 1
            has_errors = has_errors or kind in _ERROR_CELLS
            if kind in _NUMBER_CELLS and _integer(body[4:7]) in styles:
                percents[column] += 1
    return Survey(n_rows, n_columns, n_filled, percents, has_errors)


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    links = {}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind == _SHEET:
            link, rest = _text(body[8:])
            links[_text(rest)[0]] = link
    return linked_part(archive, "workbook.bin", links[sheet])


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    if "xl/styles.bin" not in archive.namelist():
        return set()
    formats = set(PERCENT_FORMATS)
    used: list[int] = []
    for kind, body in _records(archive.read("xl/styles.bin")):
        if kind == _FORMAT and is_percent_format(_text(body[2:])[0]):
            formats.add(_integer(body[:2]))
        elif kind == _CELL_STYLES_START:  # The styles before this are named styles.
            used.clear()
        elif kind == _STYLE:
            used.append(_integer(body[2:4]))
    return {i for i, number in enumerate(used) if number in formats}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _packed_integer(data, at, 2)
        size, at = _packed_integer(data, at, 4)
        yield kind, data[at : at + size]
        at += size


def _packed_integer(data: bytes, at: int, most_bytes: int) -> tuple[int, int]:
    """Read seven bits from each byte, up to one whose top bit is clear. Also return the end."""
    value = 0
    for i in range(most_bytes):
        value |= (data[at + i] & 0x7F) << 7 * i
        if data[at + i] < 0x80:
            break
    return value, at + i + 1


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _text(data: bytes) -> tuple[str, bytes]:
    """Split off a text that follows its length."""
    end = 4 + 2 * _integer(data[:4])
    return data[4:end].decode("utf-16-le", errors="replace"), data[end:]
