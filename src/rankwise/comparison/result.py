"""What `compare` returns."""

from dataclasses import asdict, dataclass
from types import NoneType
from typing import Any, Self

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.shapes import check_shape, count, number
from rankwise.explanation.content.parts import for_views
from rankwise.explanation.result import Explanation
from rankwise.report.base import COMPARISON_ROWS, PagePath, check_rows
from rankwise.report.figures.base import PlottedResult
from rankwise.report.figures.comparison import FIGURES
from rankwise.report.origin import Origin
from rankwise.report.views import comparison as views
from rankwise.rules.privacy import shared_notes

# These notes of the explanation speak of options that `compare` lacks, of another "top", or
# of drivers, which a comparison does not show.
_LEFT_OUT = ("no-rule-passes", "rules-cut-short", "ties-moved-cut", "weak-drivers")
_SIZES = ("n_before", "n_after", "n_top_before", "n_top_after")
_COUNTS = ("n_shared", "n_stayed", "n_entered", "n_left", "n_rose", "n_fell")
_COLUMNS = {"before": pl.Int64, "after": pl.Int64, "displaced": pl.Boolean}
_STATE = {
    "figures": {
        "ranked_by": str,
        "tau": (NoneType, number),
        "n_displaced": (NoneType, count),
        **dict.fromkeys(_SIZES + _COUNTS, count),
    },
    "moves": pl.DataFrame,
    "explanation": (NoneType, Explanation),
    "notes": [dict],
}


@dataclass(frozen=True)
class Figures:
    """All that is known without a row."""

    ranked_by: str  # Such as "sales, highest first".
    n_before: int  # The ranked rows of each table,
    n_after: int
    n_top_before: int  # and those of its top.
    n_top_after: int
    tau: float | None
    n_displaced: int | None  # None if that cannot be told.
    n_shared: int
    n_stayed: int
    n_entered: int
    n_left: int
    n_rose: int
    n_fell: int


def rows_passed(before: pl.Series, after: pl.Series) -> pl.Series:
    """From the positions of the rows in both rankings. 0 for a row that kept its position.

    Rows that join or leave do not count, and neither does a tie that only forms or dissolves.
    """
    passed = before.rank() - after.rank()
    first = before.rank("min").cast(pl.Int64) - after.rank("min")
    return passed * ((passed * first > 0) & (before != after))


def count_moves(positions: pl.DataFrame, n_top_before: int, n_top_after: int) -> dict[str, int]:
    moves = _with_status(positions, n_top_before, n_top_after)
    counts = {f"n_{name}": rows.height for name, rows in _lists(moves).items()}
    n_stayed = moves.filter(status="stayed").height
    return counts | {"n_shared": moves["change"].count(), "n_stayed": n_stayed}


def _with_status(positions: pl.DataFrame, n_top_before: int, n_top_after: int) -> pl.DataFrame:
    was_in = (pl.col("before") <= n_top_before).fill_null(False)
    is_in = (pl.col("after") <= n_top_after).fill_null(False)
    status = pl.when(was_in & is_in).then(pl.lit("stayed")).when(is_in).then(pl.lit("entered"))
    return positions.with_columns(
        change=pl.col("before") - pl.col("after"),
        status=status.when(was_in).then(pl.lit("left")),
    )


