"""Headers of two or three rows, as survey tools export them.

Qualtrics writes codes such as `Q1_1`, then each question's text, and often a row of `ImportId`
objects. SurveyMonkey writes a question over its first column only, and the options in a second row.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading.cells.text import without_markers
from rankwise.reading.hints import Hints
from rankwise.reading.layout.header import Row, filled_width, is_number
from rankwise.reading.messages import DetailedNote, detailed_note

_IMPORT_ID = re.compile(r"""\{\s*["']?ImportId["']?\s*:""", re.IGNORECASE)
_CODE = re.compile(r"(?i)(Q(?:ID|uestion)?[ _]?\d[\w.#]*?)[_.]\d+")
_RESPONDENT = re.compile(r"(?i)respon(dent|se)[ _]?(id)?|(open-ended )?response")
_QUESTION = re.compile(r"(?i)\b(rank\w*|order|prefer\w*|priorit\w+)\b|\?")
_PLACE = re.compile(r"(?i)\d+(st|nd|rd|th)\b|(rank|choice) #?\d|\w+ choice$")
_DASH = re.compile(r"\s[\u2013\u2014]\s")
_UNNAMED = re.compile(r"(Unnamed: \d+)?")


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


def find_survey_header(rows: Sequence[Row], at: int, hints: Hints) -> SurveyHeader | None:
    """Find such a header around row `at`, which would otherwise be the header."""
    if hints.header is False or hints.all_rows:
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
