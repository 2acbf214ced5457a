"""Tell a file's format by its content, and hand it to the reader of that format."""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from rankwise.core.errors import InputError
from rankwise.reading.formats.content import is_parquet
from rankwise.reading.formats.delimited import Head, read_delimited, read_head
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.formats.text import to_utf8
from rankwise.reading.hints import Hints
from rankwise.reading.table import Table

_HEAD_BYTES = 64_000
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = rb'(?:(?:```|//|# ).*\n)*\s*(\[\s*)?\{\s*("([^"\\\n]|\\.)*"\s*:|\}\s*[,\]{])'
_SVMLIGHT = (
    rb"(?:[ \t]*+(?:[-+.\d]++[ \t]*+)?(?:#.*)?\n)*+"  # Comments, and rows with no feature.
    rb"[ \t]*[-+.\deE]+[ \t]+(?:qid:\S|\d+:[-+.\deE]+(?:[ \t]+\d+:|[ \t]*(?:#|\n|\Z)))"
)
_UNSUPPORTED = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Unpack it first",
    rb"%PDF-": "a PDF. Save the table as CSV, xlsx or Parquet",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": (
        "HTML or XML. Save the table as CSV, xlsx or Parquet"
    ),
}


def read_bytes(data: bytes, hints: Hints) -> Table:
    if data.startswith(_WORKBOOK):
        from rankwise.reading.formats.workbooks import read_workbook

        return read_workbook(data, hints.sheet, hints)
    hints.refuse_sheet()
    if is_parquet(data):
        return read_frame(pl.read_parquet(data), hints.text)
    for signature, advice in _UNSUPPORTED.items():
        if re.match(signature, data[:200]):
            raise InputError(f"It is {advice}.")
    notes: list[str] = []
    data = to_utf8(data, hints.encoding, notes)
    read = _other_reader(data[:_HEAD_BYTES], hints.separator)
    table = (read or read_delimited)(data, hints)
    return replace(table, notes=(*notes, *table.notes))


def delimited_head(start: bytes, hints: Hints) -> Head | None:
    """The head of a file that has this `start`, if it is delimited text that any line feed cuts."""
    if start.startswith(_WORKBOOK) or b"\0" in start or not start.endswith(b"\n"):
        return None
    text = to_utf8(start, hints.encoding, [])
    if text.count(b"\n") != start.count(b"\n") or _other_reader(
        text[:_HEAD_BYTES], hints.separator
    ):
        return None
    return read_head(text, hints.separator)


def _other_reader(head: bytes, separator: str | None) -> Callable[[bytes, Hints], Table] | None:
    """For text that is not delimited. Each is imported late, so that a CSV waits for none."""
    if head.lstrip().startswith((b"%", b"@", b"#")):
        from rankwise.reading.formats import arff, preflib

        if re.match(arff.SIGNATURE, head):
            return lambda data, _: arff.read_arff(data)
        if re.match(preflib.SIGNATURE, head):
            return lambda data, _: preflib.read_preflib(data)
    if re.match(_JSON, head):
        from rankwise.reading.formats.jsonlines import read_json

        return read_json
    if separator is None and re.match(_SVMLIGHT, head):
        from rankwise.reading.formats.svmlight import read_svmlight

        return lambda data, _: read_svmlight(data)
    return None
