"""A leaderboard for the terminal and as a page, from the data of its `to_dict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import ConsoleOptions, Group, RenderableType
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.report.terminal import grid
from rankwise.report.theme import render

MAX_COMPARED = 25  # The labels in the page's table of wins.
_BAR_CELLS = 30
_NARROWEST_WITH_BARS = 100


def heading(board: dict[str, Any]) -> str:
    """Such as '59 labels, from 8,931 votes in 13 groups'."""
    noun = ("vote" if board["is_pairs"] else "ranking") + ("" if board["n_rankings"] == 1 else "s")
    groups = f" in {board['n_groups']:,} groups" if board["n_groups"] else ""
    return f"{len(board['table']):,} labels, from {board['n_rankings']:,.10g} {noun}{groups}"


def position_range(row: dict[str, Any]) -> str:
    low, high = row["position_low"], row["position_high"]
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def signed(strength: float) -> str:
    return f"{round(strength, 2) + 0.0:+.2f}"


def to_terminal(board: dict[str, Any], screen: ConsoleOptions) -> RenderableType:
    """A row for each label. A wide screen also draws each range of positions."""
    table = board["table"]
    header = [
        "Position",
        "Label",
        "Could be",
        "Strength",
        "Votes" if board["is_pairs"] else "Rankings",
    ]
    rows = [
        [
            f"{row['position']:,}",
            row["label"],
            position_range(row),
            f"{signed(row['strength'])} ± {row['strength_high'] - row['strength']:.2f}",
            f"{row['n_rankings']:,.10g}",
        ]
        for row in table
    ]
    if screen.max_width >= _NARROWEST_WITH_BARS:
        header.append("")
        for cells, row in zip(rows, table, strict=True):
            cells.append(_bar(row, len(table), ".=#" if screen.ascii_only else "·━●"))
    leaders = sum(row["position_low"] == 1 for row in table)
    verdict = "The first place is clear." if leaders == 1 else f"{leaders:,} labels could be first."
    level = f"Each range is a {100 * board['confidence']:.10g}% interval for that label."
    return Group(Text(f"{heading(board)}\n"), grid(header, rows), Text(f"\n{level} {verdict}"))


def _bar(row: dict[str, Any], n_labels: int, signs: str) -> str:
    width = min(n_labels, _BAR_CELLS)
    low, at, high = (
        (row[key] - 1) * width // n_labels for key in ("position_low", "position", "position_high")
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
    """The whole report, from the data of the JSON output. The same data gives the same bytes."""
    table, records = board["table"], {}
    for row in board["wins"]:
        records[row["label"], row["other"]] = Record(row["wins"], row["losses"], row["ties"])
        records[row["other"], row["label"]] = Record(row["losses"], row["wins"], row["ties"])
    return render(
        "leaderboard/page.html",
        board=board,
        table=table,
        heading=heading(board),
        leaders=[row for row in table if row["position_low"] == 1],
        ticks=_ticks(len(table)),
        compared=table[:MAX_COMPARED],
        records=records,
        warnings=[note for note in notes if note.severity == "warning"],
        remarks=[note for note in notes if note.severity != "warning"],
        position_range=position_range,
        signed=signed,
    )


def _ticks(n_labels: int) -> list[int]:
    """Position 1, and up to six round ones."""
    steps = (first * 10**power for power in range(6) for first in (1, 2, 5))
    step = next(step for step in steps if n_labels // step <= 6)
    return sorted({1, *range(step, n_labels + 1, step)})
