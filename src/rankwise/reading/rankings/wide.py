"""Wide tables: a column for each label, holding its position or its score."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rankings.matrix import as_rank_matrix
from rankwise.reading.cells.ranks import as_ranks
from rankwise.reading.cells.text import is_text
from rankwise.reading.layout.survey_header import questions_in
from rankwise.reading.limits import check_labels
from rankwise.reading.rankings.grids import label_names, worded_positions
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import RankingOptions
from rankwise.reading.rankings.roles import ColumnRoles
from rankwise.reading.rankings.scores import as_scores
from rankwise.reading.rankings.statuses import (
    failures_in_columns,
    split_failures,
    unused_status_notes,
    with_penalty,
)
from rankwise.reading.table import Table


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
