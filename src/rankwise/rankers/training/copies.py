"""Tell copies of a training row from separate rows that happen to be equal.

With a few categorical features, separate rows are often equal, and how often a ranking occurs is
the evidence. With a continuous feature, or with many features, equal rows are copies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankwise.core.arrays import Floats, Mask, Rows

_MAX_CHANCE = 0.05  # Equal rows are copies if fewer rows than this would match them by chance.
_MAX_DISAGREEING = 0.25  # If more of the repeated rows disagree, they are separate observations.
_MIN_DISTINCT = 10  # With fewer distinct rows, their counts may share a divisor by chance.


@dataclass(frozen=True)
class Copies:
    """Three ways to number the rows, each from 0 in order of first appearance."""

    repeats: Rows  # Shared by the k copies of a row, if the whole table is given k times.
    exact: Rows  # Shared by all the copies of a row.
    related: Rows  # Also shared by copies that differ in which labels they leave unknown.

    @classmethod
    def find(cls, X: Floats, Y: Floats, groups: Rows | None) -> Self:
        """Rows of different `groups` are never copies of each other."""
        own = np.arange(len(X))
        if len(np.unique(X[:, 0])) == len(X):
            return cls(own, own, own)
        cells = number_rows(X) if groups is None else number_rows(number_rows(X), groups)
        if cells.max() + 1 == len(X):
            return cls(own, own, own)
        equal = number_rows(cells, np.nan_to_num(Y), np.isnan(Y))
        distinct, counts = first_rows(equal), np.bincount(equal)
        unlikely = np.empty(cells.max() + 1, dtype=bool)
        unlikely[cells[distinct]] = _chance_matches(X[distinct]) < _MAX_CHANCE
        disagree = _disagree(Y[distinct], cells[distinct])

        times = int(np.gcd.reduce(counts))
        if unlikely.mean() <= 0.5 and not (disagree.any() and len(counts) >= _MIN_DISTINCT):
            times = 1
        repeats = number_rows(equal, _occurrences(equal) // times)
        repeated = np.bincount(cells) > times
        copied = repeated & unlikely & ~disagree
        if disagree.sum() > _MAX_DISAGREEING * repeated.sum():
            copied[:] = False
        exact, related = (
            number_rows(np.where(copied[cells], -1 - shared, repeats)) for shared in (equal, cells)
        )
        return cls(repeats, exact, related)


def number_rows(*columns: np.ndarray) -> Rows:
    """Give equal rows the same number, from 0 in order of first appearance."""
    table = np.ascontiguousarray(np.column_stack(columns) + 0.0)  # The sum turns -0.0 into 0.0.
    keys = table.view(f"V{table.shape[1] * table.itemsize}") if table.shape[1] > 1 else table
    _, first, numbers = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return first.argsort().argsort()[numbers]


def first_rows(numbers: Rows) -> Rows:
    """The first row that has each number."""
    return np.unique(numbers, return_index=True)[1]


def _occurrences(numbers: Rows) -> Rows:
    """How many earlier rows have the same number."""
    counts = np.bincount(numbers)
    return np.asarray(
        numbers.argsort(kind="stable").argsort() - (counts.cumsum() - counts)[numbers]
    )


def _chance_matches(X: Floats) -> Floats:
    """How many rows would equal each row, if the columns were independent.

    A value's count is that of the other rows. The row itself adds the share of the column's grid
    that is in use, which is 1 for codes and near 0 for continuous values.
    """
    matches = np.full(len(X), float(len(X)))
    for column in _joined_indicators(X):
        values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) > 1:
            step = np.diff(values).min() / np.ptp(values)
            matches *= (counts[which] - 1 + len(values) * step / (1 + step)) / len(X)
        if matches.max() < _MAX_CHANCE:
            break
    return matches


def _joined_indicators(X: Floats) -> Iterator[Floats]:
    """The columns of X, with each run of one-hot columns joined into one column of codes."""
    codes = np.zeros(len(X))
    for column in X.T:
        marked = column > column.min()
        if (column[marked] != column.max()).any():
            yield column
            continue
        if codes[marked].any():
            yield codes
            codes = np.zeros(len(X))
        codes[marked] = codes.max() + 1
    yield codes


def _disagree(Y: Floats, cells: Rows) -> Mask:
    """For each cell, whether two of its rows order some pair of labels differently."""
    found = np.zeros(cells.max() + 1, dtype=bool)
    rows = np.flatnonzero(np.bincount(cells)[cells] > 1)
    rows = rows[cells[rows].argsort()]
    shared, starts = np.unique(cells[rows], return_index=True)
    Y = Y[rows]
    for i in range(Y.shape[1] - 1):
        signs = np.sign(Y[:, i + 1 :] - Y[:, [i]])
        differ = np.fmax.reduceat(signs, starts) > np.fmin.reduceat(signs, starts)
        found[shared] |= differ.any(axis=1)
    return found
