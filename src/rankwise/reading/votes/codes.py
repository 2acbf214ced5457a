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
_N_SLOTS = 2**18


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
        distinct, codes = _code_text(text) if text.dtype == pl.String else _code_categories(text)
        cells = as_labels(distinct)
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
    examples = _example_rows(codes)
    if (examples < 0).any():
        codes, examples = (np.cumsum(examples >= 0) - 1)[codes], examples[examples >= 0]
    return column.gather(examples), codes


def _example_rows(codes: Integers) -> Integers:
    """For each code, a row that has it, or -1 if none does."""
    examples = np.full(codes.max() + 1, -1)
    examples[codes] = np.arange(len(codes))
    return examples


def _empty_error(name: str, row: int, needed: str) -> InputError:
    return InputError(f"Column {name!r} is empty in row {row + 1:,}. {needed}")
