"""One rule: the conditions that a row must all meet, and how many rows of each end do."""

import math
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from rankwise.core.arrays import Mask
from rankwise.core.shapes import check_shape, count, number, share
from rankwise.rules.conditions import Condition, meets_all
from rankwise.rules.measures import END_NAMES
from rankwise.rules.stored_columns import AS_READ, Stored

FRAGILE = 0.5  # A stability below this.

_OPTIONAL = ("share_all", "precision", "outcome_rate", "stability")
_STATE = {
    "end": lambda end: type(end) is str and end in END_NAMES,
    "conditions": lambda conditions: type(conditions) is list and len(conditions) > 0,
    "count_top": count,
    "count_bottom": count,
    "p_adjusted": number,
    "share_all?": share,
    "precision?": share,
    "outcome_rate?": number,
    "stability?": share,
}


@dataclass(frozen=True)
class Rule:
    """Pairs hold the top first. The last four figures are None unless they were measured."""

    end: int  # 0 for a rule of the top, and 1 for a rule of the bottom.
    conditions: tuple[Condition, ...]
    counts: tuple[int, int]  # The rows of each end that meet it,
    sizes: tuple[int, int]  # out of this many.
    p_adjusted: float
    share_all: float | None = None  # The share of all rows that meet it.
    precision: float | None = None  # The share of those rows that are in its end.
    outcome_rate: float | None = None  # Their mean outcome. NaN if none of them has an outcome.
    stability: float | None = None  # The share of resamples that choose it again.

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    @property
    def is_fragile(self) -> bool:
        """Whether most resamples would not choose it again. False if that was not measured."""
        return self.stability is not None and self.stability < FRAGILE

    def sql(self, stored: Stored = AS_READ) -> str:
        return " AND ".join(condition.sql(stored) for condition in self.conditions)

    def select(self, frame: pl.DataFrame) -> Mask:
        """Which rows of `frame` meet every condition."""
        return meets_all(self.conditions, frame)

    def coverage(self, end: int) -> float:
        """The share of an end that meets it."""
        return self.counts[end] / self.sizes[end]

    def leverage(self, end: int) -> float:
        gain = self.counts[end] * self.sizes[1 - end] - self.counts[1 - end] * self.sizes[end]
        return gain / sum(self.sizes) ** 2

    def to_dict(self, stored: Stored = AS_READ) -> dict[str, Any]:
        """As `Explanation.to_dict` gives it, which is valid JSON."""
        plain: dict[str, Any] = {"end": END_NAMES[self.end], "rule": str(self)}
        plain["sql"] = self.sql(stored)
        plain["conditions"] = [condition.to_dict(stored) for condition in self.conditions]
        for end, name in enumerate(END_NAMES):
            plain[f"count_{name}"] = self.counts[end]
            plain[f"coverage_{name}"] = self.coverage(end)
            plain[f"leverage_{name}"] = self.leverage(end)
        measured = {name: None if math.isnan(x) else x for name, x in self._measured().items()}
        return plain | {"p_adjusted": self.p_adjusted} | measured

    def to_state(self) -> dict[str, Any]:
        """As plain data, for a saved file, which holds the sizes of the ends only once."""
        return {
            "end": END_NAMES[self.end],
            "conditions": [condition.to_state() for condition in self.conditions],
            "count_top": self.counts[0],
            "count_bottom": self.counts[1],
            "p_adjusted": self.p_adjusted,
            **self._measured(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], sizes: tuple[int, int]) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, _STATE)
        counts = state["count_top"], state["count_bottom"]
        if counts[0] > sizes[0] or counts[1] > sizes[1]:
            raise ValueError("a rule counts more rows than its ends have")
        conditions = tuple(map(Condition.from_state, state["conditions"]))
        measured = {name: state[name] for name in _OPTIONAL if name in state}
        end = END_NAMES.index(state["end"])
        return cls(end, conditions, counts, sizes, state["p_adjusted"], **measured)

    def _measured(self) -> dict[str, float]:
        return {name: x for name in _OPTIONAL if (x := getattr(self, name)) is not None}
