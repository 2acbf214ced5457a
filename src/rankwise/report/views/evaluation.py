"""An evaluation for the terminal and as a page. Neither holds a cell of the user's table."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from rankwise.core.notes import Note
from rankwise.core.wording import amount, counted, exact_percent, listed, p_text, percent
from rankwise.report.page import render
from rankwise.report.terminal import grid, plain
from rankwise.report.views.diagnosis import Answers, why_no_rule
from rankwise.report.views.line_chart import LineChart, Point

Row = dict[str, Any]  # A row of one of `Evaluation`'s frames.
Columns = dict[str, Callable[[Row], str]]  # Each title, and what gives its cells.

_ROUNDING = 1e-9
_ENOUGH_FOLDS = 20
_MOST_BUDGETS = 6  # In the terminal.
_VERDICT = "Worse than the best?"
_TEST = "'Not clearly' means that the gap may be chance, in a test by folds at 5%."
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
    beats_baseline: bool  # Clearly. With scores, the baseline is the single best label.
    rival: Rival | None
    halves: tuple[float, float] | None  # Tau on the surest half of the rows, and on the other.
    better_when_sure: bool  # Clearly.
    surest: list[Row]  # ranker, missing, tau: on the surest half of the rows.
    summary: list[Row]
    comparison: list[Row]
    best_score: str | None  # "high" or "low" if the evaluation had scores.
    single_best: str | None  # Then also the label that is the baseline in the most folds.
    curves: list[Row]  # For every ranker, at `missing`.
    calibration: list[Row]  # For every ranker, at `missing`.
    gaps: list[Row]  # ranker, missing, gap: the mean of |promised - delivered| over the fifths.
    swaps: list[Row]  # The pairs that the ranker swaps most, if it swaps any.
    frontier: list[Row]


def to_terminal(view: Overview) -> RenderableType:
    """The finding, and then a row for each ranker, so that any number fit in 80 columns."""
    tables = standings(view["summary"], view["comparison"])
    table = tables[view["missing"]]
    headline, *sentences = findings(view, table)
    size = (
        f"{counted(view['n_rows'], 'row')}, {view['n_labels']} labels, "
        f"{view['repeats']} x {view['folds']} folds"
    )
    if view["best_score"] is None:
        heading = f"Kendall's tau on held-out rows ({size})"
        columns, legend = _tau_columns(view), ["Tau is 1 for the true order, and 0 by chance."]
    else:
        heading = f"The first choice on held-out rows ({size})"
        columns = _choice_columns()
        legend = [
            f"Regret is the mean distance from a row's {view['best_score']}est score. Gap left is "
            "the share that remains of the regret of the single best label, which is most often "
            f"'{view['single_best']}'.",
            *[_UNTIED] * _has_ties(table[0]),
        ]
    if table[1:]:
        columns[_VERDICT] = verdict
        legend += [_TEST, few_folds(view["repeats"], view["folds"])]
    return Group(
        plain(f"'{view['ranker']}' {headline}.", "bold"),
        plain(" ".join(sentences)),
        "",
        Text(heading),
        _by_rate(tables, columns),
        *_frontier_table(view),
        "",
        plain(" ".join(legend).strip(), "dim"),
    )


def _tau_columns(view: Overview) -> Columns:
    surest = {(row["missing"], row["ranker"]): f"{row['tau']:.3f}" for row in view["surest"]}
    columns: Columns = {"Mean ± deviation": _mean_and_deviation}
    if surest:
        columns["Surest half"] = lambda row: surest.get((row["missing"], row["ranker"]), "")
    return columns


def _choice_columns() -> Columns:
    return {
        "Regret": lambda row: figure(row["regret"]),
        "Gap left": lambda row: "no gap" if row["gap_left"] is None else f"{row['gap_left']:.3f}",
        "Hit rate": _hit_rates,
        "Tau": lambda row: "" if row["ranker"] is None else f"{row['mean']:.3f}",
    }


def findings(view: Overview, table: list[Row]) -> list[str]:
    """The headline, which follows the ranker's name, and then the sentences that support it."""
    own = next(row for row in table if row["ranker"] == view["ranker"])
    best, is_clear = view["best_score"], view["beats_baseline"]
    if best is None:
        return [*_on_order(view), *_on_rivals(own, table)]
    claim, evidence = _claim(own, is_clear), [*_on_rivals(own, table), *_evidence(own, is_clear)]
    if not (rows := [row for row in view["frontier"] if row["ranker"] == own["ranker"]]):
        return [claim, *evidence]
    n_clear = sum(_beats_random_mix(row, best) for row in rows)
    on_budgets = (
        f"beats the best random mix of labels at {n_clear} of {counted(len(rows), 'budget')}"
        if n_clear
        else "is not clearly better than a random mix of labels under a budget"
    )
    return [on_budgets, f"With no limit on cost, it {claim}.", *evidence]


