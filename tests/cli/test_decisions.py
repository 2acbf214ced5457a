"""The command's answers to what a manager asks: how many, which ones, and who is left out."""

import io
import json

import numpy as np
import polars as pl
import pytest

import rankwise

EXPLAIN = ["explain", "t.csv", "--score", "risk", "--target", "left", "--id", "id"]


@pytest.fixture
def ex(run):
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["F", "M"], 600), rng.integers(18, 80, 600)
    hours = rng.integers(10, 40, 600) + 15 * (sex == "M")
    risk = hours / 10 + age / 40 + rng.normal(0, 0.2, 600)
    left = pl.Series((risk + rng.normal(size=600) > 5).astype(int)).scatter(range(0, 600, 3), None)
    columns = {"id": np.arange(600), "sex": sex, "age": age, "hours": hours, "risk": risk}
    pl.DataFrame(columns | {"left": left}).write_csv("t.csv")
    return rankwise.explain("t.csv", score="risk", target="left", id="id")


def test_the_summary_leads_with_new_rows_and_names_the_gap(run, ex):
    out = " ".join(run(*EXPLAIN, "--exclude", "sex", "--audit", "sex").out.split())
    assert out.index("hours >=") < out.index("On new rows, expect") < out.index("What differs")
    assert "of the rows with left = 1" in out
    assert "Their gap in the ranking goes with hours" in out


@pytest.mark.parametrize("flags", [["--differences"], ["--gains", "--value", 9, "--cost", 4]])
def test_a_table_takes_the_place_of_the_summary_in_every_format(run, ex, flags):
    table = ex.gains(value=9, cost=4) if "--gains" in flags else ex.differences
    assert json.loads(run(*EXPLAIN, *flags, "--format", "json").out)["rows"] == table.to_dicts()
    written = pl.read_csv(io.StringIO(run(*EXPLAIN, *flags, "--format", "csv").out))
    assert (written.columns, written.height) == (table.columns, table.height)
    out = run(*EXPLAIN, *flags).out
    assert "singles out" not in out
    assert ("(best)" if "--gains" in flags else table["condition"][0]) in out


def test_prices_reach_the_report(run, ex, tmp_path):
    run(*EXPLAIN, "--gains", "--value", 9, "--cost", 4, "--report", "page.html")
    best = ex.gains(value=9, cost=4).filter("best")["n_rows"].item()
    for page in ((tmp_path / "page.html").read_text("utf-8"), ex.to_html(value=9, cost=4)):
        assert f"Acting on the first {best} rows" in page
    assert "Acting on" not in ex.to_html()


def test_a_list_has_any_length_and_may_hold_only_open_rows(run, ex):
    result = run(*EXPLAIN, "--list", "list.csv", "--list-rows", 70, "--open")
    assert "give --open, and how many as --list-rows" in result.err
    listed = pl.read_csv("list.csv")
    assert listed["id"].to_list() == ex.to_frame(n=70, open=True)["id"].to_list()
    assert listed["left"].null_count() == 70


def test_an_id_that_recurs_is_found_in_its_group(run, ex):
    table = pl.read_csv("t.csv").with_columns(id=pl.col("id") // 2, query=pl.col("id") % 2)
    table.write_csv("t.csv")
    command = [*EXPLAIN, "--group", "query", "--why", 7]
    assert "--why-group" in run(*command).err
    assert run(*command, "--why-group", 1).status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--gains", "--differences"], "cannot go with --differences"),
        (["--value", 3, "--cost", 1], "--cost price the gains"),
        (["--gains", "--value", 3], "Give both --value"),
        (["--list-rows", 5], "--list-rows goes with --list"),
        (["--bottom", "51:150"], "with a hyphen: --bottom 51-150"),
        (["--open"], "--open goes with --list"),
        (["--list", "list.csv", "--list-rows", "many"], "--list-rows takes a number"),
        (["--why-group", "a"], "--why-group goes with --why"),
    ],
)
def test_flags_that_cannot_be_followed_are_refused(run, ex, flags, message):
    result = run(*EXPLAIN, *flags)
    assert result.status == 2
    assert message in result.err
