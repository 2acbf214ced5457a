"""The one way in: a path or a frame goes to the reader that suits it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from rankwise.errors import InputError
from rankwise.tables.delimited import read_delimited
from rankwise.tables.frames import read_frame
from rankwise.tables.table import Table

_UNSUPPORTED = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed",
    rb"%PDF-": "a PDF",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "JSON",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"[-+.\d]+ (qid:\S+ )?\d+:[-+.\de]+ \d+:": "in the SVMLight format",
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
) -> Table:
    """Read delimited text, Parquet or a data frame into typed columns.

    Args:
        source: A path, a frame that narwhals takes, or a `Table`, which is returned as it is.
        text: The columns whose spelling must be kept, such as identifiers.
        strict: The columns in which a slip of the pen must not become a missing number, such as
            the score. With a slip they stay text.
        encoding: That of a text file. UTF-8, UTF-16 and Windows-1252 are detected.
        separator: The character between fields. Comma, semicolon, tab and bar are detected.
        decimal: "." or ",", for a file that does not show what `1,234` means.
        date_order: "dmy" or "mdy", for a file that does not show what `01/02/2024` means.

    Raises:
        InputError: If the source cannot be read, or can be read in two ways.
    """
    if isinstance(source, Table):
        return source
    text = [text] if isinstance(text, str) else text
    separator = "\t" if separator in ("tab", r"\t") else separator
    _check_options(separator, decimal, date_order)
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, text)

    path = os.fsdecode(source)
    try:
        data = _read_bytes(path)
        if data.startswith(b"PAR1") and b"\0" in data:
            return read_frame(pl.read_parquet(data), text)
        for signature, kind in _UNSUPPORTED.items():
            if re.match(signature, data[:200]):
                raise InputError(f"It is {kind}. Save the table as plain CSV or as Parquet.")
        return read_delimited(
            data,
            text=text,
            strict=[strict] if isinstance(strict, str) else strict,
            encoding=encoding,
            separator=separator,
            decimal=decimal,
            date_order=date_order,
        )
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error.__cause__
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path}. It seems damaged: {reason}") from error


def _check_options(separator: str | None, decimal: str | None, date_order: str | None) -> None:
    if separator is not None and not re.fullmatch(r"[\x01-\t -!#-~\x1c-\x1f]", str(separator)):
        raise InputError(f'`separator` must be one character, such as ";", not {separator!r}.')
    if decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ",", not {decimal!r}.')
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f'`date_order` must be "dmy" or "mdy", not {date_order!r}.')


def _read_bytes(path: str) -> bytes:
    if re.match(r"\w{2,}://", path):
        raise InputError("Addresses are not fetched: download the file first.")
    try:
        return Path(path).expanduser().read_bytes()
    except FileNotFoundError as error:
        raise InputError("There is no such file.") from error
    except IsADirectoryError as error:
        raise InputError("It is a folder, not a file.") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{getattr(error, 'strerror', None) or error}.") from error
