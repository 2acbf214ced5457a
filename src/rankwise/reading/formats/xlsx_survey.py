"""Scan the XML of an xlsx workbook for what calamine does not report, or reports too late.

calamine allocates every cell up to the farthest one before it returns, so the size must be known
first. It also reports neither error cells nor number formats.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from xml.etree import ElementTree

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading import limits

# The start of a cell that is not empty, and its address.
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)??r\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>""")
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_PERCENT_FORMATS = {"9", "10"}
_BLOCK_BYTES = 2**22
_NOTES = (
    Note("Cells with an error, such as #N/A, count as missing.", "error-cells"),
    Note(
        "Formulas that were saved without their result count as missing. To compute them, open "
        "the workbook in a spreadsheet and save it.",
        "formulas-without-result",
        severity="warning",
    ),
    Note("Cells shown as percentages are read as stored: 25% is 0.25.", "percent-cells"),
)


@dataclass(frozen=True)
class Survey:
    """How far a sheet's filled cells reach, and what is lost in reading them."""

    n_rows: int = 0
    n_columns: int = 0
    n_filled: int = 0
    notes: tuple[Note, ...] = ()


def open_archive(data: bytes) -> zipfile.ZipFile:
    """Open the zip archive of an xlsx workbook, and check its real size against the limit."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = set(archive.namelist())
    if not names.isdisjoint({"xl/workbook.bin", "content.xml"}):  # Their size cannot be checked.
        raise InputError("It is an xlsb or ods workbook. Save it as xlsx.")
    if "xl/workbook.xml" not in names:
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


def survey_sheet(archive: zipfile.ZipFile, sheet: str) -> Survey:
    """Scan a sheet of an xlsx workbook, a block at a time."""
    letters: set[bytes] = set()
    n_rows = n_filled = 0
    has_errors = has_uncomputed = has_percents = False
    percents = [f' s="{style}"'.encode() for style in _percent_styles(archive)]
    for block in _blocks(archive, _part(archive, sheet)):
        if cells := _CELL.findall(block):
            n_filled += len(cells)
            letters.update(column for column, _ in cells)
            n_rows = max(n_rows, *map(int, {row for _, row in cells}))
        has_errors = has_errors or b' t="e"' in block
        has_uncomputed = has_uncomputed or _has_uncomputed(block)
        has_percents = has_percents or any(style in block for style in percents)
    notes = compress(_NOTES, [has_errors, has_uncomputed, has_percents])
    n_columns = max(map(_column_number, letters), default=0)
    return Survey(n_rows, n_columns, n_filled, tuple(notes))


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
    targets = {e.get("Id"): e.attrib["Target"] for e in _xml(archive, "xl/_rels/workbook.xml.rels")}
    path = "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


def _percent_styles(archive: zipfile.ZipFile) -> list[int]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = _xml(archive, "xl/styles.xml")
    formats = _PERCENT_FORMATS | {
        entry.get("numFmtId")
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        if re.search("[0#] ?%", entry.get("formatCode", ""))
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [i for i, style in enumerate(used) if style.get("numFmtId") in formats]


def _xml(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part))


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Yield blocks that overlap, so that each cell is whole in one of them."""
    with archive.open(part) as file:
        block = b""
        while more := file.read(_BLOCK_BYTES):
            block = block[max(0, block.rfind(b"<c ")) :][-10_000:] + more
            yield block


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1][:8]))
