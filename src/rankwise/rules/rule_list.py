"""Rules in order of strength, as one array, and their forms as a frame and as plain data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers
from rankwise.core.kernels import kernel
from rankwise.explanation.ends.sizes import END_NAMES
from rankwise.explanation.search.strongest import Batch
from rankwise.explanation.search.walk import CONDITIONS, OTHER, OWN
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import MEASURES, gain
from rankwise.rules.rule_text import join_conditions

NO_CONDITION = 2**31 - 1  # Pads the members of a short rule.

# The columns of `Rules.table`. Columns 0 and 1 count a rule's rows in the top and in the bottom.
_END, _LENGTH, _MEMBERS = 2, 3, 4


@dataclass(frozen=True)
class Rules:
    conditions: Sequence[Condition]
    sizes: tuple[int, int]
    table: Int32s
    p_adjusted: Floats  # All 1 until the rules are tested.

    @classmethod
    def single(
        cls,
        conditions: Sequence[Condition],
        end: int,
        counts: Any,
        sizes: tuple[int, int],
        p_adjusted: float,
    ) -> "Rules":
        row = [counts[0], counts[1], end, len(conditions), *range(len(conditions))]
        return cls(conditions, sizes, np.array([row], np.int32), np.array([p_adjusted]))

    @classmethod
    def ranked(
        cls,
        batches: Sequence[Batch],
        conditions: Sequence[Condition],
        sizes: tuple[int, int],
        measure: str = "leverage",
    ) -> "Rules":
        """Sort the rules of a search by `measure`, then by leverage. Equals keep their order."""
        n = sum(len(batch.records) for batch in batches)
        longest = max((batch.records.shape[1] - CONDITIONS for batch in batches), default=1)
        rules = cls(
            conditions, sizes, np.empty((n, _MEMBERS + longest), np.int32), np.broadcast_to(1.0, n)
        )
        if not n:
            return rules

        keys = np.concatenate([batch.gains(sizes, math.gcd(*sizes)) for batch in batches])
        if keys.max() > 16 * n:  # Too sparse to count as they are.
            keys = np.unique(keys, return_inverse=True)[1]
        free = n - np.cumsum(np.bincount(keys))
        start = 0
        for batch in batches:
            _place(batch.records, batch.end, keys[start:], free, rules.table)
            start += len(batch.records)
        if measure == "leverage":
            return rules
        return rules.take(np.argsort(-rules._strength(measure), kind="stable"))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def counts(self) -> Int32s:
        """(2, n): each rule's rows in the top and in the bottom."""
        return self.table[:, :2].T

    @property
    def ends(self) -> Int32s:
        """(n,): 0 for a rule of the top, 1 for one of the bottom."""
        return self.table[:, _END]

    @property
    def members(self) -> Int32s:
        """(n, longest): rising indices into `conditions`, then NO_CONDITION."""
        return self.table[:, _MEMBERS:]

    def take(self, index: Any) -> "Rules":
        index = np.asarray(index, np.intp)
        return replace(
            self, table=self.table.take(index, axis=0), p_adjusted=self.p_adjusted[index]
        )

    def is_sound(self) -> bool:
        """Whether the kernels can read it safely, as they must a table from a file."""
        table = self.table
        if table.dtype != np.int32 or table.ndim != 2 or table.shape[1] <= _MEMBERS:
            return False
        lengths, members = table[:, _LENGTH, None], self.members
        used = np.arange(members.shape[1]) < lengths
        return bool(
            self.p_adjusted.shape == (len(table),)
            and table.min(initial=0) >= 0
            and self.ends.max(initial=0) <= 1
            and ((lengths >= 1) & (lengths <= members.shape[1])).all()
            and (members[used] < len(self.conditions)).all()
        )

    def gains(self) -> Integers:
        """Each rule's gain for its own end, which is never negative."""
        return np.abs(gain(self.counts[0], self.counts[1], *self.sizes))

    def _strength(self, measure: str) -> Any:
        own, other = np.where(self.ends, self.counts[::-1], self.counts)
        sizes = np.array(self.sizes)
        return MEASURES[measure](own, other, sizes[self.ends], sizes[1 - self.ends])

    def to_frame(self) -> pl.DataFrame:
        whole, shares = np.empty((3, len(self)), np.int64), np.empty((4, len(self)))
        ends = np.empty(len(self), np.uint32)
        _spread(self.table, *self.sizes, ends, whole, shares)
        texts = [str(condition) for condition in self.conditions]
        return pl.DataFrame(
            {
                "end": pl.Series(END_NAMES).gather(ends),
                "rule": join_conditions(self.table, _MEMBERS, whole[2], texts),
                "length": whole[2],
                "count_top": whole[0],
                "coverage_top": shares[0],
                "leverage_top": shares[2],
                "count_bottom": whole[1],
                "coverage_bottom": shares[1],
                "leverage_bottom": shares[3],
                "p_adjusted": self.p_adjusted,
            }
        )

    def to_dicts(self) -> list[dict[str, Any]]:
        plain = [condition.to_dict() for condition in self.conditions]
        sql = [condition.sql() for condition in self.conditions]
        rows = self.to_frame().iter_rows(named=True)
        found = []
        for row, padded in zip(rows, self.members.tolist(), strict=True):
            members = padded[: row.pop("length")]
            head = {"end": row["end"], "rule": row["rule"]}
            head["sql"] = " AND ".join([sql[k] for k in members])
            head["conditions"] = [plain[k].copy() for k in members]
            found.append(head | row)
        return found


@kernel
def _place(records: Int32s, end: int, keys: Integers, free: Integers, table: Int32s) -> None:
    """A counting sort: write each record to the next free row of its key, with rising members."""
    length = records.shape[1] - CONDITIONS
    for r in range(len(records)):
        row = free[keys[r]]
        free[keys[r]] += 1
        table[row, end], table[row, 1 - end] = records[r, OWN], records[r, OTHER]
        table[row, _END], table[row, _LENGTH] = end, length
        for i in range(length):
            member, smaller = records[r, CONDITIONS + i], 0
            for j in range(length):
                smaller += records[r, CONDITIONS + j] < member
            table[row, _MEMBERS + smaller] = member
        for column in range(_MEMBERS + length, table.shape[1]):
            table[row, column] = NO_CONDITION


@kernel
def _spread(
    table: Int32s,
    n_top: int,
    n_bottom: int,
    ends: NDArray[np.uint32],
    whole: Integers,
    shares: Floats,
) -> None:
    """Fill the numeric columns in one pass: counts and length, then coverages and leverages."""
    scale = (n_top + n_bottom) * (n_top + n_bottom)
    for r in range(len(table)):
        top, bottom = table[r, 0], table[r, 1]
        for_top = top * n_bottom - bottom * n_top
        ends[r] = table[r, _END]
        whole[0, r], whole[1, r], whole[2, r] = top, bottom, table[r, _LENGTH]
        shares[0, r], shares[1, r] = top / n_top, bottom / n_bottom
        shares[2, r], shares[3, r] = for_top / scale, -for_top / scale
