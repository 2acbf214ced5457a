"""Recognise a file's format by its content, and pass the file to the reader of that format.

To add a format, write a module in this folder with its `read`, and its `scan` if it can be read in
batches. Then add an entry to `FORMATS`. Text that matches no entry is read as delimited text.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.arff import read_arff
from rankwise.reading.formats.ballots import read_ballots, refuse_other_ballots
from rankwise.reading.formats.csv import Head, read_delimited, read_head
from rankwise.reading.formats.file_bytes import Content, load, reading, to_utf8
from rankwise.reading.formats.jsonlines import read_json
from rankwise.reading.formats.parquet import read_parquet, scan_parquet
from rankwise.reading.formats.preflib import read_preflib
from rankwise.reading.formats.svmlight import read_svmlight
from rankwise.reading.formats.workbooks import read_workbook
from rankwise.reading.table import Table

_HEAD_BYTES = 64_000
_SIGNATURE_BYTES = 1_000  # A format that has a `scan` is recognised by so many.


Scanner = Callable[[Path, list[Note]], pl.LazyFrame]


@dataclass(frozen=True)
class Format:
    """A file format and its reader.

    Attributes:
        read: Makes a table from the whole content of a file.
        signature: A regular expression that matches the start of such a file.
        scan: Gives a file as a lazy frame, which is read in batches. It adds its notes to the list.
        is_binary: Whether the signature and the reader get the raw bytes, and not UTF-8 text.
        has_sheets: Whether the option `sheet` applies.
        may_be_delimited: Whether a `separator` from the user means that it is delimited text.
    """

    read: Callable[[bytes, FileOptions], Table]
    signature: bytes
    scan: Scanner | None = None
    is_binary: bool = False
    has_sheets: bool = False
    may_be_delimited: bool = False


FORMATS = (  # The first match wins.
    Format(read_workbook, rb"PK\x03\x04|\xd0\xcf\x11\xe0", is_binary=True, has_sheets=True),
    Format(read_parquet, rb"PAR1[^\0]*+\0", scan_parquet, is_binary=True),
    Format(read_arff, rb"(?i)\s*+(?:%[^\n]*+\n\s*+)*+@(?:relation|attribute)\s"),
    Format(
        read_preflib,
        rb"(?i)\s*+(?:#[^\n]*+\n\s*+)*?#\s*"
        rb"(?:NUMBER\s+ALTERNATIVES\s*:|ALTERNATIVE\s+NAME\s+\d+\s*:"
        rb"|(?:DATA\s+TYPE\s*:\s*|FILE\s+NAME\s*:[^\n]*\.)(?:[st]o[ci]|cat|wmd)\b)",
    ),
    Format(
        read_json,
        rb'(?:(?:```|//|# ).*\n)*\s*(\[\s*)?\{\s*("([^"\\\n]|\\.)*"\s*:|\}\s*[,\]{])',
    ),
    Format(
        read_svmlight,
        rb"(?i)(?:[ \t]*+(?:[-+.\d]++[ \t]*+)?(?:#.*)?\n)*+"  # Comments, and rows with no feature.
        rb"[ \t]*[-+.\deE]+[ \t]+(?:qid:\S|\d+:[-+.\deE]+(?:[ \t]+\d+:|[ \t]*(?:#|\n|\Z)))"
        # Or multi-label: lines with any number of labels, up to one that has several.
        rb"|(?:[\d \t,]*+(?:\d*+:[-+.\deE \t:]++)?(?:#.*)?\n)*?"
        rb"[ \t]*\d+(?: *[,;] *\d+)++[ \t]+"
        rb"(?:qid:\S|\d+:[-+.\deE]+(?:[ \t]+\d+:|[ \t]*(?:#|\n|\Z)))",
        may_be_delimited=True,
    ),
    Format(
        read_ballots,
        rb"(?i)\s*+(?:#[^\n]*+\n\s*+)*?#/ *(?:candidates|number of seat|implicit rank|weight allow)"
        rb"|\s*+(?:#[^\n]*+\n\s*+)*+"
        # The first line is a ballot and no header, and no line has a separator.
        rb"(?=[^\n]*>|\d+ *[:*]|[^\n]*[*^] *\d|\d+ +([^\n]++)\n(?s:.*)(?:> *\1|\1 *>))"
        rb"(?=[^>]*+>)(?=\D*+\d)"
        rb'(?:(?:[^\n|]*+\|\|)?(?:[^\n,;\t"{#]++|\{[^}\n]*+\})*+;? *+(?:#[^\n]*+)?\n)++[^\n]*+\Z',
        may_be_delimited=True,
    ),
)
_UNSUPPORTED = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Unpack it first",
    rb"%PDF-": "a PDF. Save the table as CSV, xlsx or Parquet",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": (
        "HTML or XML. Save the table as CSV, xlsx or Parquet"
    ),
}


def read_file(file: str | os.PathLike[str] | Content, options: FileOptions) -> Table:
    """Read one file whole."""
    content = file if isinstance(file, Content) else load(file)
    with reading(content.name):
        return read_bytes(content.data, options)


def read_bytes(data: bytes, options: FileOptions) -> Table:
    """Read the content of a file, in whichever format it is."""
    found = binary_format(data)
    if not (found and found.has_sheets):
        options.refuse_sheet()
    is_given = options.header is not None
    if found:
        return replace(found.read(data, options), _header_is_given=is_given)
    for signature, advice in _UNSUPPORTED.items():
        if re.match(signature, data[:200]):
            refuse_other_ballots(data)
            raise InputError(f"It is {advice}.")
    notes: list[Note] = []
    text = to_utf8(data, options.encoding, notes)
    if options.separator is None:
        refuse_other_ballots(text)
    found = text_format(text, options.separator)
    table = found.read(text, options) if found else read_delimited(text, options)
    return replace(table, notes=(*notes, *table.notes), _header_is_given=is_given)


def scanner_of(path: Path) -> Scanner | None:
    """The `scan` of a file's format, if it has one."""
    with reading(path), path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    return next((f.scan for f in FORMATS if f.scan and re.match(f.signature, start)), None)


def delimited_head(start: bytes, options: FileOptions) -> Head | None:
    """Return the head of a file with this `start`, if it is delimited text that can be split.

    A file can be split into blocks if each of its lines ends with a line feed of one byte.
    """
    if binary_format(start) or b"\0" in start or not start.endswith(b"\n"):
        return None
    text = to_utf8(start, options.encoding, [])
    if text.count(b"\n") != start.count(b"\n") or text_format(text, options.separator):
        return None
    return read_head(text, options)


def binary_format(data: bytes) -> Format | None:
    """Return the binary format of a file, or None if it has none of them."""
    return next((f for f in FORMATS if f.is_binary and re.match(f.signature, data)), None)


def text_format(text: bytes, separator: str | None = None) -> Format | None:
    """Return the format of a UTF-8 text, or None for delimited text."""
    head = text[:_HEAD_BYTES].replace("\xa0".encode(), b" ")
    possible = (f for f in FORMATS if not f.is_binary and not (separator and f.may_be_delimited))
    return next((f for f in possible if re.match(f.signature, head)), None)
