"""Find the header row, which may have titles, comments and empty rows above it.

A survey's header has two or three rows. Qualtrics writes codes such as `Q1_1`, then each question's
text, and often a row of `ImportId` objects. SurveyMonkey writes a question over its first column
only, and the options in a second row.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.text import without_markers
from rankwise.reading.file_options import FileOptions
from rankwise.reading.messages import DetailedNote, Line, detailed_note

Row = Sequence[str]

HEAD_ROWS = 60  # The number of rows that are searched for the header.
_NUMBER = re.compile(r"[-+\u2212(=$€£]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£+=]?")
_YEAR = re.compile(r"(19|20)\d\d")
# A line of a TREC run (query, Q0, document, rank, score, run) or of its relevance judgements.
_TREC = re.compile(r"\S+ (?:[Qq]?0 \S+ \d+ [-+.\deE]+ \S+|[Qq]?0 \S+ -?\d+)")

_IMPORT_ID = re.compile(r"""\{\s*["']?ImportId["']?\s*:""", re.IGNORECASE)
_CODE = re.compile(r"(?i)(Q(?:ID|uestion)?[ _]?\d[\w.#]*?)[_.]\d+")
_RESPONDENT = re.compile(r"(?i)respon(dent|se)[ _]?(id)?|(open-ended )?response")
_QUESTION = re.compile(r"(?i)\b(rank\w*|order|prefer\w*|priorit\w+)\b|\?")
_PLACE = re.compile(r"(?i)\d+(st|nd|rd|th)\b|(rank|choice) #?\d|\w+ choice$")
_DASH = re.compile(r"\s[\u2013\u2014]\s")
_UNNAMED = re.compile(r"(Unnamed: \d+)?")


def find_header(rows: Sequence[Row], options: FileOptions) -> tuple[int, bool]:
    """Return the index of the table's first row among `rows`, and whether that row is a header."""
    first = next(i for i, row in enumerate(rows) if any(row))
    if options.header is False or (options.header and options.all_rows):
        return first, options.header
    at = _after_titles(rows)
    return at, options.header or not _is_data(rows[at], rows[at + 1 :])


def numbered_names(width: int) -> list[str]:
    """The names of the columns of a table that has no header."""
    return [f"column_{number}" for number in range(1, width + 1)]


def is_trec(rows: Sequence[Row]) -> bool:
    """Whether the rows are a search run, or relevance judgements, in the format of TREC."""
    return all(len(row) in (4, 6) and _TREC.fullmatch(" ".join(row)) for row in rows)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the rows `below` prove that a row is one of them, and not their header.

    It must have a number wherever they do, and share a word or a long number with its own column.
    """
    if not any(map(is_number, row)):
        return False
    below = [other for other in below if any(other) and other != row]
    if is_trec([row, *below]) and (below or row[1] == "Q0"):
        return not row[2].isdigit() or row[1] != "0" or row[0] in (other[0] for other in below)
    numbers = _above_numbers(row, below)
    if all(map(_YEAR.fullmatch, numbers)) or not all(map(is_number, numbers)):
        return False
    return any(
        cell == again and (len(cell) > 4 if is_number(cell) else any(map(str.isalpha, cell)))
        for other in below
        for cell, again in zip(row, other, strict=False)
    )


def _above_numbers(row: Row, below: Sequence[Row]) -> list[str]:
    """The cells of a row that stand above a column of numbers."""
    columns = ([other[i] for other in below if other[i:] and other[i]] for i in range(len(row)))
    return [
        cell
        for cell, column in zip(row, columns, strict=True)
        if 2 * sum(map(is_number, column)) > len(column)
    ]


def _after_titles(rows: Sequence[Row]) -> int:
    """Return the index of the first row that is no title or comment."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    widths = Counter(filled_width(rows[i]) for i in filled[len(filled) // 2 :])
    width = max(widths, key=lambda n: (widths[n], n))
    if (after_gap := _header_after_gap(rows, filled, width)) is not None:
        return after_gap
    above = 0  # The most filled cells in any row that was skipped.
    for i in filled:
        row = rows[i]
        cells = sum(map(bool, row))
        if _is_comment(rows, i, width):
            continue
        if filled_width(row) >= width and (2 * cells > width or width <= 2):
            # A first row that is merely short is still the header, if this one is data.
            is_data = 2 * above > width and not _is_above_numbers(rows, i)
            return filled[0] if is_data or all(map(is_number, row)) else i
        if cells > max(2, width // 2):
            return i
        above = max(above, cells)
    return filled[0]


def _title_notes(above: Sequence[Row], place: Line, has_header: bool) -> list[Note]:
    """Return a note if any of the rows `above` the header has text."""
    if title := next(filter(any, above), None):
        skipped = (
            f". The text above it is skipped: {shown(title)}. If that text is the header, give "
            "`header=True` and `all_rows=True`. If it is data, give `header=False`."
        )
        start = "The header is on " if has_header else "The table starts on "
        return [detailed_note(start, place, skipped, code="title-skipped")]
    return []


def header_notes(
    rows: Sequence[Row], at: int, has_header: bool, place: Line, options: FileOptions
) -> list[Note]:
    """Return notes on what `find_header` assumed, given its result and the `place` of that row."""
    notes, row = _title_notes(rows[:at], place, has_header), rows[at]
    if options.header is not None:
        return notes
    if not has_header:
        text = (
            f"The first row is like the rows below it, so it is read as data: {shown(row)}. The "
            f"columns are called 'column_1' to 'column_{len(row)}'. If that row is the header, "
            "give `header=True`."
        )
        notes.append(Note(text, "first-row-is-data"))
    elif _looks_like_data(row, rows[at + 1 :]):
        doubt = (
            f" is taken for the header, but looks like data: {shown(row)}. "
            "If it is data, give `header=False`, and otherwise `header=True`."
        )
        notes.append(detailed_note(place, doubt, code="header-looks-like-data", severity="warning"))
    return notes


def _looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    n_numbers = sum(map(is_number, row))
    if not n_numbers or 2 * n_numbers > len(row):
        return n_numbers > 0
    numbers = _above_numbers(row, below)
    return bool(numbers) and all(map(is_number, numbers))


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some spelling."""
    return _NUMBER.fullmatch(cell) is not None


def filled_width(row: Row) -> int:
    """Count the fields of a row up to the last one that is filled."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _is_above_numbers(rows: Sequence[Row], i: int) -> bool:
    """Whether a row has no number, and the next row has one."""
    below = rows[i + 1] if i + 1 < len(rows) else ()
    return not any(map(is_number, rows[i])) and any(map(is_number, below))


def _header_after_gap(rows: Sequence[Row], filled: list[int], width: int) -> int | None:
    """Find a full row of names after the first empty row, unless a table starts above it."""
    at = next((i for before, i in pairwise(filled) if i > before + 1), None)
    if at is None or sum(map(bool, rows[at])) < width or not _is_above_numbers(rows, at):
        return None
    has_begun = filled_width(rows[filled[0]]) >= width and any(
        any(map(is_number, rows[i])) for i in filled[1:] if i < at
    )
    has_gaps = without_markers(pl.Series(rows[at])).has_nulls()
    return None if has_begun or has_gaps else at


def _is_comment(rows: Sequence[Row], i: int, width: int) -> bool:
    """Whether a row is a comment or a `key:` with its value, and the data does not start next."""
    row, below = rows[i], rows[i + 1 : i + 2]
    if not (row[0].startswith("# ") or row[0].endswith(":")) or not below:
        return False
    return filled_width(row) != width or not any(map(is_number, below[0]))


@dataclass(frozen=True)
class SurveyHeader:
    """A header that takes the rows from `first` to `last`."""

    first: int
    last: int
    names: Row
    questions: Row  # The full text for each column.

    def note(self) -> Note:
        """The note for the user. It also carries the questions, for `questions_in`."""
        text = (
            f"The header has several rows, as a survey's export does. "
            f"Its columns are about {shown(self.questions)}."
        )
        return detailed_note(text, code="survey-header", columns=self.names, variant=self.questions)


def questions_in(notes: Sequence[Note]) -> dict[str, str]:
    """The question's text for each column, if a table with these notes had a survey's header."""
    found = (n for n in notes if isinstance(n, DetailedNote) and n.code == "survey-header")
    return {name: text for n in found for name, text in zip(n.columns, n.variant, strict=True)}


def find_survey_header(rows: Sequence[Row], at: int, options: FileOptions) -> SurveyHeader | None:
    """Find such a header around row `at`, which would otherwise be the header."""
    if options.header is False or options.all_rows:
        return None
    filled = [i for i, row in enumerate(rows) if any(row)]
    n_above = filled.index(at)
    for start in range(max(n_above - 2, 0), min(n_above + 1, len(filled) - 1)):
        places, table = filled[start:], [rows[i] for i in filled[start:]]
        has_imports = any(map(_is_import_row, table[1:3]))
        if not has_imports and (start < n_above - 1 or any(map(is_number, table[1]))):
            continue
        width = max(map(filled_width, table[:4]))
        top, second, *body = ([*row[:width], *[""] * (width - len(row))] for row in table)
        second = [_DASH.sub(" - ", text) for text in second]
        if _is_import_row(second):
            return SurveyHeader(places[0], places[1], top, top)
        if has_imports and 2 * sum(map(bool, top)) > width:
            return SurveyHeader(places[0], places[2], top, second)
        if has_imports or not body:
            continue
        if names := _joined_names(top, second, body):
            return SurveyHeader(places[0], places[1], names, names)
        if start == n_above and _holds_questions(top, second, body):
            return SurveyHeader(places[0], places[1], top, second)
    return None


def _is_import_row(row: Row) -> bool:
    return any(row) and all(_IMPORT_ID.match(cell) for cell in row if cell)


def _joined_names(top: Row, second: Row, body: Sequence[Row]) -> list[str] | None:
    """Names such as "Question - Option", if `second` names the columns that `top` leaves blank.

    A row of data would not be empty in the first column, which every other row fills.
    """
    if not top[0] or second[0] or not all(row[0] for row in body if any(row)):
        return None
    names, question, shared = [], "", set()
    for name, option in zip(top, second, strict=True):
        if name == question or _UNNAMED.fullmatch(name):
            if not option:
                return None
            shared.add(question)
        else:
            question = name
        is_option = option and not _RESPONDENT.fullmatch(option)
        names.append(f"{question} - {option}" if is_option else question)
    is_survey = any(map(_RESPONDENT.fullmatch, [top[0], *second])) or any(
        map(_QUESTION.search, shared)
    )
    return names if shared and is_survey and top[0] not in shared else None


def _holds_questions(top: Row, second: Row, body: Sequence[Row]) -> bool:
    """Whether `second` describes the columns of some question, and cannot be an answer to it."""
    groups: dict[str, list[int]] = {}
    for i, (name, text) in enumerate(zip(top, second, strict=True)):
        if code := _CODE.fullmatch(name):
            groups.setdefault(code[1], []).append(i)
        elif " - " in text:
            groups.setdefault(text.partition(" - ")[0], []).append(i)
    return any(_describes(second, body, group) for group in groups.values() if len(group) > 1)


def _describes(second: Row, body: Sequence[Row], group: list[int]) -> bool:
    """Whether the texts differ, and are unlike the answers: those are numbers or lack the stem."""
    texts = [second[i] for i in group]
    if not all(texts) or len(set(texts)) < len(texts):
        return False
    answers = [row[i] for row in body for i in group if row[i]]
    answers = without_markers(pl.Series(answers, dtype=pl.String)).drop_nulls().to_list()
    if not answers or without_markers(pl.Series(texts)).has_nulls() or set(texts) & set(answers):
        return False
    stems = {text.partition(" - ")[0] for text in texts}
    are_places = all(_PLACE.match(answer) for answer in answers)
    if len(stems) == 1 and (_QUESTION.search(stem := stems.pop()) or are_places):
        return not any(answer.startswith(stem) for answer in answers)
    return all(map(is_number, answers)) and not any(re.match(r"\W*\d+\w{0,2}$", t) for t in texts)
