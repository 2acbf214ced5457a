"""A leaderboard for the terminal and as a page, and its other tables for the terminal.

A `board` is the data of `to_dict` for the first labels, with a few facts about the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.console import ConsoleOptions, Group, RenderableType

from rankwise.core.notes import Note
from rankwise.core.wording import counted, percent
from rankwise.report.terminal import grid, plain
from rankwise.report.theme import render

if TYPE_CHECKING:
    import polars as pl

MAX_SHOWN = 1_000  # The rows of any table in a view.
MAX_COMPARED = 25  # The labels in the page's table of wins.
_BAR_CELLS = 30
_NARROWEST_WITH_BARS = 100
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def heading(board: dict[str, Any]) -> str:
    """Such as '59 labels, from 8,931 votes in 13 groups'."""
    noun = ("vote" if board["is_pairs"] else "ranking") + ("" if board["n_rankings"] == 1 else "s")
    groups = f" in {board['n_groups']:,} groups" if board["n_groups"] else ""
    return f"{board['n_labels']:,} labels, from {board['n_rankings']:,.10g} {noun}{groups}"


def position_range(row: dict[str, Any]) -> str:
    low, high = row["position_low"], row["position_high"]
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def signed(strength: float) -> str:
    return f"{round(strength, 2) + 0.0:+.2f}"


def figures_of(board: dict[str, Any], row: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """A row's figures by their headings, each with its margin if it has one."""
    if "elo" not in row:
        margin = row["strength_high"] - row["strength"]
        figures = {"Strength": (signed(row["strength"]), f"± {margin:.2f}")}
    else:
        margin = "?" if row["elo_high"] is None else f"{row['elo_high'] - row['elo']:.0f}"
        is_pinned = row["label"] == board["pinned"]
        figures = {"Elo": (f"{round(row['elo'])}", "pinned" if is_pinned else f"± {margin}")}
    is_large = abs(row.get("mean_score") or 0) >= 1000
    for name, title, form in (
        ("position_unadjusted", "Unadjusted", ","),
        ("mean_position", "Mean position", ",.2f"),
        ("mean_score", "Mean score", ",.0f" if is_large else "#.4g"),
        ("n_rankings", "Votes" if board["is_pairs"] else "Rankings", ",.10g"),
    ):
        if name in row:
            figures[title] = ("" if row[name] is None else format(row[name], form), "")
    return figures


