"""A leaderboard as a terminal table, from the data of its JSON output."""

from typing import Any

from rich.console import ConsoleOptions, Group, RenderableType
from rich.text import Text

from rankwise.report.ranking_tables import grid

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


def render_leaderboard(board: dict[str, Any], screen: ConsoleOptions) -> RenderableType:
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
