"""Wide tables: a column for each label, holding its position or its score.

In the grid of a form, that column is called `Question [Option]`, and holds `1st choice`.
"""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rankings.matrix import as_rank_matrix
from rankwise.reading.cells.numbers import as_ranks
from rankwise.reading.cells.text import cleaned, is_text
from rankwise.reading.layout.header import questions_in
from rankwise.reading.limits import check_labels
from rankwise.reading.rankings.column_names import is_ordinal, places_in
from rankwise.reading.rankings.labels import LabeledPositions, is_mark, may_be_mark
from rankwise.reading.rankings.options import ColumnRoles, RankingOptions
from rankwise.reading.rankings.positions import as_scores
from rankwise.reading.rankings.statuses import (
    failures_in_columns,
    split_failures,
    unused_status_notes,
    with_penalty,
)
from rankwise.reading.table import Table, unreserved

_RANK_WORD = re.compile(
    r"(?i)(?<![a-z])(rank\w*|order|choices?|pref\w*|priorit\w+|place|position|pick|favou?rites?"
    r"|wahl|platz|rang|choix|keuze|scelta|opci[oó]n|opção|lugar)(?![a-z])"
)
_BEST = re.compile(r"(?i)\b(best|most|top|highest)\b")
_WORST = re.compile(r"(?i)\b(worst|least|last|lowest|bottom)\b")
_END = re.compile(r"(?i)(top|last)( (choice|place|preference|pick))?")
_IN_BRACKETS = re.compile(r"(?s)(.*?)\s*\[(.+)\]")
_STEM = re.compile(r"(?s).*[-_./]")
_CLEAR_STEM = re.compile(r"(?s).*(?:\s[-\u2013\u2014]\s|[:?]\s|\[)")


def from_wide_table(
    table: Table,
    columns: Sequence[str],
    roles: ColumnRoles,
    options: RankingOptions,
    notes: list[Note],
) -> tuple[pl.DataFrame, LabeledPositions]:
    """Return the table without its columns of statuses, and the numbers in `columns`."""
    frame, cells = table.frame, table.frame.select(columns).get_columns()
    failed = np.zeros((len(frame), len(cells)), bool)
    if options.best:
        aside = () if options.status else (*roles.set_aside, *roles.categorical)
        failures = failures_in_columns(frame.drop({*columns, *aside}), columns, options, notes)
        for j, rows in failures.values():
            failed[:, j] |= rows
        for j, column in enumerate(cells):
            cells[j], failed[:, j] = split_failures(column, failed[:, j])
        notes += unused_status_notes(frame.drop({*columns, *failures}))
        frame = frame.drop(failures.keys() - {roles.weight, roles.id, roles.group})

    if options.keeps_scores:
        check_labels(len(cells), "Name fewer columns in `scores`.")
        numbers, labels = np.column_stack([as_scores(column) for column in cells]), list(columns)
    else:
        numbers = _positions(pl.DataFrame(cells), options, notes)
        labels = list(columns) if table.labels else _labels(table, columns, notes)
    return frame, LabeledPositions(with_penalty(numbers, failed, options.best, notes), labels)


def _labels(table: Table, columns: Sequence[str], notes: list[Note]) -> list[str]:
    """The columns' names, or the options in them if the table is a form's export."""
    is_worded = any(note.code == "positions-in-words" for note in notes)
    first = table.frame.to_series()  # A form's export starts with the time of each answer.
    is_timed = first.name.casefold() == "timestamp" or first.dtype == pl.Datetime
    is_form = is_worded or (is_timed and all(name.endswith("]") for name in columns))
    return label_names(list(columns), questions_in(table.notes), is_form, notes)


def _positions(cells: pl.DataFrame, options: RankingOptions, notes: list[Note]) -> Floats:
    """The numbers in a column for each label."""
    check_labels(cells.width, "Name fewer columns in `labels`.")
    worded: list[str] = []
    numbers = [_numbers(column, cells.width, options.best, worded) for column in cells]
    if worded:
        text = (
            f"Words such as 'First choice' in {listed(worded)} are read as their numbers, and "
            "marks such as 'Not ranked' as no position."
        )
        notes.append(Note(text, "positions-in-words", columns=worded))
    matrix = np.column_stack(numbers)
    return matrix if options.best else as_rank_matrix(matrix, "labels")  # A score may be infinite.


