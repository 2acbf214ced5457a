"""Scan a workbook's own file for what calamine does not report, or reports too late.

calamine allocates every cell up to the farthest one before it returns, so the size must be known
first. It also reports neither error cells nor number formats. In ods, one element may stand for
many rows or cells. The records of xlsb are those of Microsoft's [MS-XLSB].
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import XMLParser

from rankwise.core.errors import InputError
from rankwise.reading import limits

PERCENT_FORMATS = frozenset({9, 10})  # The built-in number formats `0%` and `0.00%`.

# The start of a cell that is not empty, and its address.
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)??r\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>""")
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CELL_START = re.compile(rb"<(?:\w+:)?c\s")
_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES_START = 0, 44, 47, 156, 617
_FILLED_CELLS = {*range(2, 12), 62}
_NUMBER_CELLS = {2, 5, 9}
_ERROR_CELLS = {3, 11}
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_MOST_COLUMNS = 16_384


@dataclass(frozen=True)
class SheetFacts:
    """How far a sheet's filled cells reach, and what is lost in reading them.

    Attributes:
        percents: The count of numbers that are shown as percentages, by the column's index from 0.
            It is None if the number formats are unknown.
        has_uncomputed: Whether a formula was saved without its result.
    """

    n_rows: int = 0
    n_columns: int = 0
    n_filled: int = 0
    percents: Mapping[int, int] | None = None
    has_errors: bool = False
    has_uncomputed: bool = False


def open_archive(data: bytes) -> zipfile.ZipFile:
    """Open the zip archive of a workbook, and check its real size against the limit."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    kinds = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(archive.namelist())
    if len(kinds) != 1:
        raise InputError("It is a zip archive, and not a workbook. Unpack it first.")
    size = sum(part.file_size for part in archive.infolist())
    if size > limits.MAX_WORKBOOK_BYTES:
        raise InputError(
            f"It unpacks to {size:,} bytes, and the limit for a workbook is "
            f"{limits.MAX_WORKBOOK_BYTES:,}. Save the sheet as CSV."
        )
    if part := archive.testzip():  # Fails on a part that is larger than it declares.
        raise zipfile.BadZipFile(f"{part!r} is corrupt")
    return archive


def is_percent_format(code: str) -> bool:
    """Whether a number format multiplies by 100. A quoted or escaped `%` is only printed."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code)


def linked_part(archive: zipfile.ZipFile, workbook: str, link: str) -> str:
    """The name of the file that a `link` in the `workbook` part of xlsx or xlsb points to."""
    links = ElementTree.fromstring(archive.read(f"xl/_rels/{workbook}.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


def scan_xlsx(archive: zipfile.ZipFile, sheet: str) -> SheetFacts:
    """Scan a sheet, a block at a time."""
    letters: set[bytes] = set()
    percents: Counter[bytes] = Counter()
    n_rows = n_filled = 0
    has_errors = has_uncomputed = False
    percent_cell = _percent_cell(archive)
    for block in _blocks(archive, _xlsx_part(archive, sheet)):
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
    return SheetFacts(n_rows, n_columns, n_filled, by_index, has_errors, has_uncomputed)


def _has_uncomputed(block: bytes) -> bool:
    """Whether a formula lacks its result. One that gives empty text is marked, and is fine."""
    return any(
        b't="str"' not in block[block.rfind(b"<c ", 0, found.start()) : found.start()]
        for found in _UNCOMPUTED.finditer(block)
    )


def _xlsx_part(archive: zipfile.ZipFile, sheet: str) -> str:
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
        while more := file.read(limits.XML_BLOCK_BYTES):
            block = rest + more
            starts = _CELL_START.finditer(block, max(0, len(block) - 10_000))
            end = max((found.start() for found in starts), default=max(0, len(block) - 10_000))
            yield block[:end]
            rest = block[end:]
        yield rest


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1][:8]))


def scan_xlsb(archive: zipfile.ZipFile, sheet: str) -> SheetFacts:
    """Scan the cell records of a sheet. Each starts with its column and its style."""
    styles = _percent_styles(archive)
    percents: Counter[int] = Counter()
    row = n_rows = n_columns = n_filled = 0
    has_errors = False
    for kind, body in _records(archive.read(_xlsb_part(archive, sheet))):
        if kind == _ROW:
            row = _integer(body[:4])
        elif kind in _FILLED_CELLS:
            column = _integer(body[:4])
            n_rows, n_columns = max(n_rows, row + 1), max(n_columns, column + 1)
            n_filled += 1
            has_errors = has_errors or kind in _ERROR_CELLS
            if kind in _NUMBER_CELLS and _integer(body[4:7]) in styles:
                percents[column] += 1
    return SheetFacts(n_rows, n_columns, n_filled, percents, has_errors)


def _xlsb_part(archive: zipfile.ZipFile, sheet: str) -> str:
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


def scan_ods(archive: zipfile.ZipFile) -> dict[str, SheetFacts]:
    """Scan every sheet, since calamine loads them all when it opens the file."""
    scanner = _Scanner()
    parser = XMLParser(target=scanner)
    with archive.open("content.xml") as file:
        while block := file.read(limits.XML_BLOCK_BYTES):
            parser.feed(block)
    return scanner.scanned


class _Scanner:
    def __init__(self) -> None:
        self.scanned: dict[str, SheetFacts] = {}
        self._begin_sheet("")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELLS:
            self._add_cells(attributes)
        elif tag == f"{_TABLE}table-row":
            self._height = max(1, int(attributes.get(f"{_TABLE}number-rows-repeated", 1)))
            self._row += self._height
            self._column = 0
        elif tag == f"{_TABLE}table":
            self._begin_sheet(attributes.get(f"{_TABLE}name", ""))

    def end(self, tag: str) -> None:
        if tag == f"{_TABLE}table":
            if self._name in self.scanned:
                raise ValueError(f"two sheets are called {self._name!r}")
            self.scanned[self._name] = SheetFacts(
                self._n_rows, self._n_columns, self._n_filled, self._percents, self._has_errors
            )

    def _begin_sheet(self, name: str) -> None:
        self._name = name
        self._row: int = 0
        self._column = self._n_rows = self._n_columns = self._n_filled = 0
        self._height = 1
        self._percents: Counter[int] = Counter()
        self._has_errors = False

    def _add_cells(self, attributes: dict[str, str]) -> None:
        start = self._column
        self._column += max(1, int(attributes.get(f"{_TABLE}number-columns-repeated", 1)))
        if not any(name.startswith(_OFFICE) or name == f"{_TABLE}formula" for name in attributes):
            return
        self._n_rows, self._n_columns = self._row, max(self._n_columns, self._column)
        self._n_filled += self._height * (self._column - start)
        self._has_errors |= attributes.get(f"{_CALC}value-type") == "error"
        if attributes.get(f"{_OFFICE}value-type") == "percentage":
            for column in range(start, min(self._column, _MOST_COLUMNS)):
                self._percents[column] += self._height
