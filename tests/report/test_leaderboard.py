"""A leaderboard's report in a real Chromium."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import rankwise
from tests.report.test_browser import MARKUP


def board(word="tea", n_labels=8):
    """The last label never wins, so a note names it."""
    Y = rankwise.PlackettLuce([*np.linspace(1, -1, n_labels - 1), -99]).sample(40, 0)
    return rankwise.leaderboard(Y, labels=[f"{word} {j}" for j in range(n_labels)])


def test_a_bar_covers_the_positions_of_its_interval(show):
    found = board()
    page = show(found.to_html())
    expect(page.locator(".board tbody th")).to_have_text(found.labels)
    for row, line in zip(
        found.table.to_dicts(), page.locator(".board tbody tr").all(), strict=True
    ):
        axis, bar, dot = (line.locator(one).bounding_box() for one in ("svg", "rect", "circle"))
        edges = np.array([bar["x"], dot["x"] + dot["width"] / 2, bar["x"] + bar["width"]])
        expected = [row["position_low"] - 1, row["position"] - 0.5, row["position_high"]]
        assert (edges - axis["x"]) / axis["width"] * 8 == pytest.approx(expected, abs=0.02)
        expect(line.locator("td").last).to_have_text("40")


def test_the_table_of_wins_reads_from_row_to_column(show):
    rows = show(board().to_html()).locator(".wins tbody tr")
    expect(rows.first.locator("td").last).to_have_attribute(
        "title", f"{board().labels[0]} against tea 7: won 40, lost 0, tied 0"
    )
    assert rows.last.locator("td").first.inner_text().split() == ["0", "40"]


def test_markup_in_labels_is_shown_as_text(show):
    page, plain = (show(board(word).to_html()) for word in (MARKUP, "PLAIN"))
    assert page.locator("*").count() == plain.locator("*").count()
    assert page.title() == plain.title()
    expect(page.locator(".board tbody th")).to_have_text(board(MARKUP).labels)
    expect(page.locator(".warning")).to_contain_text("<img src=x>")


def test_many_long_labels_fit_a_phone(show):
    page = show(board("w" * 60, 40).to_html(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator(".wins tbody tr")).to_have_count(25)


def test_the_views_say_what_the_side_moved(show):
    """The newcomer is always on the left, which wins 80% between equals."""
    rows = [("a", "b", 85, 15), ("b", "a", 75, 25), ("new", "a", 65, 35), ("new", "b", 70, 30)]
    votes = pl.DataFrame(
        [(a, b, side) for a, b, won, lost in rows for side in ["left"] * won + ["right"] * lost],
        ["left", "right", "winner"],
        orient="row",
    )
    found = rankwise.leaderboard(votes, elo={"a": 1000})
    sentence = "new is third, and was first before the side was allowed for."
    assert sentence in str(found)
    assert "1000 pinned" in str(found)
    expect(show(found.to_html()).locator("#effects")).to_contain_text(sentence)


def test_a_long_board_shows_its_head_and_says_so():
    names = [f"m{j}" for j in range(1200)]
    votes = pl.DataFrame({"winner": names + ["hub"] * 1200, "loser": ["hub"] * 1200 + names})
    found = rankwise.leaderboard(votes)
    for view in (str(found), found.to_html()):
        assert "Only the first 1,000 of 1,201 rows" in view
        assert found.labels[-1] not in view
