"""Evaluations and consensus rankings as terminal tables, from the data of their JSON output."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.wording import counted, percent
from rankwise.report.evaluation_content import Row
from rankwise.report.safety import printable
from rankwise.report.standings import few_folds, figure, standings, verdict

_VERDICT = "Worse than the best?"
_TEST = (
    "The test is paired by fold, at the 5% level. It allows for overlapping folds\n"
    "and for picking the best. 'Not clearly' means that the gap may be chance."
)


def render_evaluation(evaluation: dict[str, Any]) -> RenderableType:
    """A row for each ranker, so that any number of them fit in 80 columns."""
    tables = standings(evaluation["summary"], evaluation["comparison"])
    surest = {
        (row["missing"], row["ranker"]): f"{row['tau']:.3f}"
        for row in evaluation["accuracy_rejection"]
        if row["share"] == 0.5
    }
    size = (
        f"{counted(evaluation['n_rows'], 'row')}, {evaluation['n_labels']} labels, "
        f"{evaluation['repeats']} x {evaluation['folds']} folds\n"
    )
    heading = "Kendall's tau on held-out rows (1 is the true order, 0 is chance)\n"
    columns: dict[str, Callable[[Row], str]] = {"Mean ± deviation": _mean_and_deviation}
    if surest:
        columns["Surest half"] = lambda row: surest.get((row["missing"], row["ranker"]), "")
    if evaluation["best_score"] is not None:
        rankers = {rate: rows[:-1] for rate, rows in tables.items()}
        choices = _first_choices(evaluation, tables, size)
        return Group(*choices, Text("\n" + heading), _by_rate(rankers, columns))
    if len(evaluation["summary"]) == len(tables):
        return Group(Text(heading + size), _by_rate(tables, columns))
    table = _by_rate(tables, columns | {_VERDICT: verdict})
    return Group(Text(heading + size), table, Text("\n" + _about_test(evaluation), "dim"))


def _first_choices(
    evaluation: dict[str, Any], tables: dict[float, list[Row]], size: str
) -> list[RenderableType]:
    columns: dict[str, Callable[[Row], str]] = {
        "Regret": lambda row: figure(row["regret"]),
        "Gap left": lambda row: "no gap" if row["gap_left"] is None else f"{row['gap_left']:.3f}",
        "Hit rate": lambda row: percent(row["hit_rate"]),
        _VERDICT: verdict,
    }
    heading = f"The first choice on held-out rows ({evaluation['best_score']} scores are best)\n"
    legend = (
        "\nRegret is the mean distance from a row's best score. Gap left is the share of\n"
        "the single best label's regret that remains. That label is chosen on the\n"
        f"training rows, and is most often '{printable(evaluation['single_best'])}'.\n"
    )
    return [
        Text(heading + size),
        _by_rate(tables, columns),
        Text(legend + _about_test(evaluation), "dim"),
    ]


def _about_test(evaluation: dict[str, Any]) -> str:
    return f"{_TEST}\n{few_folds(evaluation['repeats'], evaluation['folds'])}".strip()


def _by_rate(tables: dict[float, list[Row]], columns: dict[str, Callable[[Row], str]]) -> Table:
    """A block of rows for each share of missing labels. Long cells wrap, and none is cut."""
    table = Table(box=None, pad_edge=False, show_header=False)
    for _ in range(1 + len(columns)):
        table.add_column(overflow="fold")
    for rate, rows in tables.items():
        if table.rows:
            table.add_row()
        titles = [f"{100 * rate:g}% of labels deleted", *columns]
        table.add_row(*(Text(title, "bold") for title in titles))
        for row in rows:
            name = "Single best label" if row["ranker"] is None else row["ranker"]
            _add_rows(table, [[name, *(cell(row) for cell in columns.values())]])
    return table


def render_consensus(consensus: dict[str, Any]) -> RenderableType:
    """The labels in order, each with the share of rankings that put it before the next."""
    rows = [
        [
            str(row["position"]),
            row["label"],
            _percent_or_blank(row["before_next"]),
            f"{row['n_rankings']:,.10g}",
        ]
        for row in consensus["ranking"]
    ]
    verdict = (
        "This order is optimal: none disagrees with fewer."
        if consensus["optimal"]
        else "This order is not proven optimal: the search met its work limit."
    )
    return Group(
        Text(f"The consensus of {counted(consensus['n_rows'], 'ranking')}\n"),
        grid(["Position", "Label", "Preferred to the next by", "Ranked by"], rows),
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
