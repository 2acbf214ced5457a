"""Segments for the terminal and as a page, from their `to_dict`. Both use the same sentences."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, percent
from rankwise.report import Plain
from rankwise.report.terminal import grid, plain
from rankwise.report.theme import render

SENSITIVITY_HEADER = ("In a segment of", "One label against all others", "One pair alone")
SENSITIVITY_LEDE = "A change of this size in the share of wins would be found about 4 times in 5:"


def headline(found: Plain) -> str:
    n = len(found["summary"])
    if not found["searched"]["n_conditions"]:
        return "No kind of row could be compared with the others"
    if not n:
        return "No kind of row ranks differently, beyond chance"
    return f"{counted(n, 'segment')} {'ranks' if n == 1 else 'rank'} differently from everyone else"


def scope(found: Plain) -> str:
    """What was searched, and what the p-values promise."""
    searched, columns = found["searched"], found["searched"]["columns"]
    data = f"{counted(found['n_rows'], 'ranking')} of {counted(len(found['labels']), 'label')}"
    if not searched["n_conditions"]:
        return f"Nothing was searched in the {data}: no column splits off enough rows."
    length = min(searched["max_length"], len(columns))
    return (
        f"Searched {data}, with {counted(searched['n_conditions'], 'condition')} on "
        f"{counted(len(columns), 'column')} ({listed(columns)}), "
        f"{'one' if length == 1 else f'up to {length}'} at a time. If no kind of row differs, such "
        f"a search finds a segment at most {100 * searched['alpha']:g}% of the time."
    )


def sensitivity_rows(found: Plain) -> list[list[str]]:
    def points(change: float | None) -> str:
        if change is None:
            return "too few votes"
        return counted(round(100 * change), "point") if change >= 0.01 else "under 1 point"

    return [
        [f"{percent(row['share_all'])} of the rows", points(row["label"]), points(row["pair"])]
        for row in found["searched"]["sensitivity"]
    ]


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def to_terminal(found: Plain) -> RenderableType:
    parts: list[RenderableType] = [plain(headline(found), "bold"), ""]
    others = " > ".join(found["others"]["order"])
    for segment in found["summary"]:
        size = f"{counted(segment['n_rows'], 'row')}, {percent(segment['share_all'])} of all"
        title = plain(segment["rule"], "bold dark_orange")
        parts.append(Text.assemble(title, f" ({size}; {p_text(segment['p_adjusted'])})"))
        lines = [("Their order", " > ".join(segment["order"])), ("Everyone else", others)]
        lines += [("Changes most", _change(change)) for change in segment["changes"][:1]]
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True, style="dim")
        table.add_column(overflow="fold")
        for line in lines:
            table.add_row(*map(plain, line))
        parts += [Padding(table, (0, 0, 1, 2), expand=False)]
    if found["summary"]:
        return Group(*parts, plain(scope(found), "dim"))
    parts += [plain(f"The order of all rows: {others}"), "", plain(scope(found))]
    if rows := sensitivity_rows(found):
        parts += ["", plain(SENSITIVITY_LEDE), grid(SENSITIVITY_HEADER, rows)]
    return Group(*parts)


def _change(change: Plain) -> str:
    return (
        f"{percent(change['share'])} prefer {change['label']} to {change['other_label']}, against "
        f"{percent(change['other_share'])} of everyone else"
    )


def to_page(found: Plain, notes: Sequence[Note]) -> str:
    """The whole report, from `Segments.to_dict`. The same data gives the same bytes."""
    text = {
        "headline": headline,
        "scope": scope,
        "p_text": p_text,
        "sensitivity_rows": sensitivity_rows,
        "SENSITIVITY_HEADER": SENSITIVITY_HEADER,
        "SENSITIVITY_LEDE": SENSITIVITY_LEDE,
    }
    return render("segments/page.html", found=found, notes=notes, text=text)
