"""Decode the bytes of a text file."""

import math

from rankwise.core.errors import InputError
from rankwise.core.notes import Note

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def to_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    """Convert text to UTF-8, with no byte-order mark and with a line feed at each line end."""
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f'It cannot be read with `encoding="{encoding}"`: {error}.') from error
    elif not data.isascii():
        from charset_normalizer import from_bytes

        # Take the first of our encodings that decodes it. The library's own choice is wrong for
        # some short UTF-8 files.
        found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(found, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise InputError(
                "It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
                "`encoding`."
            )
        if match.encoding == "cp1252":
            text = (
                "The file is not Unicode, and is read as Windows-1252. If letters look wrong, "
                "name its `encoding`."
            )
            notes.append(Note(text, "encoding-assumed"))
        if match.encoding != "utf_8":
            data = str(match).encode()
    if b"\0" in data:
        raise InputError(
            "It is binary or damaged. If it is text, name its `encoding`, such as utf-16-le."
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(b"\xef\xbb\xbf")
