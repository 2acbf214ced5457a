"""Columns of choices, which name the first label, the second and so on."""

import re

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells.text import without_markers
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    as_labels,
    check_found_labels,
    check_labels_repeat,
    is_mark,
    is_write_in,
    may_be_mark,
    natural_order,
    places_among,
    similar_spelling_notes,
)
from rankwise.reading.rankings.options import RankingOptions

Ties = dict[str, list[str]]  # The labels of each cell that names several.

_TIE_SIGNS = r"[|=;]"
_LIST_SIGNS = r"[|=;,/&+]"


def from_choices(
    cells: pl.DataFrame, options: RankingOptions, notes: list[Note]
) -> LabeledPositions:
    """The positions of columns that name the first label, the second and so on."""
    columns = _without_blanks([as_labels(column) for column in cells], options.zero, notes)
    widest = max(columns, key=pl.Series.n_unique)
    mentions = pl.concat([column.alias(widest.name) for column in columns])
    check_found_labels(mentions, cells.height, "choices", options.packed)
    check_labels_repeat(widest, cells.height, "choices")

    distinct = natural_order(mentions)
    marks = _marks(columns, distinct, notes)
    named = [cell for cell in distinct if cell not in marks]
    ties = _ties(columns, named, options.joined, bool(marks), notes)
    found = pl.Series(widest.name, [x for cell in named for x in ties.get(cell, [cell])], pl.String)
    labels = natural_order(found)
    if len(labels) < 2:
        raise InputError(f"A ranking needs two or more labels, but `choices` finds {len(labels)}.")
    notes += similar_spelling_notes(found, cells.columns) + _write_in_notes(columns, labels)

    if marks:
        columns = _emptied(marks, columns)
    chosen = [_chosen(column, ties, labels) for column in columns]
    rows, places = (np.concatenate(part) for part in zip(*chosen, strict=True))
    is_first = np.zeros(len(rows), bool)
    is_first[np.unique(rows * len(labels) + places, return_index=True)[1]] = True

    ends = np.cumsum([len(filled) for filled, _ in chosen])[:-1]
    n_placed, positions = np.zeros(cells.height), []
    for column, (filled, _), kept in zip(columns, chosen, np.split(is_first, ends), strict=True):
        if not kept.all():
            _check_repeat(column, int(filled[kept.argmin()]), labels, len(columns), bool(marks))
        positions.append(n_placed[filled[kept]] + 1)
        n_placed += np.bincount(filled[kept], minlength=cells.height)
    if not is_first.all():
        repeats = np.unique(np.column_stack([rows, places])[~is_first], axis=0)
        notes += _repeat_notes(repeats, places[is_first], labels, cells.columns)
    placed = rows[is_first], places[is_first], np.concatenate(positions)
    return LabeledPositions.of_cells(*placed, cells.height, labels, options.packed)


def _chosen(column: pl.Series, ties: Ties, labels: list[str]) -> tuple[Integers, Integers]:
    """The row and the label's index, for each label that the column names."""
    rows, named = np.flatnonzero(column.is_not_null().to_numpy()), column.drop_nulls()
    if ties and len(named):
        tiers = {cell: ties.get(cell, [cell]) for cell in named.unique()}
        lists = named.replace_strict(tiers, return_dtype=pl.List(pl.String))
        rows, named = np.repeat(rows, lists.list.len().to_numpy()), lists.explode()
    return rows, places_among(named, labels)


def _marks(columns: list[pl.Series], distinct: list[str], notes: list[Note]) -> list[str]:
    """The words for a skipped or spoilt rank. One that may be a name must repeat within rows."""
    possible = [cell for cell in distinct if may_be_mark(cell) and not is_mark(cell)]
    marks = [cell for cell in distinct if is_mark(cell)]
    marks += [cell for cell in possible if _often_repeats(cell, columns)]
    if "under" in map(str.casefold, marks):
        marks += [cell for cell in possible if cell.casefold() == "over" and cell not in marks]
    if marks:
        totals = ", ".join(f"{mark!r} in {_count([mark], columns)}" for mark in marks)
        text = (
            f"Marks for a skipped or spoilt rank are no label, so later choices move up: {totals}."
        )
        notes.append(Note(text, "ballot-marks-skipped", columns=_columns_with(marks, columns)))
    notes += [_marker_note(cell, columns) for cell in possible if cell not in marks]
    return marks


def _often_repeats(cell: str, columns: list[pl.Series]) -> bool:
    times = np.sum([column.eq_missing(cell).to_numpy() for column in columns], axis=0)
    return bool(10 * (times > 1).sum() > (times > 0).sum())


