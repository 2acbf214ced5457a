"""A consensus or a distribution of rankings, for the terminal and as a page."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import counted, percent
from rankwise.report import Plain
from rankwise.report.terminal import grid
from rankwise.report.theme import render


def consensus_to_terminal(consensus: Plain) -> RenderableType:
    """The labels in order, each with the share of rankings that put it before the next."""
    rows = [
        [
            str(row["position"]),
            row["label"],
            "" if row["before_next"] is None else percent(row["before_next"]),
            f"{row['n_rankings']:,.10g}",
        ]
        for row in consensus["ranking"]
    ]
    return Group(
        Text(f"The consensus of {counted(consensus['n_rows'], 'ranking')}\n"),
        grid(["Position", "Label", "Preferred to the next by", "Ranked by"], rows),
        Text(f"\n{disagreement(consensus['distance'], consensus['optimal'])}"),
    )


def disagreement(distance: float, is_optimal: bool) -> str:
    verdict = (
        "This order is optimal: none disagrees with fewer."
        if is_optimal
        else "This order is not proven optimal: the search met its work limit."
    )
    return f"It disagrees with {distance:,.10g} of their pairs. {verdict}"


def to_page(
    heading: str,
    lede: str,
    labels: Sequence[str],
    order: Sequence[int],
    figures: dict[str, list[str]],
    notes: Sequence[Note],
) -> str:
    """A row for each label, in `order`. `figures` has a cell for each label, by column title."""
    rows = [(labels[j], [cells[j] for cells in figures.values()]) for j in order]
    return render(
        "aggregation.html", heading=heading, lede=lede, titles=[*figures], rows=rows, notes=notes
    )