def _on_order(view: Overview) -> list[str]:
    """A share of right pairs is praise only if one order for all rows clearly gets fewer."""
    own, fixed = (percent((1 + tau) / 2) for tau in (view["tau"], view["baseline"]))
    share = f"puts {own} of label pairs in the right order"
    if view["beats_baseline"]:
        return [share, f"One fixed order for all rows gets {fixed}."]
    how = "not clearly" if view["tau"] > view["baseline"] + _ROUNDING else "no"
    return [
        f"is {how} better than one fixed order for all rows",
        f"It {share}, and the fixed order gets {fixed}.",
    ]


def _on_rivals(own: Row, table: list[Row]) -> list[str]:
    """Whether its place among the rankers may be chance."""
    if own["against"] != own["ranker"]:
        return [f"It is {'' if own['worse'] else 'not '}clearly behind {own['against']!r}."]
    others = [row for row in table if row["ranker"] not in (None, own["ranker"])]
    if level := [row["ranker"] for row in others if not row["worse"]]:
        return [f"It is not clearly ahead of {listed(level, most=3)}."]
    return ["It is clearly ahead of every other ranker."] if others else []


def _claim(own: Row, passes_test: bool) -> str:
    """A gain must pass both the interval and the test."""
    if own["gap_left"] is None or own["gain"] <= 0:
        return "chooses no better than the single best label"
    if _gains_clearly(own) and passes_test:
        return f"has {percent(1 - own['gap_left'])} less regret than the single best label"
    return "is not clearly better than the single best label"


def _evidence(own: Row, passes_test: bool) -> list[str]:
    """The gain, and the hit rates where the choice matters."""
    gain = f"Its gain over the single best label is {figure(own['gain'])} per row"
    if own["gain_low"] is not None:
        gain += f" (95% interval: {_interval(own['gain_low'], own['gain_high'])})"
    if _gains_clearly(own) and not passes_test:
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


def _frontier_table(view: Overview) -> list[RenderableType]:
    """A few budgets, from the lowest to the highest, of the leading ranker that has any."""
    if not (cells := _frontier_cells(view["frontier"])):
        return []
    ranker = view["ranker"] if view["ranker"] in cells else next(iter(cells))
    rows, steps = cells[ranker], _MOST_BUDGETS - 1
    shown = sorted({k * (len(rows) - 1) // steps for k in range(_MOST_BUDGETS)})
    some = f" ({len(shown)} of {len(rows)} budgets)" if len(shown) < len(rows) else ""
    table = grid(_FRONTIER_TITLES, (rows[k] for k in shown))
    return ["", plain(f"What each budget buys with {ranker}{some}"), table]


def _frontier_chart(frontier: list[Row]) -> LineChart | None:
    series: dict[str, list[Point]] = {}
    for row in sorted(frontier, key=lambda row: row["mean_cost"]):
        series.setdefault(row["ranker"], []).append((row["mean_cost"], row["mean_score"]))
        series.setdefault(_RANDOM_MIX, []).append((row["mean_cost"], row["baseline"]))
    return LineChart.in_any_units(series) if series else None


def _by_rate(tables: dict[float, list[Row]], columns: Columns) -> Table:
    """A block of rows for each share of missing labels. Long cells wrap, and none is cut."""
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column(overflow="fold")
    for title in columns:
        table.add_column(overflow="fold", no_wrap=title != _VERDICT)
    for rate, rows in tables.items():
        if table.rows:
            table.add_row()
        first = "Ranker" if [*tables] == [0] else f"{exact_percent(rate)} labels deleted"
        table.add_row(*(Text(title, "bold") for title in [first, *columns]))
        for row in rows:
            name = "Single best label" if row["ranker"] is None else row["ranker"]
            table.add_row(plain(name), *(plain(cell(row)) for cell in columns.values()))
    return table


def _mean_and_deviation(row: dict[str, Any]) -> str:
    return f"{row['mean']:.3f}" + ("" if row["std"] is None else f" ± {row['std']:.3f}")


def to_page(overview: Overview, answers: Answers | None, notes: Sequence[Note]) -> str:
    """The whole report. The same data gives the same bytes."""
    summary = overview["summary"]
    tables = standings(summary, overview["comparison"])
    names = [overview["ranker"], *(row["ranker"] for row in summary)]
    return render(
        "evaluation/page.html",
        found=findings(overview, tables[overview["missing"]]),
        view=overview,
        answers=answers,
        notes=notes,
        rankers=list(dict.fromkeys(names)),
        rates=sorted({row["missing"] for row in summary}),
        standings=tables,
        few_folds=few_folds(overview["repeats"], overview["folds"]),
        figure=figure,
        verdict=verdict,
        why_no_rule=why_no_rule,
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
        return "leading ranker"
    if test["ranker"] is None and test["difference"] <= 0:
        return "no"
    if test.get("overruled"):
        return "not clearly"  # The interval for the gain includes zero.
    return f"{'yes' if test['worse'] else 'not clearly'} ({p_text(p)})"


def few_folds(repeats: int, folds: int) -> str:
    """Advice if the test has too few results to go on, and otherwise nothing."""
    if repeats * folds >= _ENOUGH_FOLDS:
        return ""
    return "With so few folds, even a large gap may not be clear. More repeats help."


def figure(value: float) -> str:
    """A number in the user's own units, with at least three digits."""
    return amount(value, padded=True)
