"""The commands on each form of ranking file."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest

FIT = ("--method", "pairwise", "--out", "model.rw")
EVALUATE = ("--method", "pairwise", "--folds", 2, "--repeats", 1, "--n-jobs", 1)


def rows_of(done):
    assert done.status == 0, done.err
    return list(csv.DictReader(io.StringIO(done.out)))


@pytest.mark.parametrize(
    ("name", "flags", "n_rows"),
    [
        ("iris_dense.xarff", (), 150),
        ("iris_letters.txt", (), 150),
        ("iris_dense.xls", ("--labels", "column_5,column_6,column_7"), 150),
        ("cold_kebi_head.txt", (), 50),
        ("algae.txt", (), 316),
    ],
)
def test_every_command_takes_the_fields_files(run, data, name, flags, n_rows):
    path = data / "formats" / name
    assert f"to {n_rows} rows" in run("fit", path, *flags, *FIT).out
    assert len(rows_of(run("predict", "model.rw", path))) == n_rows
    assert f"{n_rows} rows" in run("evaluate", path, *flags, *EVALUATE).out
    assert json.loads(run("consensus", path, *flags, "--format", "json").out)["n_rows"] == n_rows


def test_preflib_counts_are_weights_and_there_is_nothing_to_fit(run):
    header = "# DATA TYPE: soc\n# ALTERNATIVE NAME 1: Ada\n# ALTERNATIVE NAME 2: Ben\n"
    Path("votes.soc").write_text(header + "1: 1,2\n3: 2,1\n")
    done = run("consensus", "votes.soc", "--format", "json")
    assert json.loads(done.out)["ranking"][0] == {
        "position": 1,
        "label": "Ben",
        "before_next": 0.75,
        "n_rankings": 4,
    }
    assert "4 in all" in done.err
    assert "rankwise consensus" in run("fit", "votes.soc", *FIT).err


def test_fit_counts_rows_by_their_weight(run):
    Path("rows.csv").write_text("x,n,o\n1,1,a>b\n1,1,a>b\n1,9,b>a\n")
    for flag, order in [("--weight", "b>a"), ("--exclude", "a>b")]:
        run("fit", "rows.csv", flag, "n", *FIT)
        assert rows_of(run("predict", "model.rw", "rows.csv"))[0]["predicted_order"] == order


def test_a_long_table_is_fitted_and_each_line_gets_its_rows_prediction(run):
    lines = [f"u{i},{i},{x},{1 + ((i < 5) == (x == 'b'))}" for i in range(10) for x in "ab"]
    Path("rows.csv").write_text("\n".join(["who,x,what,how", *lines]))
    assert "to 10 rows" in run("fit", "rows.csv", "--long", "who,what,how", *FIT).out
    rows = rows_of(run("predict", "model.rw", "rows.csv"))
    assert [row["predicted_order"] for row in rows] == ["a>b"] * 10 + ["b>a"] * 10


def test_copied_cells_cannot_run_as_formulas_and_numbers_keep_their_spelling(run):
    Path("rows.csv").write_text("x,o\n1,a>b\n2,b>a\n")
    run("fit", "rows.csv", *FIT)
    Path("new.csv").write_text("x,=head,code\n-1.50,@SUM(A1),007\n+2,-2+cmd|x,-1e3\n")
    assert [line.split(",")[:3] for line in run("predict", "model.rw", "new.csv").out.split()] == [
        ["x", "'=head", "code"],
        ["-1.50", "'@SUM(A1)", "007"],
        ["+2", "'-2+cmd|x", "-1e3"],
    ]


def test_a_column_of_lists_is_copied_as_json(run):
    Path("rows.csv").write_text("x,o\n1,a>b\n2,b>a\n")
    run("fit", "rows.csv", *FIT)
    pl.DataFrame({"x": [1], "tags": [[1, 2]]}).write_parquet("new.parquet")
    assert '1,"[1, 2]",a>b' in run("predict", "model.rw", "new.parquet").out
    done = run("predict", "model.rw", "new.parquet", "--format", "json")
    assert json.loads(done.out)["rows"][0]["tags"] == [1, 2]


def test_labels_do_nothing_to_the_terminal(run):
    Path("rows.csv").write_text("x,o\n1,\x1b[2Jwipe>[/bold]\n2,[/bold]>\x1b[2Jwipe\n")
    for done in run("consensus", "rows.csv"), run("fit", "rows.csv", *FIT):
        assert "\x1b" not in done.out + done.err
        assert "\\x1b[2Jwipe" in done.out
        assert "[/bold]" in done.out


def test_scores_are_ranked_once_a_flag_says_which_end_is_best(run):
    Path("s.csv").write_text("user,item,score\nu,a,1\nu,b,5\n")
    command = ("consensus", "s.csv", "--long", "user,item,score", "--format", "csv")
    assert "--best high" in run(*command).err
    assert [row["label"] for row in rows_of(run(*command, "--best", "high"))] == ["b", "a"]


def test_a_label_that_makes_an_order_ambiguous_is_noted(run):
    Path("t.csv").write_text("x,>50K,low\n1.5,1,2\n2.5,2,1\n")
    run("fit", "t.csv", "--labels", ">50K,low", *FIT)
    assert "'>50K' holds > or =" in run("predict", "model.rw", "t.csv").err
