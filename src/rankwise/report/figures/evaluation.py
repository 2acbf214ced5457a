"""The figures of an evaluation, from the `Overview` that its page shows."""

from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.wording import counted, exact_percent
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas
from rankwise.report.views.evaluation import Overview, Row, standings

_MAX_LINES = 6
_TAU = "Kendall's tau"


def scores(canvas: Canvas, view: Overview) -> None:
    """Each ranker by the measure that decides the best: regret with scores, and otherwise tau."""
    ax, rows = canvas.ax, _best_first(view)
    if view["best_score"] is None:
        baseline, blind = view["baseline"], "One fixed order"
        about = f"{_TAU}, ± its deviation between folds"
        spans = [[row["mean"] + sign * (row["std"] or 0) for sign in (0, -1, 1)] for row in rows]
    else:
        baseline, blind = rows[0]["baseline_regret"], "Single best label"
        about = "Regret, with the 95% interval of its gap to the single best label"
        gains = [(row["gain"], row["gain_high"], row["gain_low"]) for row in rows]
        spans = [[baseline - gain for gain in three if gain is not None] for three in gains]
    canvas.legend([ax.axvline(baseline, color=canvas.ink, linestyle=":", linewidth=1)], [blind])
    crosses = "A cross is clearly worse than the best."
    crosses = crosses if any(row["worse"] for row in rows) else "None is clearly the best."
    canvas.label(title=_heading(view), x=about, caption=_deleted(view) + crosses * (len(rows) > 1))
    n = canvas.rows_that_fit([1.3] * len(rows))
    canvas.name_rows([row["ranker"] for row in rows[:n]])
    canvas.left_out(n, len(rows), "ranker", "that do best")
    for y, (mean, *ends) in enumerate(spans[:n]):
        ax.plot(ends, [y] * len(ends), "-", color=canvas.color(0))
        ax.plot(mean, y, "x" if rows[y]["worse"] else "o", color=canvas.ink, markersize=5, mew=1.2)
    ax.locator_params(axis="x", nbins=4)


def missing(canvas: Canvas, view: Overview) -> None:
    if len({row["missing"] for row in view["summary"]}) < 2:
        raise InputError(
            "The figure 'missing' needs several shares of deleted labels. Give them as "
            "`missing`, such as 0, 0.3 and 0.6."
        )
    canvas.label(title=_heading(view), x="Labels deleted from the training rows", y=_TAU)
    _lines(canvas, view, view["summary"], "missing", "mean")
    low, high = canvas.ax.get_xlim()
    whole = {round(tick, 2) for tick in canvas.ax.get_xticks()}
    canvas.in_percent(canvas.ax.xaxis, sorted(tick for tick in whole if low <= tick <= high))


def rejection(canvas: Canvas, view: Overview) -> None:
    if not view["curves"]:
        raise InputError(
            "The figure 'rejection' needs a ranker that can say how sure it is, by "
            f"`sureness={view['sureness']!r}`. Evaluate one such as MallowsNeighborsRanker."
        )
    x = f"Rows kept, the surest by {view['sureness']} first"
    canvas.label(title=_heading(view), x=x, y=_TAU, caption=_deleted(view))
    _lines(canvas, view, view["curves"], "share", "tau")
    canvas.in_percent(canvas.ax.xaxis)


def frontier(canvas: Canvas, view: Overview) -> None:
    if not view["frontier"]:
        raise InputError(
            "The figure 'frontier' needs each label's cost. Evaluate scores, with `best` and "
            "`costs`."
        )
    caption = f"{_deleted(view)}Bands are 95% intervals."
    y = f"Mean score ({view['best_score']} is best)"
    canvas.label(title=_heading(view), x="Mean cost", y=y, caption=caption)
    rows = sorted(view["frontier"], key=lambda row: row["mean_cost"])
    lines = _lines(canvas, view, rows, "mean_cost", "mean_score")
    for name, line in lines.items():
        own = [row for row in rows if row["ranker"] == name and row["low"] is not None]
        cost, low, high = _columns(own, "mean_cost", "low", "high")
        canvas.ax.fill_between(cost, low, high, color=line.get_color(), alpha=0.2, linewidth=1)
    mix = canvas.ax.plot(*_columns(rows, "mean_cost", "baseline"), ".:", color=canvas.ink, ms=3)
    canvas.legend([*lines.values(), *mix], [*lines, "Best random mix"])


def _lines(canvas: Canvas, view: Overview, rows: list[Row], x: str, y: str) -> dict[str, Any]:
    """Draw a line for each of the best rankers that have rows, and return the lines by name."""
    given = list(dict.fromkeys(row["ranker"] for row in view["summary"]))
    have_rows = {row["ranker"] for row in rows}
    able = [row["ranker"] for row in _best_first(view) if row["ranker"] in have_rows]
    shown, lines = sorted(able[:_MAX_LINES], key=given.index), {}
    styled = given if len(given) <= _MAX_LINES else shown  # So that all figures agree, if they can.
    for name in shown:
        own = sorted((row for row in rows if row["ranker"] == name), key=lambda row: row[x])
        style = canvas.style(styled.index(name))
        style.update(label=name, markersize=4, markevery=max(1, len(own) // 8))
        [lines[name]] = canvas.ax.plot(*_columns(own, x, y), **style)
    canvas.ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    canvas.legend(list(lines.values()), shown)
    which = "that do best" if len(shown) < len(able) else "that have such a curve"
    canvas.left_out(len(shown), len(given), "ranker", which)
    return lines


def _columns(rows: list[Row], *names: str) -> list[list[Any]]:
    return [[row[name] for row in rows] for name in names]


def _best_first(view: Overview) -> list[Row]:
    rows = standings(view["summary"], view["comparison"])[view["missing"]]
    return [row for row in rows if row["ranker"] is not None]


def _heading(view: Overview) -> str:
    return f"{counted(view['n_rows'], 'row')}, {view['repeats']} x {view['folds']} folds"


def _deleted(view: Overview) -> str:
    share = view["missing"]
    return f"{exact_percent(share)} of training labels deleted. " if share else ""


FIGURES: Figures = {
    "scores": scores,
    "missing": missing,
    "rejection": rejection,
    "frontier": frontier,
}
