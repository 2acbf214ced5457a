"""Load the bytes of a file or a pipe, unpack them if they are gzipped, and decode their text."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading import limits

STANDARD_INPUT = "-"
_REASONS: dict[type, str] = {
    FileNotFoundError: "There is no such file",
    IsADirectoryError: "It is a folder, not a file",
}


@dataclass(frozen=True)
class Content:
    """The bytes of a file. Unlike a pipe, they can be read as a table more than once."""

    name: str
    data: bytes = field(repr=False)


def load(path: str | os.PathLike[str]) -> Content:
    """Load a path, which is never a glob, or standard input for `-`."""
    path = os.fsdecode(path)
    name = "standard input" if path == STANDARD_INPUT else path
    with reading(name):
        data = _read_bytes(path)
        return Content(name, _gunzip(data) if is_gzip(data) else data)


def as_folder(path: str | os.PathLike[str]) -> Path | None:
    """Return the folder that `path` names, or None if it names none."""
    name = os.path.expanduser(os.fsdecode(path))  # noqa: PTH111
    return Path(name) if name != STANDARD_INPUT and os.path.isdir(name) else None  # noqa: PTH112


def is_gzip(start: bytes) -> bool:
    return start.startswith(b"\x1f\x8b")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn any failure to read into an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        error.args = (f"Cannot read {name}. {error}",)
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {name}. It is gzipped, but damaged or cut short: {error}."
        ) from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = _REASONS.get(type(error)) or getattr(error, "strerror", None)
        damage = "It seems damaged: " + str(error).partition("\n")[0]
        raise InputError(f"Cannot read {name}. {f'{reason}.' if reason else damage}") from error


def _read_bytes(path: str) -> bytes:
    if re.match(r"\w{2,}://", path):
        raise InputError("Addresses are not fetched: download the file first.")
    if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped into it. Pipe a table in, or name a file.")
    try:
        if path == STANDARD_INPUT:
            return sys.stdin.buffer.read()
        return Path(path).expanduser().read_bytes()
    except (ValueError, RuntimeError) as error:  # A null in the name, or an unknown user's home.
        raise InputError(f"{error}.") from error


def _gunzip(data: bytes) -> bytes:
    """Unpack gzip. The size of a large file is checked before all of it is held in memory."""
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        head = file.read(min(limits.UNCHECKED_GZIP_BYTES, limits.MAX_GZIP_BYTES))
        if file.seek(limits.MAX_GZIP_BYTES + 1) > limits.MAX_GZIP_BYTES:
            raise InputError(
                f"It unpacks to more than {limits.MAX_GZIP_BYTES:,} bytes, which is the "
                "limit. Unpack it first."
            )
        file.seek(len(head))
        return head + file.read()


def to_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    """Convert text to UTF-8, with no byte-order mark and with a line feed at each line end."""
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f'It cannot be read with `encoding="{encoding}"`: {error}.') from error
    elif not data.isascii():
        data = _detected(data, notes)
    if b"\0" in data:
        raise InputError(
            "It is binary or damaged. If it is text, name its `encoding`, such as utf-16-le."
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(b"\xef\xbb\xbf")


def _detected(data: bytes, notes: list[Note]) -> bytes:
    """Text is UTF-16 if its mark says so, and Windows-1252 if it cannot be UTF-8."""
    with suppress(UnicodeError):
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16").encode()
        # In pieces, since the whole text could take four times the memory of its bytes.
        pieces = iter(partial(io.BytesIO(data).read, limits.CSV_PIECE_BYTES), b"")
        deque(codecs.iterdecode(pieces, "utf-8"), maxlen=0)
        return data
    try:
        data = data.decode("cp1252").encode()
    except UnicodeError:
        raise InputError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its `encoding`."
        ) from None
    text = (
        "The file is not Unicode, and is read as Windows-1252. If letters look wrong, "
        "name its `encoding`."
    )
    notes.append(Note(text, "encoding-assumed"))
    return data
