"""A consensus or a distribution of rankings, for the terminal and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import tally
from rankwise.report.page import render
from rankwise.report.terminal import grid


def disagreement(distance: float, is_optimal: bool) -> str:
    verdict = (
        "This order is optimal: none disagrees with fewer."
        if is_optimal
        else "This order is not proven optimal: the search met its work limit."
    )
    return f"It disagrees with {tally(distance)} of their pairs. {verdict}"


@dataclass(frozen=True)
class Listing:
    """A row for each label, in `order`. `figures` has a cell for each label, by column title."""

    heading: str
    lede: str
    labels: Sequence[str]
    order: Sequence[int]
    figures: dict[str, list[str]]

    def to_terminal(self) -> RenderableType:
        rows = ([str(k), label, *cells] for k, (label, cells) in enumerate(self._rows(), 1))
        table = grid(["Position", "Label", *self.figures], rows)
        return Group(Text(self.heading, "bold"), Text(f"{self.lede}\n"), table)

    def to_page(self, notes: Sequence[Note]) -> str:
        words = {"heading": self.heading, "lede": self.lede, "titles": [*self.figures]}
        return render("aggregation/page.html", **words, rows=self._rows(), notes=notes)

    def _rows(self) -> list[tuple[str, list[str]]]:
        return [(self.labels[j], [cells[j] for cells in self.figures.values()]) for j in self.order]
