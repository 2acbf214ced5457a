"""What every view for a terminal shares. Users' text is never read as markup."""

import io
from collections.abc import Callable, Iterable, Sequence

from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.report.safety import printable

PLAIN_WIDTH = 120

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


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table without borders."""
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(plain(title), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table
