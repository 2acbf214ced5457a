"""Segments for the terminal and as a page, from their `to_dict`. Both use the same sentences."""

from collections.abc import Sequence
from itertools import accumulate

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.styled import Styled
from rich.table import Table

from rankwise.core.notes import Note
from rankwise.core.wording import counted, exact_percent, listed, p_text, percent
from rankwise.report import Plain
from rankwise.report.page import render
from rankwise.report.terminal import WrappedRule, grid, plain

_IN_FULL = 3  # The terminal gives only the rule and size of any further segment.
_ORDER_WIDTH, _FEWEST_LABELS = 50, 3  # Of an order in the terminal.

_SENSITIVITY_HEADER = ("In a segment of", "One label against all others", "One pair alone")
_SENSITIVITY_LEDE = "A change of this size in the share of wins would be found about 4 times in 5:"


def headline(found: Plain) -> str:
    n = len(found["summary"])
    if not found["searched"]["n_conditions"]:
        return "No kind of row could be compared with the others"
    if not n:
        return "No kind of row ranks differently, beyond chance"
    verb = "ranks" if n == 1 else "rank"
    return f"{counted(n, 'segment')} {verb} differently from {_the_others(found)}"


def _the_others(found: Plain) -> str:
    """What a segment is set against. That leaves out any other segment."""
    return "everyone else" if len(found["summary"]) == 1 else "the rows in no segment"


def _scope(found: Plain) -> str:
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
        f"a search finds a segment at most {exact_percent(searched['alpha'])} of the time."
    )


def _sensitivity_rows(found: Plain) -> list[list[str]]:
    def points(change: float | None) -> str:
        if change is None:
            return "too few votes"
        return counted(round(100 * change), "point") if change >= 0.01 else "under 1 point"

    return [
        [f"{percent(row['share_all'])} of the rows", points(row["label"]), points(row["pair"])]
        for row in found["searched"]["sensitivity"]
    ]


def to_terminal(found: Plain) -> RenderableType:
    parts: list[RenderableType] = [plain(headline(found), "bold"), ""]
    segments, others = found["summary"], found["others"]
    if not segments:
        parts += [plain(f"The order of all rows: {_order(others)}"), "", plain(_scope(found))]
        if rows := _sensitivity_rows(found):
            parts += ["", plain(_SENSITIVITY_LEDE), grid(_SENSITIVITY_HEADER, rows)]
        return Group(*parts)
    for number, segment in enumerate(segments):
        size = f"{counted(segment['n_rows'], 'row')}, {percent(segment['share_all'])} of all"
        lines = [("Size", f"{size} ({p_text(segment['p_adjusted'])})")]
        if number < _IN_FULL:
            lines.append(("Order", _order(segment)))
            lines += [("Change", _change(change, found)) for change in segment["changes"][:1]]
        parts += [Styled(WrappedRule(segment["texts"]), "bold dark_orange"), _indented(lines)]
    lines = [("Size", counted(others["n_rows"], "row")), ("Order", _order(others))]
    parts += [plain(_the_others(found).capitalize(), "bold"), _indented(lines)]
    return Group(*parts, "", plain(_scope(found), "dim"))


def _indented(lines: list[tuple[str, str]]) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="dim")
    table.add_column(overflow="fold")
    for name, text in lines:
        table.add_row(plain(name.ljust(len("Change"))), plain(text))
    return Padding(table, (0, 0, 0, 2), expand=False)


def _order(group: Plain) -> str:
    """The first labels, as many as fill about a line."""
    labels = group["order"]
    ends = accumulate(len(f"{label} > ") for label in labels)
    n_shown = max(_FEWEST_LABELS, sum(end <= _ORDER_WIDTH for end in ends))
    more = len(labels) - n_shown
    return " > ".join(labels if more < 2 else [*labels[:n_shown], f"{more:,} more"])


def _change(change: Plain, found: Plain) -> str:
    return (
        f"{percent(change['share'])} prefer {change['label']} to {change['other_label']}, against "
        f"{percent(change['other_share'])} of {_the_others(found)}"
    )


def to_page(found: Plain, notes: Sequence[Note]) -> str:
    """The whole report, from `Segments.to_dict`. The same data gives the same bytes."""
    return render(
        "segments/page.html",
        found=found,
        notes=notes,
        headline=headline(found),
        scope=_scope(found),
        the_others=_the_others(found),
        sensitivity_lede=_SENSITIVITY_LEDE,
        sensitivity_header=_SENSITIVITY_HEADER,
        sensitivity_rows=_sensitivity_rows(found),
    )
