"""Pages of real explanations, as a reader uses them."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import rankwise
from tests.report.pages import text_of

RULES = "#rules tbody tr:visible"
LISTED = ".listing tbody tr:visible"
CLIPBOARD = ["clipboard-read", "clipboard-write"]


@pytest.fixture(scope="module")
def houses():
    rng = np.random.default_rng(0)
    names = ["Garage Area", "Garage Cars", "Lot Area", "Area"]
    sizes = pl.DataFrame({name: rng.integers(10, 60, 800) for name in names})
    return sizes.with_columns(
        price=1000 * sizes.sum_horizontal() + rng.integers(0, 999, 800),
        door=pl.Series(rng.choice(["oak", "pine"], 800)),
        house=pl.Series([f"H-{k:03}" for k in range(800)]),
    )


@pytest.fixture(scope="module")
def ex(houses):
    return rankwise.explain(houses, score="price", id="house", top=80)


def test_a_name_finds_just_the_rules_on_that_column(show, ex):
    page = show(ex.to_html())
    page.get_by_role("button", name="Show all").click()
    every = [row.locator(".part").all_text_contents() for row in page.locator(RULES).all()]
    for name in ("Garage Area", "Area"):
        page.get_by_label("Filter the rules").fill(name.lower())
        count = sum(any(one.strip("0123456789.<>= ") == name for one in rule) for rule in every)
        assert 0 < count < len(every)
        expect(page.locator(RULES)).to_have_count(count)


def test_what_is_pasted_from_the_headline_finds_its_rules_or_says_why_not(show, ex):
    page = show(ex.to_html())
    pasted = page.locator(".finding.top .rule:has(.chip)").all_inner_texts()
    page.get_by_label("Filter the rules").fill(" ".join(pasted))
    expect(page.locator(RULES).filter(has_text="summary")).to_have_count(len(pasted))
    page.get_by_label("Filter the rules").fill("Lot Area >= 1234")
    expect(page.get_by_role("status")).to_contain_text("has exactly these conditions")


def test_a_single_rule_is_copied_as_sql_that_selects_its_rows(show, ex, houses):
    page = show(ex.to_html(dialect="sqlite"), permissions=CLIPBOARD)
    counts = dict(ex.rules.select("rule", pl.col("count_top")).iter_rows())
    row = page.locator(RULES).last
    row.get_by_role("button").press("Enter")
    expect(row.get_by_role("button")).to_have_text("Copied")
    with closing(sqlite3.connect(":memory:")) as database:
        houses.top_k(80, by="price").to_pandas().to_sql("t", database)
        query = f"SELECT count(*) FROM t WHERE {page.evaluate('navigator.clipboard.readText()')}"
        assert database.execute(query).fetchone() == (counts[row.locator("th").text_content()],)


def test_the_list_is_searched_by_id_and_by_value_under_the_users_names(show, ex):
    page, rows = show(ex.to_html()), ex.to_frame()
    assert page.locator(".listing thead th").all_text_contents()[1:3] == ["house", "price"]
    last = rows.row(-1, named=True)
    for query in (last["id"].lower(), str(last["score"]), f"price={last['score']:,}"):
        page.get_by_label("Search the rows").fill(query)
        expect(page.locator(f"{LISTED} th")).to_have_text([last["id"]])
    page.get_by_label("Search the rows").fill(f"price = {last['score'] // 10}")
    expect(page.get_by_text("No listed row matches")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="as CSV").click()
    assert pl.read_csv(download.value.path()).columns[:3] == ["house", "position", "price"]


def test_a_phone_shows_each_listed_row_whole(show, ex):
    page = show(ex.to_html(), viewport={"width": 390, "height": 800})
    assert page.locator("#rows .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_ranking_no_better_than_chance_offers_nothing_to_act_on(houses):
    luck = np.random.default_rng(1).random(800) < 0.3
    page = rankwise.explain(houses.with_columns(sold=luck), score="price", target="sold").to_html()
    assert "<h1>The ranking predicts sold no better than chance</h1>" in page
    assert "unlikely to be chance" not in page
    assert "rows to act on" not in text_of(page).lower()


def test_fragile_rules_are_named(ex):
    named = text_of(ex.to_html()).split("Fragile rules.")[1].split("The drivers")[0]
    for rule, is_fragile in ex.summary.select("rule", "fragile").iter_rows():
        assert (rule in named) == is_fragile


def test_a_scorecard_lists_each_rows_points_also_once_loaded(houses, tmp_path):
    table = houses.with_columns(points=pl.col("price") > 160_000).drop("price")
    ex = rankwise.explain(table, target="points", model="scorecard", exclude=["house"])
    rows = ex.to_frame()
    assert rows["points"].to_list() == ex.model.predict_points(table)[rows["row"]].tolist()
    assert "points (column)" in rows.columns
    rankwise.save(ex, tmp_path / "saved", rows=True)
    assert '<th scope="col">Points</th>' in rankwise.load(tmp_path / "saved").to_html()


def test_wide_rows_are_listed_only_as_far_as_two_megabytes_unless_asked():
    table = pl.DataFrame({"name": [f"{k} {'é' * 900}" for k in range(1500)], "x": np.arange(1500)})
    ex = rankwise.explain(table.with_columns(y=pl.col("x") // 100), score="x", id="name", top=700)
    assert 1_000_000 < len(ex.to_html().encode()) <= 2_000_000
    assert "Download 700 rows" in ex.to_html(rows=700)
