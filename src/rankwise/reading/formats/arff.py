"""Read Weka's ARFF, dense or sparse, and the xarff of label ranking, with its type RANKING.

SciPy's reader supports no strings or sparse rows, and liac-arff supports no dates or weights.
Neither supports RANKING.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, shown
from rankwise.reading.cells.text import unread
from rankwise.reading.file_options import FileOptions
from rankwise.reading.layout.names import tidy_names
from rankwise.reading.limits import MAX_RANKING_CELLS, check_cells, check_labels
from rankwise.reading.table import Originals, Table, tidied

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD, _SPACED_WORD = (
    re.compile(rf"""\s*+({_QUOTED}|[^\s,{{}}%'"][^{gap},{{}}%]*+|[,{{}}]|%.*|$)""")
    for gap in (r"\t", r"\s")
)
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^\s{{]++)\s*+([a-z]*+)(.*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    **dict.fromkeys(("numeric", "real", "integer"), "numeric"),
    **{kind: kind for kind in ("string", "date", "ranking")},
    "": "nominal",
}
_SPECIAL = re.compile(r"""['"{}%]""")
_ISO = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "m": "%M", "s": "%S"},
    **{"y": "%Y", "yyy": "%Y", "hh": "%I", "h": "%I", "a": "%p", "EEEE": "%A", "EEE": "%a"},
}


@dataclass(frozen=True)
class _Declaration:
    name: str
    kind: str  # numeric, nominal, string, date or ranking.
    values: tuple[str, ...] = ()  # The categories, the labels, or the one date format.


@dataclass(frozen=True)
class _Row:
    cells: Sequence[str]  # As they are written: quoted, or `?` for missing.
    weight: float = 1.0


def read_arff(data: bytes, _: FileOptions) -> Table:
    """A column for each attribute, of its declared type, and one more if rows have weights."""
    stripped = map(str.strip, data.decode(errors="replace").split("\n"))
    lines = ((at, line) for at, line in enumerate(stripped, 1) if line and line[0] != "%")
    attributes = _read_declarations(lines)
    body = dict(lines)
    check_cells(
        len(body),
        len(attributes),
        MAX_RANKING_CELLS,
        "Keep the rows and the attributes that matter.",
    )

    notes: list[Note] = []
    names = tidy_names([attribute.name for attribute in attributes], notes)
    zeros = [_zero(attribute) for attribute in attributes]
    rows = [_read_row(line, at, zeros) for at, line in body.items()]
    line_numbers = list(body)
    columns = [
        _typed(pl.Series(name, [r.cells[j] for r in rows], pl.String), kind, line_numbers, notes)
        for j, (name, kind) in enumerate(zip(names, attributes, strict=True))
    ]
    weight = None
    if any(row.weight != 1 for row in rows):
        weight = tidy_names([*names, "weight"], [])[-1]
        columns.append(pl.Series(weight, [row.weight for row in rows]))
        text = f"The rows have weights, which are in column {weight!r}."
        notes.append(Note(text, "weights-column-added", columns=[weight]))

    ranked = [(n, a.values) for n, a in zip(names, attributes, strict=True) if a.kind == "ranking"]
    ranking, labels = ranked[0] if len(ranked) == 1 else (None, ())
    check_labels(len(labels), "Keep the labels that matter.")
    originals = Originals(tidied(attribute.name for attribute in attributes))
    return Table(pl.DataFrame(columns), tuple(notes), labels, ranking, weight, _originals=originals)


def _read_declarations(lines: Lines) -> list[_Declaration]:
    """Read the attributes from numbered lines, and stop after `@data`."""
    attributes: list[_Declaration] = []
    for at, line in lines:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if keyword != "@relation":
            attributes.append(_attribute(line, at))
    raise InputError("It is ARFF, but has no line '@data' after its attributes.")


def _attribute(line: str, at: int) -> _Declaration:
    parts = _ATTRIBUTE.fullmatch(line)
    if parts is None:
        raise InputError(
            f"Line {at:,} is {shown([line])}, where one such as '@attribute age numeric' belongs."
        )
    name, kind = _unquoted(parts[1]), _KINDS.get(parts[2].lower())
    if kind is None:
        raise InputError(
            f"Line {at:,} gives {name!r} the type {parts[2]!r}, which cannot be read. "
            "Use numeric, string, date, {a,b} or RANKING {a,b}."
        )
    if kind in ("numeric", "string"):  # A range may follow, and is ignored.
        return _Declaration(name, kind)
    rest = _words(parts[3], at)
    if kind != "date":
        if rest[:1] != ["{"] or rest[-1] != "}":
            raise InputError(f"Line {at:,} needs the values of {name!r} in braces, as in {{a,b}}.")
        rest = rest[1:-1]
    return _Declaration(name, kind, tuple(_unquoted(word) for word in rest if word != ","))


def _words(text: str, at: int, *, spaced: bool = False) -> list[str]:
    """Split a line into values, commas and braces, up to any comment. Values keep their quotes.

    An unquoted value may hold spaces, as in `a > b`, unless `spaced` says that spaces separate
    values.
    """
    found: list[str] = []
    start = 0
    while word := (_SPACED_WORD if spaced else _WORD).match(text, start):
        if word[1][:1] in ("", "%"):
            return found
        found.append(word[1].rstrip())
        start = word.end()
    raise InputError(f"Line {at:,} has a quote that is not closed.")


