"""A made-up explanation to render, and the browsers to open pages in."""

import os
import shutil

import polars as pl
import pytest
from selenium import webdriver

from rankwise import Note
from tests.report.browser import find, launch


@pytest.fixture(scope="module")
def browser():
    if not (program := find()):
        pytest.skip("found no Chromium or Chrome: install one, or name it in RANKWISE_CHROMIUM")
    with launch(program) as browser:
        yield browser


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def firefox(downloads):
    """A driver named in RANKWISE_GECKODRIVER is never passed over: if it is missing, this fails."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = os.environ.get("RANKWISE_GECKODRIVER") or (program and shutil.which("geckodriver"))
    if not driver:
        pytest.skip("found no Firefox with geckodriver: name the driver in RANKWISE_GECKODRIVER")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # Dark.
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open HTML from a file. Any console message, error or further request fails the test."""
    file = tmp_path / "report.html"
    heard, pages = [], []

    def show(html, **options):
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", lambda error: heard.append(error.message))
        page.on("request", lambda request: heard.append(request.url))
        page.goto(file.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert heard == [file.as_uri()] * len(pages)


def listing(ids, score=12345.5):
    """Rows as `to_frame` gives them."""
    first = {"id": ids, "position": range(1, len(ids) + 1), "score": score, "reason": None}
    drivers = {"driver_1": "age = 44", "driver_2": None, "driver_3": None}
    return pl.DataFrame(first | {"probability": 0.9, "fragile": None} | drivers)


def make_rule(text, end, own, other, p=1e-6, **more):
    top, bottom = (own, other) if end == "top" else (other, own)
    return {
        "end": end,
        "rule": text,
        "conditions": [{"column": part, "value": True} for part in text.split(" and ")],
        "texts": text.split(" and "),
        "coverage_top": top,
        "coverage_bottom": bottom,
        "leverage_top": (top - bottom) / 4,
        "leverage_bottom": (bottom - top) / 4,
        "p_adjusted": p,
        "fragile": False,
        "outcome_rate": 0.6 if end == "top" else 0.05,
        **more,
    }


def make_end(name, word, n_rules):
    summary = [
        make_rule(f"{word} = {name} and age >= {40 + i}", name, 0.7 / (i + 1), 0.02)
        | {"share_all": 0.1, "precision": 0.35, "stability": 0.95}
        for i in range(n_rules)
    ]
    traits = [make_rule(f"{word} = {name}", name, 0.9, 0.3), make_rule("age >= 40", name, 0.8, 0.4)]
    return {
        "name": name,
        "label": f"the {name}",
        "size": 50,
        "n_rules": 1200,
        "n_significant": 300,
        "summary": summary,
        "together": {"coverage": 0.84, "share_all": 0.14, "precision": 0.3}
        | {"expected_coverage": 0.79, "expected_precision": 0.27},
        "portrait": traits[0],
        "traits": traits,
        "leading": traits[:1],
        "misses": None,
    }


@pytest.fixture
def sample():
    """Make the content and details of a report with every section. `word` is in all users' text."""

    def make(word="plan", n_summary=2, n_strongest=20):
        ends = {name: make_end(name, word, n_summary) for name in ("top", "bottom")}
        shares = {"share_top": 0.9, "share_rest": 0.3, "importance": 0.6, "p_adjusted": 1e-9}
        differences = [{"column": word, "condition": f"{word} = {k}", **shares} for k in "ab"]
        content = {
            "basis": {"group": None},
            "drivers": {"correlation": 0.9},
            "differences": differences,
            "gains": [
                {"n_rows": n, "share": n / 1000, "outcome_rate": rate, "low": rate - 0.1}
                | {"high": rate + 0.1, "lift": 4 * rate, "captured": n * rate / 250}
                for n, rate in [(50, 0.8), (200, 0.6), (1000, 0.25)]
            ],
            "audit": {
                "column": word,
                "reference": "other",
                "groups": [
                    {"group": word, "n_rows": 500, "share_in_top": 0.02, "ratio": 0.25}
                    | {"ratio_low": 0.1, "ratio_high": 0.5}
                ],
                "proxies": [{"column": word, "share_of_gap": 0.7}],
                "sentences": [f"By {word}, the groups differ."],
            },
            "largest_differences": differences[:1],
            "n_rows": 1000,
            "ranked_by": f"{word}, highest first",
            "stability_words": ["Chosen again", "choose it again"],
            "complete": True,
            "alpha": 0.05,
            **ends,
            "outcome": {
                "target": word,
                "positive": word,
                "model": word,
                "auc": 0.75,
                "correlation": None,
                "group": None,
                "overall": 0.25,
                "top": 0.8,
                "bottom": 0.02,
                "roc": [[0, 0], [0.01, 0.16], [0.3, 0.7], [0.93, 0.99], [1, 1]],
                "top_point": [0.01, 0.16],
                "bottom_point": [0.93, 0.99],
            },
            "scorecard": [{"rule": f"{word} = a", "points": 12}, {"rule": "b < 1", "points": -3}],
            "notes": [
                Note(f"Skipped '{word}'.", "identifiers-skipped"),
                Note(
                    f"'{word}' is almost a copy: `exclude` it.", "score-copied", severity="warning"
                ),
            ],
        }
        bars = [
            {"value": word, "coverage_top": 0.9, "coverage_bottom": 0.3},
            {"value": "missing", "coverage_top": 0.1, "coverage_bottom": 0.7},
        ]
        details = {
            "profiles": [
                [0.8**i for i in range(20)][:: 1 if name == "top" else -1]
                for name, end in ends.items()
                for rule in end["summary"]
            ],
            "histograms": [{"column": word, "contrast": 0.6, "bars": bars}],
            "n_columns": 30,
            "end_sizes": [
                {"share": 0.025, "n_rules": 123_456, "n_significant": 0},
                {"share": 0.1, "n_rules": 900, "n_significant": 450},
            ],
            "strongest": [
                make_rule(
                    f"{word} = {name} and size >= {i}", name, 1 / (i + 1), 0, 10 ** (-9 / (i + 1))
                )
                for name in ends
                for i in range(n_strongest)
            ],
            "settings": {"score": word, "max_length": "3"},
        }
        return content, details

    return make
