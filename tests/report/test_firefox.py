"""One pass through the report's controls in Firefox, which Playwright cannot drive."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from rankwise.report.explanation import Extras, to_page
from tests.report.conftest import listing


@pytest.fixture
def firefox(tmp_path):
    """A driver named in RANKWISE_GECKODRIVER is never passed over: if it is missing, this fails."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = os.environ.get("RANKWISE_GECKODRIVER") or (program and shutil.which("geckodriver"))
    if not driver:
        pytest.skip("found no Firefox with geckodriver: name the driver in RANKWISE_GECKODRIVER")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_the_controls_work_and_agree_with_the_table_after_back(firefox, sample, tmp_path):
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
    find("input").send_keys("size >= 1")
    assert find("[role=status]").text == "Showing 2 of 2"
    firefox.get(other.as_uri())
    firefox.back()
    shown = "Showing 2 of 2" if find("input").get_property("value") else "Showing 15 of 40"
    wait.until(lambda _: find("[role=status]").text == shown)
    find("a[download]").click()
    saved = tmp_path / "top.csv"
    wait.until(lambda _: saved.exists() and saved.stat().st_size)
    assert saved.read_text("utf-8-sig") == rows.write_csv()
