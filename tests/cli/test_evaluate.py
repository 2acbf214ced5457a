import json
from pathlib import Path

import polars as pl
import pytest

import rankwise

FLAGS = ("--ranking", "order", "--method", "pairwise", "--folds", 3, "--repeats", 1, "--n-jobs", 1)
EVALUATE = ("evaluate", "train.csv", *FLAGS)


@pytest.fixture(autouse=True)
def file(run):
    rows = [f"{i / 10 - 3.05:.2f},{'a>b>c' if i <= 30 else 'c>b>a'}" for i in range(60)]
    Path("train.csv").write_text("\n".join(["length,order", *rows]))


def test_the_report_is_the_one_that_python_gives(run):
    assert "Kendall's tau" in run(*EVALUATE, "--report", "out.html").out
    frame = rankwise.read_table("train.csv").frame
    X, Y = frame.select("length"), rankwise.from_orders(frame["order"].to_list(), list("abc"))
    rankers = {"pairwise": rankwise.PairwiseRanker()}
    named = pl.DataFrame(Y, list("abc"), orient="row")
    result = rankwise.evaluate(rankers, X, named, folds=3, repeats=1, n_jobs=1)
    page = result.to_html(diagnosis=result.diagnose(X, rankwise.explain))
    written = Path("out.html").read_text("utf-8").replace("--missing", "missing")
    assert written.split("<header")[1] == page.split("<header")[1]  # It follows the file's name.
    assert "length &lt;" in page


def test_json_holds_the_rules_of_the_report(run):
    flags = ("--report", "out.html", "--format", "json", "--sureness", "theta")
    data = json.loads(run(*EVALUATE, *flags).out)
    assert data["sureness"] == "theta"
    assert {first["label"] for first in data["diagnosis"]["firsts"] if first["rules"]} == {"a", "c"}


@pytest.mark.parametrize("path", ["train.csv", "nowhere/out.html"])
def test_a_report_that_cannot_be_written_is_refused_before_the_work(run, path):
    done = run(*EVALUATE, "--report", path)
    assert (done.status, done.out) == (2, "")
    assert "--report" in done.err
