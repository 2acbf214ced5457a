"""The result of `leaderboard`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import stdtrit

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.numerics import one_blas_thread
from rankwise.core.options import is_number
from rankwise.core.shapes import count, finite, number, share
from rankwise.core.state import Array, State, restore
from rankwise.core.wording import listed
from rankwise.leaderboards.head_to_head import HeadToHead
from rankwise.leaderboards.planning import plan_votes
from rankwise.leaderboards.ranges import Margins
from rankwise.reading.layout.names import matches
from rankwise.report.figures.base import PlottedResult
from rankwise.report.figures.leaderboard import FIGURES
from rankwise.report.views import leaderboard as views
from rankwise.report.views import leaderboard_page as page
from rankwise.report.views.leaderboard_latex import to_latex

_MAX_PAIRWISE = 10_000  # Labels, whose table then takes 800 MB.
_ELO_POINTS = 400 / np.log(10)  # For one unit of log odds.

_POSITIONS = ("position_low", "position_high")
_STRENGTHS = ("strength", "strength_low", "strength_high")
_RESULTS = ("wins", "losses", "ties")
_EFFECTS = ("effect", "low", "high")
_MARGINS = ("deviations", "freedom", "to_lead", "to_trail")
_OPTIONAL_COLUMNS = {
    "position_unadjusted": count,
    **dict.fromkeys(("mean_position", "mean_score", "elo_low", "elo_high"), (number, type(None))),
    "elo": finite,
}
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
    "columns": {f"{name}?": [shape] for name, shape in _OPTIONAL_COLUMNS.items()},
    "effect_names": [str],
    "effects": Array("float64", "e3"),
    "margins": Array("float64", "m4"),
    "gap_deviations": Array("float64", "gg"),
    "islands": Array("int64", "m"),
    "tests_gaps_together": bool,
    "pinned": (str, type(None)),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Leaderboard(PlottedResult):
    """Labels in the order of their strength. Print it for a table.

    `plot` draws "ranges", "wins" or "critical-difference".

    Attributes:
        table: label, position, position_low, position_high, strength, strength_low, strength_high,
            n_rankings: a row for each label, best first. `position_low` is its best possible
            position, and `n_rankings` counts the votes or rankings that hold it. If anything
            is adjusted, `position_unadjusted` is the position without that. Rankings add
            `mean_position`, scores `mean_score` too, and `elo=` adds elo, elo_low and elo_high.
        effects: name, effect, low, high: a row for the side and for each adjustment, with the log
            odds for one unit of left less right.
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
    effects: pl.DataFrame
    notes: tuple[Note, ...]
    confidence: float
    prior: float
    n_rankings: float
    n_groups: int | None
    is_pairs: bool
    _margins: Margins
    _tests_gaps_together: bool = True  # Whether `_margins` gave the ranges of positions.
    _pinned: str | None = None  # The label whose Elo rating was given.
    _is_loaded: bool = False
    _figures = FIGURES

    @property
    def labels(self) -> list[str]:
        """The labels, best first."""
        return self.table["label"].to_list()

    def pairwise(self) -> Floats:
        """`P[i, j]`, the expected share of points for row i of `table` against row j.

        A tie is half a point, and neither label has the better side or better covariates. For
        rankings and scores without adjustments, it also draws on that pair's own record. `versus`
        gives wins, ties and losses apart.
        """
        if len(self.table) > _MAX_PAIRWISE:
            raise InputError(
                f"A table of all pairs of {len(self.table):,} labels is too large: the limit is "
                f"{_MAX_PAIRWISE:,} labels. Use `versus` for one label's row."
            )
        return self._head_to_head.all_shares()

    def versus(self, label: str) -> pl.DataFrame:
        """How one label fares against each of the others, in the order of `table`.

        Returns:
            other, p_win, p_tie, p_loss, difference, low, high, verdict. The chances are those of
            `label`, and `p_win + p_tie / 2` is its row of `pairwise()`. `difference` is its
            strength less the other's. The intervals allow for making all these comparisons, as
            its range of positions does, and are infinite if no chain of votes joins the two. The
            verdict on `label` is "better" or "worse" if the interval leaves out 0, else "unclear".

        Examples:
            >>> import rankwise
            >>> board = rankwise.leaderboard([[1, 2], [2, 1]], labels=["a", "b"], weight=[30, 10],
            ...                              weight_kind="counts")
            >>> board.versus("b").select("other", "verdict").rows()
            [('a', 'worse')]
        """
        row, strengths = self._row_of(label, "versus"), self._strengths
        gaps, margins = strengths[row] - strengths, self._margins.between(row, strengths)
        chances = zip(("p_win", "p_tie", "p_loss"), self._head_to_head.chances(row), strict=True)
        columns = {
            "other": self.table["label"],
            **dict(chances),
            "difference": gaps,
            "low": gaps - margins,
            "high": gaps + margins,
            "verdict": np.array(["worse", "unclear", "better"])[self._verdicts(row) + 1],
        }
        return pl.DataFrame(columns).filter(pl.int_range(pl.len()) != row)

    def next_votes(self, n: int, *, top: int | None = 1) -> pl.DataFrame:
        """The pairs on which `n` more votes would tell the most. Ask again after each round.

        Args:
            n: The number of votes to share out.
            top: The votes are to show which labels take this many first places. None sharpens the
                whole order.

        Returns:
            left, right, votes, with the busiest pair first. A pair has half its votes each way.

        Examples:
            >>> import rankwise
            >>> board = rankwise.leaderboard([[1, 2, 3], [2, 1, 3], [2, 3, 1]], labels=list("abc"),
            ...                              weight=[50, 45, 5], weight_kind="counts")
            >>> board.next_votes(20).rows()
            [('a', 'b', 10), ('b', 'a', 10)]
        """
        labels = self.table["label"]
        if not (is_number(n, Integral) and 1 <= n <= 10**12):
            raise InputError(f"`next_votes` takes a whole number from 1 to 10**12, not {n!r}.")
        if top is not None and not (is_number(top, Integral) and 1 <= top < len(labels)):
            raise InputError(
                f"`top` takes a whole number from 1 to {len(labels) - 1:,}, not {top!r}. For the "
                "whole order, give `top=None`."
            )
        with one_blas_thread():
            left, right, votes = np.array(plan_votes(self._strengths, self._margins, int(n), top)).T
        return pl.DataFrame({"left": labels[left], "right": labels[right], "votes": votes})

    def to_latex(self) -> str:
        """The whole table, with a caption, for a paper. Its first line names the packages."""
        return to_latex(self._figure_data() | {"table": self.table.to_dicts()})

    def _with_elo(self, elo: float | Mapping[str, float]) -> Self:
        """With ratings that have this mean, or in which one label has this rating.

        The intervals are then those of the gaps to that label, and null if no votes join the two.
        """
        strengths, margins, pinned = self._strengths, self._margins, None
        if isinstance(elo, Mapping):
            [(label, rating)] = elo.items()
            row = self._row_of(label, "elo")
            freedom = np.minimum(margins.freedom, margins.freedom[row])
            half = -stdtrit(freedom, (1 - self.confidence) / 2) * margins.deviations_from(row)
            half = np.where(margins.islands == margins.islands[row], half, np.nan)
            half[row], pinned = 0, self.table["label"][row]
            ratings = rating + _ELO_POINTS * (strengths - strengths[row])
        else:
            half = self.table["strength_high"].to_numpy() - strengths
            ratings = elo + _ELO_POINTS * strengths
        half = _ELO_POINTS * half
        columns = {"elo": ratings, "elo_low": ratings - half, "elo_high": ratings + half}
        table = self.table.hstack(pl.DataFrame(columns, nan_to_null=True))
        return replace(self, table=table, _pinned=pinned)

    def _row_of(self, label: object, option: str) -> int:
        labels, name = self.labels, str(label)
        if len(found := matches(name, labels)) == 1:
            return labels.index(found[0])
        folded = {one.casefold(): one for one in labels}
        near = found or [folded[one] for one in get_close_matches(name.casefold(), folded)]
        hint = f"The nearest are {listed(near)}." if near else f"They are {listed(labels)}."
        if any(note.code == "labels-not-ranked" for note in self.notes):
            hint += " A label with fewer votes than `min_votes` is not ranked."
        raise InputError(f"`{option}` names {name!r}, which is none of the ranked labels. {hint}")

    def _verdicts(self, row: int) -> Integers:
        """For each row of `table`: 1 if this row is clearly better, -1 if clearly worse, else 0."""
        return self._margins.verdicts(row, self._strengths)

    @property
    def _strengths(self) -> Floats:
        return self.table["strength"].to_numpy()

    @property
    def _pairs(self) -> Integers:
        """The two rows of `table` for each row of `wins`."""
        rows = pl.col("label", "other").cast(pl.Enum(self.labels)).to_physical().cast(pl.Int64)
        return self.wins.select(rows).to_numpy()

    @cached_property
    def _head_to_head(self) -> HeadToHead:
        are_paired = "mean_position" in self.table.columns and self.effects.is_empty()
        held = self.table["n_rankings"].to_numpy() if are_paired else None
        results = self.wins.select(_RESULTS).to_numpy().astype(float)
        # At worst, all the votes of a group say no more than one.
        worth = min(self.n_groups / self.n_rankings, 1) if self.n_groups else 1
        return HeadToHead.of(self._strengths, self._pairs, results, held, worth)

    def _data(self) -> dict[str, Any]:
        return self._content(self.table, self.wins)

    def _page(self) -> str:
        n = min(len(self.table), page.MAX_LISTED)
        chances, islands = self._head_to_head.among_first(n), self._margins.islands[:n]
        matchups = page.Matchups(
            wins=np.array([chances.chances(row)[0] for row in range(n)]),
            shares=chances.all_shares(),
            is_better=np.array([self._verdicts(row)[:n] > 0 for row in range(n)]),
            is_joined=islands[:, None] == islands,
        )
        records = self.wins.filter(pl.col("other").is_in(self.labels[: page.MAX_IN_GRID]))
        return page.to_page(self._head(records), matchups, self._shared_notes())

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(self._head(self.wins.clear()), screen)

    def _figure_data(self) -> dict[str, Any]:
        by_row = {"verdicts": self._verdicts, "chances": lambda i: self._head_to_head.chances(i)}
        return self._head(self.wins.clear()) | by_row

    def _content(self, table: pl.DataFrame, wins: pl.DataFrame) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in _SETTINGS}
        frames = {"table": table, "wins": wins, "effects": self.effects}
        return settings | {name: frame.to_dicts() for name, frame in frames.items()}

    def _head(self, wins: pl.DataFrame) -> dict[str, Any]:
        """What the views show: the first rows, and what they must know of the whole."""
        return self._content(self.table.head(views.MAX_SHOWN), wins) | {
            "n_labels": len(self.table),
            "leaders": self.table.filter(position_low=1)["label"].to_list(),
            "is_joined": np.ptp(self._margins.islands) == 0,
            "note_codes": {note.code for note in self.notes},
            "tests_gaps_together": self._tests_gaps_together,
            "pinned": self._pinned,
        }

    def _without_rows(self) -> Self:
        return replace(self, notes=tuple(self._shared_notes()))

    def _to_state(self) -> State:
        margins = np.column_stack([getattr(self._margins, name) for name in _MARGINS])
        optional = [name for name in self.table.columns if name in _OPTIONAL_COLUMNS]
        return {
            **{name: getattr(self, name) for name in _SETTINGS},
            "labels": self.labels,
            "notes": note_records(self.notes),
            "positions": self.table.select(_POSITIONS).to_numpy(),
            "strengths": self.table.select(_STRENGTHS).to_numpy(),
            "held": self.table["n_rankings"].to_numpy(),
            "pairs": self._pairs,
            "results": self.wins.select(_RESULTS).to_numpy(),
            "columns": {name: self.table[name].to_list() for name in optional},
            "effect_names": self.effects["name"].to_list(),
            "effects": self.effects.select(_EFFECTS).to_numpy(),
            "margins": np.where(np.isinf(margins), 0, margins),  # Only freedom can be infinite.
            "gap_deviations": np.asarray(self._margins.gap_deviations, float),
            "islands": np.asarray(self._margins.islands, np.int64),
            "tests_gaps_together": self._tests_gaps_together,
            "pinned": self._pinned,
        }

    @classmethod
    def _rebuilt(cls, state: State) -> Self:
        counts = {
            name: Array("int64" if np.asarray(state[name]).dtype.kind == "i" else "float64", axes)
            for name, axes in (("held", "m"), ("results", "p3"))
        }
        m = len(state["labels"])
        state = restore(state, _LAYOUT | counts, {"m": m, "e": len(state["effect_names"])})
        if state["effect_names"] and "position_unadjusted" not in state["columns"]:
            raise ValueError("it has effects, but not the positions without them")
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
            **_optional_columns(state["columns"], m),
        }
        effects = {
            "name": pl.Series(state["effect_names"], dtype=pl.String),
            **dict(zip(_EFFECTS, state["effects"].T, strict=True)),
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
            effects=pl.DataFrame(effects),
            _margins=_stored_margins(state, m),
            _tests_gaps_together=state["tests_gaps_together"],
            _pinned=state["pinned"],
            _is_loaded=True,
            **{name: state[name] for name in _SETTINGS},
        )


def _optional_columns(columns: State, m: int) -> dict[str, pl.Series]:
    of_elo = sum(name.startswith("elo") for name in columns)
    are_known = columns.keys() <= _OPTIONAL_COLUMNS.keys() and of_elo in (0, 3)
    if not are_known or any(len(values) != m for values in columns.values()):
        raise ValueError("the columns of its table are not valid")
    return {
        name: pl.Series(values, dtype=pl.Int64 if _OPTIONAL_COLUMNS[name] is count else pl.Float64)
        for name, values in columns.items()
    }


def _stored_margins(state: State, m: int) -> Margins:
    gaps = state["gap_deviations"]
    if len(gaps) not in (0, m) or (gaps < 0).any() or (state["margins"] < 0).any():
        raise ValueError("its standard errors are not valid")
    parts = dict(zip(_MARGINS, state["margins"].T.copy(), strict=True))
    parts["freedom"][parts["freedom"] == 0] = np.inf
    return Margins(gap_deviations=gaps, islands=state["islands"], **parts)
