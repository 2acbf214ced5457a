"""The one way in: a path or a frame goes to the reader that suits it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from rankwise.errors import InputError
from rankwise.tables.delimited import Head, read_delimited, read_head
from rankwise.tables.frames import read_frame
from rankwise.tables.hints import Hints
from rankwise.tables.sources import Content, load
from rankwise.tables.table import Table
from rankwise.tables.text import to_utf8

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


def read_table(
    source: object,
    *,
    text: Sequence[str] = (),
    strict: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a file or a data frame into typed columns.

    A file is known by its content: delimited text, a workbook, Parquet, JSON Lines, SVMLight,
    ARFF or PrefLib, each plain or gzipped.

    Args:
        source: A path, "-" for standard input, a frame that narwhals takes, or a `Table`, which
            is returned as it is.
        text: The columns whose spelling must be kept, such as identifiers.
        strict: The columns in which a slip of the pen must not become a missing number, such as
            the score. With a slip they stay text.
        encoding: That of a text file. UTF-8, UTF-16 and Windows-1252 are detected.
        separator: The character between fields. Comma, semicolon, tab and bar are detected.
        decimal: "." or ",", for a file that does not show what `1,234` means.
        date_order: "dmy" or "mdy", for a file that does not show what `01/02/2024` means.
        sheet: The name of a workbook's sheet, or its number from 1, if several hold a table.

    Raises:
        InputError: If the source cannot be read, or can be read in two ways.
    """
    if isinstance(source, Table):
        return source
    text = [text] if isinstance(text, str) else text
    separator = _as_character(separator)
    _check_options(separator, decimal, date_order)
    if not isinstance(source, str | os.PathLike | Content):
        _refuse_sheet(sheet)
        return read_frame(source, text)

    content = source if isinstance(source, Content) else load(source)
    hints = Hints(text, [strict] if isinstance(strict, str) else strict, decimal, date_order)
    try:
        return _read_file(content.data, hints, encoding, separator, sheet)
    except InputError as error:
        raise InputError(f"Cannot read {content.name}. {error}") from error.__cause__
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {content.name}. It seems damaged: {reason}") from error


def _read_file(
    data: bytes, hints: Hints, encoding: str | None, separator: str | None, sheet: str | int | None
) -> Table:
    if data.startswith(_WORKBOOK):
        from rankwise.tables.workbooks import read_workbook

        return read_workbook(data, sheet, hints)
    _refuse_sheet(sheet)
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_frame(pl.read_parquet(data), hints.text)
    for signature, advice in _UNSUPPORTED.items():
        if re.match(signature, data[:200]):
            raise InputError(f"It is {advice}.")
    notes: list[str] = []
    data = to_utf8(data, encoding, notes)
    read = _other_reader(data[:_HEAD_BYTES], separator)
    table = read(data, hints) if read else read_delimited(data, separator, hints)
    return replace(table, notes=(*notes, *table.notes))


def delimited_head(start: bytes, encoding: str | None, separator: str | None) -> Head | None:
    """The head of a file that has this `start`, if it is delimited text that any line feed cuts."""
    if start.startswith(_WORKBOOK) or b"\0" in start or not start.endswith(b"\n"):
        return None
    text = to_utf8(start, encoding, [])
    if text.count(b"\n") != start.count(b"\n") or _other_reader(text[:_HEAD_BYTES], separator):
        return None
    return read_head(text, _as_character(separator))


def _other_reader(head: bytes, separator: str | None) -> Callable[[bytes, Hints], Table] | None:
    """For text that is not delimited. Each is imported late, so that a CSV waits for none."""
    if head.lstrip().startswith((b"%", b"@", b"#")):
        from rankwise.tables import arff, preflib

        if re.match(arff.SIGNATURE, head):
            return lambda data, _: arff.read_arff(data)
        if re.match(preflib.SIGNATURE, head):
            return lambda data, _: preflib.read_preflib(data)
    if re.match(_JSON, head):
        from rankwise.tables.jsonlines import read_json

        return read_json
    if separator is None and re.match(_SVMLIGHT, head):
        from rankwise.tables.svmlight import read_svmlight

        return lambda data, _: read_svmlight(data)
    return None


def _as_character(separator: str | None) -> str | None:
    return "\t" if separator in ("tab", r"\t") else separator


def _refuse_sheet(sheet: str | int | None) -> None:
    if sheet is not None:
        raise InputError("Only a workbook has sheets, and this is none. Leave out `sheet`.")


def _check_options(separator: str | None, decimal: str | None, date_order: str | None) -> None:
    if separator is not None and not re.fullmatch(r"[\x01-\t -!#-~\x1c-\x1f]", str(separator)):
        raise InputError(f'`separator` must be one character, such as ";", not {separator!r}.')
    if decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ",", not {decimal!r}.')
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f'`date_order` must be "dmy" or "mdy", not {date_order!r}.')
