"""A leaderboard as a page, on which the reader can set one label against the others."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats, Mask
from rankwise.core.notes import Note
from rankwise.core.wording import exact_percent
from rankwise.report.page import render
from rankwise.report.views import leaderboard as words

MAX_LISTED = 500  # The labels on a page. It holds a byte for each two of them.
MAX_IN_GRID = 80
_NOT_JOINED, _CLEARLY_BETTER = 127, 128  # As the page's script reads them.


@dataclass(frozen=True)
class Matchups:
    """How each of the listed labels, in the rows, fares against each one in the columns."""

    wins: Floats  # Its chance of a win,
    shares: Floats  # and its share of the points.
    is_better: Mask  # Whether it is clearly better.
    is_joined: Mask  # Whether a chain of votes joins the two. If not, the chances mean nothing.

    def packed(self) -> str:
        """A byte for each pair, with the percentage of wins. 0 is under 1%, and 100 is over 99%."""
        wins = np.select([self.wins < 0.01, self.wins > 0.99], [0, 100], np.rint(100 * self.wins))
        codes = np.where(self.is_joined, wins + _CLEARLY_BETTER * self.is_better, _NOT_JOINED)
        return base64.b64encode(codes.astype(np.uint8).tobytes()).decode()

    def style(self, i: int, j: int) -> str:
        """The classes of a cell of the grid: the darker, the further its share is from a half."""
        lead = self.shares[i, j] - 0.5
        clear = " clear" if self.is_better[i, j] or self.is_better[j, i] else ""
        return f"{'top' if lead > 0 else 'bottom'} depth{min(round(abs(lead) * 10), 4)}{clear}"


def to_page(board: dict[str, Any], matchups: Matchups, notes: Sequence[Note]) -> str:
    """The whole report. The same data gives the same bytes."""
    board = board | {"table": board["table"][:MAX_LISTED]}
    table, records = board["table"], {}
    for label, other, won, lost, tied in (row.values() for row in board["wins"]):
        records[label, other], records[other, label] = (won, lost, tied), (lost, won, tied)
    last = max(row["position_high"] for row in table)
    return render(
        "leaderboard/page.html",
        board=board,
        table=table,
        words=words,
        level=exact_percent(board["confidence"]),
        last=last,
        ticks=_ticks(last),
        in_grid=table[:MAX_IN_GRID],
        matchups=matchups,
        records=records,
        notes=notes,
    )


def _ticks(n_labels: int) -> list[int]:
    """Position 1, and up to five round ones."""
    steps = (first * 10**power for power in range(9) for first in (1, 2, 5))
    step = next(step for step in steps if n_labels // step <= (5 if n_labels < 100 else 3))
    return sorted({1, *range(step, n_labels + 1, step)})
