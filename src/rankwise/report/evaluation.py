"""An evaluation for the terminal and as a page. Neither holds a row of the user's table.

The page's data are dicts, because a diagnosis gives them to users as they are.
"""

from collections.abc import Callable, Sequence
from textwrap import fill
from typing import Any, Literal, TypedDict

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import counted, percent
from rankwise.report.line_chart import LineChart, Point
from rankwise.report.safety import printable
from rankwise.report.terminal import plain
from rankwise.report.theme import render

Row = dict[str, Any]  # A row of one of `Evaluation`'s frames.

_ROUNDING = 1e-9
_ENOUGH_FOLDS = 20
_MIN_GAIN_OVER_CONSENSUS = 0.005  # In tau. With no more gain than this, the report warns.
_MIN_GAIN_ON_SUREST_HALF = 0.01
_VERDICT = "Worse than the best?"
_TEST = (
    "The test is paired by fold, at the 5% level. It allows for overlapping folds\n"
    "and for picking the best. 'Not clearly' means that the gap may be chance."
)
_UNTIED = "The hit rate in brackets leaves out the rows in which every label ties."
_RANDOM_MIX = "Best random mix"
_FRONTIER_TITLES = ("Budget", "Mean cost", "Mean score", "95% interval", "Random mix")
_FRONTIER = (
    "The ranker chooses a label for each held-out row, aiming at a mean cost within "
    "the budget. Random mix is the best that blind draws score at no greater cost."
)


class Rival(TypedDict):
    """The best of the other rankers."""

    ranker: str
    tau: float
    behind: int  # The number of folds in which it scores lower than the report's ranker.
    ahead: int  # The number in which it scores higher.


class Overview(TypedDict):
    """The figures of a report about one ranker, at the lowest share of missing labels."""

    n_rows: int
    n_labels: int
    repeats: int
    folds: int
    grouped: bool
    sureness: str
    ranker: str
    missing: float
    tau: float
    baseline: float  # The tau of the consensus, given to every row.
    rival: Rival | None
    halves: tuple[float, float] | None  # Tau on the surest half of the rows, and on the other.
    summary: list[Row]
    comparison: list[Row]
    best_score: str | None  # "high" or "low" if the evaluation had scores.
    single_best: str | None  # Then also the label that is the baseline in the most folds.
    curves: list[Row]  # For every ranker, at `missing`.
    calibration: list[Row]  # For every ranker, at `missing`.
    gaps: list[Row]  # ranker, missing, gap: the mean of |promised - delivered| over the fifths.
    swaps: list[Row]  # The pairs that the ranker swaps most, if it swaps any.
    frontier: list[Row]


class Answer(TypedDict):
    """What sets some rows apart from all the others.

    A rule has `rule`, `sql`, `conditions`, `p_adjusted`, `share_all`, `precision` and `fragile` as
    in an explanation; `coverage` and `coverage_rest`, its share of these rows and of the others;
    and `tau`, the mean over the rows that meet it.
    """

    size: int  # The number of these rows.
    n_rows: int  # The number of all rows.
    status: Literal["searched", "none", "few", "most", "all", "refused"]
    refusal: str | None  # Why the search could not run.
    rules: list[Row]
    coverage: float  # The share of these rows that meet any rule.
    precision: float | None  # The share of the rows that meet any rule that are among these.
    expected_coverage: float | None  # The same two on rows that had no part in choosing the rules.
    expected_precision: float | None


class Failures(Answer):
    cut: float | None  # The highest tau that counts as a failure. None if no row does.
    every_error: bool  # Whether all the other rows are predicted without error.


class First(Answer):
    label: str
    right: float | None  # How often it is truly first there. None if a ranking is incomplete.


class Answers(TypedDict):
    failures: Failures
    firsts: list[First]  # The labels that are most often first.
    others: list[tuple[str, int]]  # Each other label, and how many rows put it first.
    alpha: float
    named: bool  # Whether X had column names.