def level_of(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def _left_out(n_rows: int) -> list[str]:
    """The sentence that a table of this many rows needs, if any."""
    text = f"Only the first {MAX_SHOWN:,} of {n_rows:,} rows are shown. CSV and JSON have them all."
    return [text] if n_rows > MAX_SHOWN else []


def _effects(board: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [
        (one["name"], f"{one['effect']:+.3g}", f"{one['low']:+.3g} to {one['high']:+.3g}")
        for one in board["effects"]
    ]


def allowed_for(board: dict[str, Any]) -> list[str]:
    """The names of the effects, as a sentence has them."""
    return ["the side" if one["name"] == "side" else one["name"] for one in board["effects"]]


def _moves(board: dict[str, Any]) -> list[str]:
    """What the adjustments did to the first place, and to the label that they moved furthest."""
    if not board["effects"]:
        return []
    *others, last = allowed_for(board)
    allowed = f"{', '.join(others)} and {last} were" if others else f"{last} was"
    moved = [row for row in board["table"] if row["position"] != row["position_unadjusted"]]
    if not moved:
        return [f"These positions were the same before {allowed} allowed for."]
    furthest = max(moved, key=lambda row: abs(row["position"] - row["position_unadjusted"]))
    return [
        f"{row['label']} is {_ordinal(row['position'])}, and was "
        f"{_ordinal(row['position_unadjusted'])} before {allowed} allowed for."
        for row in moved
        if row is furthest or 1 in (row["position"], row["position_unadjusted"])
    ]


def _ordinal(n: int) -> str:
    if n <= len(_ORDINALS):
        return _ORDINALS[n - 1]
    ending = "th" if n // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    return f"{n:,}{ending}"


def to_terminal(board: dict[str, Any], screen: ConsoleOptions) -> RenderableType:
    """A row for each label, and the effects. A wide screen also draws each range of positions."""
    table, level = board["table"], level_of(board["confidence"])
    header = ["Position", "Label", "Could be", *figures_of(board, table[0])]
    rows = [
        [
            f"{row['position']:,}",
            row["label"],
            position_range(row),
            *(" ".join(figure).strip() for figure in figures_of(board, row).values()),
        ]
        for row in table
    ]
    if screen.max_width >= _NARROWEST_WITH_BARS + sum(len(title) + 2 for title in header[4:-1]):
        header.append("")
        last = max(row["position_high"] for row in table)
        for cells, row in zip(rows, table, strict=True):
            cells.append(_bar(row, last, ".=#" if screen.ascii_only else "·━●"))
    if table[0]["position_high"] == 1:
        verdict = "The first place is clear."
    elif board["n_leaders"] == 1:
        verdict = "The leader is not clearly ahead of every other label."
    else:
        verdict = f"{board['n_leaders']:,} labels could be first."
    lines = [
        *_left_out(board["n_labels"]),
        f"Each range is a {level} interval for that label. {verdict}",
    ]
    if board["pinned"] is not None:
        lines.append(f"Each margin of Elo is that of the gap to {board['pinned']}.")
    parts: list[RenderableType] = [plain(heading(board)), "", grid(header, rows), ""]
    parts += map(plain, lines)
    if effects := _effects(board):
        parts += ["", grid(["Allowed for", "Log odds per unit", f"{level} interval"], effects)]
        parts += ["", *map(plain, _moves(board))]
    return Group(*parts)


def versus_to_terminal(label: str, table: "pl.DataFrame", confidence: float) -> RenderableType:
    """The table that `versus` gave for this label."""
    header = ["Against", "Wins", "Ties", "Loses", "Difference", "Could be", "Verdict"]
    rows = [
        [
            other,
            *map(percent, chances),
            signed(difference),
            f"{signed(low)} to {signed(high)}" if high < float("inf") else "anything",
            verdict,
        ]
        for other, *chances, difference, low, high, verdict in table.head(MAX_SHOWN).rows()
    ]
    better, worse = ((table["verdict"] == verdict).sum() for verdict in ("better", "worse"))
    title = (
        f"{label} is clearly better than {better:,} of {counted(len(table), 'other label')}, and "
        f"clearly worse than {worse:,}."
    )
    level = (
        f"The differences are of strength. Their {level_of(confidence)} intervals allow for making "
        "all these comparisons."
    )
    return Group(
        plain(title), "", grid(header, rows), "", *map(plain, [*_left_out(len(table)), level])
    )


def next_votes_to_terminal(table: "pl.DataFrame") -> RenderableType:
    """The table that `next_votes` gave."""
    rows = [[left, right, f"{votes:,}"] for left, right, votes in table.head(MAX_SHOWN).rows()]
    title = (
        f"The next {counted(int(table['votes'].sum()), 'vote')} would tell the most on these pairs."
    )
    lines = [*_left_out(len(table)), "Add the new votes to the others, and ask again."]
    return Group(plain(title), "", grid(["Left", "Right", "Votes"], rows), "", *map(plain, lines))


def _bar(row: dict[str, Any], last: int, signs: str) -> str:
    width = min(last, _BAR_CELLS)
    low, at, high = (
        (row[key] - 1) * width // last for key in ("position_low", "position", "position_high")
    )
    return "".join(signs[(low <= cell <= high) + (cell == at)] for cell in range(width))


@dataclass(frozen=True)
class Record:
    """One label's results against another."""

    wins: float
    losses: float
    ties: float

    @property
    def total(self) -> float:
        return self.wins + self.losses + self.ties

    @property
    def share(self) -> float:
        return (self.wins + self.ties / 2) / self.total

    @property
    def shade(self) -> str:
        """The class of its cell: the darker, the further the share is from a half."""
        depth = min(int(abs(self.share - 0.5) * 8 + 0.5), 3)
        return f"{'top' if self.share > 0.5 else 'bottom'} depth{depth}"


def to_page(board: dict[str, Any], notes: Sequence[Note]) -> str:
    """The whole report. The same data gives the same bytes."""
    table, records = board["table"], {}
    for row in board["wins"]:
        records[row["label"], row["other"]] = Record(row["wins"], row["losses"], row["ties"])
        records[row["other"], row["label"]] = Record(row["losses"], row["wins"], row["ties"])
    last = max(row["position_high"] for row in table)
    return render(
        "leaderboard/page.html",
        board=board,
        table=table,
        heading=heading(board),
        level=level_of(board["confidence"]),
        figures=[figures_of(board, row) for row in table],
        left_out=_left_out(board["n_labels"]),
        effects=_effects(board),
        moves=_moves(board),
        last=last,
        ticks=_ticks(last),
        compared=table[:MAX_COMPARED],
        records=records,
        warnings=[note for note in notes if note.severity == "warning"],
        remarks=[note for note in notes if note.severity != "warning"],
        position_range=position_range,
    )


def _ticks(n_labels: int) -> list[int]:
    """Position 1, and up to six round ones."""
    steps = (first * 10**power for power in range(9) for first in (1, 2, 5))
    step = next(step for step in steps if n_labels // step <= 6)
    return sorted({1, *range(step, n_labels + 1, step)})