def _ties(
    columns: list[pl.Series],
    named: list[str],
    joined: str | None,
    has_marks: bool,
    notes: list[Note],
) -> Ties:
    """The cells such as `Ben|Cy`, whose parts are labels elsewhere.

    In a record that has marks such as `undervote`, a bar always means a tie.
    """
    if joined == "label":
        return {}
    known = set(named)
    lists = _parts(named, _LIST_SIGNS)
    ties = {
        cell: parts
        for cell, parts in _parts(named, _TIE_SIGNS).items()
        if joined or known.issuperset(parts) or (has_marks and "|" in cell)
    }
    doubtful = [
        cell
        for cell, parts in lists.items()
        if cell not in ties and (known.issuperset(parts) or _shares_a_label(cell, known))
    ]
    if joined:
        ties |= {cell: lists[cell] for cell in doubtful}
    elif doubtful:
        text = f'{doubtful[0]!r} is read as one label. If it is a tie, give `joined="tie"`.'
        where = _columns_with(doubtful, columns)
        notes.append(Note(text, "list-read-as-label", severity="warning", columns=where))
    if ties:
        text = (
            f"Labels that share a cell are read as a tie ({_count(list(ties), columns)}), as in "
            f'{next(iter(ties))!r}. If that is one label, give `joined="label"`.'
        )
        notes.append(Note(text, "choices-tied", columns=_columns_with(list(ties), columns)))
    return ties


def _shares_a_label(cell: str, known: set[str]) -> bool:
    return any(part.strip() in known for part in _parts([cell], _TIE_SIGNS).get(cell, []))


def _parts(cells: list[str], signs: str) -> Ties:
    split = {cell: [part.strip() for part in re.split(signs, cell)] for cell in cells}
    return {c: list(dict.fromkeys(parts)) for c, parts in split.items() if parts[1:] and all(parts)}


def _write_in_notes(columns: list[pl.Series], labels: list[str]) -> list[Note]:
    return [
        Note(
            f"{label!r} is read as one label ({_count([label], columns)}), though it may stand "
            "for several candidates.",
            "write-ins-read-as-label",
            columns=_columns_with([label], columns),
        )
        for label in filter(is_write_in, labels)
    ]


def _repeat_notes(
    repeats: Integers, placed: Integers, labels: list[str], columns: list[str]
) -> list[Note]:
    """Count the rows that name a label twice. A label that is often repeated may be a mark.

    `repeats` holds pairs of a row and a label, and `placed` each label once for each row it is in.
    """
    n_rows, times = len(np.unique(repeats[:, 0])), np.bincount(repeats[:, 1], minlength=len(labels))
    row, label = repeats[0]
    text = (
        f"A label that is named twice counts at its first place ({counted(n_rows, 'row')}), such "
        f"as {labels[label]!r} in row {row + 1:,}."
    )
    notes = [Note(text, "repeated-choices", columns=columns)]
    is_often_repeated = (times > 1) & (4 * times > np.bincount(placed, minlength=len(labels)))
    for j in np.flatnonzero(is_often_repeated)[:1]:
        text = (
            f"{labels[j]!r} is read as a label, but {times[j]:,} rows repeat it. "
            "If it means no choice, empty those cells."
        )
        notes.append(Note(text, "marker-read-as-label", severity="warning", columns=columns))
    return notes


def _without_blanks(
    columns: list[pl.Series], zero: str | None, notes: list[Note]
) -> list[pl.Series]:
    """Set the cells that mean no choice to null.

    A word such as `NA` is kept as a label if some row has it first and goes on to a second choice.
    """
    real = [without_markers(column) for column in columns]
    found = {cell for c, r in zip(columns, real, strict=True) for cell in c.filter(r.is_null())}
    leading = set(columns[0].filter(real[1].is_not_null()))
    blanks = sorted(cell for cell in found if cell and not (cell.isalpha() and cell in leading))
    if blanks:
        notes.append(
            Note(
                f"Cells with {listed(blanks)} count as no choice.",
                "empty-choice-markers",
                columns=_columns_with(blanks, columns),
            )
        )
    if kept := sorted(found - {None, *blanks}):
        notes.append(_marker_note(kept[0], columns))
    if zero == "unlisted":
        blanks.append("0")
    elif zero is None and any("0" in column for column in columns):
        notes.append(
            Note(
                '0 is read as a label. If it means no choice, give `zero="unlisted"`.',
                "zero-read-as-label",
                severity="warning",
                columns=_columns_with(["0"], columns),
            )
        )
    return _emptied(blanks, columns)


def _emptied(cells: list[str], columns: list[pl.Series]) -> list[pl.Series]:
    return [column.set(column.is_in(cells).fill_null(False), None) for column in columns]


def _columns_with(cells: list[str], columns: list[pl.Series]) -> list[str]:
    return [column.name for column in columns if column.is_in(cells).any()]


def _marker_note(cell: str, columns: list[pl.Series]) -> Note:
    text = f"{cell!r} is read as a label. If it means no choice, empty those cells."
    where = _columns_with([cell], columns)
    return Note(text, "marker-read-as-label", severity="warning", columns=where)


def _count(cells: list[str], columns: list[pl.Series]) -> str:
    return counted(sum(int(column.is_in(cells).sum()) for column in columns), "cell")


def _check_repeat(
    column: pl.Series, row: int, labels: list[str], n_columns: int, has_marks: bool
) -> None:
    """Refuse a repeated number that may mean "no choice", or may be a position and not a label."""
    if column[row] == "0":
        way_out = 'If 0 means no choice, give `zero="unlisted"`.'
    elif not has_marks and all(x.isdecimal() and float(x) <= n_columns for x in labels):
        way_out = "List it once. If the columns hold positions, name them in `labels`."
    else:
        return
    raise InputError(
        f"Row {row + 1:,} repeats the label {column[row]!r} in {column.name!r}. {way_out}"
    )
