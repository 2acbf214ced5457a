"""What a scan of a workbook's own file finds, which calamine does not report, or reports too late.

calamine allocates every cell up to the farthest one before it returns, so the size must be known
first. It also reports neither error cells nor number formats.
"""

import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from rankwise.core.errors import InputError
from rankwise.reading import limits

PERCENT_FORMATS = frozenset({9, 10})  # The built-in number formats `0%` and `0.00%`.


@dataclass(frozen=True)
class Survey:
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
