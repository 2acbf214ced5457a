import json
import sqlite3
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def survey(run):
    lines = [
        f"p{k};{k % 4},5 €;{'00' + str(k % 3)};{'b>a>c' if k % 4 == 3 else 'a>b>c'}"
        for k in range(240)
    ]
    Path("survey.csv").write_text("\n".join(["who;load;code;order", *lines]))
    return lambda *flags: run("segments", "survey.csv", "--ranking", "order", *flags)


def test_the_view_has_both_orders_and_the_pair_that_changes(survey):
    done = survey("--report", "out.html")
    assert "load = 3.5\n  Size    60 rows, 25% of all (p < 0.001)\n  Order   b > a > c" in done.out
    assert "Everyone else\n  Size    180 rows\n  Order   a > b > c" in done.out
    assert "100% prefer b to a, against 0% of everyone else" in done.out
    assert "Skipped as identifiers: 'who'" in done.err
    assert "load = 3.5" in Path("out.html").read_text()


def test_the_sql_is_for_the_file_as_it_is_stored(survey):
    [segment] = json.loads(survey("--format", "json", "--categorical", "code").out)["summary"]
    database = sqlite3.connect(":memory:")
    pl.read_csv("survey.csv", separator=";").to_pandas().to_sql("t", database)
    assert database.execute(f"SELECT COUNT(*) FROM t WHERE {segment['sql']}").fetchone() == (60,)
    database.close()


def test_saved_segments_mark_new_rows(survey, run):
    survey("--save", "saved", "--out", "summary.csv")
    assert pl.read_csv("summary.csv")["order"].to_list() == ["b>a>c"]
    Path("new.csv").write_text("who;load\nx;3,5 €\ny;1,5 €\n")
    marked = pl.read_csv(run("apply", "saved", "new.csv").out.encode())
    assert marked["load = 3.5"].to_list() == [True, False]


def test_three_groups_are_too_few_to_show_anything(survey):
    done = survey("--group", "code")
    assert done.out.startswith("No kind of row ranks differently")
    assert "only 3 groups" in done.err


def test_a_bad_option_is_named_as_a_flag(survey):
    done = survey("--max-length", "9")
    assert done.status == 2
    assert "--max-length takes a whole number from 1 to 4" in done.err


def test_a_column_that_numbers_the_rows_is_only_said_to_be_skipped(run):
    Path("numbered.csv").write_text(
        "id,kind,order\n" + "".join(f"{k},{'pq'[k % 2]},a>b\n" for k in range(1, 300))
    )
    done = run("segments", "numbered.csv", "--ranking", "order")
    assert "Skipped as identifiers: 'id'" in done.err
    assert "used as a feature" not in done.err
