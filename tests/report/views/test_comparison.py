"""A comparison's page in a real Chromium."""

import numpy as np
import polars as pl
import pytest

import rankwise


@pytest.fixture(scope="module", params=["score", "rank"])
def change(request):
    """Lower prices make rows rise, and many rows join."""
    rng = np.random.default_rng(0)
    old = pl.DataFrame({"shop": [f"s{k}" for k in range(600)], "price": rng.integers(10, 99, 600)})
    new = old.with_columns(pl.col("price") + rng.integers(-9, 10, 600))
    value = pl.lit(rng.normal(0, 5, 600)) + pl.col("price") * (
        -1 if request.param == "score" else 1
    )
    old, new = old.with_columns(value=value).head(450), new.with_columns(value=value)
    return rankwise.compare(old, new, id="shop", top=60, n_jobs=1, **{request.param: "value"})


def test_each_list_has_the_largest_move_first(show, change):
    cards = show(change.to_html()).locator("section .card").all()
    for card, word in zip(cards, ["up", "down"] * 2, strict=True):
        moves = [text.split() for text in card.locator("td:last-child").all_text_contents() if text]
        assert {direction for direction, _ in moves} == {word}
        sizes = [float(size) for _, size in moves]
        assert sizes == sorted(sizes, reverse=True)


def test_a_change_in_a_column_is_told_apart_from_the_move_of_a_row(show, change):
    page = show(change.to_html(), viewport={"width": 390, "height": 700})
    assert "change in price <" in page.inner_text(".finding.top")
    assert page.inner_text("#changed .chip") == "price"
    for view in (str(change), page.inner_text("#finding")):
        assert "A change in 'price' is its new value minus its old one" in view
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_terminal_promises_no_rules_that_the_page_lacks(change):
    assert "of risers" in str(change)
    assert "The report shows more" not in str(change)


def test_rules_that_tell_risers_from_fallers_are_not_said_to_single_them_out(change):
    assert "What is more common in the risers" in str(change)
