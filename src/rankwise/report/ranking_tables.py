"""Evaluations and consensus rankings as terminal tables, from the data of their JSON output."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report.safety import printable


def render_evaluation(evaluation: dict[str, Any]) -> RenderableType:
    """A column for each ranker, and a row for each share of missing labels."""
    cells = {
        (row["missing"], row["ranker"]): _mean_and_deviation(row) for row in evaluation["summary"]
    }
    surest = {
        (row["missing"], row["ranker"]): f"{row['tau']:.3f}"
        for row in evaluation["accuracy_rejection"]
        if row["share"] == 0.5
    }
    rates, rankers = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))

    def rows(values: dict[tuple[float, str], str]) -> list[list[str]]:
        return [
            [f"{100 * rate:g}% of labels deleted", *(values.get((rate, r), "") for r in rankers)]
            for rate in rates
        ]

    table = grid(["Mean ± deviation", *rankers], rows(cells))
    if surest:
        table.add_row()
        table.add_row(Text("On the surest half", "bold"))
        _add_rows(table, rows(surest))
    heading = (
        f"Kendall's tau on held-out rows (1 is the true order, 0 is chance)\n"
        f"{counted(evaluation['n_rows'], 'row')}, {evaluation['n_labels']} labels, "
        f"{evaluation['repeats']} x {evaluation['folds']} folds\n"
    )
    return Group(Text(heading), table)


def render_consensus(consensus: dict[str, Any]) -> RenderableType:
    """The labels in order, each with the share of rankings that put it before the next."""
    rows = [
        [str(row["position"]), row["label"], _percent_or_blank(row["before_next"])]
        for row in consensus["ranking"]
    ]
    verdict = (
        "This order is optimal: none disagrees with fewer."
        if consensus["optimal"]
        else "This order is not proven optimal: the search met its work limit."
    )
    return Group(
        Text(f"The consensus of {counted(consensus['n_rows'], 'ranking')}\n"),
        grid(["Position", "Label", "Preferred to the next by"], rows),
        Text(f"\nIt disagrees with {consensus['distance']:,.10g} of their pairs. {verdict}"),
    )


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table without borders. Its cells are plain text, and are never read as markup."""
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    _add_rows(table, rows)
    return table


def _add_rows(table: Table, rows: Iterable[Sequence[str]]) -> None:
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))


def _mean_and_deviation(row: dict[str, Any]) -> str:
    return f"{row['mean']:.3f}" + ("" if row["std"] is None else f" ± {row['std']:.3f}")


def _percent_or_blank(share: float | None) -> str:
    return "" if share is None else percent(share)
