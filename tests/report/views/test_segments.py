import numpy as np
import polars as pl
import pytest

import rankwise

LABELS = ["<img src=x onerror=alert(1)>", "</td><script>alert(1)</script>", "[red]{{ 7*7 }}&amp;"]
COLUMN, VALUE = "<b>region</b>", "</code><i>" + "north" * 30


def find(orders):
    X = pl.DataFrame({COLUMN: [VALUE, "south", "east", "west"] * 50})
    return rankwise.segments(X, pl.DataFrame(orders * 50, LABELS, orient="row"))


@pytest.fixture(scope="module")
def found():
    return find([[2, 1, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3]])


def test_markup_stays_text_and_the_orders_stand_side_by_side(show, found):
    page = show(found.to_html())
    assert page.locator("main :is(img, script, i)").count() == 0
    assert page.inner_text("h2.rule").strip() == f"{COLUMN} = {VALUE}"
    assert page.inner_text(".claim").startswith(f"100% prefer {LABELS[1]} to {LABELS[0]}")
    cells = page.locator(".orders tbody td").all_inner_texts()
    assert cells[:4] == [f"{LABELS[1]} up 1", LABELS[0], f"{LABELS[0]} down 1", LABELS[1]]
    assert page.inner_text("#segments code") == found.to_sql(0)


def test_the_page_fits_a_phone(show, found):
    page = show(found.to_html(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_empty_result_shows_the_one_order_and_what_could_have_been_seen(show):
    page = show(find([[1, 2, 3]] * 4).to_html())
    assert page.inner_text("h1").startswith("No kind of row ranks differently")
    assert COLUMN in page.inner_text("#finding .lede")
    assert page.locator("#order li").all_inner_texts() == LABELS
    assert "points" in page.inner_text("#sensitivity")


def test_the_terminal_shows_markup_as_text(found):
    assert all(label in str(found) for label in LABELS)


def test_several_segments_are_set_against_the_rows_in_none_and_many_labels_are_folded(show):
    order = np.arange(1, 41)
    orders = np.array([order[::-1], np.roll(order, 20), order, order] * 50)
    X = pl.DataFrame({"region": [*"abcd"] * 50})
    found = rankwise.segments(X, pl.DataFrame(orders, [f"label {k}" for k in order]), n_jobs=1)
    page = show(found.to_html())
    for view in (str(found), page.inner_text("main")):
        assert "2 segments rank differently from the rows in no segment" in view
        assert "everyone else" not in view.lower()
    assert page.locator("#segments > li").first.locator(".orders tbody tr:visible").count() == 12
    assert len(str(found).splitlines()) <= 24
