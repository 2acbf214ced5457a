"""Find the separator of delimited text, and split the text into records and fields."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import accumulate, islice

import polars as pl

from rankwise.core.errors import InputError
from rankwise.reading.hints import WHITESPACE
from rankwise.reading.layout.header import HEAD_ROWS, is_number, is_trec
from rankwise.reading.messages import Line, LocatedError

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 32_000
_SPACED_FIELD = re.compile(rb'(?:"[^"]*")+(?![^ \t])|[^ \t]+')
_ONE_VALUE = re.compile(
    r"\s[<>=*]\s|\d:\s|^(?:\d\d?\.? [A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?) \d{4}\b"
    r"|^\d{1,3}(?: \d{3})+$"
)


def find_separator(data: bytes) -> str:
    """Find the separator in the first lines. The sniffer is used only if several could be it."""
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    if len(data) > _HEAD_BYTES:
        head = head.rpartition("\n")[0] or head
    lines = [line for line in re.sub(r'"[^"]*"', "x", head).split("\n") if line.strip()]
    if " " in "".join(lines[:HEAD_ROWS]) and is_trec([line.split() for line in lines[:HEAD_ROWS]]):
        return WHITESPACE  # The name of a document may hold a comma.
    found = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
    found = [mark for mark in found if all(mark in line for line in lines)] or found
    if not found and _are_aligned(lines[:HEAD_ROWS]):
        return WHITESPACE
    if len(found) < 2 or not lines:
        return found[0] if found else ","

    from clevercsv import Sniffer

    dialect = Sniffer().sniff(head, delimiters=found)
    if dialect is None or dialect.delimiter not in found:
        raise InputError(
            f"Its fields could be split by {' or '.join(map(repr, found))}. Name the `separator`."
        )
    return str(dialect.delimiter)


def _are_aligned(lines: list[str]) -> bool:
    """Whether spaces split the lines evenly into three or more columns, two of them numbers.

    One column of dates, orders or numbers such as `1 200 300` does not count.
    """
    rows = [line.split() for line in lines if not line.startswith("#")]
    if len(rows) < 2 or len(rows[0]) < 3 or any(len(row) != len(rows[0]) for row in rows):
        return False
    if any(_ONE_VALUE.search(line) for line in lines[1:] if not line.startswith("#")):
        return False
    return sum(all(map(is_number, column)) for column in zip(*rows[1:], strict=True)) > 1


def single_spaced(data: bytes) -> bytes:
    """Rewrite each run of spaces and tabs between fields as one space, and drop those around."""
    if b'"' in data:
        lines = data.split(b"\n")
        return b"\n".join(b" ".join(_SPACED_FIELD.findall(line)) for line in lines)
    text = pl.Series([data]).cast(pl.String).str.replace_all(r"[ \t]{2,}|\t", " ")
    spaced: bytes = text.str.replace_all(r"(?m)^ | $", "").cast(pl.Binary)[0]
    return spaced


def records(
    data: bytes, separator: str, start: int = 0, repaired: list[int] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record after `start` lines, as its last line's number and its stripped fields.

    A quoted field may hold a quoted phrase whose quotes were not doubled. The number of such a line
    is added to `repaired`, so that the caller can check its number of fields.
    """
    line = ""
    lines = (line := text for text in _lines(data, start))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    end = start
    while True:
        try:
            fields = next(reader, None)
        except csv.Error as error:
            is_one_line = start + reader.line_num == end + 1
            fields = _with_inner_quotes(line, separator) if is_one_line else None
            if fields is None:
                raise _quote_error(data, separator, end, error) from error
            if repaired is not None:
                repaired.append(end + 1)
        if fields is None:
            return
        end = start + reader.line_num
        yield end, list(map(str.strip, fields))


def _with_inner_quotes(line: str, separator: str) -> list[str] | None:
    """Split a line such as `1,"The "Old" Inn",2`, or return None if its quotes show anything else.

    Inner quotes must come in pairs, each around a phrase that has no separator and starts a word.
    So a field whose closing quote is missing never swallows the next field.
    """
    mark = re.escape(separator)
    phrase = rf'(?<=[ ("])(?<!{mark} )"[^\s"{mark}][^"{mark}]*+(?<! )"(?!\w)'
    field = re.compile(rf' *+(?:"((?:[^"]|{phrase})*+)"|([^"{mark}]*+)){mark}')
    line = line.removesuffix("\n") + separator
    fields, at = [], 0
    while at < len(line):
        found = field.match(line, at)
        if found is None or found.end() - at > csv.field_size_limit():
            return None
        fields.append(found[1] or found[2] or "")
        at = found.end()
    return fields


def _quote_error(data: bytes, separator: str, end: int, error: csv.Error) -> LocatedError:
    """The error for the record after `end` lines."""
    # A quote that never closes also makes a long field, but leaves an odd number of quotes.
    if _has_long_field(data, separator, end) and _quotes_pair_up(data, end):
        return LocatedError(
            Line(end + 1),
            f" has a field of more than {csv.field_size_limit():,} characters, which is the "
            "limit. Shorten it, or save the table as Parquet or JSON Lines.",
        )
    return LocatedError(
        Line(end + 1), f" has a quote that is not closed, or text after a closing quote ({error})."
    )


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
