"""Ids that look like formulas, other spellings and very long text, through the commands."""

import json
from pathlib import Path

import polars as pl
import pytest

LONG = "a very long remark " * 1_000 + "that ends here"


def write_table(name, fiber="Fiber optic"):
    lines = [fiber if i >= 120 else ("DSL", "Cable")[i % 2] for i in range(200)]
    table = {"id": [f"@user{i}" for i in range(200)], "line": lines, "score": range(200)}
    pl.DataFrame(table).write_csv(name)


@pytest.fixture
def saved(run):
    write_table("old.csv")
    assert run("explain", "old.csv", "--score", "score", "--save", "saved").status == 0


@pytest.mark.usefixtures("saved")
def test_guarded_ids_get_a_note_that_names_a_format_which_keeps_them(run):
    done = run("apply", "saved", "old.csv")
    assert "\n'@user0," in done.out
    assert "200 cells" in done.err
    assert "--format json" in done.err
    kept = run("apply", "saved", "old.csv", "--format", "json")
    assert (json.loads(kept.out)["rows"][0]["id"], kept.err) == ("@user0", "")


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(
    ("spelling", "n_marked", "note"),
    [("FIBER  Optic", 80, "is read as"), ("Fibre", 0, "No row has")],
)
def test_apply_says_once_what_became_of_a_category(run, spelling, n_marked, note):
    write_table("new.csv", spelling)
    done = run("apply", "saved", "new.csv", "--format", "json")
    rows = json.loads(done.out)["rows"]
    assert sum(row["top: line = Fiber optic"] for row in rows) == n_marked
    assert (rows[-1]["line"], done.err.count(note)) == (spelling, 1)


def test_a_very_long_category_is_cut_for_display_and_whole_in_data(run):
    write_table("long.csv", LONG)
    explain = "explain", "long.csv", "--score", "score"
    done = run(*explain, "--report", "page.html", "--list", "top.csv")
    assert len(done.out.splitlines()) < 60
    assert Path("page.html").stat().st_size < 400_000
    assert LONG in Path("top.csv").read_text()
    assert LONG in run(*explain, "--sql", "sqlite").out
    assert LONG in run(*explain, "--format", "json").out
