"""The conditions that one end's search can choose from, and the rows that meet each of them.

A set of rows is a Python integer with a bit for each row, which is quick to combine and to hash.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.explanation.search.p_values import log_factorials
from rankwise.explanation.summary.bin_counts import BinCounter
from rankwise.explanation.summary.bins import BinnedColumn, SearchRows, bin_table
from rankwise.explanation.summary.objective import size_of, units_of
from rankwise.explanation.summary.scan import MISSING, best_bins
from rankwise.rules.bitsets import Bits
from rankwise.rules.conditions import Condition, Interval

_COPY, _COPY_ROWS = 0.95, 1_000  # The correlation of near copies, and the rows to measure it on.

Part = tuple[int, int]  # A condition: the index of a binned column, and a bit for each bin.
Draft = tuple[Part, ...]  # A rule, with its parts sorted.
Drafts = tuple[Draft, ...]  # A summary.


class Known(NamedTuple):
    condition: Condition
    rows: int
    units: float
    size: int


class Grid(dict[Part, Known]):
    """Gives what is `Known` of a part, which is worked out when it is first asked for."""

    def __init__(self, rows: SearchRows, end: int, columns: list[BinnedColumn]) -> None:
        self.columns = columns
        self.index, self.n_own, self.weight = rows.of_end(end)
        self.every, self.own = (1 << len(self.index)) - 1, (1 << self.n_own) - 1
        self.other_end = as_rows(rows.sides[self.index] == 1 - end)
        names, self.groups = np.unique_inverse(rows.groups[self.index])
        self.n_groups = len(names)
        self._by_column = np.array([column.codes for column in columns]).take(self.index, axis=1)
        self._layout = np.array([(c.choice, c.n_bins, not c.is_derived) for c in columns], np.int64)
        self._units = np.array([units_of(column.template) for column in columns])
        self.log_factorials = log_factorials(3 * len(self.index))  # Enough for a resample.
        self._n_copies: dict[frozenset[int], int] = {}
        self._ranks: dict[int, Floats] = {}
        self._n_bytes = -(-len(self.index) // 64) * 8
        self._counted: tuple[Integers, BinCounter] | None = None  # For the columns last scanned.

    def __missing__(self, part: Part) -> Known:
        column, bins = part
        condition = self.columns[column].condition(bins)
        rows = as_rows(bin_table(bins).take(self._by_column[column]))
        self[part] = known = Known(condition, rows, units_of(condition), size_of(condition))
        return known

    def counts(self, rows: int) -> tuple[int, int]:
        """How many are in the end, and how many outside it."""
        own = (rows & self.own).bit_count()
        return own, rows.bit_count() - own

    def size(self, draft: Draft) -> int:
        return sum([self[part].size for part in draft])

    def as_words(self, rows: int) -> Bits:
        return np.frombuffer(bytearray(rows.to_bytes(self._n_bytes, "little")), np.uint64)

    def n_copies(self, columns: frozenset[int]) -> int:
        """How many pairs of these columns put the rows in nearly the same order, or its reverse."""
        if columns not in self._n_copies:
            if len(columns) == 2:
                one, other = map(self._standard_bins, columns)
                found = int(abs((one * other).sum()) >= _COPY)
            else:
                found = sum(self.n_copies(frozenset(two)) for two in combinations(columns, 2))
            self._n_copies[columns] = found
        return self._n_copies[columns]

    def _standard_bins(self, column: int) -> Floats:
        """Of some rows, with mean 0 and length 1. All 0 unless it is a plain ordered column."""
        if column not in self._ranks:
            bins = self._by_column[column, :: len(self.index) // _COPY_ROWS + 1].astype(float)
            known = (bins != MISSING) & (type(self.columns[column].template) is Interval)
            bins = (bins - bins[known].sum() / max(known.sum(), 1)) * known
            self._ranks[column] = bins / max(np.sqrt((bins**2).sum()), 1e-9)
        return self._ranks[column]

    def scan(
        self,
        rows: int,
        columns: Integers,
        terms: tuple[float, float, float, float, float],
        most_values: int,
    ) -> tuple[Floats, Bits]:
        """As `best_bins`: for each of the `columns`, a score and the bins that reach it."""
        scores, chosen = np.empty(len(columns)), np.empty(len(columns), np.uint64)
        if self._counted is None or self._counted[0] is not columns:
            self._counted = columns, BinCounter(self._by_column[columns].T, self.n_own)
        counts = self._counted[1].count(self.as_words(rows))
        best_bins(counts, columns, self._layout, self._units, terms, most_values, scores, chosen)
        return scores, chosen


def as_rows(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")