def to_terminal(evaluation: dict[str, Any]) -> RenderableType:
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
        "Hit rate": _hit_rates,
        _VERDICT: verdict,
    }
    first = tables[min(tables)]
    own = first[0]
    finding, *sentences = findings(own, first[-1], evaluation["frontier"], evaluation["best_score"])
    heading = f"\nThe first choice on held-out rows ({evaluation['best_score']} scores are best)\n"
    legend = (
        "\nRegret is the mean distance from a row's best score. Gap left is the share of\n"
        "the single best label's regret that remains. That label is chosen on the\n"
        f"training rows, and is most often '{printable(evaluation['single_best'])}'.\n"
    )
    if _has_ties(own):
        legend += _UNTIED + "\n"
    return [
        Text(fill(f"'{printable(own['ranker'])}' {finding}.", 79), "bold"),
        *(Text(fill(sentence, 79)) for sentence in sentences),
        Text(heading + size),
        _by_rate(tables, columns),
        Text(legend + _about_test(evaluation), "dim"),
        *_frontier_tables(evaluation["frontier"]),
    ]


def findings(own: Row, single_best: Row, frontier: list[Row], best: str) -> list[str]:
    """The headline, which follows the ranker's name, and then the sentences that support it."""
    claim, evidence = _claim(own, single_best), _evidence(own, single_best)
    if not (rows := [row for row in frontier if row["ranker"] == own["ranker"]]):
        return [claim, *evidence]
    n_clear = sum(_beats_random_mix(row, best) for row in rows)
    on_budgets = (
        f"beats the best random mix of labels at {n_clear} of {counted(len(rows), 'budget')}"
        if n_clear
        else "is not clearly better than a random mix of labels under a budget"
    )
    return [on_budgets, f"With no limit on cost, it {claim}.", *evidence]


def _claim(own: Row, single_best: Row) -> str:
    """A gain must pass both the interval and the test."""
    if own["gap_left"] is None or own["gain"] <= 0:
        return "chooses no better than the single best label"
    if _gains_clearly(own) and single_best["worse"]:
        return f"has {percent(1 - own['gap_left'])} less regret than the single best label"
    return "is not clearly better than the single best label"


def _evidence(own: Row, single_best: Row) -> list[str]:
    """The gain, and the hit rates where the choice matters."""
    gain = f"Its gain over the single best label is {figure(own['gain'])} per row"
    if own["gain_low"] is not None:
        gain += f" (95% interval: {_interval(own['gain_low'], own['gain_high'])})"
    if _gains_clearly(own) and not single_best["worse"]:
        gain += ", but the test by folds does not confirm it"
    if not _has_ties(own):
        return [f"{gain}."]
    return [
        f"{gain}.",
        f"Every label ties in {percent(1 - own['untied_share'])} of the rows. In the others, where "
        f"the choice matters, its hit rate is {percent(own['untied_hit_rate'])}, against "
        f"{percent(own['baseline_untied_hit_rate'])} for the single best label.",
    ]


def _beats_random_mix(row: Row, best: str) -> bool:
    """Whether the whole interval of the score is on the good side of the baseline."""
    if row["low"] is None:
        return False
    lead = row["low"] - row["baseline"] if best == "high" else row["baseline"] - row["high"]
    return bool(lead > _ROUNDING * abs(row["baseline"]))


def _hit_rates(row: Row) -> str:
    untied = f" ({percent(row['untied_hit_rate'])})" if _has_ties(row) else ""
    return percent(row["hit_rate"]) + untied


def _gains_clearly(row: Row) -> bool:
    return row["gain_low"] is not None and row["gain_low"] > 0


def _has_ties(row: Row) -> bool:
    """Whether every label ties in some rows, but not in all."""
    return bool(0 < row.get("untied_share", 1) < 1)


def _interval(low: float | None, high: float) -> str:
    return "" if low is None else f"{figure(low)} to {figure(high)}"


def _frontier_cells(frontier: list[Row]) -> dict[str, list[list[str]]]:
    """Each ranker's rows, as the text under `_FRONTIER_TITLES`."""
    cells: dict[str, list[list[str]]] = {}
    for row in frontier:
        means = [figure(row[name]) for name in ("budget", "mean_cost", "mean_score")]
        others = [_interval(row["low"], row["high"]), figure(row["baseline"])]
        cells.setdefault(row["ranker"], []).append(means + others)
    return cells


