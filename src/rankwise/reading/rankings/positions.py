"""Decide whether numbers are positions or scores, and which come first. Scores may be kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.matrix import from_scores
from rankwise.rankings.scores import as_costs
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.rankings.column_names import is_rank, is_score
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import RankingOptions

_SAMPLE_ROWS = 100


def checked_positions(
    matrix: LabeledPositions,
    columns: Sequence[str],
    options: RankingOptions,
    notes: list[Note],
    ids: pl.Series | None = None,
) -> LabeledPositions:
    """Apply the options `best` and `zero` to the numbers that were read from `columns`.

    They are positions or scores as a whole, and scores need `best`. A long table gives `ids`, by
    which messages then name a row.
    """
    Y = np.where(matrix.Y == 0, np.nan, matrix.Y) if options.zero == "unlisted" else matrix.Y
    matrix = replace(matrix, Y=Y)
    sign = _sign_of_scores(matrix, are_named_ranks=all(map(is_rank, columns)))
    if sign and options.best is None:
        raise InputError(
            f"The numbers in {listed(columns)} are not all positions from 1 to "
            f'{len(matrix.labels)}: {sign}. Give `best="high"` if the highest comes first, or '
            '`best="low"` if the lowest does.'
        )
    if not (sign or options.best == "high" or (options.best and all(map(is_score, columns)))):
        if options.zero is None:
            _check_zeros(matrix, columns, ids, notes)
        return matrix

    is_choice = options.best == "high" and _marks_choices(matrix)
    if is_choice:
        text = f"Each row is read as a choice of the label that is marked in {listed(columns)}."
        if n := int(np.count_nonzero(~matrix.by_row(np.logical_or, Y == 1))):
            text += f" None is marked in {counted(n, 'row')}."
        notes.append(Note(text, "numbers-read-as-choice", columns=columns))
    else:
        text = (
            f"The numbers in {listed(columns)} are scores, and the {options.best}est comes first."
        )
        notes.append(Note(text, "numbers-read-as-scores", columns=columns))
    may_be_ratings = (Y > 1).any() and not (np.floor(Y) < Y).any()
    if options.zero is None and may_be_ratings and (Y == 0).any():
        text = '0 counts as a score. If it means "unranked", give `zero="unlisted"`.'
        notes.append(Note(text, "zero-read-as-score", severity="warning", columns=columns))
    warn_of_negative(Y, columns, "a score" if options.best == "high" else "the first place", notes)
    positions = matrix.positions_of(Y if options.best == "high" else -Y)
    return replace(matrix, Y=positions, scores=None if is_choice else matrix)


def _marks_choices(matrix: LabeledPositions) -> bool:
    """Whether the numbers are all 0, but for at most one 1 in each row."""
    Y = matrix.Y
    return bool(
        ((Y == 0) | (Y == 1) | np.isnan(Y)).all() and (matrix.by_row(np.add, Y == 1) <= 1).all()
    )


def _sign_of_scores(matrix: LabeledPositions, *, are_named_ranks: bool) -> str | None:
    """What shows that the numbers are not positions, if anything does.

    Under a name such as `rank` they may be means, or places in a larger field.
    """
    Y, n_labels = matrix.Y, len(matrix.labels)
    odd = Y[(Y < 1) & (Y != 0) | np.isinf(Y) if are_named_ranks else _is_no_position(Y, n_labels)]
    if len(odd):
        return f"one is {odd[0]:g}"
    if are_named_ranks:
        return None
    # Ratings from 1 to 5 are in range too, but do not fill the places of a complete row.
    some = matrix.take(np.arange(0, matrix.n_rows, matrix.n_rows // _SAMPLE_ROWS + 1))
    is_complete = some.by_row(np.add, ~np.isnan(some.Y)) == n_labels
    rows = some.take(np.flatnonzero(is_complete)).Y.reshape(-1, n_labels)
    unlike = [row for row in rows if not _fills_places(row)]
    if 2 * len(unlike) <= len(rows):
        return None
    return f"one ranking has {listed([float(x) if x % 1 else int(x) for x in unlike[0]])}"


def _fills_places(row: Floats) -> bool:
    """Whether a row counts from 0 or 1, with ties as in 1, 2, 2, 3 or 1, 2, 2, 4 or 1, 3, 3, 4."""
    values, counts = np.unique(row + (row.min() == 0), return_counts=True)
    last = counts.cumsum()
    is_dense = (values == np.arange(1, len(values) + 1)).all()
    return bool(is_dense or ((last - counts < values) & (values <= last)).all())


def warn_of_negative(Y: Floats, columns: Sequence[str], meaning: str, notes: list[Note]) -> None:
    """Warn if there is just one negative number, as when -1 or -99 stands for a missing value."""
    negative = np.unique(Y[(Y < 0) & np.isfinite(Y)])
    is_penalty = any(note.code == "failed-runs-last" for note in notes)
    if len(negative) == 1 and not is_penalty:
        text = f'{negative[0]:g} counts as {meaning}. If it means "unranked", empty those cells.'
        notes.append(Note(text, "negative-read-as-number", severity="warning", columns=columns))


def holds_positions(column: pl.Series, n_labels: int) -> bool:
    """Whether every number is a place among that many labels. A tie may share one, as 2.5."""
    is_numeric = column.dtype.is_numeric()
    return is_numeric and not _is_no_position(column.cast(pl.Float64).to_numpy(), n_labels).any()


def _is_no_position(values: Floats, n_labels: int) -> Mask:
    """False for NaN, which is an unknown position."""
    nearest = np.rint(2 * np.clip(values, 0, n_labels)) / 2
    return np.asarray((values != nearest) & ~np.isnan(values))


def _check_zeros(
    matrix: LabeledPositions, columns: Sequence[str], ids: pl.Series | None, notes: list[Note]
) -> None:
    """A 0 is the first place if each row has exactly one. Otherwise the user must say."""
    zeros = matrix.by_row(np.add, matrix.Y == 0)
    if not zeros.any():
        return
    unusual = (zeros != 1) & matrix.by_row(np.logical_or, ~np.isnan(matrix.Y))
    if unusual.any():
        rows, places, values = matrix.known()
        first = (values == 0).argmax()
        row, label = int(rows[first]), matrix.labels[places[first]]
        where = f"Row {row + 1:,}" if ids is None else f"The {ids.name} {ids[row]!r}"
        raise InputError(
            f"{where} has 0 for {label!r}, which "
            'may mean the first place or "unranked". Give `zero="first"` or `zero="unlisted"`. '
            'If the numbers are scores, and the highest comes first, give `best="high"`.'
        )
    notes.append(
        Note(
            'Each row has one 0, which counts as its first place. If it means "unranked", give '
            '`zero="unlisted"`.',
            "zero-read-as-first",
            columns=columns,
        )
    )


def as_scores(column: pl.Series) -> Floats:
    """The column's numbers, with NaN for an empty cell."""
    try:
        return as_numbers(column).cast(pl.Float64).to_numpy()
    except InputError as error:
        raise InputError(
            f"{error} Give a failure or a time-out a bad score, and leave an untried label empty."
        ) from None


def with_orders(
    scores: LabeledPositions, columns: Sequence[str], options: RankingOptions, notes: list[Note]
) -> tuple[pl.DataFrame, LabeledPositions]:
    """Return the scores as a frame, and the positions that they give."""
    S = np.where(scores.Y == 0, np.nan, scores.Y) if options.zero == "unlisted" else scores.Y
    warn_of_negative(S, columns, "a score", notes)
    if n_short := int(np.isnan(S).any(axis=1).sum()):
        text = (
            f"Some labels have no score in {counted(n_short, 'row')}, and count as untried there. "
            "If they failed, give them a bad score."
        )
        notes.append(Note(text, "scores-untried", columns=columns))
    positions = from_scores(-as_costs(S, options.best, "scores"))
    return pl.DataFrame(S, scores.labels, orient="row"), LabeledPositions(positions, scores.labels)
