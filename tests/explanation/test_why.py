import json
from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.cli import run
from rankwise.explanation.ends.cut import Lookup
from rankwise.explanation.why import account_for
from rankwise.rules.conditions import Equals, Interval, Missing, OneOf, Pair, PartInterval
from rankwise.rules.scales import Scale


@pytest.fixture(scope="module")
def clients():
    """The top has a high amount. Its rows tie in pairs."""
    rng, n = np.random.default_rng(0), 1_000
    return pl.DataFrame(
        {
            "name": [f"client-{k:04}" for k in range(n)],
            "score": -(np.arange(n) // 2),
            "amount": np.arange(n, 0, -1).clip(2),
            "team": np.where(np.arange(n) % 2, "red", "blue"),
            "noise": rng.random(n),
        }
    )


@pytest.fixture(scope="module")
def ex(clients):
    return rankwise.explain(clients, score="score", id="name", top=100)


@pytest.fixture(scope="module")
def why_by_rules(ex, content_of):
    """The answer for a record, if the summary had just these rules for the top."""
    content = content_of(ex).content

    def why(cells, rules, scales):
        summary = tuple(replace(content.top.summary[0], conditions=tuple(rule)) for rule in rules)
        top, bottom = replace(content.top, summary=summary), replace(content.bottom, summary=())
        changed = replace(content, top=top, bottom=bottom, scales=tuple(scales))
        return account_for(Lookup(0, pl.DataFrame(cells)), changed)

    return why


def test_just_misses_is_said_only_of_a_near_value(ex):
    near, far = ex.why("client-0110"), ex.why("client-0500")
    assert "just misses a rule for the top" in str(near)
    assert "just misses" not in str(far)
    assert [miss.near for miss in far.missed] == [False, False]
    (step,) = far.change.steps
    assert ex.why({"amount": step.value + step.by}).met[0]["end"] == "top"
    assert not ex.why({"amount": step.value + step.by - 1}).met
    assert ex.why("client-0003").change is None
    assert ex.why("client-0999").change.distance > far.change.distance


def test_the_smallest_change_is_measured_in_each_columns_spread(why_by_rules):
    rules = [
        [Equals("plan", "gold")],
        [Interval("share", 0.9, None)],
        [Interval("income", 50_000, None), Interval("debt", None, 1_000)],
    ]
    scales = [Scale("share", 0.1, False), Scale("income", 1e4, False), Scale("debt", 1e3, True)]
    record = {"plan": "basic", "share": 0.8, "income": 47_000, "debt": 1_099}
    change = why_by_rules(record, rules, scales).change
    assert [(step.column, step.by) for step in change.steps] == [("income", 3_000), ("debt", -100)]
    assert change.distance == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("condition", "by", "words"),
    [
        (Interval("day", date(2024, 3, 4), None), 3, "3 days too early"),
        (Interval("a", 1, 5), -3, "3 too high"),
        (Equals("a", 9), 2, "2 too low"),
        (Pair("a", 10, None, "-", "b"), 5, "its a - b is 5"),
        (PartInterval("at", 9, 17), -2, "its hour of at is 18"),
        (OneOf("plan", ("x", "y"), False), None, "its plan is z"),
        (Missing("a"), None, "its a is 7"),
        (Interval("gap", 1, None), None, "its gap is missing"),
    ],
)
def test_every_kind_of_condition_has_a_smallest_change(why_by_rules, condition, by, words):
    cells = {"day": date(2024, 3, 1), "a": 7, "b": 2, "at": datetime(2024, 1, 1, 18), "plan": "z"}
    why = why_by_rules(cells | {"gap": None}, [[condition]], [Scale(condition.subject, 1, True)])
    assert why.change.steps[0].by == by
    assert words in str(why)
    json.dumps(why.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("value", "near"), [(80, True), (197, False)])
def test_a_value_is_near_a_narrow_band_only_within_its_width(why_by_rules, value, near):
    scale = Scale.of("x", pl.Series(range(0, 8_000, 80)), np.ones(100))
    [miss] = why_by_rules({"x": value}, [[Interval("x", 60, 75)]], [scale]).missed
    assert miss.distance < 0.2
    assert miss.near == near


@pytest.mark.parametrize(("value", "near"), [(350, True), (790, False)])
def test_a_miss_is_near_only_if_it_is_small_beside_the_value(why_by_rules, value, near):
    scale = Scale.of("x", pl.Series(range(0, 8_000, 80)), np.ones(100))
    why = why_by_rules({"x": value}, [[Interval("x", None, 340)]], [scale])
    assert why.missed[0].distance < 0.2
    assert ("just misses" in str(why)) == near
    assert f"{value - 339} too high" in str(why)


def test_an_outlier_does_not_make_every_value_near():
    values = pl.Series([*range(100), 10**9, None])
    assert Scale.of("x", values, np.ones(102)).spread == pytest.approx(37, abs=1)


def test_two_rows_are_compared_in_either_order(ex):
    above, below = ex.why("client-0004", than="client-0500"), ex.why("client-0500", "client-0004")
    assert (above.than.order, below.than.order) == ("above", "below")
    assert [one.met_by for one in above.than.differences + below.than.differences] == [
        "row",
        "other",
    ]
    assert above.than.values == {"amount": (996, 500)}
    assert "Row client-0500 is 496 positions below row client-0004" in str(below)
    assert "Only row client-0004 meets a rule for the top" in str(below)


def test_rows_that_the_summary_cannot_tell_apart_are_said_to_be_so(ex, clients):
    assert "They are tied" in str(ex.why("client-0004", than="client-0005"))
    assert "No rule of the summary tells them apart" in str(ex.why("client-0004", "client-0050"))
    assert ex.why({"amount": 5}, than="client-0004").than.order is None
    grouped = rankwise.explain(clients, score="score", id="name", group="team")
    assert grouped.why("client-0002", than="client-0004").than.order == "above"
    assert "different groups" in str(grouped.why("client-0002", than="client-0005"))


def test_a_loaded_explanation_measures_changes_as_before(ex, tmp_path):
    rankwise.save(ex, tmp_path / "saved")
    records = {"amount": 890}, {"amount": 950}
    assert rankwise.load(tmp_path / "saved").why(*records) == ex.why(*records)


@pytest.mark.parametrize("streamed", [False, True])
def test_an_unknown_id_gets_a_suggestion(clients, always_stream, streamed, cut_of):
    ex = rankwise.explain(clients.lazy() if streamed else clients, score="score", id="name")
    assert (cut_of(ex).streamed is not None) == streamed
    for typo in ("CLIENT-0517", "cleint-0517", "client0517"):
        with pytest.raises(InputError, match=r"Did you mean 'client-0517'\?"):
            ex.why(typo)
    with pytest.raises(InputError, match="first value"):
        ex.why("zzz")
    assert ex.why("client-0500", than="client-0001").than.scores == (-250, 0)


def test_the_command_compares_two_rows_against_a_band(clients, tmp_path, capsys):
    clients.write_csv(path := tmp_path / "clients.csv")
    flags = ["explain", str(path), "--score", "score", "--id", "name", "--bottom", "51-200"]
    assert run([*flags, "--why", "client-0004", "--than", "client-0100"]) == 0
    assert "number 101 of 1,000, in positions 51 to 200." in capsys.readouterr().out
    assert run([*flags, "--than", "client-0100"]) == 2
    assert "--why" in capsys.readouterr().err
