"""Cells that no training row prepared a model for: a new category, or a first gap in a column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.state import Array, Part, Sizes
from rankwise.features.encoder import Encoder
from rankwise.rankers.engines.extent import no_surer_than
from rankwise.rankers.engines.pooling import sorted_and_pooled

_N_TYPICAL = 12
_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class UnseenCells(Part):
    """The encoder gives such a cell a *blank*: the column's mean, or no category at all.

    A model takes a blank at face value. What it should expect is the mean of its predictions over
    the values that the cell might stand for, which differs only if the column matters.
    """

    blank: Floats  # Each feature's value in a blank cell.
    columns: Integers  # The column that each feature comes from.
    watched: Mask  # The features of the columns that are blank in no training row.
    typical: Floats  # Values of each column, evenly spread over its distribution, and shuffled.

    _layout: ClassVar = {
        "blank": Array("float64", "d"),
        "columns": Array("int64", "d"),
        "watched": Array("bool", "d"),
        "typical": Array("float64", "kd"),
    }

    @classmethod
    def of(cls, X: Floats, encoder: Encoder) -> Self:
        widths = [column.width for column in encoder.columns]
        columns = np.repeat(np.arange(np.count_nonzero(widths)), [w for w in widths if w])
        blank, typical = np.zeros(X.shape[1]), np.zeros((_N_TYPICAL, X.shape[1]))
        sample, rng = X[:: -(-len(X) // _SAMPLE_ROWS)], np.random.default_rng(0)
        quantiles = ((np.arange(_N_TYPICAL) + 0.5) / _N_TYPICAL * len(sample)).astype(np.intp)
        for column, stop in zip(encoder.columns, np.cumsum(widths), strict=True):
            if column.width:
                features = slice(stop - column.width, stop)
                blank[features.start] = column.fill
                rows = np.lexsort(sample[:, features].T)[rng.permutation(quantiles)]
                typical[:, features] = sample[rows, features]
                if column.kind != "text":
                    values = sample[:, features.start]
                    pooled = sorted_and_pooled(values[:, None])[:, 0]
                    typical[:, features.start] = pooled[np.sort(values).searchsorted(values[rows])]
        watched = ~_all_in_column(blank == X, columns).any(axis=0) & (np.ptp(X, axis=0) > 0)
        return cls(blank, columns, watched, typical)

    def find(self, X: Floats) -> Mask:
        """For each row, the features that come from an unseen cell."""
        return _all_in_column(self.blank == X, self.columns) & self.watched

    def averaged(
        self, pairwise: Floats, X: Floats, unseen: Mask, predict: Callable[[Floats], Floats]
    ) -> Floats:
        """No row is surer than the mean over typical values for its `unseen` cells."""
        rows = np.flatnonzero(unseen.any(axis=1))
        if len(rows):
            total = sum(predict(np.where(unseen[rows], values, X[rows])) for values in self.typical)
            pairwise = pairwise.copy()
            pairwise[rows] = no_surer_than(pairwise[rows], np.asarray(total) / len(self.typical))
        return pairwise

    def _check(self, sizes: Sizes) -> None:
        steps = np.diff(self.columns, prepend=-1)
        if not sizes["k"] or steps[0] != 1 or not np.isin(steps, (0, 1)).all():
            raise ValueError("its typical values are not valid")


def _all_in_column(holds: Mask, columns: Integers) -> Mask:
    """For each row and feature, whether `holds` is true of all the features of that column."""
    if columns[-1] + 1 == len(columns):
        return holds
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    return np.asarray(np.logical_and.reduceat(holds, starts, axis=1)[:, columns])
