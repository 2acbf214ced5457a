"""A long column as its few distinct cells and a code for each row, so text is handled only once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Mask
from rankwise.core.errors import InputError
from rankwise.reading.cells.text import is_text
from rankwise.reading.rankings.labels import as_labels

_SAMPLE = 10_000
_N_SLOTS = 2**18


@dataclass(frozen=True)
class Coded:
    """Row `r` of the column `name` holds `cells[codes[r]]`. Two codes may have the same text."""

    name: str
    cells: list[str]
    codes: Integers

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """An empty cell becomes ""."""
        text = column if is_text(column.dtype) else as_labels(column)
        if text.has_nulls():
            text = text.cast(pl.String).fill_null("")
        distinct, codes = _code_text(text) if text.dtype == pl.String else _code_categories(text)
        return cls(column.name, as_labels(distinct).fill_null("").to_list(), codes)

    def check_filled(self, advice: str, rows: Mask | bool = True) -> None:
        if "" in self.cells and (empty := (self.looked_up({"": 0}) == 0) & rows).any():
            raise InputError(f"{self.name!r} is empty in row {empty.argmax() + 1:,}. {advice}")

    def looked_up(self, numbers: dict[str, int], absent: int = -1, dtype: type = np.int64) -> Any:
        """The number of each row's cell."""
        return np.array([numbers.get(cell, absent) for cell in self.cells], dtype).take(self.codes)

    def at(self, row: int) -> str:
        return self.cells[self.codes[row]]  # type: ignore[no-any-return]


def _code_text(text: pl.Series) -> tuple[pl.Series, Integers]:
    """Guess each row's cell by its hash among those of a sample, and code the wrong guesses anew.

    That takes two thirds as long as a cast to categories.
    """
    common = text.gather_every(len(text) // _SAMPLE + 1).unique(maintain_order=True)
    common = common.filter(pl.Series(_slots(common)).is_first_distinct())
    guesses = np.zeros(_N_SLOTS, np.int64)
    guesses[_slots(common)] = np.arange(len(common))
    codes = guesses[_slots(text)]
    is_wrong = common.gather(codes) != text
    if not is_wrong.any():
        return common, codes
    rare, places = _code_categories(
        text.filter(is_wrong).cast(pl.Categorical(pl.Categories.random()))
    )
    codes[is_wrong.to_numpy()] = len(common) + places
    return pl.concat([common, rare.cast(pl.String)]), codes


def _slots(text: pl.Series) -> Integers:
    return text.hash().to_numpy().view(np.int64) & (_N_SLOTS - 1)


def _code_categories(column: pl.Series) -> tuple[pl.Series, Integers]:
    """The categories that occur, and the place of each row's among them."""
    codes = column.to_physical().to_numpy().astype(np.int64)
    examples = np.full(codes.max() + 1, -1)  # For each code, a row that has it.
    examples[codes] = np.arange(len(codes))
    if (examples < 0).any():
        codes, examples = (np.cumsum(examples >= 0) - 1)[codes], examples[examples >= 0]
    return column.gather(examples), codes
