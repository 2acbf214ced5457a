"""An evaluation as one HTML file that works offline."""

from rankwise.report.evaluation_content import Answers, Headline, Overview, Row
from rankwise.report.line_chart import LineChart, Point
from rankwise.report.standings import few_folds, figure, standings, verdict
from rankwise.report.theme import render


def to_page(headline: Headline, overview: Overview, answers: Answers | None) -> str:
    """The whole report. The same data gives the same bytes."""
    summary = overview["summary"]
    names = [overview["ranker"], *(row["ranker"] for row in summary)]
    return render(
        "evaluation/page.html",
        headline=headline,
        view=overview,
        answers=answers,
        rankers=list(dict.fromkeys(names)),
        rates=sorted({row["missing"] for row in summary}),
        standings=standings(summary, overview["comparison"]),
        few_folds=few_folds(overview["repeats"], overview["folds"]),
        figure=figure,
        verdict=verdict,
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
