"""Read CSV, TSV and other delimited text: find its separator and header, and parse its rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, zip_longest

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.inferring import type_columns
from rankwise.reading.file_options import WHITESPACE, FileOptions
from rankwise.reading.formats.csv_fields import Fields
from rankwise.reading.layout.extra_rows import drop_extra_rows
from rankwise.reading.layout.header import (
    HEAD_ROWS,
    Row,
    filled_width,
    find_header,
    find_survey_header,
    header_notes,
    is_number,
    is_trec,
    numbered_names,
)
from rankwise.reading.layout.names import all_matches, tidy_names, with_exact_names
from rankwise.reading.limits import check_width
from rankwise.reading.messages import Line, LocatedError, detailed_note
from rankwise.reading.table import Originals, Table, tidied

Schema = dict[str, type[pl.DataType]]

_NO_SEPARATOR = "\x1f"  # The unit separator, which text does not have.
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_INTEGERS = re.compile(r"(?:(?:-?[1-9]\d{0,17}|0|NA)?\n)*+")
_DECIMALS = re.compile(r"(?:(?:-?(?:[1-9]\d{0,17}|0)(?:\.\d+)?(?:[eE][-+]?\d+)?|NA)?\n)*+")
_CERTAIN_POINT = re.compile(r"\.(?!\d{3}\n)|\b0\.|\d{4}\.")

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 32_000
_SPACED_FIELD = re.compile(rb'(?:"[^"]*")+(?![^ \t])|[^ \t]+')
_ONE_VALUE = re.compile(
    r"\s[<>=*]\s|\d:\s|^(?:\d\d?\.? [A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?) \d{4}\b"
    r"|^\d{1,3}(?: \d{3})+$"
)


@dataclass(frozen=True)
class Head:
    """The start of a delimited file."""

    separator: str
    header: Row  # Every name is empty if the file has no header.
    has_header: bool
    n_lines: int  # The number of lines above the first row of data.
    sample: list[Row]  # The first rows under the header.
    notes: list[Note]


def read_head(data: bytes, options: FileOptions) -> Head:
    """Find the separator and the header. `data` is UTF-8, as `to_utf8` returns it."""
    declared = _SEP_LINE.match(data)
    separator = options.separator or (declared[1].decode() if declared else find_separator(data))
    if not options.separator and _is_one_named_column(data, options):
        separator = _NO_SEPARATOR
    start, mark = 1 if declared else 0, separator
    if separator == WHITESPACE:
        data, mark = single_spaced(b"".join(islice(io.BytesIO(data), HEAD_ROWS + 1))), " "
    head = list(islice(records(data, mark, start), HEAD_ROWS))
    rows: list[Row] = [row for _, row in head]
    if not any(map(any, rows)):
        raise InputError("It is empty, or starts with many empty lines.")
    check_width(max(map(len, rows)))
    at, has_header = find_header(rows, options)
    if survey := find_survey_header(rows, at, options):
        notes = header_notes(rows, survey.first, True, Line(head[survey.first][0]), options)
        end, sample = head[survey.last][0], rows[survey.last + 1 :]
        return Head(separator, survey.names, True, end, sample, [*notes, survey.note()])
    end, header = head[at]
    notes = header_notes(rows, at, has_header, Line(end), options)
    if separator == WHITESPACE and options.separator is None:
        text = "The fields are split at spaces. If that is wrong, name the `separator`."
        notes.append(Note(text, "split-at-spaces"))
    if has_header:
        return Head(separator, header, True, end, rows[at + 1 :], notes)
    width = max(len(header), *map(filled_width, rows[at:]))
    return Head(separator, [""] * width, False, head[at - 1][0] if at else start, rows[at:], notes)


def _is_one_named_column(data: bytes, options: FileOptions) -> bool:
    """Whether the first line is just a name that the user gave, above lists such as `a;b;c;`."""
    first, second, *_ = [*data[:2000].decode(errors="ignore").split("\n"), ""]
    is_named = bool(all_matches(options.text, [first.strip()]))
    return is_named and ";" in second and not all_matches(options.text, re.split("[;,]", second))


def read_delimited(data: bytes, options: FileOptions) -> Table:
    """Read the table in delimited text. `data` is UTF-8, as `to_utf8` returns it."""
    head = read_head(data, options)
    separator, header, notes = head.separator, head.header, list(head.notes)
    renamed: list[Note] = []
    names = tidy_names(header, renamed) if head.has_header else numbered_names(len(header))
    if separator == WHITESPACE:
        data, separator = single_spaced(data), " "
    keep = all_matches(options.text, names)
    schema: Schema = dict.fromkeys(names, pl.String)
    for name, cells in zip(names, zip_longest(*head.sample, fillvalue=""), strict=False):
        if name not in keep:
            schema[name] = _plain_type(cells, options.decimal)

    stored = frame = _parse(data, separator, head.n_lines, schema, notes)
    if pl.String in frame.dtypes:
        frame = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    frame = drop_extra_rows(frame, header, options, notes)
    unnamed = [n for n, h in zip(names, header, strict=True) if head.has_header and not h]
    if empty := [name for name in unnamed if not frame[name].count()]:
        frame = frame.drop(empty)
    notes += [note for note in renamed if set(note.columns).isdisjoint(empty)]
    options = with_exact_names(replace(options, separator=separator), frame.columns)
    labels = _header_as_written(data, head)
    if labels is None or stored.height != frame.height:
        stored = frame
    frame = type_columns(frame, options, notes)
    originals = Originals.of(tidied(labels or header), stored, frame, is_text_file=True)
    if options.block.is_first:
        originals = _with_written_gaps(originals, frame, data, separator)
    if frame.width == 1 and frame.dtypes == [pl.String] and _has_spaces(head):
        text = (
            "The file is read as one column. If it has more, name the `separator`, which may be "
            '"whitespace".'
        )
        notes.append(Note(text, "one-column", severity="warning", columns=frame.columns))
    return Table(frame, tuple(notes), _originals=originals)


def _with_written_gaps(
    originals: Originals, frame: pl.DataFrame, data: bytes, separator: str
) -> Originals:
    """Among plain numbers, `NA` and spaces are parsed as gaps, so no text is kept to show them."""
    parsed = [c for c in frame if c.has_nulls() and c.name not in originals.texts]
    edge = rf'[\x{ord(separator):02x}\n"]'
    if not parsed or not _contains(data, rf"{edge}(NA| +)({edge}|$)"):
        return originals
    cells = pl.Series(["NA", " ", "  "])
    gaps = {c.name: (cells, c.clear(len(cells))) for c in parsed if c.dtype.is_numeric()}
    return replace(originals, texts={**originals.texts, **gaps})


def _header_as_written(data: bytes, head: Head) -> list[str] | None:
    """The names with their stray spaces. None if a space follows every separator."""
    line = next(islice(io.BytesIO(data), max(head.n_lines - 1, 0), None), b"").decode()
    labels = [label.strip('"') for label in line.rstrip("\r\n").split(head.separator)]
    if len(labels) > 1 and all(label.startswith(" ") for label in labels[1:]):
        return None
    is_same = [label.strip() for label in labels] == list(head.header)
    return labels if is_same else list(map(str, head.header))


def _has_spaces(head: Head) -> bool:
    """Whether the first row has a space, which may be the separator."""
    return " " in "".join(head.header if head.has_header else head.sample[0])


def _plain_type(cells: Sequence[str], decimal: str | None) -> type[pl.DataType]:
    """Guess from the first cells a type that polars can parse directly."""
    lines = "\n".join(cells) + "\n"
    if lines.strip("NA\n") and _INTEGERS.fullmatch(lines):
        return pl.Int64
    if decimal != "," and _DECIMALS.fullmatch(lines) and _CERTAIN_POINT.search(lines):
        return pl.Float64
    return pl.String


def _parse(
    data: bytes, separator: str, start: int, schema: Schema, notes: list[Note]
) -> pl.DataFrame:
    """Parse the rows after `start` lines with the `schema`, or as text if the file breaks it."""
    frame = _parse_regular(data, separator, start, schema)
    if frame is None:
        regular = _as_regular_csv(data, separator, start, len(schema), notes)
        return _read_csv(regular, ",", 0, dict.fromkeys(schema, pl.String))
    return frame


def _parse_regular(data: bytes, separator: str, start: int, schema: Schema) -> pl.DataFrame | None:
    """Parse with polars alone, or return None if it would refuse or misread the rows."""
    fields = Fields(data, sum(map(len, islice(io.BytesIO(data), start))), separator)
    if fields.have_stray_quotes():
        return None
    if pl.Int64 in schema.values():
        codes = fields.columns_with_leading_zeros()  # As an integer, 02134 would lose its zero.
        schema = {
            name: pl.String if k in codes and dtype == pl.Int64 else dtype
            for k, (name, dtype) in enumerate(schema.items())
        }
    for attempt in _ever_more_text(schema):
        try:
            frame = _read_csv(data, separator, start, attempt)
        except pl.exceptions.PolarsError:
            continue
        is_filled_in = frame.to_series(-1).has_nulls() and fields.have_short_records(frame.width)
        return None if is_filled_in else frame
    return None


def _ever_more_text(schema: Schema) -> Iterator[Schema]:
    """The schemas to try in turn. Integers go first, since a late fraction is the usual fault."""
    yield schema
    for guess in (pl.Int64, pl.Float64):
        if guess in schema.values():
            schema = {name: pl.String if one == guess else one for name, one in schema.items()}
            yield schema


def _read_csv(data: bytes, separator: str, start: int, schema: Schema) -> pl.DataFrame:
    """Polars is faster if it need not look for quotes or for `NA`."""
    numeric = [name for name, dtype in schema.items() if dtype != pl.String]
    has_na = numeric and b"N" in data and b"NA" in data  # One byte is found far faster than two.
    return pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if b'"' in data else None,
        skip_lines=start,
        schema=schema,
        null_values=dict.fromkeys(numeric, "NA") if has_na else None,
        raise_if_empty=False,
    )


def _contains(data: bytes, pattern: str) -> bool:
    """Search the whole file with polars, which is many times faster than `re`."""
    return pl.Series([data]).cast(pl.String).str.contains(pattern).any()


def _as_regular_csv(
    data: bytes, separator: str, start: int, width: int, notes: list[Note]
) -> bytes:
    """Rewrite the rows as CSV with `width` fields each. A filled field is never dropped."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    short = []
    repaired: list[int] = []
    for line, row in records(data, separator, start, repaired):
        if repaired[-1:] == [line] and len(row) != width:
            raise LocatedError(
                Line(line), " has a quote that is not closed, or text after a closing quote."
            )
        if any(row[width:]):
            raise LocatedError(
                Line(line),
                f" has {len(row)} fields, but the header has {width}: {shown(row)}. "
                + _advice_on_long_rows(data, separator, start, width),
            )
        if any(row) and len(row) < width:
            short.append(line)
        writer.writerow(row[:width] + [""] * (width - len(row)))
    if repaired:
        more = f", as do {len(repaired) - 1:,} more" if len(repaired) > 1 else ""
        fault = f" has quotes inside a quoted value{more}. They are read as part of the value."
        notes.append(detailed_note(Line(repaired[0]), fault, code="inner-quotes"))
    if short:
        more = f", as do {len(short) - 1:,} more" if len(short) > 1 else ""
        fault = f" has fewer fields than the header{more}. The last columns count as missing there."
        notes.append(detailed_note(Line(short[0]), fault, code="short-rows", severity="warning"))
    return out.getvalue().encode()


def _advice_on_long_rows(data: bytes, separator: str, start: int, width: int) -> str:
    lengths = [
        len(row) for _, row in islice(records(data, separator, start), HEAD_ROWS) if any(row)
    ]
    quote = f"quotes around a value that holds {separator!r}"
    if len(lengths) > 1 and set(lengths) == {width + 1}:
        return (
            "So do the next lines. If they start with row names, as R writes them, put "
            f"{'row' + separator!r} in front of the header. Otherwise put {quote}."
        )
    return f"Put {quote}, or name the `separator`."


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
