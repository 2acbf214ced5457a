"""The table that compares rankers, as the terminal and the report both show it."""

from rankwise.report.evaluation_content import Row

_ENOUGH_FOLDS = 20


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
            row = {
                "regret": row["baseline_regret"],
                "hit_rate": row["baseline_hit_rate"],
                "gap_left": None if row["gap_left"] is None else 1.0,
            }
        tables[test["missing"]].append(row | test)
    return tables


def _place(test: Row) -> tuple[bool, bool, float]:
    return test["ranker"] is None, test["ranker"] != test["against"], test["difference"]


def verdict(test: Row) -> str:
    """The answer to "Worse than the best?"."""
    if (p := test["p_adjusted"]) is None:
        return "best ranker"
    if test["ranker"] is None and test["difference"] <= 0:
        return "no"
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
    return f"{'yes' if test['worse'] else 'not clearly'} ({shown})"


def few_folds(repeats: int, folds: int) -> str:
    """Advice if the test has too few results to go on, and otherwise nothing."""
    if repeats * folds >= _ENOUGH_FOLDS:
        return ""
    return "With so few folds, even a large gap may not be clear. More repeats help."


def figure(value: float) -> str:
    """A number in the user's own units, with at least three digits."""
    return f"{value:,.0f}" if 99.95 <= value < 1e9 else f"{value:#.3g}" if value else "0"
