"""An evaluation as one HTML file that works offline."""

from rankwise.report.evaluation_content import Answers, Overview, Row
from rankwise.report.line_chart import Lines, Point
from rankwise.report.theme import render


def to_page(overview: Overview, answers: Answers | None) -> str:
    """The whole report. The same data gives the same bytes."""
    summary = overview["summary"]
    names = [overview["ranker"], *(row["ranker"] for row in summary)]
    return render(
        "evaluation/page.html",
        view=overview,
        answers=answers,
        rankers=list(dict.fromkeys(names)),
        rates=sorted({row["missing"] for row in summary}),
        by_rate=_lines(summary, "missing", "mean"),
        by_share=_lines(overview["curves"], "share", "tau"),
        by_promise=_lines(overview["calibration"], "promised", "delivered", square=True),
    )


def _lines(rows: list[Row], across: str, up: str, *, square: bool = False) -> Lines | None:
    """A line for each ranker."""
    series: dict[str, list[Point]] = {}
    for row in sorted(rows, key=lambda row: row[across]):
        series.setdefault(row["ranker"], []).append((row[across], row[up]))
    return Lines.of(series, square=square) if series else None
