"""What every view for a terminal shares. Users' text is never read as markup."""

import io
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import rule_pieces
from rankwise.report.safety import printable

PLAIN_WIDTH = 80

View = Callable[[ConsoleOptions], RenderableType]  # Lays a result out for a screen.


def to_text(view: View) -> str:
    """A view as plain text, the same on every terminal."""
    text = io.StringIO()
    console = Console(file=text, width=PLAIN_WIDTH, color_system=None, force_jupyter=False)
    console.print(view(console.options))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def plain(text: str, style: str = "") -> Text:
    """Text that may hold the user's own words."""
    return Text(printable(text), style)


def warning_lines(notes: Iterable[Note]) -> list[Text]:
    return [plain(f"Warning: {one}", "bold yellow") for one in notes if one.severity == "warning"]


class WrappedRule:
    """A rule that takes a new line only before an "and", unless one condition fills the width.

    It takes the text of each condition, since a name or a value may itself hold " and ".
    `figures` stand at the right of the first line or, if they do not fit there, below the last.
    """

    def __init__(
        self, conditions: Sequence[str], *, fragile: bool = False, figures: Text | None = None
    ) -> None:
        self._figures = figures or Text()
        self._parts = list(map(plain, rule_pieces(conditions)))
        self._parts += [Text("(fragile)", "yellow")] * fragile

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        widths = [part.cell_len for part in self._parts]
        return Measurement(max(widths) + 2, sum(widths) + len(widths) - 1)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines, room = self._parts[:1], options.max_width - self._figures.cell_len
        for part in self._parts[1:]:
            width = room if len(lines) == 1 else options.max_width
            if lines[-1].cell_len + 1 + part.cell_len <= width:
                lines[-1] = Text.assemble(lines[-1], " ", part)
            else:
                lines.append(Text.assemble("  ", part))
        if self._figures and lines[0].cell_len <= room:
            lines[0] = Text.assemble(lines[0], " " * (room - lines[0].cell_len), self._figures)
        elif self._figures:
            lines.append(Text.assemble(" " * room, self._figures))
        yield from lines


def wrapped_at_clauses(sentence: str) -> str:
    """A sentence on conditions, in lines that break between its clauses where those fit."""
    lines: list[str] = []
    for clause in re.split(r"(?<=[:;,.]) | (?=and |\(fragile\))", printable(sentence)):
        if lines and cell_len(f"{lines[-1]} {clause}") <= PLAIN_WIDTH:
            lines[-1] += f" {clause}"
        else:
            indent = "  " * bool(lines)
            lines += textwrap.wrap(
                clause, PLAIN_WIDTH, initial_indent=indent, subsequent_indent="  "
            )
    return "\n".join(lines)


def grid(
    header: Sequence[str], rows: Iterable[Sequence[str]] = (), *, figures: bool = False
) -> Table:
    """A table without borders. With `figures`, the columns after the first are right-aligned."""
    table = Table(box=None, pad_edge=False)
    for i, title in enumerate(header):
        table.add_column(
            plain(title), justify="right" if figures and i else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def headless_table(n_figures: int) -> Table:
    """A column of text and some of figures, for lists that each add their own row of headings."""
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column(overflow="fold")
    for _ in range(n_figures):
        table.add_column(justify="right", no_wrap=True)
    return table
