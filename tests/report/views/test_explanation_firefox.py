"""One pass through the report's controls in Firefox, which Playwright cannot drive."""

from selenium.webdriver.support.wait import WebDriverWait

from rankwise.report.views.explanation_page import Extras, to_page
from tests.report.conftest import listing


def test_the_controls_work_and_still_do_after_back(firefox, downloads, sample, tmp_path):
    rows = listing(["é"], 2.5)
    page, other = tmp_path / "report.html", tmp_path / "other.html"
    page.write_text(to_page(*sample(), Extras(rows, sql="1 = 1")), encoding="utf-8")
    other.write_text("<!doctype html>")
    wait = WebDriverWait(firefox, 20, 0.1)

    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.get(page.as_uri())
    find(".sql button").click()
    wait.until(lambda _: find(".sql [aria-live]").text == "Copied")
    find("#rules input").send_keys("size >= 1")
    assert find("[role=status]").text == "Showing 2 of 2"
    firefox.get(other.as_uri())
    firefox.back()
    shown = "Showing 2 of 2" if find("#rules input").get_property("value") else "Showing 15 of 44"
    wait.until(lambda _: find("[role=status]").text == shown)
    find("a[download]").click()
    saved = downloads / "top.csv"
    wait.until(lambda _: saved.exists() and saved.stat().st_size)
    assert saved.read_text("utf-8-sig") == rows.write_csv()
