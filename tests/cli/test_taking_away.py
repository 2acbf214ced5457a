from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import rankwise

EXPLAIN = ("explain", "shops.csv", "--score", "risk", "--id", "name")


@pytest.fixture
def ex(run):
    size = np.arange(200)
    names = [f"secret-{k}" for k in size]
    pl.DataFrame({"name": names, "size": size // 4, "risk": size * 100}).write_csv("shops.csv")
    return rankwise.explain("shops.csv", score="risk", id="name")


def test_the_list_the_summary_and_the_sql_are_those_of_the_library(run, ex):
    result = run(*EXPLAIN, "--list", "top.xlsx", "--summary", "s.csv", "--sql", "MySQL")
    assert result.out == ex.to_sql(dialect="mysql") + "\n"
    assert list(openpyxl.load_workbook("top.xlsx").active.values)[1:] == ex.to_frame().rows()
    assert pl.read_csv("s.csv")["rule"].equals(ex.summary["rule"])
    run(*EXPLAIN, "--list", "top.csv", "--save", "saved", "--save-rows")
    assert pl.read_csv("top.csv").equals(rankwise.load("saved").to_frame())


def test_the_report_names_the_file_and_advises_flags(run, ex):
    run(*EXPLAIN, "--report", "r.html", "--report-rows", "0")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "shops.csv" in page
    assert "the cut-off of <b>17,000</b>" in page
    assert "<code>--exclude</code>" in page
    assert "in Python" not in page
    assert "secret" not in page


@pytest.mark.parametrize("command", [EXPLAIN, ("compare", "later.csv", *EXPLAIN[1:])])
def test_a_note_says_that_a_report_lists_rows_and_how_to_leave_them_out(run, ex, command):
    pl.read_csv("shops.csv").with_columns(pl.col("risk").reverse()).write_csv("later.csv")
    assert "'r.html' lists rows of your data. To leave them out, give --no-rows." in (
        run(*command, "--report", "r.html").err
    )
    assert "secret" in Path("r.html").read_text(encoding="utf-8")
    assert "--no-rows" not in run(*command, "--report", "r.html", "--no-rows").err
    assert "secret" not in Path("r.html").read_text(encoding="utf-8")


def test_a_warning_is_printed_once_by_the_command_and_by_print(run, ex):
    result = run(*EXPLAIN)
    assert (result.out + result.err).count("almost a copy") == str(ex).count("almost a copy") == 1


@pytest.mark.parametrize(
    "flags",
    [
        "--sql oracle",
        "--sql mysql --why 1",
        "--no-rows",
        "--save-rows",
        "--report r --report-rows=-1",
    ],
)
def test_flags_that_cannot_work_are_refused_before_the_file_is_read(run, flags):
    Path("shops.csv").touch()
    result = run(*EXPLAIN, *flags.split())
    assert result.status == 2
    assert any(
        flag in result.err for flag in ("--sql", "--no-rows", "--save-rows", "--report-rows")
    )
