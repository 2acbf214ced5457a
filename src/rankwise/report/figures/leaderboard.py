"""The figures of a leaderboard. Each has a row for as many of the first labels as fit.

The `board` also has `verdicts` and `chances`, which set one row of its table against all rows.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas
from rankwise.report.leaderboard import allowed_for, heading, level_of

_NAMES = 0.45  # The share of the width that names may take.
_LANE = 5  # The least distance between two bars, in points.


def ranges(canvas: Canvas, board: dict[str, Any]) -> None:
    ax, level = canvas.ax, level_of(board["confidence"])
    rows = _named_rows(canvas, board, canvas.rows_that_fit([1.1] * len(board["table"])))
    at, low, high = (_column(rows, f"position{end}") for end in ("", "_low", "_high"))
    y, last = np.arange(len(rows)), high.max()
    ax.hlines(y, low, high, color=canvas.color(0), linewidth=2, capstyle="round")
    dots = ax.plot(at, y, "o", color=canvas.ink, markersize=4, zorder=3)
    if board["effects"]:
        before = _column(rows, "position_unadjusted")
        dots += ax.plot(before, y, "D", color=canvas.ink, markersize=5, fillstyle="none", mew=0.6)
        canvas.legend(dots, ["Adjusted", "Unadjusted"])
        last = max(last, before.max())
    ax.set_xlim(0.7 - last / 30, last + 0.3 + last / 30)
    ax.locator_params(axis="x", nbins=5, integer=True, steps=[1, 2, 5, 10])
    ax.set_xticks([1, *(tick for tick in ax.get_xticks() if 1 < tick <= last)])
    _label(canvas, board, len(rows), f"Position, with its {level} interval")


def wins(canvas: Canvas, board: dict[str, Any]) -> None:
    """Every cell has its number, so the colours need no key."""
    most = max(2, int((1 - _NAMES) * canvas.width / (1.25 * canvas.measure("100"))))
    n = canvas.rows_that_fit([1.5] * min(most, len(board["table"])))
    canvas.name_rows([f"{row['position']}. {row['label']}" for row in board["table"][:n]], _NAMES)
    shares = np.array([(won + tied / 2)[:n] for won, tied, _ in map(board["chances"], range(n))])
    is_clear = ~_level_pairs(board, n)
    np.fill_diagonal(shares, np.nan)
    cells = canvas.ax.pcolormesh(np.arange(n + 1) + 0.5, np.arange(n + 1) - 0.5, shares)
    cells.set_clim(0, 1)
    for i, j in np.argwhere(~np.isnan(shares)):
        is_dark = np.dot(cells.to_rgba(shares[i, j])[:3], (0.3, 0.59, 0.11)) < 0.45
        style = {"color": "white" if is_dark else "black", "ha": "center"}
        weight = "bold" if is_clear[i, j] else "normal"
        canvas.write(f"{100 * shares[i, j]:.0f}", (j + 1, i), fontweight=weight, **style)
    canvas.ax.set_xticks(range(1, n + 1))
    canvas.ax.grid(False)
    about = "Chance in % that the row beats the column. A tie counts half. Bold gaps are clear."
    _label(canvas, board, n, about)


def critical_difference(canvas: Canvas, board: dict[str, Any]) -> None:
    """Labels have rows of their own, so that a bar's end cannot touch one that is merely close."""
    ax, room = canvas.ax, (1 - _NAMES) * canvas.width
    is_level = _level_pairs(board, canvas.rows_that_fit([1.1] * len(board["table"])))
    while _LANE * len(bars := _cover(is_level)) > 0.6 * room and len(is_level) > 2:
        n = min(len(is_level) - 1, int(0.97 * len(is_level)))
        is_level = is_level[:n, :n]
    rows = _named_rows(canvas, board, canvas.rows_that_fit([1.1] * len(is_level)))
    measure = "elo" if "elo" in rows[0] else "strength"
    values, y = _column(rows, measure), np.arange(len(rows))
    ax.plot(values, y, "o", color=canvas.color(0), markersize=4, zorder=3)
    ax.locator_params(axis="x", nbins=3)
    low, high = ax.get_xlim()
    low, high = low - 0.05 * (high - low), high + 0.05 * (high - low)
    ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])

    # The bars stand to the right of the scale.
    share = min(2 * _LANE * (len(bars) + 1) / room, 0.6)
    lanes = np.linspace(high, low + (high - low) / (1 - share), len(bars) + 2)
    ax.hlines(y, low, lanes[-1], color=canvas.ink, linewidth=0.4, alpha=0.2)
    skips = ""
    for x, bar in zip(lanes[1:-1], bars, strict=True):
        drawn = [row if row in bar else np.nan for row in range(bar[0], bar[-1] + 1)]
        ax.plot([x] * len(drawn), drawn, "o-", color=canvas.ink, linewidth=1.8, markersize=2.6)
        if gaps := [pair for pair in pairwise(bar) if pair[1] - pair[0] > 1]:
            ax.vlines([x] * len(gaps), *np.transpose(gaps), canvas.ink, ":", linewidth=0.6)
            skips = " Where it is dotted, it skips labels."
    ax.set_xlim(low, lanes[-1])
    ax.grid(False)
    level = level_of(board["confidence"])
    about = f"A bar joins labels that cannot be told apart at the {level} level.{skips}"
    about = about if bars else f"All these labels differ clearly at the {level} level."
    _label(canvas, board, len(rows), measure.title(), about)


def _level_pairs(board: dict[str, Any], n: int) -> Mask:
    """Which of the first labels cannot be told apart."""
    return np.array([board["verdicts"](row)[:n] == 0 for row in range(n)])


def _cover(is_level: Mask) -> list[list[int]]:
    """Sets of rows that are all level with each other. Every two level rows share a set.

    A label with few votes may be level with two that differ, so a set need not be a run of rows.
    """
    unjoined, bars = np.triu(is_level, 1), []
    for first in range(len(is_level)):
        while unjoined[first].any():
            bar = [first]
            for row in np.argsort(~unjoined[first], kind="stable"):
                if row > first and is_level[row, bar].all():
                    bar.append(int(row))
            unjoined[np.ix_(bar, bar)] = False
            bars.append(sorted(bar))
    return bars


def _named_rows(canvas: Canvas, board: dict[str, Any], n: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = board["table"][:n]
    canvas.name_rows([row["label"] for row in rows], _NAMES)
    return rows


def _column(rows: list[dict[str, Any]], name: str) -> Any:
    return np.array([row[name] for row in rows])


def _label(canvas: Canvas, board: dict[str, Any], n: int, x: str, *sentences: str) -> None:
    if board["effects"]:
        sentences += (f"Adjusted for {', '.join(allowed_for(board))}.",)
    if n < board["n_labels"]:
        sentences += (f"The first {n:,} of {board['n_labels']:,} labels.",)
    canvas.label(title=heading(board), x=x, caption=" ".join(sentences))


FIGURES: Figures = {"ranges": ranges, "wins": wins, "critical-difference": critical_difference}