def _unquoted(word: str) -> str:
    """A value without its quotes and backslashes."""
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])


def _zero(attribute: _Declaration) -> str:
    """The value that a sparse row means when it omits the attribute: 0, or the first category."""
    if attribute.kind == "nominal" and attribute.values:
        return "'" + re.sub(r"(['\\])", r"\\\1", attribute.values[0]) + "'"
    return "0" if attribute.kind == "numeric" else "?"


def _read_row(line: str, at: int, zeros: list[str]) -> _Row:
    if not _SPECIAL.search(line) and line.count(",") == len(zeros) - 1:
        return _Row(line.split(","))
    found, weight = _words(line, at, spaced=line[0] == "{"), 1.0
    if len(found) > 3 and found[-3] == "{" and found[-1] == "}":
        found, weight = found[:-3], _weight(found[-2], at)
    while found[-1:] == [","] and len(found) > 1:
        found.pop()
    if found[0] == "{":
        return _Row(_sparse_cells(found, at, zeros), weight)
    cells = [word for word in found if word != ","]
    if len(cells) == 1 < len(zeros) and not _SPECIAL.search(line):
        cells = line.split()
    if len(cells) != len(zeros) or "{" in cells or "}" in cells:
        raise InputError(
            f"Line {at:,} has {counted(len(cells), 'value')}, for "
            f"{counted(len(zeros), 'attribute')}: {shown([line])}. Write ? for a missing value, "
            "and put quotes around one with a comma, a brace or %."
        )
    return _Row(cells, weight)


def _weight(word: str, at: int) -> float:
    try:
        weight = float(word)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"Line {at:,} has the weight {shown([word])}. Give a number, 0 or more.")
    return weight


def _sparse_cells(found: list[str], at: int, zeros: list[str]) -> list[str]:
    """The cells of a row such as `{0 1.5, 3 red}`, whose words are `0`, `1.5`, `3` and `red`."""
    parts = [word for word in found[1:-1] if word != ","]
    if found[-1] != "}" or len(parts) % 2:
        raise InputError(f"Line {at:,} is not a sparse row. Write one as in {{0 1.5, 3 red}}.")
    cells, seen = zeros.copy(), set()
    for index, value in zip(parts[::2], parts[1::2], strict=True):
        if not re.fullmatch("[0-9]{1,18}", index) or int(index) >= len(zeros):
            raise InputError(
                f"Line {at:,} has the index {shown([index])}, but the attributes are numbered "
                f"from 0 to {len(zeros) - 1:,}."
            )
        if int(index) in seen:
            raise InputError(f"Line {at:,} repeats the index {index}. Give it one value.")
        seen.add(int(index))
        cells[int(index)] = value
    return cells


def _typed(
    cells: pl.Series, attribute: _Declaration, line_numbers: list[int], notes: list[Note]
) -> pl.Series:
    """Convert the cells to their declared type. A cell that does not fit is an error."""
    cells = cells.str.strip_chars().replace(["?", ""], None)
    quoted = cells.filter(cells.str.contains("^['\"]")).unique()
    if len(quoted):
        cells = cells.replace(quoted, [_unquoted(word) for word in quoted])
    match attribute.kind:
        case "numeric":
            values, wanted = cells.cast(pl.Int64, strict=False), "a number"
            if unread(cells, values).any():
                values = cells.cast(pl.Float64, strict=False)
        case "nominal":
            values = cells.set(~cells.is_in(attribute.values).fill_null(False), None)
            wanted = f"one of {listed(attribute.values) or 'its values'}"
        case "date":
            pattern = attribute.values[0] if attribute.values else _ISO
            values, wanted = _dates(cells, pattern, notes), f"a date such as {pattern}"
        case _:
            return cells
    if (bad := unread(cells, values)).any():
        row = bad.arg_true()[0]
        raise InputError(
            f"Line {line_numbers[row]:,} has {shown([cells[row]])} for {cells.name!r}, which must "
            f"be {wanted}. Correct it, write ? for missing, or declare the attribute as string."
        )
    return values


def _dates(cells: pl.Series, pattern: str, notes: list[Note]) -> pl.Series:
    """Parse with a pattern of Java's SimpleDateFormat. A cell that does not fit becomes null.

    A year may have two digits or four, whichever the pattern shows, unless it touches other digits.
    """
    codes = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda part: _DATE_CODES.get(part[0], "%!") if part[2] else part[1],
        pattern.replace("%", "%%"),
    )
    other = re.sub(r"(?<!%[md])%[yY](?!%)", lambda year: year[0].swapcase(), codes)
    short: list[tuple[datetime, str]] = []

    def parsed(cell: str) -> datetime | None:
        for attempt in (codes, other):
            with suppress(ValueError, re.error):
                time = datetime.strptime(cell, attempt)
                if "%y" in attempt:
                    short.append((time, cell))
                return time
        return None

    times = pl.Series(cells.name, [parsed(c) if c else None for c in cells], pl.Datetime)
    if short:
        latest, cell = max(short)
        text = (
            f"Column {cells.name!r} has years of two digits, which are read as 1969 to 2068: "
            f"{cell!r} is in {latest.year}. If that is wrong, save the years with four digits."
        )
        notes.append(Note(text, "two-digit-years", severity="warning", columns=[cells.name]))
    return times if "%H" in codes or "%I" in codes else times.cast(pl.Date)
