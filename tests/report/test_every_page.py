"""Every kind of page on a phone, in dark mode, by keyboard and in print, in both browsers."""

from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.report.pages import KINDS, result_of

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
PHONE, PAPER = {"width": 390, "height": 800}, {"width": 680, "height": 940}
ON_SCREEN = "sideways", "faint", "unreached", "mouseOnly"
ON_PAPER = "sideways", "faint", "clipped", "leavingFirstPageBlank", "unshaded", "folded"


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
    assert run("return matchMedia('(width: 390px) and (prefers-color-scheme: dark)').matches")
    tab(run("return faults.tabStops()"))
    found = faults(*ON_SCREEN)
    resize(PAPER)
    run("faults.layOutForPrint()")
    assert (found, faults(*ON_PAPER)) == ([], [])


BROKEN = """<!doctype html><style>:focus { outline: none }</style><main>
<p style="color: #aaa; cursor: pointer">Faint</p><button>Go</button>
<details><summary>More</summary><p>Folded</p></details>
<div class="card" style="height: 2000px; break-inside: avoid"><hr style="width: 2000px"></div>"""


@pytest.mark.parametrize("where", ["in_chromium", "in_firefox"])
def test_each_check_finds_its_fault(where, request):
    run, _, tab = request.getfixturevalue(where)(BROKEN)
    run(FAULTS)
    tab(2)
    assert [name for name in {*ON_SCREEN, *ON_PAPER} if not run(f"return faults.{name}()")] == []
