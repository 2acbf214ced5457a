"""An evaluation's report in a real Chromium."""

from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import rankwise
from rankwise.report.views.line_chart import Axis
from tests.evaluation.test_first_choice import Fixed, S, evaluate
from tests.report.pages import MARKUP


@cache
def evaluated(word):
    """A result with every section, and its diagnosis. `word` is in all users' text."""
    rng = np.random.default_rng(0)
    size, noisy = rng.normal(size=300), rng.random(300) < 0.25
    X = pl.DataFrame({f"{word} size": size, "site": np.where(noisy, f"{word} p", f"{word} q")})
    scores = np.outer(size, [1, -1, 0]) + np.outer(noisy, [9, 9, 9]) * rng.normal(size=(300, 3))
    Y = pl.DataFrame(rankwise.from_scores(scores), [f"{word} {j}" for j in "abc"], orient="row")
    rankers = {f"{word} {k}": rankwise.MallowsNeighborsRanker(k) for k in (15, 3)}
    result = rankwise.evaluate(rankers, X, Y, missing=[0.5, 0], repeats=1, folds=2, n_jobs=1)
    return result, result.diagnose(X, partial(rankwise.explain, n_jobs=1))


def report(word="plan"):
    result, diagnosis = evaluated(word)
    return result.to_html(diagnosis=diagnosis)


def test_it_leads_with_the_finding_and_links_every_section(show):
    result, _ = evaluated("plan")
    tau = result.summary.filter(ranker=result.best, missing=0)["mean"].item()
    page = show(report())
    expect(page.locator("h1")).to_contain_text(f"“{result.best}” puts {(1 + tau) / 2:.0%} of")
    expect(page.locator("#finding .rule")).to_have_text("site = plan p")
    links = page.locator("nav a").evaluate_all("all => all.map(a => a.hash)")
    assert links == page.locator("section").evaluate_all("all => all.map(s => '#' + s.id)")
    assert len(links) == 7


def test_a_point_is_drawn_where_the_axis_says(show):
    result, _ = evaluated("plan")
    chart = show(report()).locator("#missing .lines")
    ticks = chart.locator("text[text-anchor=end]").all_text_contents()
    grid = [line.bounding_box() for line in chart.locator(".grid").all()[: len(ticks)]]
    heights = [-(box["y"] + box["height"] / 2) for box in grid]
    dots = [dot.bounding_box() for dot in chart.locator(".s0 circle").all()]
    read = np.interp([-(b["y"] + b["height"] / 2) for b in dots], heights, np.array(ticks, float))
    means = result.summary.filter(ranker=result.best).sort("missing")["mean"]
    assert read == pytest.approx(means.to_numpy(), abs=0.002)


@pytest.mark.parametrize("values", [[1], [-1], [0], [0.7, 0.7], [-1, 1], [0.05, 1], [0.812, 0.874]])
def test_an_axis_holds_its_values_with_a_few_ticks(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= axis.place(value) <= 100 for value in values)


def test_markup_in_names_and_values_is_shown_as_text(show):
    page, plain = (show(report(word)) for word in (MARKUP, "plan"))
    assert page.locator("*").count() == plain.locator("*").count()
    assert page.title() == plain.title().replace("plan", MARKUP)
    for place in ("h1", "#finding .rule", ".legend", "#swaps tbody th", "#firsts h3"):
        assert MARKUP in page.locator(place).first.text_content()


@pytest.mark.parametrize("width", [320, 700])
@pytest.mark.parametrize("word", ["plan", "W" * 150])
def test_a_phone_does_not_scroll_sideways(show, width, word):
    page = show(report(word), viewport={"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_diagnosis_adds_the_rules_to_the_report(show):
    bare, full = (show(shown.to_html()) for shown in evaluated("plan"))
    expect(bare.locator("#failures")).to_contain_text("result.diagnose(X)")
    expect(full.locator("#failures .rule").first).to_have_text("site = plan p")


@pytest.mark.parametrize("best", [None, "high"])
def test_six_rankers_are_all_compared_and_nothing_is_clipped_in_print(show, best):
    names = [f"MallowsNeighborsRanker {i} <b>" for i in range(6)]
    rankers = {name: Fixed(np.roll([1, 2, 3], i)) for i, name in enumerate(names)}
    Y = pl.DataFrame(S if best else rankwise.from_scores(S), ["<i>a", "<i>b", "<i>c"])
    result = evaluate(rankers, Y, best=best, missing=np.arange(8) / 10, folds=2)
    page = show(result.to_html(), viewport={"width": 680, "height": 900})
    page.emulate_media(media="print")
    shown = page.locator("#comparison table").first.locator("tbody th").all_text_contents()
    assert sorted(shown) == names + ["Single best label"] * bool(best)
    assert (f"“{result.single_best}”" in page.locator("#finding").text_content()) == bool(best)
    too_wide = "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator(".scroll, .card").evaluate_all(too_wide) == 0


def test_a_bar_is_as_long_as_the_share_of_swaps(show):
    result, _ = evaluated("plan")
    bar = show(report()).locator("#swaps .bar rect:not(.track)").first
    most = result.swaps.filter(ranker=result.best, missing=0)["swapped"].max()
    assert float(bar.get_attribute("width")[:-1]) == pytest.approx(100 * most, abs=0.1)
