"""The result of `leaderboard`."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.aggregation.plackett_luce import PlackettLuce
from rankwise.core.arrays import Floats
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.shapes import count, finite, share
from rankwise.core.state import Array, State, restore
from rankwise.leaderboards.ranges import Margins
from rankwise.report import leaderboard as views
from rankwise.report.base import FrameResult

_POSITIONS = ("position_low", "position_high")
_STRENGTHS = ("strength", "strength_low", "strength_high")
_RESULTS = ("wins", "losses", "ties")
_SETTINGS = {
    "confidence": share,
    "prior": finite,
    "n_rankings": finite,
    "n_groups": (count, type(None)),
    "is_pairs": bool,
}
_LAYOUT = {
    **_SETTINGS,
    "labels": [str],
    "notes": [dict],
    "positions": Array("int64", "m2"),
    "strengths": Array("float64", "m3"),
    "pairs": Array("int64", "p2"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Leaderboard(FrameResult):
    """Labels in the order of their strength. Print it for a table. A notebook shows the report.

    Attributes:
        table: label, position, position_low, position_high, strength, strength_low, strength_high,
            n_rankings: a row for each label, best first. `position_low` is its best possible
            position, and `n_rankings` counts the votes or rankings that hold it.
        wins: label, other, wins, losses, ties: a row for each two labels that met, with the one
            that stands higher as `label`. Survey weights are scaled to a mean of 1 here.
        notes: What was assumed, and what looks wrong.
        confidence: The level of the intervals.
        prior: The prior that was used, which is 0 unless it was given or needed.
        n_rankings: The number of votes or rankings, by their counts if they have any.
        n_groups: The number of groups, or None if the votes count as independent.
        is_pairs: Whether every ranking is a vote between two labels.

    Examples:
        >>> import rankwise
        >>> board = rankwise.leaderboard([[1, 2], [2, 1]], labels=["a", "b"], weight=[30, 10],
        ...                              weight_kind="counts")
        >>> board.wins.rows()
        [('a', 'b', 30, 10, 0)]
        >>> board.pairwise().round(2).tolist()
        [[0.5, 0.75], [0.25, 0.5]]
        >>> page = board.to_html("leaderboard.html")
    """

    table: pl.DataFrame
    wins: pl.DataFrame
    effects: pl.DataFrame = field(default_factory=pl.DataFrame)
    _margins: Margins | None = None
    notes: tuple[Note, ...]
    confidence: float
    prior: float
    n_rankings: float
    n_groups: int | None
    is_pairs: bool
    _is_loaded: bool = False

    @property
    def labels(self) -> list[str]:
        """The labels, best first."""
        return self.table["label"].to_list()

    def pairwise(self) -> Floats:
        """`P[i, j]`, the probability that the label in row i of `table` beats the one in row j."""
        return PlackettLuce(self.table["strength"].to_numpy()).pairwise()

    def _data(self) -> dict[str, Any]:
        return self._content(self.wins)

    def _page(self) -> str:
        compared = pl.col("other").is_in(self.labels[: views.MAX_COMPARED])
        return views.to_page(self._content(self.wins.filter(compared)), self._shared_notes())

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(self._content(self.wins.clear()), screen)

    def _content(self, wins: pl.DataFrame) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return {**settings, "table": self.table.to_dicts(), "wins": wins.to_dicts()}

    def _without_rows(self) -> Self:
        return replace(self, notes=tuple(self._shared_notes()))

    def _to_state(self) -> State:
        places = pl.col("label", "other").cast(pl.Enum(self.labels)).to_physical().cast(pl.Int64)
        return {
            **{name: getattr(self, name) for name in _SETTINGS},
            "labels": self.labels,
            "notes": note_records(self.notes),
            "positions": self.table.select(_POSITIONS).to_numpy(),
            "strengths": self.table.select(_STRENGTHS).to_numpy(),
            "held": self.table["n_rankings"].to_numpy(),
            "pairs": self.wins.select(places).to_numpy(),
            "results": self.wins.select(_RESULTS).to_numpy(),
        }

    @classmethod
    def _rebuilt(cls, state: State) -> Self:
        counts = {
            name: Array("int64" if np.asarray(state[name]).dtype.kind == "i" else "float64", axes)
            for name, axes in (("held", "m"), ("results", "p3"))
        }
        m = len(state["labels"])
        state = restore(state, _LAYOUT | counts, {"m": m})
        labels, positions, pairs = pl.Series(state["labels"]), state["positions"], state["pairs"]
        if m < 2 or labels.n_unique() < m or ((positions < 1) | (positions > m)).any():
            raise ValueError("its labels or their positions are not valid")
        is_pair = (pairs[:, 0] >= 0) & (pairs[:, 0] < pairs[:, 1]) & (pairs[:, 1] < m)
        if not is_pair.all() or (state["results"] < 0).any() or not state["results"].any(1).all():
            raise ValueError("its table of wins is not valid")
        table = {
            "label": labels,
            "position": np.arange(1, m + 1),
            **dict(zip(_POSITIONS, positions.T, strict=True)),
            **dict(zip(_STRENGTHS, state["strengths"].T, strict=True)),
            "n_rankings": state["held"],
        }
        wins = {
            "label": labels.gather(pairs[:, 0]),
            "other": labels.gather(pairs[:, 1]),
            **dict(zip(_RESULTS, state["results"].T, strict=True)),
        }
        return cls(
            table=pl.DataFrame(table),
            wins=pl.DataFrame(wins),
            notes=notes_from_records(state["notes"]),
            _is_loaded=True,
            **{name: state[name] for name in _SETTINGS},
        )
