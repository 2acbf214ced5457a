import re

import numpy as np
import polars as pl
import pytest
from rich.console import Console

import rankwise


def words(ex):
    return [" ".join(line.split()) for line in str(ex).splitlines()]


def test_the_summary_leads_with_each_share_in_words():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(4000) < 0.2 for name in "ab"}).with_columns(c=True)
    ex = rankwise.explain(frame, score=(frame["a"] & frame["b"]) + rng.random(4000), top=100)
    title, rule, expected = words(ex)[2:5]
    assert title == "What singles out the top of top of bottom of all"
    assert expected.startswith("On new rows, expect 100% of the top to match, and")
    assert rule == "a = true and b = true 100% 0% 4%"


def test_rules_that_are_not_significant_are_shown_as_such():
    lines = words(rankwise.explain(pl.DataFrame({"x": list("aaabbb")})))
    start = lines.index("The strongest rules for the top of top of bottom")
    assert lines[start + 2] == "These could be chance."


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


@pytest.mark.parametrize("width", [60, 80, 200])
def test_one_screen_holds_every_condition_whole(width):
    rng = np.random.default_rng(0)
    names = ["research and development spend in the last year", "months", "contract type"]
    frame = pl.DataFrame({name: rng.random(2000).round(2) for name in names})
    ex = rankwise.explain(frame, score=frame.select(pl.min_horizontal(names)).to_series())
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(ex)
    lines = capture.get().splitlines()
    assert max(map(len, str(ex.why(ex.to_frame()["row"][0])).splitlines())) <= 80
    assert max(map(len, lines)) <= width
    assert width < 80 or len(lines) <= 26
    assert ex.summary["length"].max() == 3
    for rule in ex.summary["rule"]:
        for condition in re.split(r"(?<=\d) and ", rule):
            assert any(condition in line for line in lines)


def test_a_band_does_not_lead_with_rules_that_most_rows_meet():
    ex = rankwise.explain(pl.DataFrame({"x": np.arange(2000) // 10 / 2}), top=50, bottom=(51, 150))
    assert ex.summary.filter(end="bottom")["share_all"].min() > 0.9
    assert "Nothing singles out positions 51 to 150" in str(ex)
    assert "What singles out positions" not in str(ex)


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
    assert sentence in " ".join(words(ex))
    assert sentence in ex.to_html()


def test_a_fragile_rule_is_marked_wherever_it_goes():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(500, 8)).round(2))
    ex = rankwise.explain(frame, score=frame.sum_horizontal(), top=100)
    rule = ex.summary.filter("fragile", end="top")["rule"][0]
    row = ex.apply(frame)[rule].arg_true()[0]
    for text in (str(ex), str(ex.why(row))):
        assert f"{rule} (fragile)" in " ".join(re.sub(r"[<>]?\d+%", "", text).split())
    assert [one["fragile"] for one in ex.to_dict()["summary"]] == ex.summary["fragile"].to_list()
