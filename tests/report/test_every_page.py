"""Every kind of page on a phone, in dark mode, by keyboard and in print, in both browsers."""

from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.report.pages import KINDS, result_of

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
PHONE, PAPER = {"width": 390, "height": 800}, {"width": 680, "height": 940}


@pytest.fixture
def in_chromium(show):
    def opened(html):
        page = show(html, color_scheme="dark")

        def tab(times):
            for _ in range(times):
                page.keyboard.press("Tab")

        return lambda code: page.evaluate(f"() => {{ {code} }}"), page.set_viewport_size, tab

    return opened


@pytest.fixture
def in_firefox(firefox, tmp_path):
    def resize(size):
        firefox.browsing_context.set_viewport(firefox.current_window_handle, viewport=size)

    def tab(times):
        ActionChains(firefox).send_keys(Keys.TAB * times).perform()

    def opened(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        firefox.switch_to.new_window("tab")  # The focus may have left the last one.
        firefox.get((tmp_path / "report.html").as_uri())
        return firefox.execute_script, resize, tab

    heard = []
    on_errors = firefox.script.add_javascript_error_handler(heard.append)
    yield opened
    firefox.script.remove_javascript_error_handler(on_errors)
    assert heard == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("where", ["in_chromium", "in_firefox"])
def test_a_page_works_on_a_dark_phone_by_keyboard_and_on_paper(where, kind, request):
    html = result_of(kind).to_html()
    assert len(html.encode()) < 2_000_000
    run, resize, tab = request.getfixturevalue(where)(html)

    def faults(*checks):
        return [(name, fault) for name in checks for fault in run(f"return faults.{name}()")]

    resize(PHONE)
    run(FAULTS)
    assert run("return [innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]") == [
        390,
        True,
    ]
    tab(run("return faults.tabStops()"))
    found = faults("sideways", "faint", "unreached", "mouseOnly")
    resize(PAPER)
    run("faults.layOutForPrint()")
    on_paper = faults("sideways", "faint", "clipped", "leavingFirstPageBlank", "unshaded", "folded")
    assert (found, on_paper) == ([], [])
