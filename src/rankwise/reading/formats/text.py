"""From the bytes of a file to UTF-8 lines and their separator."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from rankwise.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_HEAD_BYTES = 32_000


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, with no byte-order mark, and with each line ended by a line feed."""
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f'It cannot be read with `encoding="{encoding}"`: {error}.') from error
    elif not data.isascii():
        from charset_normalizer import from_bytes

        # Accept all that decode, and go by our order: its own ranking misreads short UTF-8 files.
        found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(found, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise InputError(
                "It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
                "`encoding`."
            )
        if match.encoding == "cp1252":
            notes.append(
                "The file is not Unicode, and is read as Windows-1252. If letters look wrong, "
                "name its `encoding`."
            )
        data = str(match).encode()
    if b"\0" in data:
        raise InputError(
            "It is binary or damaged. If it is text, name its `encoding`, such as utf-16-le."
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(b"\xef\xbb\xbf")


def find_separator(data: bytes) -> str:
    """The separator of the first lines. Only a choice between several needs the sniffer."""
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    if len(data) > _HEAD_BYTES:
        head = head.rpartition("\n")[0] or head
    lines = [line for line in re.sub(r'"[^"]*"', "x", head).split("\n") if line.strip()]
    found = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
    found = [mark for mark in found if all(mark in line for line in lines)] or found
    if len(found) < 2 or not lines:
        return found[0] if found else ","

    from clevercsv import Sniffer

    dialect = Sniffer().sniff(head, delimiters=found)
    if dialect is None or dialect.delimiter not in found:
        raise InputError(
            f"Its fields could be split by {' or '.join(map(repr, found))}. Name the `separator`."
        )
    return str(dialect.delimiter)


def records(data: bytes, separator: str, start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The stripped fields of each record after `start` lines, and the line on which it ends."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    for _ in range(start):
        lines.readline()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    end = start
    try:
        for fields in reader:
            end = start + reader.line_num
            yield end, list(map(str.strip, fields))
    except csv.Error as error:
        # A quote that never closes also makes a long field, but leaves an odd number of quotes.
        if "field limit" in str(error) and _quotes_pair_up(data, end):
            raise InputError(
                f"Line {end + 1:,} has a field of more than {csv.field_size_limit():,} characters, "
                "which is the limit. Shorten it, or save the table as Parquet or JSON Lines."
            ) from error
        raise InputError(
            f"Line {end + 1:,} has a quote that is not closed, or text after a closing quote "
            f"({error})."
        ) from error


def _quotes_pair_up(data: bytes, start: int) -> bool:
    """Whether they do so in the record after `start` lines, or else at the end of a later line."""
    n_quotes = accumulate(line.count(b'"') for line in islice(io.BytesIO(data), start, None))
    return any(n % 2 == 0 for n in n_quotes)
