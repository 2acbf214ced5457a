"""An explanation as a few short tables that read without a legend."""

import io

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.report.overview import EndOverview, Overview, Rule
from rankwise.report.safety import printable
from rankwise.wording import counted, percent

PLAIN_WIDTH = 120
_BAR_CELLS = 10
_NARROWEST_WITH_BARS = 72
_COLOURS = {"top": "dark_orange", "bottom": "dodger_blue1"}


def to_text(view: object) -> str:
    """Lay out what rich can show as plain text, the same on every terminal."""
    text = io.StringIO()
    Console(file=text, width=PLAIN_WIDTH, color_system=None, force_jupyter=False).print(view)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def render(overview: Overview, screen: ConsoleOptions) -> RenderableType:
    top, bottom = overview.top, overview.bottom
    cell = "#" if screen.ascii_only else "█"
    cell = cell if screen.max_width >= _NARROWEST_WITH_BARS else ""
    heading = (
        f"The top {top.size:,} against the bottom {bottom.size:,} of {overview.n_rows:,} rows, "
        f"by {overview.ranked_by}"
    )
    parts: list[RenderableType] = [_text(heading, "bold")]
    parts += [
        _text(f"{label}: {', '.join(map(str, end.ids))}")
        for label, end in [("First", top), ("Last", bottom)]
        if end.ids
    ]
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(overflow="fold")
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    for end in (top, bottom):
        _add_end(table, end, cell)
    total = f"{counted(top.n_rules, 'rule')} for the top and {bottom.n_rules:,} for the bottom"
    footer = f"In all, {total}." if overview.complete else f"Kept the strongest: {total}."
    return Group(*parts, table, "", _text(footer))


def _add_end(table: Table, end: EndOverview, cell: str) -> None:
    def add_rules(rules: list[Rule]) -> None:
        for rule in rules:
            shares = (_share(rule[f"coverage_{name}"], name, cell) for name in _COLOURS)
            table.add_row(_text(rule["rule"]), *shares)

    title = f"What the {end.name} has in common"
    if end.misses is not None:
        title = f"No rule for the {end.name}" + (". Nearest misses:" if end.misses else ".")
    table.add_row()
    headers = (_text(f"of the {name}", f"bold {colour}") for name, colour in _COLOURS.items())
    table.add_row(_text(title, "bold"), *(headers if end.misses != [] else ()))
    add_rules(end.misses or end.conditions)
    if end.misses is None and not end.conditions:
        table.add_row(_text("No single condition passes.", "dim"))
    if more := end.n_conditions - len(end.conditions):
        table.add_row(_text(f"... and {more:,} weaker", "dim"))
    if end.combinations:
        table.add_row(_text("Sharper together", "bold"))
        add_rules(end.combinations)


def _share(share: float, end: str, cell: str) -> Text:
    bar = (cell * round(share * _BAR_CELLS)).ljust(_BAR_CELLS * len(cell))
    return Text.assemble(f"{percent(share):>4} ", (bar, _COLOURS[end]))


def _text(text: str, style: str = "") -> Text:
    """`Text` is never read as markup."""
    return Text(printable(text), style)
