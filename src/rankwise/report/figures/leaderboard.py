"""The figures of a leaderboard. Each has a row for as many of the first labels as fit.

The `board` also has `verdicts` and `chances`, which set one row of its table against all rows.
"""

from typing import Any

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.core.wording import exact_percent
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas
from rankwise.report.views.leaderboard import allowed_for, heading

_NAMES = 0.45  # The share of the width that names may take.
_BARS = 0.6  # The share of the rest that the bars of a critical-difference diagram may take.
_LANE = 5  # The least distance between two bars, in points.


def ranges(canvas: Canvas, board: dict[str, Any]) -> None:
    ax, ink = canvas.ax, {"color": canvas.ink, "linestyle": "", "zorder": 3}
    [dots] = ax.plot([], marker="o", markersize=4, **ink)
    [rings] = ax.plot([], marker="D", markersize=4, fillstyle="none", markeredgewidth=0.6, **ink)
    if any(map(_has_moved, board["table"])):
        canvas.legend([rings], ["Unadjusted"])
    _label(canvas, board, f"Position, with its {exact_percent(board['confidence'])} interval")
    rows = _named_rows(canvas, board, _n_rows(canvas, len(board["table"])))
    low, high, y = _column(rows, "position_low"), _column(rows, "position_high"), range(len(rows))
    ax.hlines(y, low, high, color=canvas.color(0), linewidth=2, capstyle="round")
    dots.set_data(_column(rows, "position"), y)
    moved = [row for row in rows if _has_moved(row)]
    rings.set_data(_column(moved, "position_unadjusted"), _column(moved, "position") - 1)
    last = max([*high, *_column(moved, "position_unadjusted")])
    ax.set_xlim(0.7 - last / 30, last + 0.3 + last / 30)
    ax.locator_params(axis="x", nbins=5 if last > 9 else 10, integer=True, steps=[1, 2, 5, 10])
    ax.set_xticks([1, *(tick for tick in ax.get_xticks() if 1 < tick <= last)])


def wins(canvas: Canvas, board: dict[str, Any]) -> None:
    """Every cell has its number, so the colours need no key."""
    about = "Chance in % that the row beats the column. A tie counts half. Clear gaps are bold."
    _label(canvas, board, about)
    names = [f"{row['position']}. {row['label']}" for row in board["table"]]
    names = names[: _n_rows(canvas, len(names))]
    room = canvas.width - min(max(map(canvas.measure, names)), _NAMES * canvas.width)
    n = _n_rows(canvas, min(len(names), max(2, int(room / canvas.measure("100")))))
    canvas.name_rows(names[:n], _NAMES)
    canvas.left_out(n, board["n_labels"], "label")
    shares = np.array([(won + tied / 2)[:n] for won, tied, _ in map(board["chances"], range(n))])
    is_level = _level_pairs(board, n)
    np.fill_diagonal(shares, np.nan)
    cells = canvas.ax.pcolormesh(np.arange(n + 1) + 0.5, np.arange(n + 1) - 0.5, shares)
    cells.set_clim(0, 1)
    for i, j in np.argwhere(~np.isnan(shares)):
        is_dark = np.dot(cells.to_rgba(shares[i, j])[:3], (0.3, 0.59, 0.11)) < 0.48
        text = canvas.write(
            f"{100 * shares[i, j]:.0f}", (j + 1, i), ha="center", fontsize="x-small"
        )
        text.set(
            color="white" if is_dark else "black", weight="normal" if is_level[i, j] else "bold"
        )
    canvas.ax.set_xticks(range(1, n + 1))
    canvas.ax.grid(False)


def critical_difference(canvas: Canvas, board: dict[str, Any]) -> None:
    """Labels have rows of their own, so that a bar's end cannot touch one that is merely close."""
    ax, room = canvas.ax, (1 - _NAMES) * canvas.width
    measure = "elo" if "elo" in board["table"][0] else "strength"
    level = exact_percent(board["confidence"])
    about = f"A bar joins labels that cannot be told apart at the {level} level."
    with_skips = f"{about} Dotted parts skip labels."
    _label(canvas, board, measure.title(), with_skips)
    is_level = _level_pairs(board, _n_rows(canvas, len(board["table"])))
    while _LANE * len(bars := _cover(is_level)) > _BARS * room and len(is_level) > 2:
        is_level = is_level[:-1, :-1]
    if all(bar[-1] - bar[0] < len(bar) for bar in bars):
        about = about if bars else f"These labels all differ at the {level} level."
        _label(canvas, board, measure.title(), about)
    rows = _named_rows(canvas, board, _n_rows(canvas, len(is_level)))
    y = range(len(rows))
    ax.plot(_column(rows, measure), y, "o", color=canvas.color(0), markersize=4, zorder=3)

    # The bars stand to the right of the scale.
    share = min(2 * _LANE * (len(bars) + 1) / room, _BARS)
    ax.margins(x=0.1)
    n_gaps = max(1, int((1 - share) * room / canvas.measure("00000")))
    ax.locator_params(axis="x", nbins=n_gaps)
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    ax.set_xticks(ticks[:: 2 if len(ticks) > n_gaps + 1 else 1])
    lanes = np.linspace(high, low + (high - low) / (1 - share), len(bars) + 2)
    ax.hlines(y, low, lanes[-1], color=canvas.ink, linewidth=0.4, alpha=0.2)
    for x, bar in zip(lanes[1:-1], bars, strict=True):
        joined = [row if row in bar else np.nan for row in range(bar[0], bar[-1] + 1)]
        ax.plot([x] * len(joined), joined, "o-", color=canvas.ink, linewidth=1.8, markersize=2.6)
        ax.vlines(x, bar[0], bar[-1], canvas.ink, ":", linewidth=0.6)
    ax.set_xlim(low, lanes[-1])
    ax.grid(False)


def _has_moved(row: dict[str, Any]) -> bool:
    return row.get("position_unadjusted") not in (None, row["position"])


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


def _n_rows(canvas: Canvas, most: int) -> int:
    return canvas.rows_that_fit([1.15] * most)


def _named_rows(canvas: Canvas, board: dict[str, Any], n: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = board["table"][:n]
    canvas.name_rows([row["label"] for row in rows], _NAMES)
    canvas.left_out(n, board["n_labels"], "label")
    return rows


def _column(rows: list[dict[str, Any]], name: str) -> Any:
    return np.array([row[name] for row in rows])


def _label(canvas: Canvas, board: dict[str, Any], x: str, about: str = "") -> None:
    if board["effects"]:
        about += f" Adjusted for: {', '.join(allowed_for(board))}."
    if not board["is_joined"]:
        about += " No votes join some labels, so their order is a guess."
    canvas.label(title=heading(board), x=x, caption=about)


FIGURES: Figures = {"ranges": ranges, "wins": wins, "critical-difference": critical_difference}
