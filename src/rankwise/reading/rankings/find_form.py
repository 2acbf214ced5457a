"""Where the rankings are, and in which form: as options say, or the file, or nothing else fits."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.rankings import column_names
from rankwise.reading.rankings.ballots import check_choices_have_names
from rankwise.reading.rankings.options import Names, RankingOptions
from rankwise.reading.rankings.orders import mostly_orders, share_of_orders, without_arrows
from rankwise.reading.rankings.positions import holds_positions
from rankwise.reading.rankings.roles import Roles
from rankwise.reading.table import Table

_OPTIONS = (
    "Name the columns of positions with `labels`, one column of orders such as b>a=c with "
    "`ranking`, the columns of the first choice, the second and so on with `choices`, or the row, "
    "label and rank of a long table with `long`."
)


@dataclass(frozen=True)
class Form:
    kind: Literal["labels", "ranking", "choices", "long"]  # The option that names such columns.
    columns: Names
    labels: Names = ()  # Those that the file declares for its column of orders.


def find_form(table: Table, roles: Roles, request: RankingOptions, notes: list[str]) -> Form:
    """The options come first, then what the file declares, then what its columns show."""
    frame = table.frame.drop(roles.aside)
    form = (
        _named(table, frame.columns, request, notes)
        or _declared(table, frame.columns)
        or _by_header(table.frame, frame, roles, notes)
        or _by_cells(frame, request, roles, notes)
    )
    ranked = form.columns[1:] if form.kind == "long" else form.columns
    if both := roles.aside.intersection(ranked):
        raise InputError(
            f"Column {min(both)!r} holds the rankings, so it cannot also be set aside. "
            f"Name it only in `{form.kind}`."
        )
    if request.zero and form.kind == "ranking":
        raise InputError("`zero` is about columns of positions. Drop it, or use `labels`.")
    if request.best and form.kind in ("ranking", "choices"):
        raise InputError("`best` is about columns of numbers. Drop it, or use `labels` or `long`.")
    if request.best is None:
        _doubt_scores(form, notes)
    if request.joined and form.kind != "ranking":
        raise InputError("`joined` is about a column of orders. Drop it, or use `ranking`.")
    return form


def _doubt_scores(form: Form, notes: list[str]) -> None:
    """Scores would be read backwards. Labels may have any name, so they get only a note."""
    if form.kind == "long" and column_names.is_score(form.columns[2]):
        raise InputError(
            f"Column {form.columns[2]!r} seems to hold scores, and not ranks. Give "
            '`best="high"` if the highest comes first, or `best="low"` if the lowest does.'
        )
    if form.kind == "labels" and all(map(column_names.is_score, form.columns)):
        notes.append(
            f"{listed(form.columns)} are named like scores, but the lowest comes first. "
            'If the highest does, give `best="high"`.'
        )


def _named(table: Table, free: list[str], request: RankingOptions, notes: list[str]) -> Form | None:
    columns = table.frame.columns
    if request.ranking is not None:
        name = find_column(request.ranking, columns, option="ranking")
        return Form("ranking", (name,), table.labels if name == table.ranking else ())
    if request.long is not None:
        found = tuple(find_column(name, columns, option="long") for name in request.long)
        if len(set(found)) < 3:
            raise InputError("`long` names three different columns: the row, the label, the rank.")
        return Form("long", found)
    if request.choices is not None:
        check_choices_have_names(table.frame)
        return Form("choices", _matching(request.choices, free, "choices"))
    if request.labels is not None:
        return _positions(_matching(request.labels, free, "labels"), notes)
    return None


def _matching(wanted: Names, columns: list[str], option: str) -> Names:
    """Names and patterns. A pattern ignores letter case only if it would find nothing."""
    found = []
    for name in wanted:
        fitting = (
            []
            if matches(name, columns)
            else [column for column in columns if fnmatchcase(column, name)]
            or [column for column in columns if fnmatchcase(column.casefold(), name.casefold())]
        )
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


def _positions(columns: Names, notes: list[str]) -> Form:
    """Columns of positions, with a note if they are named as those of an order are."""
    if len(column_names.choice_columns(columns) or column_names.numbered(columns, "O")) == len(
        columns
    ):
        notes.append(
            f"{listed(columns)} are read as labels, each holding its position. If they name the "
            "first label, the second and so on, give them as `choices`."
        )
    return Form("labels", columns)


def _declared(table: Table, free: list[str]) -> Form | None:
    if table.ranking in free:
        return Form("ranking", (str(table.ranking),), table.labels)
    labels = tuple(filter(set(free).__contains__, table.labels))
    return Form("labels", labels) if table.ranking is None and len(labels) > 1 else None


def _by_header(
    whole: pl.DataFrame, frame: pl.DataFrame, roles: Roles, notes: list[str]
) -> Form | None:
    """A long table or columns of choices, whose names say so. Orders in text come before them."""
    if any(map(mostly_orders, frame)):
        return None
    row, label, rank = column_names.long_columns(frame.columns)
    row = roles.id or row
    if label and rank:
        if not row or not whole[row].is_duplicated().any():
            raise InputError(
                f"{label!r} and {rank!r} look like a long table, but it is not clear which column "
                f"tells the rankings apart. {_OPTIONS}"
            )
        notes.append(f"It is read as a long table: {rank!r} ranks each {label!r} within {row!r}.")
        return Form("long", (row, label, rank))

    choices = column_names.choice_columns(frame.columns)
    has_words = any(frame[name].dtype == pl.String and frame[name].count() for name in choices)
    if not (has_words or (choices and all(map(column_names.is_ordinal, choices)))):
        choices = column_names.numbered(
            frame.columns, "O"
        )  # The KEBI files: A1, A2, ..., O1, O2, ...
        attributes = column_names.numbered(frame.columns, "A")
        if len(choices) < 2 or not attributes or attributes + choices != frame.columns:
            return None
    notes.append(
        f"{listed(choices)} are read as an order: they name the first label, the second and so "
        "on. If each is a label and holds its position, give them as `labels`."
    )
    return Form("choices", tuple(choices))


def _by_cells(frame: pl.DataFrame, request: RankingOptions, roles: Roles, notes: list[str]) -> Form:
    """The one column of orders, or else all columns if they all hold positions."""
    orders = [column.name for column in frame if share_of_orders(column)]
    orders = orders or [column.name for column in frame if mostly_orders(without_arrows(column))]
    if len(orders) == 1:
        if not mostly_orders(without_arrows(frame[orders[0]])):
            notes.append(
                f"{orders[0]!r} is taken for the rankings, though few of its cells hold an order "
                "such as b>a. If that is right, name it in `ranking`."
            )
        if request.features and (block := _last_permutations(frame)):
            raise _unclear(f"{listed(orders)} holds orders, and so may {listed(block)}")
        numbers = [c.name for c in frame if c.dtype.is_numeric() and not (c < 0).any()]
        if numbers and not request.features and roles.weight is None:
            notes.append(
                f"Each row counts once, and {listed(numbers)} went unused. "
                "A column of counts can be given as `weight`."
            )
        return Form("ranking", (orders[0],))
    if orders:
        raise _unclear(f"{listed(orders)} each hold orders")
    check_choices_have_names(frame)
    others = [c.name for c in frame if c.count() and not holds_positions(c, frame.width)]
    block = _last_permutations(frame)
    if request.features and (others or 0 < len(block) < frame.width):
        raise _unclear("the table does not say", block)
    if others or frame.width < 2:
        doubt = f"{listed(others or frame.columns) or 'the table'} cannot be read as positions"
        raise _unclear(doubt, block)
    if counter := _row_counter(frame):
        raise InputError(
            f"Column {counter!r} may be a label, or may only number the rows. "
            "Name the columns of positions with `labels`."
        )
    return _positions(tuple(frame.columns), notes)


def _unclear(doubt: str, block: Names = ()) -> InputError:
    """`block` is columns that could hold either positions or an order."""
    way_out = _OPTIONS
    if block:
        names = ",".join(block)
        way_out = (
            f'Give `labels="{names}"` if each of these is a label and holds its position, or '
            f'`choices="{names}"` if they name the first label, the second and so on.'
        )
    return InputError(f"It is not clear where the rankings are: {doubt}. {way_out}")


def _last_permutations(frame: pl.DataFrame) -> Names:
    """The most of the last columns of numbers that hold 1, 2, 3 and so on in every row."""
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
