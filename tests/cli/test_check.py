import json

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def tables(run):
    table = pl.DataFrame({"plan": ["basic"] * 340 + ["[gold]"] * 60, "risk": range(400)})
    table.write_csv("same.csv")
    table.with_columns(-pl.col("risk")).write_csv("reversed.csv")
    table.rename({"risk": "new"}).write_csv("renamed.csv")
    run("explain", "same.csv", "--score", "risk", "--top", "60", "--save", "saved")


@pytest.mark.parametrize(
    ("args", "verdict"),
    [
        (["same.csv"], "still hold"),
        (["reversed.csv"], "hold less well than they did: precision fell, coverage fell"),
        (["renamed.csv"], "are not checked against a ranking"),
        (["renamed.csv", "--score", "new"], "still hold"),
    ],
)
def test_the_first_line_says_whether_the_rules_hold(run, args, verdict):
    done = run("check", "saved", *args)
    assert done.status == 0
    assert " ".join(done.out.split()).startswith(f"The rules for the top {verdict}")
    assert "plan = [gold]" in done.out
    assert ("as --score or --rank" in done.err) == (args == ["renamed.csv"])


def test_csv_and_json_have_the_same_rows(run):
    run("check", "saved", "reversed.csv", "--out", "found.csv")
    found = json.loads(run("check", "saved", "reversed.csv", "--format", "json").out)
    assert found["rows"] == pl.read_csv("found.csv").to_dicts()
    assert found["rows"][-1]["precision_now"] == 0
    assert "less well" in found["verdict"]
