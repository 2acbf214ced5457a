"""Hand the parts of an explanation to the views, as the plain data that they take."""

from typing import Any

from rankwise.core.wording import shortened
from rankwise.explanation.content.gains import gains_advice, gains_table
from rankwise.explanation.content.live import Live
from rankwise.explanation.content.parts import (
    Content,
    for_views,
    rules_by_column,
    sharpest,
    to_plain,
)
from rankwise.explanation.content.saving import Saved
from rankwise.explanation.content.sharing import shared_content, shared_details, shared_histograms
from rankwise.report import Plain
from rankwise.report.views import explanation_page as views
from rankwise.rules.conditions import Condition, Equals
from rankwise.rules.privacy import HIDDEN
from rankwise.rules.sql import where_clause

_MOST_BYTES = 2_000_000


def priced(content: Content, value: Any = None, cost: Any = None) -> Plain:
    """As `for_views`. With prices, the gains have their profits, and a sentence of advice."""
    if value is None and cost is None:
        return for_views(content)
    gains = gains_table(content.outcome, value, cost)
    prices = {"value": value, "cost": cost, "advice": gains_advice(gains)}
    return for_views(content) | {"gains": gains.to_dicts(), "prices": prices}


def for_figures(parts: Live | Saved, **prices: Any) -> Plain:
    """The content and the histograms of the page. They hold no row."""
    histograms = shared_histograms(parts.histograms, parts.rare)
    return {
        **priced(shared_content(parts.content, parts.rare), **prices),
        "histograms": to_plain(sharpest(histograms), {}),
        "n_histograms": histograms["column"].n_unique(),
    }


def to_page(parts: Live | Saved, n_rows: int, dialect: str, **prices: Any) -> str:
    """The report. Of the table's cells, it holds only those of the rows that it lists."""
    n_rows = min(n_rows, parts.content.top.size)
    listing = parts.listing(0, n_rows) if n_rows and parts.holds_rows(0) else None
    content = shared_content(parts.content, parts.rare, scores=listing is not None)
    rules = [rule.conditions for rule in content.top.summary]
    details = shared_details(parts.details, parts.histograms, parts.rare)
    conditions = {str(c): c for r in content.summary + details.strongest for c in r.conditions}
    extras = views.Extras(
        rows=listing,
        sql=where_clause(rules, content.stored, dialect) if rules else None,
        dialect=dialect,
        rules_by_column=rules_by_column(parts.rules),
        conditions={
            text: (one.columns, _sql(one, content, dialect)) for text, one in conditions.items()
        },
    )
    return views.to_page(priced(content, **prices), for_views(details), extras)


def to_small_page(parts: Live | Saved, n_rows: int, dialect: str, **prices: Any) -> str:
    """As `to_page`, with fewer rows if they are so wide that the page would be hard to send."""
    n_rows = min(n_rows, parts.content.top.size)
    while True:
        page = to_page(parts, n_rows, dialect, **prices)
        if (size := len(page.encode())) <= _MOST_BYTES or n_rows <= 1:
            return page
        n_rows = max(1, int(0.8 * n_rows * _MOST_BYTES / size))


def _sql(condition: Condition, content: Content, dialect: str) -> str | None:
    """None if the page does not give the condition's value in full."""
    text = str(condition)
    if condition == Equals(condition.column, HIDDEN) or shortened(text) != text:
        return None
    return where_clause([[condition]], content.stored, dialect)
