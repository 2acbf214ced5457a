"""A made-up explanation's page in a real Chromium."""

import polars as pl
import pytest
from playwright.sync_api import expect

from rankwise.report.views.explanation_page import Extras, to_page
from tests.report.conftest import listing
from tests.report.pages import MARKUP

RULES = "#rules tbody tr:visible th"


def test_a_click_sorts_by_value_and_another_reverses(show, sample):
    page = show(to_page(*sample(n_summary=0)))
    heading = page.get_by_role("button", name="Of the bottom")
    heading.click()
    expect(page.locator(RULES)).to_have_text([f"plan = bottom and size >= {i}" for i in range(15)])
    heading.click()
    expect(page.locator(RULES).first).to_have_text("plan = top and size >= 0")
    sorted_by = page.locator("th[aria-sort=ascending]")  # It also holds a hidden copy for print.
    expect(sorted_by).to_have_text("Of the bottom", use_inner_text=True)


def test_values_that_print_alike_still_sort(show, sample):
    content, details = sample(n_summary=0)
    details["strongest"] = details["strongest"][1::-1]
    page = show(to_page(content, details))
    page.get_by_role("button", name="Adj. p").click()
    expect(page.locator(RULES)).to_have_text([f"plan = top and size >= {i}" for i in (0, 1)])


def test_the_keyboard_sorts_rules_with_their_numbers_in_order(show, sample):
    page = show(to_page(*sample(n_summary=0)))
    page.get_by_role("combobox").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(RULES)).to_have_text([f"plan = bottom and size >= {i}" for i in range(15)])
    page.keyboard.press("Space")
    expect(page.locator(RULES).first).to_have_text("plan = top and size >= 19")


def test_the_filter_searches_every_rule_by_words_and_by_end(show, sample):
    page = show(to_page(*sample()))
    page.get_by_role("searchbox").fill("19 SIZE")
    expect(page.locator(RULES)).to_have_count(2)
    page.get_by_role("combobox").select_option("bottom")
    expect(page.locator(RULES)).to_have_text(["plan = bottom and size >= 19"])
    page.get_by_role("searchbox").fill("(.*")
    expect(page.locator(RULES)).to_have_count(0)
    expect(page.get_by_role("status")).to_have_text("No rule matches")


def test_the_table_opens_to_every_rule(show, sample):
    page = show(to_page(*sample()))
    expect(page.get_by_role("status")).to_have_text("Showing 15 of 44")
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(RULES)).to_have_count(44)


def test_histograms_of_lower_contrast_unfold(show, sample):
    content, details = sample()
    details["histograms"] *= 8
    page = show(to_page(content, details))
    expect(page.locator("#histograms figure:visible")).to_have_count(6)
    page.get_by_text("2 more columns").click()
    expect(page.locator("#histograms figure:visible")).to_have_count(8)


def test_without_scripts_every_rule_shows(show, sample):
    page = show(to_page(*sample()), java_script_enabled=False)
    assert page.locator(RULES).count() == 44
    assert page.get_by_role("searchbox").count() == 0


def test_markup_in_names_and_values_is_shown_as_text(show, sample):
    page, plain = (show(to_page(*sample(word))) for word in (MARKUP, "PLAIN"))
    assert page.locator("*").count() == plain.locator("*").count()
    assert page.title() == plain.title().replace("PLAIN", MARKUP)
    assert page.text_content("main") == plain.text_content("main").replace("PLAIN", MARKUP)


def test_the_policy_stops_a_script_that_is_not_ours(browser, sample):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(to_page(*sample()).replace("<main>", "<script>ran = 1</script><main>"))
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("width", [320, 360, 700])
@pytest.mark.parametrize("word", ["plan", "W" * 150])
def test_a_phone_does_not_scroll_sideways(show, sample, width, word):
    page = show(to_page(*sample(word, n_summary=10)), viewport={"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_dark_mode_is_dark_on_screen_but_not_on_paper(show, sample):
    page = show(to_page(*sample()), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("body")).to_have_css("color", "rgb(28, 32, 38)")


def test_a_typed_condition_matches_only_itself(show, sample):
    content, details = sample()
    details["strongest"][5]["texts"] = ["R and D = yes", "size >= 5"]
    page = show(to_page(content, details))
    for query, count in [("SIZE>=1", 2), ("size >=", 15), ("size >= 5 and r and d = yes", 1)]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(RULES)).to_have_count(count)
    page.get_by_role("searchbox").fill("d = yes")
    expect(page.locator(RULES)).to_have_count(0)


def test_the_filter_counts_the_rules_that_the_table_leaves_out(show, sample):
    page = show(to_page(*sample(), Extras(rules_by_column={"tenure": 2100, "size": 300})))
    page.get_by_role("searchbox").fill("tenure < 5")
    expect(page.get_by_role("status")).to_have_text(
        "None of the 44 rules in this table has exactly these conditions. Type a column's name to "
        "see its bounds. The full list has 2,100 rules on tenure"
    )


def test_after_back_the_filter_that_shows_is_the_one_applied(browser, sample, tmp_path):
    (tmp_path / "report.html").write_text(to_page(*sample()), encoding="utf-8")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        page.get_by_role("searchbox").fill("19")
        page.goto("about:blank")
        page.go_back()
        expect(page.locator(RULES)).to_have_count(2 if page.input_value("input") else 15)


def test_the_rows_unfold_and_download_and_the_sql_is_copied_exactly(show, sample):
    ids, sql = [MARKUP, "=1+1", *"abcdefghij"], f"\"a\" = '{MARKUP}\t'"
    rows = listing(ids)
    permissions = ["clipboard-read", "clipboard-write"]
    page = show(to_page(*sample(), Extras(rows, sql=sql)), permissions=permissions)
    expect(page.locator(".listing tbody th:visible")).to_have_text(ids[:10])
    expect(page.locator(".listing tbody tr").first).to_contain_text("12,345.5")
    page.get_by_role("button", name="Show every row").click()
    expect(page.locator(".listing tbody th:visible")).to_have_text(ids)
    page.get_by_role("button", name="Copy the SQL").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == sql
    with page.expect_download() as download:
        page.get_by_role("link", name="Download 12 rows as CSV").click()
    assert pl.read_csv(download.value.path())["id"].to_list() == [MARKUP, "'=1+1", *ids[2:]]


def test_printed_headings_are_text_which_repeats_on_each_page(show, sample):
    page = show(to_page(*sample()))
    page.emulate_media(media="print")
    expect(page.locator("#rules thead button:visible")).to_have_count(0)
    expect(page.locator("#rules thead span:visible").first).to_have_text("Rule")