def _numbers(column: pl.Series, n_labels: int, best: str | None, worded: list[str]) -> Floats:
    """The column's numbers. Its name is added to `worded` if they are written with words."""
    try:
        return as_ranks(column).cast(pl.Float64).to_numpy()
    except InputError as error:
        numbers = worded_positions(column, n_labels, best) if is_text(column.dtype) else None
        if numbers is None:
            raise InputError(
                f"{error} For columns that name the first label, the second and so on, use "
                "`choices`."
            ) from None
    worded.append(column.name)
    return numbers.to_numpy()


def worded_positions(column: pl.Series, n_labels: int, best: str | None) -> pl.Series | None:
    """The numbers in cells such as `First choice` or `Rank 2`, or None if a cell has none."""
    cells = cleaned(column)
    places: dict[str, float | None] = {}
    for cell in cells.drop_nulls().unique(maintain_order=True):
        numbers = places_in(cell)
        if is_mark(cell) or may_be_mark(cell):
            places[cell] = None
        elif _END.fullmatch(cell):
            places[cell] = n_labels if _WORST.match(cell) else 1
        elif len(numbers) != 1 or re.search(r"-\d", cell[:2]) or not _has_words(cell):
            return None
        elif best or _is_position(cell, numbers[0]):
            places[cell] = numbers[0]
        else:
            raise InputError(
                f"Column {column.name!r} has {cell!r:.60}, which may be a position or a score. "
                'Give `best="low"` if the lowest comes first, or `best="high"` if the highest '
                "does. For columns that name the first label, the second and so on, use `choices`."
            )
    return cells.replace_strict(places, default=None, return_dtype=pl.Float64)


def _has_words(cell: str) -> bool:
    """Whether the number stands alone or beside whole words. `L1` and `2x` are not positions."""
    return not re.search(r"(?i)(?<![a-z])[a-z]{1,3}\d|\d(?!st|nd|rd|th|er|e\b)[a-z]", cell)


def _is_position(cell: str, number: int) -> bool:
    """Whether the words show that 1 is the best, as in `2nd`, `Rank 2` or `1 (most important)`."""
    if cell.isdecimal() or is_ordinal(cell):
        return True
    if _BEST.search(cell) or _WORST.search(cell):
        return (number == 1) != bool(_WORST.search(cell))
    return bool(_RANK_WORD.search(cell))


def question_of(name: str) -> str | None:
    """The question in a name such as `Question [Option]` or `Question - Option`."""
    if parts := _IN_BRACKETS.fullmatch(name):
        return parts[1]
    question, dash, _ = name.rpartition(" - ")
    return question if dash else None


def ranking_questions(names: Sequence[str], questions: Mapping[str, str]) -> list[list[str]]:
    """The columns of each question that asks for a ranking."""
    groups: dict[str, list[str]] = {}
    for name in names:
        question = question_of(questions.get(name, name))
        if question and re.search(r"(?i)\brank(ing)?\b", question):
            groups.setdefault(question, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def label_names(
    names: list[str], questions: Mapping[str, str], is_form: bool, notes: list[Note]
) -> list[str]:
    """Name the labels of a question by the part of their columns' text that differs.

    Names such as `L1` or `Llama [7B]` are kept: the shared part must read as a question, unless
    `is_form` says that the table is known to come from a form.
    """
    texts = [questions.get(name) or name for name in names]
    labels = _options(texts, is_form or bool(questions))
    if labels is None and texts != names and any(map(question_of, texts)):
        text = f"{listed(names)} seem to belong to different questions. Name only one in `labels`."
        notes.append(Note(text, "several-questions", severity="warning", columns=names))
        return names
    labels = labels or texts
    if labels == names or not all(labels) or len(set(labels)) < len(labels):
        return names
    text = (
        f"The labels are named by the part of their columns' text that differs: {listed(labels)}."
    )
    notes.append(Note(text, "labels-named-from-question", columns=names))
    return labels


def _options(texts: list[str], is_form: bool) -> list[str] | None:
    shared = commonprefix(texts)  # noqa: RUF071 (these are not paths)
    stem = _CLEAR_STEM.match(shared)
    if all(text.endswith(")") for text in texts):
        stem = re.match(r"(?s).*\s\(", shared) or stem
    if stem is None and is_form and _RANK_WORD.search(shared):
        stem = _STEM.match(shared)
    if stem is None:
        return None
    is_question = len(stem[0].split()) > 1 and (_RANK_WORD.search(stem[0]) or "?" in stem[0])
    if not (is_form or is_question):
        return None
    closing = {"[": "]", "(": ")"}.get(stem[0][-1], "")
    options = [text[stem.end() :].removesuffix(closing).strip() for text in texts]
    if all(map(str.isdecimal, options)) or any(" - " in x and "?" in x for x in options):
        return None
    return list(map(unreserved, options))
