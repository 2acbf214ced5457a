"""What every view says of a leaderboard, and its tables for the terminal.

A `board` is the data of `to_dict` for the first labels, with a few facts about the whole.
"""

import math
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import ConsoleOptions, Group, RenderableType
from scipy.special import expit

from rankwise.core.wording import (
    advise,
    amount,
    counted,
    exact_percent,
    joined,
    percent,
    signed,
    tally,
)
from rankwise.report.terminal import grid, plain

if TYPE_CHECKING:
    import polars as pl

MAX_SHOWN = 1_000  # The rows of a table in the terminal.
_SCREEN_ROWS = 15  # A longer table may push the answer off the screen, so it is said again.
_BAR_CELLS = 30
_NAME_CELLS = 24  # A narrow screen loses figures before it gives long labels less than this.
# The notes that undermine even a clear first place.
_RESERVATIONS = {
    "one-order-fits-badly": "one order fits the {} badly",
    "side-unknown": "a favoured side could be the reason",
    "labels-in-one-group": "some labels have {} in only one group",
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def unit_of(board: dict[str, Any]) -> str:
    return "votes" if board["is_pairs"] else "rankings"


def heading(board: dict[str, Any]) -> str:
    """Such as '59 labels, from 8,931 votes in 13 groups'."""
    noun = unit_of(board).removesuffix("s") if board["n_rankings"] == 1 else unit_of(board)
    groups = f" in {board['n_groups']:,} groups" if board["n_groups"] else ""
    return f"{board['n_labels']:,} labels, from {tally(board['n_rankings'])} {noun}{groups}"


def headline(board: dict[str, Any]) -> tuple[str, str]:
    """The answer in two parts: the leader, or "" if none can be named, and the rest."""
    first, second = board["table"][:2]
    unit, n_leaders = unit_of(board), len(board["leaders"])
    if not board["is_joined"]:
        return "", f"No chain of {unit} joins all the labels, so none is shown to be first"
    if n_leaders == board["n_labels"]:
        return "", f"The {unit} do not show which label is first"
    if first["position_high"] == 1:
        for code, reservation in _RESERVATIONS.items():
            if code in board["note_codes"]:
                return first["label"], f" leads, but {reservation.format(unit)}"
        among = " among the ranked labels" if "labels-not-ranked" in board["note_codes"] else ""
        return first["label"], f" is clearly first{among}"
    if _is_led_by_luck(board):
        return "", f"{first['label']} comes first on too few {unit} to tell"
    if n_leaders == 1:
        return first["label"], " leads, but is not clearly ahead of every other label"
    if first["strength"] - second["strength"] < 1e-6:
        return "", f"The lead is shared, and {n_leaders:,} labels could be first"
    return first["label"], f" leads, but {counted(n_leaders - 1, 'other label')} could be first"


def _is_led_by_luck(board: dict[str, Any]) -> bool:
    """Whether the first label could also be last, with far fewer votes than the others have."""
    first, counts = board["table"][0], [row["n_rankings"] for row in board["table"]]
    return bool(first["position_high"] == board["n_labels"] and 4 * counts[0] < median(counts))


def position_range(row: dict[str, Any]) -> str:
    low, high = row["position_low"], row["position_high"]
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def figures_of(board: dict[str, Any], row: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """A row's figures by their headings, each with its margin if it has one."""
    if "elo" not in row:
        margin = row["strength_high"] - row["strength"]
        figures = {"Strength": (signed(row["strength"]), f"± {margin:.2f}")}
    else:
        margin = "?" if row["elo_high"] is None else f"{row['elo_high'] - row['elo']:.0f}"
        is_pinned = row["label"] == board["pinned"]
        figures = {"Elo": (f"{round(row['elo'])}", "pinned" if is_pinned else f"± {margin}")}
    for name, title, form in (
        ("position_unadjusted", "Unadjusted", tally),
        ("mean_position", "Mean position", "{:,.2f}".format),
        ("mean_score", "Mean score", partial(amount, digits=4, padded=True)),
        ("n_rankings", unit_of(board).title(), tally),
    ):
        if name in row:
            figures[title] = ("" if row[name] is None else form(row[name]), "")
    return figures


def _left_out(n_rows: int) -> list[str]:
    """The sentence that a table of this many rows needs, if any."""
    text = f"Only the first {MAX_SHOWN:,} of {n_rows:,} rows are shown. CSV and JSON have them all."
    return [text] if n_rows > MAX_SHOWN else []


def effects_in_words(board: dict[str, Any]) -> list[str]:
    """For each effect, the share of the points that it gives to one of two equal labels."""
    sentences = []
    for one in board["effects"]:
        effect, low, high = one["effect"], one["low"], one["high"]
        if one["name"] == "side":
            step, who = (1.0, "the left side") if effect >= 0 else (-1.0, "the right side")
        else:
            step = _telling_step(max(abs(low), abs(high)))
            who = f"the one whose {one['name']} is higher by {_in_full(step)}"
        least, share, most = map(percent, sorted(expit(step * x) for x in (low, effect, high)))
        doubt = " That could be chance." if low <= 0 <= high else ""
        sentences.append(
            f"Between equal labels, {who} gets {share} of the points "
            f"({exact_percent(board['confidence'])} interval: {least} to {most}).{doubt}"
        )
    return sentences


def _telling_step(effect: float) -> float:
    """One unit, or a power of ten if one unit would round to no effect or to a certain win."""
    if effect == 0 or 0.04 <= effect <= 4:
        return 1.0
    return 10.0 ** math.floor(-math.log10(effect))


def _in_full(power_of_ten: float) -> str:
    return f"{power_of_ten:,.{max(0, -round(math.log10(power_of_ten)))}f}"


def allowed_for(board: dict[str, Any]) -> list[str]:
    """The names of the effects, as a sentence has them."""
    return ["the side" if one["name"] == "side" else one["name"] for one in board["effects"]]


def movers(board: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows whose position the adjustments changed, the furthest first."""

    def distance(row: dict[str, Any]) -> int:
        return int(abs(row["position"] - row.get("position_unadjusted", row["position"])))

    return sorted(filter(distance, board["table"]), key=distance, reverse=True)


def moves_in_words(board: dict[str, Any]) -> list[str]:
    """What the adjustments did to the first place, and to the label that they moved furthest."""
    if not board["effects"]:
        return []
    allowed = f"{joined(allowed_for(board))} {'were' if board['effects'][1:] else 'was'}"
    if not (moved := movers(board)):
        return [f"These positions were the same before {allowed} allowed for."]
    return [
        f"{row['label']} is {_ordinal(row['position'])}, and was "
        f"{_ordinal(row['position_unadjusted'])} before {allowed} allowed for."
        for row in sorted(moved, key=lambda row: row["position"])
        if row is moved[0] or 1 in (row["position"], row["position_unadjusted"])
    ]


def _ordinal(n: int) -> str:
    if n <= len(_ORDINALS):
        return _ORDINALS[n - 1]
    ending = "th" if n // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    return f"{n:,}{ending}"


def to_terminal(board: dict[str, Any], screen: ConsoleOptions) -> RenderableType:
    """The answer, a row for each label, and the effects. Ranges are drawn if there is room."""
    table = board["table"]
    figures = [figures_of(board, row) for row in table]
    columns = {
        "#": [f"{row['position']:,}" for row in table],
        "Label": [row["label"] for row in table],
        "Could be": [position_range(row) for row in table],
        **{title: [" ".join(one[title]).strip() for one in figures] for title in figures[0]},
    }
    widths = {title: max(map(cell_len, [title, *cells])) for title, cells in columns.items()}

    def room() -> int:
        return screen.max_width + 2 - sum(widths[title] + 2 for title in columns)

    while len(columns) > 4 and room() < min(_NAME_CELLS - widths["Label"], 0):
        columns.popitem()
    last = max(row["position_high"] for row in table)
    if (cells := min(last, _BAR_CELLS, room() - 2)) >= min(last, _BAR_CELLS // 2):
        signs = ".=#" if screen.ascii_only else "·━●"
        columns[""] = [_bar(row, last, cells, signs) for row in table]
    lines = [
        *_left_out(board["n_labels"]),
        f"Each range is a {exact_percent(board['confidence'])} interval for that label.",
    ]
    if _is_led_by_luck(board):
        lines.append(advise("To rank only the labels with enough votes, give `min_votes`."))
    if board["pinned"] is not None:
        lines.append(f"Each margin of Elo is that of the gap to {board['pinned']}.")
    if board["effects"]:
        lines += ["", *effects_in_words(board), *moves_in_words(board)]
    answer = plain("".join(headline(board)) + ".", "bold")
    return Group(
        answer,
        plain(heading(board)),
        "",
        grid([*columns], zip(*columns.values(), strict=True)),
        "",
        *map(plain, lines),
        *[plain(""), answer] * (len(table) > _SCREEN_ROWS),
    )


def versus_to_terminal(label: str, table: "pl.DataFrame", confidence: float) -> RenderableType:
    """The table that `versus` gave for this label."""
    header = ["Against", "Wins", "Ties", "Loses", "Gap", "Could be", "It is"]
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
        f"The gaps are of strength. Their {exact_percent(confidence)} intervals allow for making "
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


def _bar(row: dict[str, Any], last: int, width: int, signs: str) -> str:
    low, at, high = (
        (row[key] - 1) * width // last for key in ("position_low", "position", "position_high")
    )
    return "".join(signs[(low <= cell <= high) + (cell == at)] for cell in range(width))
