"""The bytes of a file or a pipe, unpacked if they are gzipped."""

import io
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from rankwise.errors import InputError
from rankwise.tables import limits

STANDARD_INPUT = "-"
_UNPACKED_ON_TRUST = 2**26


@dataclass(frozen=True)
class Content:
    """All that a file holds. Unlike a pipe, it can be read as a table more than once."""

    name: str
    data: bytes = field(repr=False)


def load(path: str | os.PathLike[str]) -> Content:
    """The content of a literal path, or of standard input for `-`."""
    path = os.fsdecode(path)
    name = "standard input" if path == STANDARD_INPUT else path
    try:
        data = _read_bytes(path)
        return Content(name, _gunzip(data) if data.startswith(b"\x1f\x8b") else data)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error.__cause__


def _read_bytes(path: str) -> bytes:
    if re.match(r"\w{2,}://", path):
        raise InputError("Addresses are not fetched: download the file first.")
    if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped into it. Pipe a table in, or name a file.")
    try:
        if path == STANDARD_INPUT:
            return sys.stdin.buffer.read()
        return Path(path).expanduser().read_bytes()
    except FileNotFoundError as error:
        raise InputError("There is no such file.") from error
    except IsADirectoryError as error:
        raise InputError("It is a folder, not a file.") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{getattr(error, 'strerror', None) or error}.") from error


def _gunzip(data: bytes) -> bytes:
    """A large file is measured, by seeking through it, before the rest of it is kept."""
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            head = file.read(min(_UNPACKED_ON_TRUST, limits.MAX_GZIP_BYTES))
            if file.seek(limits.MAX_GZIP_BYTES + 1) > limits.MAX_GZIP_BYTES:
                raise InputError(
                    f"It unpacks to more than {limits.MAX_GZIP_BYTES:,} bytes, which is the "
                    "limit. Unpack it first."
                )
            file.seek(len(head))
            return head + file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"It is gzipped, but damaged or cut short: {error}.") from error
