"""A column for each label, holding its position or its score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rankings.matrix import as_rank_matrix
from rankwise.reading.cells.ranks import as_ranks
from rankwise.reading.cells.text import is_text
from rankwise.reading.limits import check_labels
from rankwise.reading.rankings.grids import worded_positions
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import RankingOptions


def from_positions(
    cells: pl.DataFrame, options: RankingOptions, notes: list[Note]
) -> LabeledPositions:
    """The positions in a column for each label."""
    check_labels(cells.width, "Name fewer columns in `labels`.")
    worded: list[str] = []
    numbers = [_numbers(column, cells.width, options.best, worded) for column in cells]
    if worded:
        text = (
            f"Words such as 'First choice' in {listed(worded)} are read as their numbers, and "
            "marks such as 'Not ranked' as no position."
        )
        notes.append(Note(text, "positions-in-words", columns=worded))
    matrix = LabeledPositions(as_rank_matrix(np.column_stack(numbers), "labels"), cells.columns)
    return checked_positions(matrix, cells.columns, options, notes)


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


def checked_positions(
    matrix: LabeledPositions,
    columns: Sequence[str],
    options: RankingOptions,
    notes: list[Note],
    ids: pl.Series | None = None,
) -> LabeledPositions:
    """Apply the options `best` and `zero` to the numbers that were read from `columns`.

    A long table gives `ids`, by which messages then name a row.
    """
    Y = np.where(matrix.Y == 0, np.nan, matrix.Y) if options.zero == "unlisted" else matrix.Y
    if options.best == "high":
        if (Y == 0).any():
            notes.append(
                Note(
                    '0 counts as a score. If it means "unranked", give `zero="unlisted"`.',
                    "zero-read-as-score",
                    severity="warning",
                    columns=columns,
                )
            )
        notes += negative_notes(Y, columns, "a score")
        return replace(matrix, Y=_highest_first(Y))
    if options.zero is None:
        _check_zeros(matrix, columns, ids, notes)
    labels = matrix.labels
    odd = [labels[j] for j in np.unique(matrix.label_indices[_is_no_position(Y, len(labels))])]
    if odd and options.best is None:
        notes.append(
            Note(
                f"The numbers in {listed(odd)} are not all positions from 1 to {len(labels)}. "
                "Only their order within a row counts, and the lowest comes first. "
                'If the highest does, give `best="high"`.',
                "numbers-not-positions",
                severity="warning",
                columns=odd if ids is None else columns,
            )
        )
    notes += negative_notes(Y, columns, "the first place")
    return replace(matrix, Y=Y)


def _highest_first(scores: Floats) -> Floats:
    """Scores as positions. Ties go 1, 2, 2, 4."""
    from scipy.stats import rankdata

    unknown = np.isnan(scores)
    positions = rankdata(np.where(unknown, np.inf, -scores), method="min", axis=1)
    return np.where(unknown, np.nan, positions)


def negative_notes(Y: Floats, columns: Sequence[str], meaning: str) -> list[Note]:
    """Warn if there is just one negative number, as when -1 or -99 stands for a missing value."""
    negative = np.unique(Y[Y < 0])
    if len(negative) != 1:
        return []
    return [
        Note(
            f'{negative[0]:g} counts as {meaning}. If it means "unranked", empty those cells.',
            "negative-read-as-number",
            severity="warning",
            columns=columns,
        )
    ]


def holds_positions(column: pl.Series, n_labels: int) -> bool:
    """Whether every number is a place among that many labels. A tie may share one, as 2.5."""
    is_numeric = column.dtype.is_numeric()
    return is_numeric and _are_positions(column.cast(pl.Float64).to_numpy(), n_labels)


def _are_positions(values: Floats, n_labels: int) -> bool:
    return not _is_no_position(values, n_labels).any()


def _is_no_position(values: Floats, n_labels: int) -> Mask:
    """False for NaN, which is an unknown position."""
    nearest = np.rint(2 * np.clip(values, 0, n_labels)) / 2
    return np.asarray((values != nearest) & ~np.isnan(values))


def _check_zeros(
    matrix: LabeledPositions, columns: Sequence[str], ids: pl.Series | None, notes: list[Note]
) -> None:
    """A 0 is the first place if each row has exactly one. Otherwise the user must say."""
    values = matrix.Y
    zeros = (values == 0).sum(axis=1)
    if not zeros.any() or (values < 0).any():
        return
    unusual = (zeros != 1) & ~np.isnan(values).all(axis=1)
    if unusual.any():
        row = int(zeros.argmax())
        where = f"Row {row + 1:,}" if ids is None else f"The {ids.name} {ids[row]!r}"
        label = matrix.labels[matrix.label_indices[row, (values[row] == 0).argmax()]]
        raise InputError(
            f"{where} has 0 for {label!r}, which "
            'may mean the first place or "unranked". Give `zero="first"` or `zero="unlisted"`.'
        )
    notes.append(
        Note(
            'Each row has one 0, which counts as its first place. If it means "unranked", give '
            '`zero="unlisted"`.',
            "zero-read-as-first",
            columns=columns,
        )
    )
