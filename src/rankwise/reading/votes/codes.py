"""A long column as its few distinct cells and a code for each row, so text is handled only once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.errors import InputError
from rankwise.reading.cells.text import is_text
from rankwise.reading.rankings.labels import as_labels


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
        if not isinstance(text.dtype, pl.Enum):
            text = text.cast(pl.Categorical(pl.Categories.random()))
        codes = text.to_physical().to_numpy().astype(np.int64)
        examples = np.full(codes.max() + 1, -1)
        examples[codes] = np.arange(len(codes))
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


def _empty_error(name: str, row: int, needed: str) -> InputError:
    return InputError(f"Column {name!r} is empty in row {row + 1:,}. {needed}")
