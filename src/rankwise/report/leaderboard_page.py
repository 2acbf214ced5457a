"""A leaderboard as one HTML file that works offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rankwise.core.notes import Note
from rankwise.report.leaderboard_table import heading, position_range, signed
from rankwise.report.theme import render

MAX_COMPARED = 25  # The labels in the page's table of wins.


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