def _frontier_tables(frontier: list[Row]) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for ranker, rows in _frontier_cells(frontier).items():
        table = Table(*_FRONTIER_TITLES, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        parts += [Text(f"\nWhat each budget buys with {printable(ranker)}\n"), table]
    return [*parts, Text("\n" + fill(_FRONTIER, 79), "dim")] if parts else []


def _frontier_chart(frontier: list[Row]) -> LineChart | None:
    series: dict[str, list[Point]] = {}
    for row in sorted(frontier, key=lambda row: row["mean_cost"]):
        series.setdefault(row["ranker"], []).append((row["mean_cost"], row["mean_score"]))
        series.setdefault(_RANDOM_MIX, []).append((row["mean_cost"], row["baseline"]))
    return LineChart.in_any_units(series) if series else None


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
            table.add_row(plain(name), *(plain(cell(row)) for cell in columns.values()))
    return table


def _mean_and_deviation(row: dict[str, Any]) -> str:
    return f"{row['mean']:.3f}" + ("" if row["std"] is None else f" ± {row['std']:.3f}")


def to_page(overview: Overview, answers: Answers | None, notes: Sequence[Note]) -> str:
    """The whole report. The same data gives the same bytes."""
    tau, halves = overview["tau"], overview["halves"]
    headline = {
        "pairs_in_order": (1 + tau) / 2,
        "no_better_than_consensus": tau <= overview["baseline"] + _MIN_GAIN_OVER_CONSENSUS,
        "better_when_sure": halves and halves[0] - halves[1] >= _MIN_GAIN_ON_SUREST_HALF,
    }
    summary = overview["summary"]
    names = [overview["ranker"], *(row["ranker"] for row in summary)]
    return render(
        "evaluation/page.html",
        headline=headline,
        view=overview,
        answers=answers,
        notes=notes,
        rankers=list(dict.fromkeys(names)),
        rates=sorted({row["missing"] for row in summary}),
        standings=standings(summary, overview["comparison"]),
        few_folds=few_folds(overview["repeats"], overview["folds"]),
        figure=figure,
        verdict=verdict,
        findings=findings,
        hit_rates=_hit_rates,
        has_ties=_has_ties(summary[0]),
        about_untied=_UNTIED,
        about_frontier=_FRONTIER,
        random_mix=_RANDOM_MIX,
        frontier_titles=_FRONTIER_TITLES,
        frontiers=_frontier_cells(overview["frontier"]),
        by_cost=_frontier_chart(overview["frontier"]),
        by_rate=_chart(summary, "missing", "mean"),
        by_share=_chart(overview["curves"], "share", "tau"),
        by_promise=_chart(overview["calibration"], "promised", "delivered", square=True),
    )


def _chart(rows: list[Row], x: str, y: str, *, square: bool = False) -> LineChart | None:
    """Chart column `y` against column `x`, with a line for each ranker."""
    series: dict[str, list[Point]] = {}
    for row in sorted(rows, key=lambda row: row[x]):
        series.setdefault(row["ranker"], []).append((row[x], row[y]))
    return LineChart.of(series, square=square) if series else None


def standings(summary: list[Row], comparison: list[Row]) -> dict[float, list[Row]]:
    """For each share of missing labels, each ranker's figures and test, with the best first.

    With scores, the last row is the single best label, and its `ranker` is None.
    """
    figures = {(row["ranker"], row["missing"]): row for row in summary}
    tables: dict[float, list[Row]] = {row["missing"]: [] for row in summary}
    for test in sorted(comparison, key=_place):
        row = figures[
            test["against"] if test["ranker"] is None else test["ranker"], test["missing"]
        ]
        if test["ranker"] is None:
            overruled = test["worse"] and not _gains_clearly(row)
            row = {
                "worse": test["worse"] and not overruled,
                "overruled": overruled,
                "untied_share": row["untied_share"],
                "untied_hit_rate": row["baseline_untied_hit_rate"],
                "regret": row["baseline_regret"],
                "hit_rate": row["baseline_hit_rate"],
                "gap_left": None if row["gap_left"] is None else 1.0,
            }
        tables[test["missing"]].append(test | row)
    return tables


def _place(test: Row) -> tuple[bool, bool, float]:
    return test["ranker"] is None, test["ranker"] != test["against"], test["difference"]


def verdict(test: Row) -> str:
    """The answer to "Worse than the best?"."""
    if (p := test["p_adjusted"]) is None:
        return "best ranker"
    if test["ranker"] is None and test["difference"] <= 0:
        return "no"
    if test.get("overruled"):
        return "not clearly"  # The interval for the gain includes zero.
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
    return f"{'yes' if test['worse'] else 'not clearly'} ({shown})"


def few_folds(repeats: int, folds: int) -> str:
    """Advice if the test has too few results to go on, and otherwise nothing."""
    if repeats * folds >= _ENOUGH_FOLDS:
        return ""
    return "With so few folds, even a large gap may not be clear. More repeats help."


def figure(value: float) -> str:
    """A number in the user's own units, with at least three digits."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:#.3g}" if value else "0"
