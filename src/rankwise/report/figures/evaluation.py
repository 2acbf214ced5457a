"""The figures of an evaluation, from the `Overview` that its page shows."""

from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.wording import counted
from rankwise.report.evaluation import Overview, Row, standings
from rankwise.report.figures.base import Figures
from rankwise.report.figures.canvas import Canvas

_MAX_LINES = 6
_TAU = "Kendall's tau"


def scores(canvas: Canvas, view: Overview) -> None:
    """Each ranker by the measure that decides the best: regret with scores, and otherwise tau."""
    ax, ranked = canvas.ax, _best_first(view)
    rows = ranked[: canvas.rows_that_fit([1.5] * len(ranked))]
    canvas.name_rows([row["ranker"] for row in rows])
    if view["best_score"] is None:
        baseline, blind = view["baseline"], "One order for all rows"
        about = f"{_TAU}: mean and deviation over the folds"
        spans = [[row["mean"] + sign * (row["std"] or 0) for sign in (0, -1, 1)] for row in rows]
    else:
        baseline, blind = rows[0]["baseline_regret"], "Single best label"
        about = "Regret, with the 95% interval of its gap to the single best label"
        gains = [(row["gain"], row["gain_high"], row["gain_low"]) for row in rows]
        spans = [[baseline - gain for gain in three if gain is not None] for three in gains]
    legend = {}
    for y, (row, (mean, *ends)) in enumerate(zip(rows, spans, strict=True)):
        ax.plot(ends, [y] * len(ends), "-", color=canvas.color(0))
        name = "Clearly worse" if row["worse"] else "Not clearly worse" if y else "Best"
        marker = "X" if row["worse"] else "o" if y else "D"
        [legend[name]] = ax.plot(mean, y, marker, color=canvas.ink, markersize=5)
    if len(ranked) == 1:
        legend.clear()
    legend[blind] = ax.axvline(baseline, color=canvas.ink, linestyle=":", linewidth=1)
    ax.locator_params(axis="x", nbins=4)
    canvas.legend(list(legend.values()), list(legend))
    left_out = _left_out(len(rows), len(ranked))
    canvas.label(title=_heading(view), x=about, caption=f"{_deleted(view)}{left_out}".strip())


def missing(canvas: Canvas, view: Overview) -> None:
    if len({row["missing"] for row in view["summary"]}) < 2:
        raise InputError(
            "The figure 'missing' needs several shares of deleted labels. Evaluate with, say, "
            "`missing=[0, 0.3, 0.6]`."
        )
    legend, left_out = _lines(canvas, view, view["summary"], "missing", "mean")
    canvas.ax.xaxis.set_major_formatter(_as_percent)
    canvas.legend(list(legend.values()), list(legend))
    x = "Labels deleted from the training rows"
    canvas.label(title=_heading(view), x=x, y=_TAU, caption=left_out)


def rejection(canvas: Canvas, view: Overview) -> None:
    if not view["curves"]:
        raise InputError(
            f"The figure 'rejection' needs a ranker that can say how sure it is, by "
            f"`sureness={view['sureness']!r}`. Evaluate one such as MallowsNeighborsRanker."
        )
    legend, left_out = _lines(canvas, view, view["curves"], "share", "tau")
    canvas.ax.xaxis.set_major_formatter(_as_percent)
    canvas.legend(list(legend.values()), list(legend))
    x = f"Rows kept, the surest by {view['sureness']} first"
    canvas.label(title=_heading(view), x=x, y=_TAU, caption=f"{_deleted(view)}{left_out}".strip())


def frontier(canvas: Canvas, view: Overview) -> None:
    if not view["frontier"]:
        raise InputError(
            "The figure 'frontier' needs each label's cost. Evaluate scores with `best` and `costs`."
        )
    rows = sorted(view["frontier"], key=lambda row: row["mean_cost"])
    legend, left_out = _lines(canvas, view, rows, "mean_cost", "mean_score")
    for name, line in legend.items():
        own = [row for row in rows if row["ranker"] == name and row["low"] is not None]
        band = _columns(own, "mean_cost", "low", "high")
        canvas.ax.fill_between(*band, color=line.get_color(), alpha=0.2, linewidth=0)
    mix = canvas.ax.plot(*_columns(rows, "mean_cost", "baseline"), ":", color=canvas.ink)
    canvas.legend([*legend.values(), *mix], [*legend, "Best random mix"])
    caption = f"{view['best_score']} scores are best. Bands are 95% intervals. ".capitalize()
    caption = f"{caption}{_deleted(view)}{left_out}".strip()
    canvas.label(title=_heading(view), x="Mean cost", y="Mean score", caption=caption)


def _lines(
    canvas: Canvas, view: Overview, rows: list[Row], x: str, y: str
) -> tuple[dict[str, Any], str]:
    """Draw a line for each of the best rankers. Return them by name, and what was left out.

    A ranker's style follows from its place among those given, so all figures agree on it.
    """
    given = list(dict.fromkeys(row["ranker"] for row in view["summary"]))
    have_rows = {row["ranker"] for row in rows}
    able = [row["ranker"] for row in _best_first(view) if row["ranker"] in have_rows]
    lines = {}
    for name in sorted(able[:_MAX_LINES], key=given.index):
        own = sorted((row for row in rows if row["ranker"] == name), key=lambda row: row[x])
        style = canvas.style(given.index(name)) | {"markevery": max(1, len(own) // 8)}
        [lines[name]] = canvas.ax.plot(*_columns(own, x, y), label=name, markersize=4, **style)
    canvas.ax.locator_params(nbins=5)
    unable = len(given) - len(able)
    no_line = f"There is no such curve for {counted(unable, 'other ranker')}." if unable else ""
    return lines, f"{_left_out(len(lines), len(able))} {no_line}".strip()


def _columns(rows: list[Row], *names: str) -> list[list[Any]]:
    return [[row[name] for row in rows] for name in names]


def _best_first(view: Overview) -> list[Row]:
    rows = standings(view["summary"], view["comparison"])[view["missing"]]
    return [row for row in rows if row["ranker"] is not None]


def _as_percent(share: float, _: int) -> str:
    return f"{100 * share:g}%"


def _heading(view: Overview) -> str:
    return f"{counted(view['n_rows'], 'row')}, {view['repeats']} x {view['folds']} folds"


def _deleted(view: Overview) -> str:
    return f"{100 * view['missing']:g}% of training labels deleted. " if view["missing"] else ""


def _left_out(n_drawn: int, n_rankers: int) -> str:
    return f"The best {n_drawn:,} of {n_rankers:,} rankers." if n_drawn < n_rankers else ""


FIGURES: Figures = {
    "scores": scores,
    "missing": missing,
    "rejection": rejection,
    "frontier": frontier,
}
