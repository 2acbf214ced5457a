import re
import sys
from pathlib import Path

import polars as pl
import pytest

import rankwise

EXPLAIN = ("explain", "plans.csv", "--top", 40)
COMPARE = ("compare", "plans.csv", "--id", "id", "--before", "may", "--after", "june")


@pytest.fixture(autouse=True)
def _plans(run):
    columns = {"id": [f"person{i}" for i in range(200)], "plan": ["gold"] * 40 + ["basic"] * 160}
    pl.DataFrame(columns | {"may": range(200), "june": range(200, 0, -1)}).write_csv("plans.csv")


@pytest.mark.parametrize(
    ("name", "start"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml"), ("a.png", b"\x89PNG")]
)
def test_a_figure_has_the_same_bytes_at_any_time(run, monkeypatch, name, start):
    written = set()
    for time in ("0", "1000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", time)
        assert run(*EXPLAIN, "--plot", name, "--plot-kind", "histograms").out == run(*EXPLAIN).out
        written.add(Path(name).read_bytes())
    assert [content[: len(start)] for content in written] == [start]


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("explain", "Explanation"),
        ("compare", "Comparison"),
        ("segments", "Segments"),
        ("evaluate", "Evaluation"),
        ("leaderboard", "Leaderboard"),
    ],
)
def test_the_help_lists_each_kind(run, capsys, command, result):
    with pytest.raises(SystemExit):
        run(command, "--help")
    about = re.sub(r"\s", "", capsys.readouterr().out).partition("with--plot:")[2]
    assert re.match(".{0,12}".join(getattr(rankwise, result)._figures), about)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--plot", "a.jpg"], ".pdf, .svg or .png"),
        (["--plot", "absent/a.png"], "a folder that exists"),
        (["--plot", "a.png", "--out", "a.png"], "in use"),
        (["--plot", "a.png", "--plot-kind", "pie"], "'summary', 'differences'"),
        (["--plot", "a.png", "--plot-kind", "roc"], "--target"),
        (["--plot-kind", "summary"], "goes with --plot"),
    ],
)
def test_a_figure_is_checked_before_any_work(run, monkeypatch, flags, message):
    monkeypatch.setattr(rankwise, "explain", None)
    done = run(*EXPLAIN, *flags)
    assert done.status == 2
    assert message in done.err


def test_without_matplotlib_the_extra_is_named_before_any_work(run, monkeypatch):
    monkeypatch.setattr(rankwise, "explain", None)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install "rankwise[plot]"' in run(*EXPLAIN, "--plot", "a.png").err


def test_moves_name_rows_with_a_note_unless_they_are_kept_out(run):
    assert "'a.svg' lists rows" in run(*COMPARE, "--plot", "a.svg").err
    assert "person" in Path("a.svg").read_text("utf-8")
    assert "lists rows" not in run(*COMPARE, "--plot", "a.svg", "--no-rows").err
    assert "person" not in Path("a.svg").read_text("utf-8")


def test_a_script_that_the_font_lacks_gives_one_note(run):
    pl.DataFrame({"plan": ["金色"] * 40 + ["基本"] * 160}).write_csv("plans.csv")
    done = run(*EXPLAIN, "--plot", "a.pdf")
    assert (done.status, done.err.count("missing from font")) == (0, 1)


@pytest.mark.parametrize(("kind", "flag"), [("missing", "--missing"), ("frontier", "--costs")])
def test_a_figure_that_an_evaluation_would_lack_is_refused_before_any_work(run, kind, flag):
    Path("empty.csv").touch()
    assert flag in run("evaluate", "empty.csv", "--plot", "a.png", "--plot-kind", kind).err


def test_with_prices_the_gains_mark_the_most_profitable_cut(run):
    rows = pl.DataFrame(
        {"x": range(200), "shop": ["a", "b"] * 100, "bought": [True] * 60 + [False] * 140}
    )
    rows.write_csv("sales.csv")
    priced = (
        "explain",
        "sales.csv",
        "--target",
        "bought",
        "--rank",
        "x",
        "--value",
        5,
        "--cost",
        1,
    )
    assert run(*priced, "--plot", "a.svg", "--plot-kind", "gains").status == 0
    assert "the first 60 rows: 100%" in Path("a.svg").read_text()
    assert run(*priced, "--report", "a.html").status == 0
    assert "Acting on the first 60 rows" in Path("a.html").read_text("utf-8")
    assert "--plot-kind gains" in run(*priced).err
