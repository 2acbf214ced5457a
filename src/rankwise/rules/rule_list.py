"""A long list of rules as one array, and its forms as a frame and as plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, Rows, TwoD
from rankwise.core.kernels import kernel
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import END_NAMES, MEASURES, gain
from rankwise.rules.memory import CHUNK_BYTES, copy_chunk, large_empty
from rankwise.rules.rule import Rule
from rankwise.rules.stored_columns import AS_READ, Stored

NO_CONDITION = 2**31 - 1  # Pads the members of a short rule.

# The columns of `RuleList.table`. Columns 0 and 1 count a rule's rows in the top and in the bottom.
END, LENGTH, MEMBERS = 2, 3, 4

_JOINER = b" and "
_JOINER_SIZE = len(_JOINER)
_ROWS_AT_ONCE = 512  # So that they stay in the cache between two loops.


@dataclass(frozen=True)
class RuleList:
    conditions: Sequence[Condition]
    sizes: tuple[int, int]
    table: Int32s
    p_adjusted: Floats  # All 1 until the rules are tested.

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Rule]:
        for row, p_adjusted in zip(self.table.tolist(), self.p_adjusted.tolist(), strict=True):
            conditions = tuple(self.conditions[k] for k in row[MEMBERS : MEMBERS + row[LENGTH]])
            yield Rule(row[END], conditions, (row[0], row[1]), self.sizes, p_adjusted)

    @property
    def counts(self) -> Int32s:
        """(2, n): each rule's rows in the top and in the bottom."""
        return self.table[:, :2].T

    @property
    def ends(self) -> Int32s:
        """(n,): 0 for a rule of the top, 1 for one of the bottom."""
        return self.table[:, END]

    @property
    def members(self) -> Int32s:
        """(n, longest): rising indices into `conditions`, then NO_CONDITION."""
        return self.table[:, MEMBERS:]

    def take(self, index: Any) -> "RuleList":
        index = np.asarray(index, np.intp)
        return replace(
            self, table=self.table.take(index, axis=0), p_adjusted=self.p_adjusted[index]
        )

    def without_repeats(self, places: Rows) -> Iterator[int]:
        """Skip each rule that adds conditions to an earlier one, and selects the same rows."""
        seen: dict[tuple[int, ...], list[set[int]]] = {}
        for place in places.tolist():
            members = set(self.members[place].tolist()) - {NO_CONDITION}
            alike = seen.setdefault(tuple(self.counts[:, place].tolist()), [])
            if not any(shorter < members for shorter in alike):
                alike.append(members)
                yield place

    def is_sound(self) -> bool:
        """Whether kernels can safely read the table, which may come from a file."""
        table = self.table
        if table.dtype != np.int32 or table.ndim != 2 or table.shape[1] <= MEMBERS:
            return False
        lengths, members = table[:, LENGTH, None], self.members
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

    def strengths(self, measure: str) -> Any:
        own, other = np.where(self.ends, self.counts[::-1], self.counts)
        sizes = np.array(self.sizes)
        return MEASURES[measure](own, other, sizes[self.ends], sizes[1 - self.ends])

    def to_frame(self) -> pl.DataFrame:
        figures = large_empty((7, len(self)), np.float64)
        whole, shares = figures[:3].view(np.int64), figures[3:]
        ends = np.empty(len(self), np.uint32)
        _spread(self.table, *self.sizes, ends, whole, shares)
        return pl.DataFrame(
            {
                "end": pl.Series(END_NAMES)[pl.Series(ends)],
                "rule": _rule_texts(self.table, [str(one) for one in self.conditions]),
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

    def to_dicts(self, stored: Stored = AS_READ) -> list[dict[str, Any]]:
        """`Rule.to_dict` for each rule, but faster, as each condition is spelled only once."""
        plain = [condition.to_dict(stored) for condition in self.conditions]
        sql = [condition.sql(stored) for condition in self.conditions]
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
def _spread(
    table: TwoD[Int32s],
    n_top: int,
    n_bottom: int,
    ends: NDArray[np.uint32],
    whole: TwoD[Integers],
    shares: TwoD[Floats],
) -> None:
    """Fill the numeric columns: counts and length, then coverages and leverages."""
    scale = (n_top + n_bottom) * (n_top + n_bottom)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = range(np.uint64(start), np.uint64(min(start + _ROWS_AT_ONCE, len(table))))
        for r in rows:
            ends[r] = table[r, END]
            whole[0, r], whole[1, r], whole[2, r] = table[r, 0], table[r, 1], table[r, LENGTH]
        for r in rows:  # Without the table, this loop is vectorised.
            top, bottom = whole[0, r], whole[1, r]
            leverage = (top * n_bottom - bottom * n_top) / scale
            shares[0, r], shares[1, r] = top / n_top, bottom / n_bottom
            shares[2, r], shares[3, r] = leverage, 0.0 - leverage


def _rule_texts(table: TwoD[Int32s], texts: list[str]) -> pl.Series:
    """Join the `texts` of each rule's conditions."""
    import nanoarrow

    pieces = [text.encode() + _JOINER for text in texts]
    starts = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    source = np.frombuffer(bytearray().join([*pieces, bytes(CHUNK_BYTES)]), np.uint8)
    offsets = large_empty((len(table) + 1,), np.int64)
    _place_texts(table, starts, offsets)
    out = large_empty((offsets[-1] + _JOINER_SIZE + CHUNK_BYTES,), np.uint8)
    _copy_texts(table, starts, source, out)
    buffers = [None, offsets, out]
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(table), buffers))


@kernel
def _place_texts(table: TwoD[Int32s], starts: Integers, offsets: Integers) -> None:
    """Fill in where each rule's text starts. The text of condition k starts at `starts[k]`."""
    at = offsets[0] = 0
    for r in range(len(table)):
        k = 0
        while k < table[r, LENGTH]:  # LLVM would slow a `for` loop down by vectorising it.
            # Unsigned, so that numba does not test for a negative index.
            piece = np.uint32(table[r, np.uint64(MEMBERS + k)])
            at += starts[piece + np.uint32(1)] - starts[piece]
            k += 1
        at -= _JOINER_SIZE
        offsets[r + 1] = at


@kernel
def _copy_texts(
    table: TwoD[Int32s], starts: Integers, source: NDArray[np.uint8], out: NDArray[np.uint8]
) -> None:
    """It copies whole chunks. The next piece overwrites any bytes that were too many."""
    at = 0
    for r in range(len(table)):
        for k in range(table[r, LENGTH]):
            piece = np.uint32(table[r, np.uint64(MEMBERS + k)])
            start, size = starts[piece], starts[piece + np.uint32(1)] - starts[piece]
            copy_chunk(source, start, out, at)
            copied = CHUNK_BYTES
            while copied < size:
                copy_chunk(source, start + copied, out, at + copied)
                copied += CHUNK_BYTES
            at += size
        at -= _JOINER_SIZE
