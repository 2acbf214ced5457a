"""Survey a sheet of an xlsx workbook, by scanning its XML."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from rankwise.reading.formats.survey import PERCENT_FORMATS, Survey, is_percent_format, linked_part

# The start of a cell that is not empty, and its address.
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)??r\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>""")
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CELL_START = re.compile(rb"<(?:\w+:)?c\s")
_BLOCK_BYTES = 2**22


def survey_xlsx(archive: zipfile.ZipFile, sheet: str) -> Survey:
    """Scan a sheet, a block at a time."""
    letters: set[bytes] = set()
    percents: Counter[bytes] = Counter()
    n_rows = n_filled = 0
    has_errors = has_uncomputed = False
    percent_cell = _percent_cell(archive)
    for block in _blocks(archive, _part(archive, sheet)):
        if cells := _CELL.findall(block):
            n_filled += len(cells)
            letters.update(column for column, _ in cells)
            n_rows = max(n_rows, *map(int, {row for _, row in cells}))
        has_errors = has_errors or b' t="e"' in block
        has_uncomputed = has_uncomputed or _has_uncomputed(block)
        if percent_cell:
            percents.update(percent_cell.findall(block))
    n_columns = max(map(_column_number, letters), default=0)
    by_index = {_column_number(column) - 1: n for column, n in percents.items()}
    return Survey(n_rows, n_columns, n_filled, by_index, has_errors, has_uncomputed)


def _has_uncomputed(block: bytes) -> bool:
    """Whether a formula lacks its result. One that gives empty text is marked, and is fine."""
    return any(
        b't="str"' not in block[block.rfind(b"<c ", 0, found.start()) : found.start()]
        for found in _UNCOMPUTED.finditer(block)
    )


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    """The name of a sheet's file in the archive."""
    sheets = _xml(archive, "xl/workbook.xml").iterfind(".//{*}sheet")
    entry = {entry.get("name"): entry for entry in sheets}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    return linked_part(archive, "workbook.xml", link)


def _percent_cell(archive: zipfile.ZipFile) -> re.Pattern[bytes] | None:
    """A pattern for the column of a number that is shown as a percentage, if any style does so."""
    if "xl/styles.xml" not in archive.namelist():
        return None
    styles = _xml(archive, "xl/styles.xml")
    formats = set(map(str, PERCENT_FORMATS)) | {
        entry.get("numFmtId")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        if is_percent_format(entry.get("formatCode", ""))
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    found = "|".join(str(i) for i, style in enumerate(used) if style.get("numFmtId") in formats)
    pattern = (
        rf"""<(?:\w+:)?c(?=[^<>]*\ss=["'](?:{found})["'])(?![^<>]*\st=["'][^n])"""
        r"""[^<>]*?\sr=["']([A-Za-z]+)[^<>]*+(?<!/)>"""
    )
    return re.compile(pattern.encode()) if found else None


def _xml(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part))


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Yield blocks that end where a cell starts, so that each cell is whole in one of them."""
    with archive.open(part) as file:
        rest = b""
        while more := file.read(_BLOCK_BYTES):
            block = rest + more
            starts = _CELL_START.finditer(block, max(0, len(block) - 10_000))
            end = max((found.start() for found in starts), default=max(0, len(block) - 10_000))
            yield block[:end]
            rest = block[end:]
        yield rest


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1][:8]))