def _lists(moves: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each list has the largest move first."""
    shared, change = moves.drop_nulls("change"), pl.col("change")
    passed = rows_passed(shared["before"], shared["after"])
    moved = shared.with_columns(passed=passed).filter(~pl.col("displaced"))
    return {
        "entered": moves.filter(status="entered").sort(-change, "after", "id", nulls_last=True),
        "left": moves.filter(status="left").sort(change, "before", "id", nulls_last=True),
        "rose": moved.filter(pl.col("passed") > 0).sort(-pl.col("passed"), "after", "id"),
        "fell": moved.filter(pl.col("passed") < 0).sort("passed", "after", "id"),
    }


class Comparison(PlottedResult):
    """How a ranking changed. `plot` draws the "moves", with the ids of the rows if it holds them.

    Attributes:
        tau: Kendall's tau-b over the rows in both rankings: 1 is the same order, -1 its reverse.
        overlap: The share of the old top that is still in the top.
        moves: For each id, in the new order: its positions `before` and `after` (null if it is
            absent), their `change` (above 0 is a rise), and a `status` if it "entered", "left" or
            "stayed" in the top.
        n_displaced: The rows that changed position while their own score stood still. None if only
            positions were given.
        explanation: An `Explanation` whose top is the risers and whose bottom is the fallers. None
            if no row moved, or no column describes the rows.

    Examples:
        >>> import polars as pl, rankwise
        >>> teams = pl.DataFrame({"team": [*"abc"], "may": [9, 5, 1], "june": [5, 9, 1]})
        >>> change = rankwise.compare(teams, teams, id="team", score=("may", "june"), top=1)
        >>> change.moves.rows()
        [('b', 2, 1, 1, 'entered'), ('a', 1, 2, -1, 'left'), ('c', 3, 3, 0, None)]
    """

    _figures = FIGURES
    _figures_name_rows = True
    _prints_warnings = True

    def __init__(
        self,
        figures: Figures,
        positions: pl.DataFrame,
        explanation: Explanation | None,
        notes: list[Note],
    ) -> None:
        self._numbers, self._notes, self.explanation = figures, notes, explanation
        self.tau = float("nan") if figures.tau is None else figures.tau
        self.overlap = figures.n_stayed / max(1, figures.n_stayed + figures.n_left)
        self.n_displaced = figures.n_displaced
        in_order = positions.sort("after", "before", "id", nulls_last=True)
        self._moves = _with_status(in_order, figures.n_top_before, figures.n_top_after)

    @property
    def moves(self) -> pl.DataFrame:
        if self._moves.is_empty():
            raise InputError(
                "This comparison was saved without its rows. To keep its `moves`, compare the "
                "tables again, and save it with `rows=True`."
            )
        return self._moves.drop("displaced")

    @property
    def notes(self) -> list[Note]:
        """Everything that was assumed, was skipped or looks wrong, also in the `explanation`."""
        explained = self.explanation._parts.outline.notes if self.explanation else ()
        return [*self._notes, *(note for note in explained if note.code not in _LEFT_OUT)]

    def _data(self) -> dict[str, Any]:
        return {
            **self._overview(),
            "moves": self._moves.drop("displaced").to_dicts(),
            "explanation": self.explanation and self.explanation.to_dict(),
        }

    def to_html(self, path: PagePath = None, *, rows: int = COMPARISON_ROWS) -> str:
        """Return the report, one page that works offline, and write it to `path` if given.

        Each of its lists has up to `rows` rows. Give 0 for a report that lists no row.
        """
        return self._write_page(path, rows=check_rows(rows, COMPARISON_ROWS))

    def _page(self, rows: int = COMPARISON_ROWS) -> str:
        return views.to_page(self._content(rows) | {"notes": self._shared_notes()})

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(self._content(), screen)

    def _shared_view(self, screen: Any) -> Any:
        return views.to_terminal(self._content(0), screen)

    def _figure_data(self) -> Any:
        return self._content()

    def _record(self, origin: Origin) -> None:
        super()._record(origin)
        if self.explanation:
            self.explanation._record(origin)

    def _overview(self) -> dict[str, Any]:
        return {**asdict(self._numbers), "overlap": self.overlap}

    def _content(self, most: int = COMPARISON_ROWS) -> dict[str, Any]:
        """As `report/` takes it."""
        return {
            **self._overview(),
            "lists": {name: r.head(most).to_dicts() for name, r in _lists(self._moves).items()},
            "notes": self.notes,
            "explained": self.explanation and for_views(self.explanation._shared_outline()),
        }

    def _without_rows(self) -> Self:
        """A copy that holds no id, position or cell of any row."""
        explanation = self.explanation and self.explanation._without_rows()
        return type(self)(
            self._numbers, self._moves.clear(), explanation, shared_notes(self._notes)
        )

    def _to_state(self) -> dict[str, Any]:
        return {
            "figures": asdict(self._numbers),
            "moves": self._moves.select("id", *_COLUMNS),
            "explanation": self.explanation,
            "notes": note_records(self._notes),
        }

    @classmethod
    def _rebuilt(cls, state: dict[str, Any]) -> Self:
        check_shape(state, _STATE)
        positions = state["moves"]
        if (
            positions.schema not in ({"id": id} | _COLUMNS for id in (pl.Int64, pl.String))
            or positions["id"].has_nulls()
            or positions["displaced"].has_nulls()
            or any((positions[name] < 1).any() for name in ("before", "after"))
        ):
            raise ValueError("its moves are not valid")
        notes = list(notes_from_records(state["notes"]))
        return cls(Figures(**state["figures"]), positions, state["explanation"], notes)

    def __repr__(self) -> str:
        return (
            f"<Comparison of {self._numbers.n_before:,} and {self._numbers.n_after:,} rows: "
            f"tau {self.tau:.2f}, overlap {self.overlap:.2f}>"
        )
