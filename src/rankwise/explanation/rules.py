"""Rules in order of strength, as arrays, and their forms as a frame and as plain data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.explanation.conditions import Condition
from rankwise.explanation.ends import END_NAMES
from rankwise.explanation.measures import MEASURES, gain
from rankwise.explanation.search import Batch
from rankwise.explanation.text import NO_CONDITION, join_conditions
from rankwise.explanation.walk import CONDITIONS, OTHER, OWN


@dataclass(frozen=True)
class Rules:
    conditions: Sequence[Condition]
    sizes: tuple[int, int]
    members: NDArray[np.int32]  # (n, longest): indices into `conditions`, then NO_CONDITION.
    ends: NDArray[np.uint8]  # (n,): 0 for the top, 1 for the bottom.
    counts: NDArray[np.int32]  # (2, n): rows of the top and of the bottom.

    @classmethod
    def of(
        cls, batches: Sequence[Batch], conditions: Sequence[Condition], sizes: tuple[int, int]
    ) -> "Rules":
        """Gather the batches of a search, in their order."""
        n = sum(len(batch.records) for batch in batches)
        longest = max((batch.records.shape[1] - CONDITIONS for batch in batches), default=1)
        members = np.full((n, longest), NO_CONDITION, np.int32)
        ends, counts = np.empty(n, np.uint8), np.empty((2, n), np.int32)
        start = 0
        for batch in batches:
            records, some = batch.records, slice(start, start + len(batch.records))
            for k in range(records.shape[1] - CONDITIONS):
                members[some, k] = records[:, CONDITIONS + k]
            ends[some] = batch.end
            counts[batch.end, some], counts[1 - batch.end, some] = (
                records[:, OWN],
                records[:, OTHER],
            )
            start = some.stop
        return cls(conditions, sizes, members, ends, counts)

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, index: Any) -> "Rules":
        index = np.asarray(index, np.intp)
        return replace(
            self,
            members=self.members.take(index, axis=0),
            ends=self.ends.take(index),
            counts=self.counts.take(index, axis=1),
        )

    def gains(self) -> NDArray[np.int64]:
        """Each rule's gain for its own end, which is never negative."""
        return np.abs(gain(self.counts[0], self.counts[1], *self.sizes))

    def strongest_first(self, measure: str) -> "Rules":
        """Sort by `measure` and then by leverage. Equals keep their order."""
        if not len(self):
            return self
        steps = self.gains() // math.gcd(*self.sizes)
        shortfall = steps.max() - steps
        # NumPy sorts 16-bit keys by radix, several times faster.
        narrow = shortfall.astype(np.min_scalar_type(shortfall.max()))
        rules = self.take(np.argsort(narrow, kind="stable"))
        if measure == "leverage":
            return rules
        own, other = np.where(rules.ends, rules.counts[::-1], rules.counts)
        sizes = np.array(self.sizes)
        strength = MEASURES[measure](own, other, sizes[rules.ends], sizes[1 - rules.ends])
        return rules.take(np.argsort(-strength, kind="stable"))

    def to_frame(self) -> pl.DataFrame:
        text, lengths = join_conditions(self.members, [str(c) for c in self.conditions])
        top, bottom = self.counts.astype(np.int64)
        gains = gain(top, bottom, *self.sizes)
        scale = sum(self.sizes) ** 2
        return pl.DataFrame(
            {
                "end": pl.Series(END_NAMES).gather(self.ends.astype(np.uint32)),
                "rule": text,
                "length": lengths,
                "count_top": top,
                "coverage_top": top / self.sizes[0],
                "leverage_top": gains / scale,
                "count_bottom": bottom,
                "coverage_bottom": bottom / self.sizes[1],
                "leverage_bottom": gains / -scale + 0.0,  # Adding zero turns -0.0 into 0.0.
            }
        )

    def to_dicts(self) -> list[dict[str, Any]]:
        plain = [condition.to_dict() for condition in self.conditions]
        sql = [condition.sql() for condition in self.conditions]
        rows = self.to_frame().drop("length").iter_rows(named=True)
        found = []
        for row, padded in zip(rows, self.members.tolist(), strict=True):
            members = sorted(k for k in padded if k != NO_CONDITION)
            head = {"end": row["end"], "rule": row["rule"]}
            head["sql"] = " AND ".join([sql[k] for k in members])
            head["conditions"] = [plain[k].copy() for k in members]
            found.append(head | row)
        return found
