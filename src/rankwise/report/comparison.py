"""A comparison of two rankings, for the terminal and as one HTML file."""

from collections.abc import Callable

from rich.console import ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report import Plain, explanation
from rankwise.report.terminal import plain
from rankwise.report.theme import render

_N_IN_TERMINAL = 5
_TITLES = {
    "entered": "Entered the top",
    "left": "Left the top",
    "rose": "Rose the most",
    "fell": "Fell the most",
}


def to_terminal(content: Plain, screen: ConsoleOptions) -> RenderableType:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(overflow="fold")
    for _ in range(3):
        table.add_column(justify="right", no_wrap=True)
    for name, title in _TITLES.items():
        if rows := content["lists"][name][:_N_IN_TERMINAL]:
            table.add_row()
            table.add_row(title, "before", "after", "change", style="bold")
            for row in rows:
                table.add_row(plain(str(row["id"])), *_cells(row))
            if name in ("entered", "left") and (more := content[f"n_{name}"] - len(rows)):
                table.add_row(f"... and {more:,} more", style="dim")
    parts: list[RenderableType] = [plain(_heading(content), "bold")]
    parts += [Text(_on_top(content)), Text(_on_order(content))]
    parts += [*map(Text, _on_movers(content)), table]
    if explained := content["explained"]:
        parts.append("")
        top, bottom = explained["top"]["label"], explained["bottom"]["label"]
        if _has_finding(explained):
            parts.append(explanation.to_terminal(explained, screen))
        else:
            parts.append(Text(f"Nothing tells {top} from {bottom} better than chance."))
    return Group(*parts)


def to_page(content: Plain, advise: Callable[[str], str]) -> str:
    """`advise` rewrites the options in a note as the reader would give them."""
    explained = content["explained"]
    return render(
        "comparison.html",
        content=content,
        heading=_heading(content),
        on_top=_on_top(content),
        on_order=_on_order(content),
        on_movers=_on_movers(content),
        ends=[explained["top"], explained["bottom"]] if explained else [],
        titles=_TITLES,
        cells=_cells,
        notes=content["notes"],
        advise=advise,
    )


def _has_finding(explained: Plain) -> bool:
    ends = explained["top"], explained["bottom"]
    return any(end["summary"] or end["n_significant"] or end["portrait"] for end in ends)


def _heading(content: Plain) -> str:
    return (
        f"{counted(content['n_before'], 'row')} before and {content['n_after']:,} after, "
        f"{content['n_shared']:,} in both, by {content['ranked_by']}"
    )


def _on_top(content: Plain) -> str:
    before, after = content["n_top_before"], content["n_top_after"]
    size = "" if before == after else f" The new top has {counted(after, 'row')}."
    return (
        f"Of the old top {before:,}, {content['n_stayed']:,} stayed "
        f"({percent(content['overlap'])}) and {content['n_left']:,} left, while "
        f"{content['n_entered']:,} entered.{size}"
    )


def _on_order(content: Plain) -> str:
    if content["tau"] is None:
        return "The orders cannot be compared, because the rows in both all tie in one of them."
    tau = content["tau"]
    shown = "above 0.99" if 0.995 <= tau < 1 else f"{tau:.2f}"
    return f"Kendall's tau is {shown}, where 1 is the same order and 0 an unrelated one."


def _on_movers(content: Plain) -> list[str]:
    """The notes without which the rules would be misread. Advice on options is left to the list."""
    codes = ("positions-only", "rows-displaced", "moves-one-sided")
    return [note.partition(" If there")[0] for note in content["notes"] if note.code in codes]


def _cells(row: Plain) -> list[str]:
    positions = ["absent" if row[key] is None else f"{row[key]:,}" for key in ("before", "after")]
    change = row["change"]
    return [*positions, "" if change is None else f"{change:+,}" if change else "0"]
