"""A result's summary in a notebook: its view for a terminal, with each table cut short.

It has no script, no style sheet and no colour, so it takes on the notebook's theme.
"""

from collections.abc import Iterable
from copy import copy
from html import escape

from rich.console import Group, RenderableType
from rich.table import Table

from rankwise.core.notes import Note
from rankwise.report.terminal import View, plain, to_text, warning_lines

_MOST_ROWS = 10
# A notebook leaves a user's dollar signs alone in `pre`, and elsewhere takes them for mathematics.
_BOX = '<pre style="white-space: pre; overflow-x: auto; line-height: 1.3">{}</pre>'


def summary(view: View, notes: Iterable[Note]) -> str:
    more = plain('For the full report, call .to_html("report.html").')
    text = to_text(lambda screen: Group(_cut_short(view(screen)), "", *warning_lines(notes), more))
    heading, _, rest = escape(text, quote=False).partition("\n")
    return _BOX.format(f"<b>{heading}</b>\n{rest}")


def _cut_short(shown: RenderableType) -> RenderableType:
    if isinstance(shown, Group):
        parts = shown.renderables
        ends_with_heading = len(parts) > 2 and parts[-1] is parts[0]  # As under a long table.
        return Group(*map(_cut_short, parts[:-2] if ends_with_heading else parts))
    if not isinstance(shown, Table) or shown.row_count <= _MOST_ROWS:
        return shown
    short = copy(shown)
    short.columns, short.rows = [column.copy() for column in shown.columns], []
    for cells in [*zip(*(column.cells for column in shown.columns), strict=True)][:_MOST_ROWS]:
        short.add_row(*cells)
    return Group(short, "...")
