"""The sample's columns, and the rows that meet a condition, each computed once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Mask
from rankwise.explanation.binning.attributes import encode
from rankwise.rules.conditions import Bounded, Condition
from rankwise.rules.matching import is_plain_number

_N_KEPT = 12  # Columns whose cells are kept, of those last named.


class SampleColumns:
    """A column is prepared when a condition first names it."""

    def __init__(self, table: pl.DataFrame, rows: NDArray[np.intp]) -> None:
        self.table, self.rows = table, rows
        self._index = pl.Series(rows).cast(pl.get_index_type())
        self._recent = lru_cache(_N_KEPT)(partial(_gathered, table, self._index))
        self._masks: dict[Condition, Mask] = {}
        self._rising: dict[Condition, tuple[NDArray[np.intp], NDArray[Any]]] = {}
        self._n_values: dict[tuple[str, ...], int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """An explanation can be pickled, but a cache of a function cannot."""
        return SampleColumns, (self.table, self.rows)

    def get(self, name: str) -> pl.Series:
        return _gathered(self.table, self._index, name)

    def n_values(self, condition: Condition) -> int:
        """The number of distinct values of its subject, where missing counts as one."""
        key = condition.subject, *condition.columns
        if key not in self._n_values:
            self._n_values[key] = _count_values(condition.subject_values(self.frame(condition)))
        return self._n_values[key]

    def meets(self, condition: Condition) -> Mask:
        if condition not in self._masks:
            self._masks[condition] = condition.select(self.frame(condition))
        return self._masks[condition]

    def meets_all(self, conditions: Sequence[Condition], among: Mask | None = None) -> Mask:
        mask = np.ones(len(self.rows), bool) if among is None else among.copy()
        for condition in conditions:
            mask &= self.meets(condition)
        return mask

    def rising(self, condition: Bounded) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The rows in which its subject has a value, sorted by it, and those values."""
        key = replace(condition, low=None, high=None)
        if key not in self._rising:
            values, missing, _ = encode(key.subject_values(self.frame(key)), categorical=False)
            rows = np.arange(len(values)) if missing is None else np.flatnonzero(~missing)
            rows = rows[np.argsort(values[rows])]
            self._rising[key] = rows, values[rows]
        return self._rising[key]

    def frame(self, condition: Condition) -> pl.DataFrame:
        """The columns that it reads."""
        return pl.DataFrame(list(map(self._recent, condition.columns)))


def _count_values(column: pl.Series) -> int:
    """`column.n_unique()`. NumPy sorts a long column of numbers faster than polars hashes it."""
    if not is_plain_number(column.dtype):
        return column.n_unique()
    rising = np.sort(column.drop_nulls().to_numpy())
    rising = rising[: rising.searchsorted(rising[-1]) + 1] if len(rising) else rising  # One NaN.
    return int(np.count_nonzero(rising[1:] != rising[:-1])) + bool(len(rising)) + column.has_nulls()


def _gathered(table: pl.DataFrame, rows: pl.Series, name: str) -> pl.Series:
    return table[name].rechunk()[rows]
