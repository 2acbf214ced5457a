import numpy as np
import polars as pl
import pytest
from rich.console import Console

import rankwise


def words(ex):
    return [" ".join(line.replace("█", "").split()) for line in str(ex).splitlines()]


def test_the_summary_leads_with_each_share_in_words():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(4000) < 0.2 for name in "ab"}).with_columns(c=True)
    ex = rankwise.explain(frame, score=(frame["a"] & frame["b"]) + rng.random(4000), top=100)
    title, expected, _, rule = words(ex)[2:6]
    assert title == "What singles out the top of the top of the bottom of all"
    assert expected.startswith("On new rows, expect this rule to cover 100% of the top, and")
    assert rule == "a = true and b = true 100% 0% 4%"


def test_rules_that_are_not_significant_are_shown_as_such():
    lines = words(rankwise.explain(pl.DataFrame({"x": list("aaabbb")})))
    assert (
        "The strongest rules for the top, which could be chance of the top of the bottom" in lines
    )


def test_both_ends_show_when_one_fills_max_rules(halves):
    ex = rankwise.explain(halves, top=10, max_rules=1)
    assert "x = a 100% 0% 50%" in words(ex)
    assert "x = b 0% 100% 50%" in words(ex)


@pytest.fixture
def halves():
    return pl.DataFrame({"x": ["a"] * 10 + ["b"] * 10})


def test_markup_and_control_characters_stay_text():
    frame = pl.DataFrame({"[red]x": ["\x1b[2J[/b]:smile:"] * 5 + ["b\nc"] * 5})
    lines = words(rankwise.explain(frame))
    assert r"[red]x = \x1b[2J[/b]:smile: 100% 0%" in lines
    assert r"[red]x = b\nc 0% 100%" in lines


def test_a_narrow_terminal_drops_the_bars_and_no_figure(halves):
    console = Console(width=50, color_system=None)
    with console.capture() as capture:
        console.print(rankwise.explain(halves, top=10))
    assert "█" not in capture.get()
    assert "x = a 100% 0% 50%" in " ".join(capture.get().split())


def test_an_end_with_a_summary_is_not_said_to_have_no_rule():
    frame = pl.DataFrame({"plan": ["gold"] * 30 + ["basic"] * 370})
    ex = rankwise.explain(frame, top=40, min_coverage=0.9)
    assert ex.rules.filter(end="top").is_empty()
    assert "plan = gold" in str(ex)
    assert "No rule for the top" not in str(ex)


def test_a_scorecard_states_its_cut_off_and_what_it_misses():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(400) for name in "ab"})
    frame = frame.with_columns(left=frame["a"] + frame["b"] + rng.normal(0, 0.3, 400) > 1.3)
    ex = rankwise.explain(frame, target="left", model="scorecard", top=60)
    points = ex.model.predict_points(frame)
    cut = np.sort(points)[-ex.n_top]
    found = (points[ex.to_frame()["row"]] >= cut).sum()
    sentence = (
        f"A cut-off of {cut} points or more selects {(points >= cut).sum()} rows. "
        f"It finds {found} of the {ex.n_top} in the top, and misses {ex.n_top - found}."
    )
    assert sentence in str(ex)
    assert sentence in ex.to_html()


def test_a_fragile_rule_is_marked_wherever_it_goes():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(500, 8)).round(2))
    ex = rankwise.explain(frame, score=frame.sum_horizontal(), top=100)
    rule = ex.summary.filter("fragile", end="top")["rule"][0]
    row = ex.apply(frame)[rule].arg_true()[0]
    for text in (" ".join(words(ex)), str(ex.why(row))):
        assert f"{rule} (fragile)" in text
    assert [one["fragile"] for one in ex.to_dict()["summary"]] == ex.summary["fragile"].to_list()
