"""A long column as its few distinct cells and a code for each row, so text is handled only once."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.errors import InputError
from rankwise.reading.cells.text import is_text
from rankwise.reading.rankings.labels import as_labels

_SAMPLE = 10_000


@dataclass(frozen=True)
class Coded:
    """Row `r` of the column `name` holds `cells[codes[r]]`. Two codes may have the same text."""

    name: str
    cells: list[str]
    codes: Integers

    @classmethod
    def of(cls, column: pl.Series, needed: str) -> Self:
        """An empty cell is an error, and `needed` ends its message."""
        text = column if is_text(column.dtype) else as_labels(column)
        if text.has_nulls():
            raise _empty_error(column.name, text.is_null().arg_true()[0], needed)
        if not isinstance(text.dtype, pl.Enum | pl.Categorical):
            text = text.cast(pl.Categorical(pl.Categories.random()))
        codes = text.to_physical().to_numpy().astype(np.int64)
        examples = _example_rows(codes)
        if (examples < 0).any():
            codes, examples = (np.cumsum(examples >= 0) - 1)[codes], examples[examples >= 0]
        cells = as_labels(text.gather(examples))
        if cells.has_nulls():
            raise _empty_error(column.name, int(cells.is_null().to_numpy()[codes].argmax()), needed)
        return cls(column.name, cells.to_list(), codes)

    def looked_up(self, numbers: dict[str, int]) -> Integers:
        """The number of each row's cell, or -1 if it has none."""
        return np.array([numbers.get(cell, -1) for cell in self.cells], np.int64)[self.codes]

    def at(self, row: int) -> str:
        return self.cells[self.codes[row]]  # type: ignore[no-any-return]


def as_categories(column: Any) -> Any:
    """A pandas column of Python strings as categories. Any other column is returned as it is.

    That is several times faster than converting each string to polars.
    """
    import pandas as pd

    holds_objects = column.dtype == object or getattr(column.dtype, "storage", None) == "python"
    if column.empty or not holds_objects:
        return column
    cells, rows = np.asarray(column), slice(None)
    # Equal cells are often one object, as after read_csv. Its address is then quickest to compare.
    addresses = np.frombuffer(cells.tobytes(), np.intp)
    if len(pd.unique(addresses[:_SAMPLE])) < _SAMPLE // 2:
        rows = pd.factorize(addresses, size_hint=_SAMPLE)[0]
        cells = cells[_example_rows(rows)]
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells))
    except TypeError:  # A cell such as a list cannot be hashed.
        return column
    if set(map(type, numbers)) != {str}:
        return column
    return pd.Categorical.from_codes(codes[rows], pd.Index(list(numbers), dtype=object))


def _example_rows(codes: Integers) -> Integers:
    """For each code, a row that has it, or -1 if none does."""
    examples = np.full(codes.max() + 1, -1)
    examples[codes] = np.arange(len(codes))
    return examples


def _empty_error(name: str, row: int, needed: str) -> InputError:
    return InputError(f"Column {name!r} is empty in row {row + 1:,}. {needed}")
