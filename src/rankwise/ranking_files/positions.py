"""A column for each label, holding its position."""

import numpy as np
import polars as pl

from rankwise.errors import InputError
from rankwise.ranking_files.labels import Matrix
from rankwise.rankings.matrix import Floats, as_rank_matrix
from rankwise.tables import as_ranks
from rankwise.tables.limits import check_labels
from rankwise.wording import listed


def from_positions(cells: pl.DataFrame, zero: str | None, notes: list[str]) -> Matrix:
    """The positions in a column for each label."""
    check_labels(cells.width, "Name fewer columns in `labels`.")
    try:
        numbers = [as_ranks(column).cast(pl.Float64).to_numpy() for column in cells]
    except InputError as error:
        raise InputError(
            f"{error} For columns that name the first label, the second and so on, use `choices`."
        ) from None
    matrix = Matrix(as_rank_matrix(np.column_stack(numbers), "labels"), cells.columns)
    return checked_positions(matrix, zero, notes)


def checked_positions(
    matrix: Matrix, zero: str | None, notes: list[str], ids: pl.Series | None = None
) -> Matrix:
    """Settle what 0 means. Messages call a row by its number, or by its name among the `ids`."""
    Y, labels = matrix.Y, matrix.labels
    if zero is None:
        _check_zeros(matrix, ids, notes)
    if odd := [label for j, label in enumerate(labels) if not _are_positions(Y[:, j], len(labels))]:
        notes.append(
            f"The numbers in {listed(odd)} are not all positions from 1 to {len(labels)}. "
            "Only their order within a row counts, and the lowest comes first."
        )
    return Matrix(np.where(Y == 0, np.nan, Y), labels) if zero == "unlisted" else matrix


def holds_positions(column: pl.Series, n_labels: int) -> bool:
    """Whether every number is a place among that many labels. A tie may share one, as 2.5."""
    is_numeric = column.dtype.is_numeric()
    return is_numeric and _are_positions(column.cast(pl.Float64).to_numpy(), n_labels)


def _are_positions(values: Floats, n_labels: int) -> bool:
    values = values[~np.isnan(values)]
    return bool(((values >= 0) & (values <= n_labels)).all() and (values % 0.5 == 0).all())


def _check_zeros(matrix: Matrix, ids: pl.Series | None, notes: list[str]) -> None:
    """A 0 is the first place if each row has exactly one. Otherwise the user must say."""
    values = matrix.Y
    zeros = (values == 0).sum(axis=1)
    if not zeros.any() or (values < 0).any():
        return
    unusual = (zeros != 1) & ~np.isnan(values).all(axis=1)
    if unusual.any():
        row = int(zeros.argmax())
        where = f"Row {row + 1:,}" if ids is None else f"The {ids.name} {ids[row]!r}"
        raise InputError(
            f"{where} has 0 for {matrix.labels[(values[row] == 0).argmax()]!r}, which "
            'may mean the first place or "unranked". Give `zero="first"` or `zero="unlisted"`.'
        )
    notes.append(
        'Each row has one 0, which counts as its first place. If it means "unranked", give '
        '`zero="unlisted"`.'
    )
