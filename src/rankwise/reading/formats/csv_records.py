"""Find the separator of delimited text, and split the text into records and fields."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from rankwise.core.errors import InputError
from rankwise.reading.messages import Line, LocatedError

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 32_000


def find_separator(data: bytes) -> str:
    """Find the separator in the first lines. The sniffer is used only if several could be it."""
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
    """Yield each record after `start` lines, as its last line's number and its stripped fields."""
    reader = csv.reader(
        _lines(data, start), delimiter=separator, skipinitialspace=True, strict=True
    )
    end = start
    try:
        for fields in reader:
            end = start + reader.line_num
            yield end, list(map(str.strip, fields))
    except csv.Error as error:
        # A quote that never closes also makes a long field, but leaves an odd number of quotes.
        if _has_long_field(data, separator, end) and _quotes_pair_up(data, end):
            raise LocatedError(
                Line(end + 1),
                f" has a field of more than {csv.field_size_limit():,} characters, which is the "
                "limit. Shorten it, or save the table as Parquet or JSON Lines.",
            ) from error
        raise LocatedError(
            Line(end + 1),
            f" has a quote that is not closed, or text after a closing quote ({error}).",
        ) from error


def _lines(data: bytes, start: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n"), start, None)


def _has_long_field(data: bytes, separator: str, start: int) -> bool:
    """Whether the record after `start` lines fails even when misplaced quotes are allowed."""
    try:
        next(csv.reader(_lines(data, start), delimiter=separator, skipinitialspace=True), None)
    except csv.Error:
        return True
    return False


def _quotes_pair_up(data: bytes, start: int) -> bool:
    """Whether the number of quotes after `start` lines is even at the end of some line."""
    n_quotes = accumulate(line.count(b'"') for line in islice(io.BytesIO(data), start, None))
    return any(n % 2 == 0 for n in n_quotes)
