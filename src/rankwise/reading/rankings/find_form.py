"""Find which columns hold the rankings, and in which of the four forms."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.layout.header import questions_in
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.rankings import column_names
from rankwise.reading.rankings.headerless import check_choices_have_names
from rankwise.reading.rankings.lists import holds_lists
from rankwise.reading.rankings.options import ColumnRoles, Names, RankingOptions
from rankwise.reading.rankings.orders import mostly_orders, share_of_orders, without_arrows
from rankwise.reading.rankings.positions import holds_positions
from rankwise.reading.rankings.wide import question_of, ranking_questions
from rankwise.reading.table import Table

_HOW_TO_NAME_RANKINGS = (
    "Name the columns of positions with `labels`, one column of orders such as b>a=c with "
    "`ranking`, the columns of the first choice, the second and so on with `choices`, or the row, "
    "label and rank of a long table with `long`. If each row is a label, name their column with "
    "`labels_in`."
)


class UnclearRankingsError(InputError):
    """Nothing says which columns hold the rankings."""


@dataclass(frozen=True)
class Form:
    kind: Literal["labels", "ranking", "choices", "long", "scores"]  # The option that names them.
    columns: Names
    labels: Names = ()  # Those that the file declares for its column of orders.


def find_form(table: Table, roles: ColumnRoles, options: RankingOptions, notes: list[Note]) -> Form:
    """Go by the options, else by what the file declares, else by column names, else by cells."""
    frame = table.frame.drop(roles.set_aside)
    form = (
        _by_options(table, frame.columns, options, notes)
        or _by_declaration(table, frame.columns)
        or _by_question(table, frame, notes)
        or _by_header(table.frame, frame, roles, notes)
        or _by_cells(frame, options, roles, notes)
    )
    ranked = form.columns[1:] if form.kind == "long" else form.columns
    if both := roles.set_aside.intersection(ranked):
        raise InputError(
            f"Column {min(both)!r} holds the rankings, so it cannot also be set aside. "
            f"Name it only in `{form.kind}`."
        )
    if options.zero and form.kind == "ranking":
        raise InputError("`zero` is about columns of positions. Drop it, or use `labels`.")
    if options.best and form.kind in ("ranking", "choices"):
        raise InputError("`best` is about columns of numbers. Drop it, or use `labels` or `long`.")
    if options.best is None:
        _check_for_scores(form, notes)
    if options.joined and form.kind not in ("ranking", "choices"):
        raise InputError(
            "`joined` is about orders and choices. Drop it, or use `ranking` or `choices`."
        )
    return form


def _check_for_scores(form: Form, notes: list[Note]) -> None:
    """Object to columns that are named like scores, since they would be read backwards.

    A label may have any name, so columns of labels get a warning and not an error.
    """
    if form.kind == "long" and column_names.is_score(form.columns[2]):
        raise InputError(
            f"Column {form.columns[2]!r} seems to hold scores, and not ranks. Give "
            '`best="high"` if the highest comes first, or `best="low"` if the lowest does.'
        )
    if form.kind == "labels" and all(map(column_names.is_score, form.columns)):
        notes.append(
            Note(
                f"{listed(form.columns)} are named like scores, but the lowest comes first. "
                'If the highest does, give `best="high"`.',
                "labels-named-like-scores",
                severity="warning",
                columns=form.columns,
            )
        )


def _by_options(
    table: Table, available: list[str], options: RankingOptions, notes: list[Note]
) -> Form | None:
    columns, questions = table.frame.columns, questions_in(table.notes)
    if options.ranking is not None:
        name = find_column(options.ranking, columns, option="ranking")
        return Form("ranking", (name,), table.labels if name == table.ranking else ())
    if options.long is not None:
        found = tuple(find_column(name, columns, option="long") for name in options.long)
        if len(set(found)) < 3:
            raise InputError("`long` names three different columns: the row, the label, the rank.")
        return Form("long", found)
    if options.choices is not None:
        check_choices_have_names(table.frame)
        return Form("choices", _matching(options.choices, available, "choices", questions))
    if options.keeps_scores:
        option = "labels" if options.scores is None else "scores"
        found = _matching(options.scores or options.labels or (), available, option, questions)
        if len(found) < 2:
            raise InputError(f"`{option}` names only {listed(found)}. Name one for each label.")
        return Form("scores", found)
    if options.labels is not None:
        found = _matching(options.labels, available, "labels", questions)
        return _grid_of_places(table, found, notes) or _labels_form(found, notes)
    return None


def _fitting(pattern: str, columns: list[str], questions: dict[str, str]) -> list[str]:
    """The columns that a pattern matches.

    If it matches none, then letter case is ignored, brackets are plain text, a survey's questions
    are searched, and a question stands for all its columns.
    """
    found = [column for column in columns if fnmatchcase(column, pattern)]
    folded = pattern.casefold()
    for form in (folded, folded.replace("[", "[[]")):
        found = found or [column for column in columns if fnmatchcase(column.casefold(), form)]
    texts = {column: questions.get(column, column).casefold() for column in columns}
    found = found or [column for column in columns if fnmatchcase(texts[column], folded)]
    found = found or [column for column in columns if question_of(texts[column]) == folded]
    if questions:  # `Q1*` means neither Q10, nor free text, nor the order in which Q1 was shown.
        stem = re.escape(folded.removesuffix("*"))
        other = rf"{stem}(?<=\d)\d.*|.*_(text|do|do_.*)"
        found = [column for column in found if not re.fullmatch(other, column.casefold())] or found
    return found


def _grid_of_places(table: Table, columns: Names, notes: list[Note]) -> Form | None:
    """Recognise a grid whose columns are the places, as `Question [1st]`, and hold the labels."""
    questions = questions_in(table.notes)
    texts = {questions.get(column, column): column for column in columns}
    places = column_names.choice_columns(list(texts))
    if len(places) < len(columns) or not all(map(question_of, places)):
        return None
    first = table.frame[texts[places[0]]]
    if first.dtype != pl.String or all(map(column_names.places_in, first.drop_nulls().unique())):
        return None
    return _choices_form([texts[place] for place in places], notes)


def _by_question(table: Table, frame: pl.DataFrame, notes: list[Note]) -> Form | None:
    """Take the columns of the only question that asks for a ranking, as `Rank these [Tea]` does."""
    groups = ranking_questions(frame.columns, questions_in(table.notes))
    if not groups or any(map(mostly_orders, frame)):
        return None
    if len(groups) > 1:
        raise _unclear_error(f"{listed([group[0] for group in groups])} each start a ranking")
    columns = tuple(name for name in groups[0] if not name.endswith("_TEXT"))
    if form := _grid_of_places(table, columns, notes):
        return form
    if len(columns) < 2 or column_names.choice_columns(columns):
        return None
    text = f"{listed(columns)} are read as a form's question, with a column for each label."
    notes.append(Note(text, "read-as-grid", columns=columns))
    return Form("labels", columns)


def _matching(wanted: Names, columns: list[str], option: str, questions: dict[str, str]) -> Names:
    """Expand names and patterns."""
    found = []
    for name in wanted:
        fitting = [] if matches(name, columns) else _fitting(name, columns, questions)
        fitting = column_names.by_place(fitting) if option == "choices" else fitting
        found += fitting or [find_column(name, columns, option=option)]
    found = list(dict.fromkeys(found))
    if len(found) < 2:
        each = "of positions for each of two or more labels"
        each = each if option == "labels" else "for each of two or more choices"
        raise InputError(
            f"`{option}` needs a column {each}, but finds {listed(found) or 'none'}. "
            "For one column of orders, such as b>a=c, use `ranking`."
        )
    return tuple(found)


def _labels_form(columns: Names, notes: list[Note]) -> Form:
    """Take the columns as positions, with a warning if they are named like choices."""
    like_choices = column_names.choice_columns(columns) or column_names.numbered(columns, "O")
    if len(like_choices) == len(columns):
        notes.append(
            Note(
                f"{listed(columns)} are read as labels, each holding its position. If they name "
                "the first label, the second and so on, give them as `choices`.",
                "labels-named-like-choices",
                severity="warning",
                columns=columns,
            )
        )
    return Form("labels", columns)


def _by_declaration(table: Table, available: list[str]) -> Form | None:
    if table.ranking in available:
        return Form("ranking", (str(table.ranking),), table.labels)
    labels = tuple(filter(set(available).__contains__, table.labels))
    return Form("labels", labels) if table.ranking is None and len(labels) > 1 else None


def _by_header(
    whole: pl.DataFrame, frame: pl.DataFrame, roles: ColumnRoles, notes: list[Note]
) -> Form | None:
    """Recognise a long table or columns of choices by name, unless some column holds orders."""
    if any(map(mostly_orders, frame)):
        return None
    row, label, rank = column_names.long_columns(frame.columns)
    row = roles.id or row
    if label and rank:
        if not row or not whole[row].is_duplicated().any():
            raise InputError(
                f"{label!r} and {rank!r} look like a long table, but it is not clear which column "
                f"tells the rankings apart. {_HOW_TO_NAME_RANKINGS}"
            )
        notes.append(
            Note(
                f"It is read as a long table: {rank!r} ranks each {label!r} within {row!r}.",
                "read-as-long-table",
                columns=[row, label, rank],
            )
        )
        return Form("long", (row, label, rank))

    choices = column_names.choice_columns(frame.columns)
    has_words = any(frame[name].dtype == pl.String and frame[name].count() for name in choices)
    if not (has_words or (choices and all(map(column_names.is_ordinal, choices)))):
        # The KEBI files have the columns A1, A2, ..., O1, O2, ...
        choices = column_names.numbered(frame.columns, "O")
        attributes = column_names.numbered(frame.columns, "A")
        if len(choices) < 2 or not attributes or attributes + choices != frame.columns:
            return None
    return _choices_form(choices, notes)


def _choices_form(choices: list[str], notes: list[Note]) -> Form:
    notes.append(
        Note(
            f"{listed(choices)} are read as an order: they name the first label, the second and so "
            "on. If each is a label and holds its position, give them as `labels`.",
            "read-as-choices",
            columns=choices,
        )
    )
    return Form("choices", tuple(choices))


def _by_cells(
    frame: pl.DataFrame, options: RankingOptions, roles: ColumnRoles, notes: list[Note]
) -> Form:
    """Take the only column of orders, or else all the columns if they all hold positions."""
    orders = [column.name for column in frame if share_of_orders(column)]
    orders = orders or [column.name for column in frame if mostly_orders(without_arrows(column))]
    lists = [] if orders else [c.name for c in frame if holds_lists(c)]
    orders = orders or lists
    if len(orders) == 1:
        if not lists and not mostly_orders(without_arrows(frame[orders[0]])):
            notes.append(
                Note(
                    f"{orders[0]!r} is taken for the rankings, though few of its cells hold an "
                    "order such as b>a. If that is right, name it in `ranking`.",
                    "few-cells-hold-orders",
                    severity="warning",
                    columns=orders,
                )
            )
        if options.features and (block := _last_permutations(frame)):
            raise _unclear_error(f"{listed(orders)} holds orders, and so may {listed(block)}")
        numbers = [c.name for c in frame if c.dtype.is_numeric() and not (c < 0).any()]
        if numbers and not options.features and roles.weight is None:
            notes.append(
                Note(
                    f"Each row counts once, and {listed(numbers)} went unused. "
                    "A column of counts can be given as `weight`.",
                    "numbers-unused",
                    columns=numbers,
                )
            )
        return Form("ranking", (orders[0],))
    if orders:
        raise _unclear_error(f"{listed(orders)} each hold orders")
    check_choices_have_names(frame)
    others = [c.name for c in frame if c.count() and not holds_positions(c, frame.width)]
    block = _last_permutations(frame)
    if options.features and (others or 0 < len(block) < frame.width):
        raise _unclear_error("the table does not say", block)
    if others or frame.width < 2:
        doubt = f"{listed(others or frame.columns) or 'the table'} cannot be read as positions"
        raise _unclear_error(doubt, block)
    if counter := _row_counter(frame):
        raise InputError(
            f"Column {counter!r} may be a label, or may only number the rows. "
            "Name the columns of positions with `labels`."
        )
    return _labels_form(tuple(frame.columns), notes)


def _unclear_error(doubt: str, block: Names = ()) -> InputError:
    """Ask where the rankings are. `block` names columns that may be positions or choices."""
    way_out = _HOW_TO_NAME_RANKINGS
    if block:
        names = ",".join(block)
        way_out = (
            f'Give `labels="{names}"` if each of these is a label and holds its position, or '
            f'`choices="{names}"` if they name the first label, the second and so on.'
        )
    return UnclearRankingsError(f"It is not clear where the rankings are: {doubt}. {way_out}")


def _last_permutations(frame: pl.DataFrame) -> Names:
    """The longest run of final numeric columns that is a permutation of 1..k in every row."""
    numbers = [column for column in frame if column.dtype.is_numeric()]
    widest: list[str] = []
    total = 0.0
    for width, column in enumerate(reversed(numbers), 1):
        if not holds_positions(column, len(numbers)):
            break
        total += float(column[0] or 0)
        if width > 1 and total == width * (width + 1) // 2:
            block = pl.DataFrame(numbers[-width:]).cast(pl.Float64)
            if (np.sort(block.to_numpy()) == np.arange(1, width + 1)).all():
                widest = block.columns
    return tuple(widest)


def _row_counter(frame: pl.DataFrame) -> str | None:
    """The first column, if it counts the rows and the others are positions without it."""
    first, *others = frame.get_columns()
    counts = first.to_list() in ([*range(len(first))], [*range(1, len(first) + 1)])
    complete = len(others) > 1 and all(holds_positions(c, len(others)) for c in others if c.count())
    return first.name if len(first) > 1 and counts and complete else None
