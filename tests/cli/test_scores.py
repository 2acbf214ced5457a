"""Scores on the command line, in wide and long tables."""

import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise

WIDE = ("wide.csv", "--scores", "time_*", "--id", "job")
LONG = ("long.csv", "--long", "job,solver,time")
QUICK = ("--folds", 2, "--repeats", 1, "--n-jobs", 1)


@pytest.fixture(autouse=True)
def files(run):
    """Small jobs take `a` no time, and large ones make it time out. Job 0 did not try `b`."""
    jobs = [(i, 0 if i < 15 else 600, 20 if i else "") for i in range(30)]
    wide = [f"j{i},{i},{a},{b}" for i, a, b in jobs]
    long = [f"j{i},{i},time_a,{a}\nj{i},{i},time_b,{b}" for i, a, b in jobs]
    Path("wide.csv").write_text("\n".join(["job,size,time_a,time_b", *wide]))
    Path("long.csv").write_text("\n".join(["job,size,solver,time", *long]))
    Path("new.csv").write_text("size\n4\n27\n")


@pytest.mark.parametrize("table", [WIDE, (*LONG, "--method", "scores")])
@pytest.mark.parametrize("best", ["low", "high"])
def test_a_model_of_scores_predicts_them_in_their_units(run, table, best):
    done = run("fit", *table, "--best", best, "--out", "model.rw")
    assert "Fitted scores to 30 rows" in done.out
    assert "count as untried" in done.err
    rows = pl.read_csv(io.StringIO(run("predict", "model.rw", "new.csv").out))
    assert rows["predicted_time_a"].to_list() == ([1, 2] if best == "low" else [2, 1])
    assert rows["predicted_score_time_a"].to_list() == pytest.approx([0, 600], abs=10)
    assert rows["predicted_score_time_b"].to_list() == pytest.approx([20, 20], abs=5)


def test_wide_and_long_tables_give_the_same_evaluation(run):
    flags = (*QUICK, "--best", "low", "--method", "scores,pairwise", "--format", "json")
    wide, long = (json.loads(run("evaluate", *table, *flags).out) for table in (WIDE, LONG))
    assert wide == long
    assert (wide["single_best"], wide["best_score"]) == ("time_b", "low")
    assert [row["ranker"] for row in wide["summary"] if row["regret"] < 60] == [
        "scores",
        "pairwise",
    ]


def test_without_scores_or_their_method_only_the_orders_are_evaluated(run):
    flags = (*QUICK, "--best", "high", "--method", "pairwise", "--format", "csv")
    assert run("evaluate", *LONG, *flags).out.splitlines()[0] == "ranker,missing,mean,std"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (WIDE, "--best high"),
        (("wide.csv", "--method", "scores", "--best", "low"), "--scores"),
        ((*WIDE, "--best", "low", "--unlisted", "last"), "fill those cells"),
        (("wide.csv", "--scores", "job,time_a", "--best", "low"), "a bad score"),
        (("wide.csv", "--scores", "time_a", "--best", "low"), "--scores"),
    ],
)
def test_a_mistake_names_the_way_out(run, flags, advice):
    done = run("fit", *flags, "--out", "model.rw")
    assert done.status != 0
    assert advice in done.err


def test_reading_keeps_infinite_negative_and_tied_scores():
    Path("odd.csv").write_text("x,s1,s2,s3\n1,inf,-2.5,0\n2,-1,-1,\n")
    data = rankwise.read_rankings("odd.csv", scores="s*", best="low")
    np.testing.assert_array_equal(data.S, [[np.inf, -2.5, 0], [-1, -1, np.nan]])
    np.testing.assert_array_equal(data.Y, [[3, 1, 2], [1, 1, np.nan]])
    long = rankwise.read_rankings("long.csv", long="job,solver,time", scores=True, best="low")
    assert long.S.row(29) == (600, 20)


def test_a_model_learns_that_a_quick_crash_is_no_win(run):
    lines = [
        f"j{i},{i},{seed},a,{0.02 if i > 14 else seed},{'crash' if i > 14 else 'ok'}\n"
        f"j{i},{i},{seed},b,20,ok"
        for i in range(30)
        for seed in (1, 2)
    ]
    Path("long.csv").write_text("\n".join(["job,size,seed,solver,time,runstatus", *lines]))
    done = run("fit", *LONG, "--best", "low", "--method", "scores", "--out", "model.rw")
    assert "1 feature: 'size'" in done.out
    rows = pl.read_csv(io.StringIO(run("predict", "model.rw", "new.csv").out))
    assert rows["predicted_a"].to_list() == [1, 2]


def test_predict_adds_the_label_to_choose_under_a_budget(run):
    run("fit", *WIDE, "--best", "low", "--out", "model.rw")
    for budget, labels in [(1, ["time_a", "time_a"]), (3.5, ["time_a", "time_b"])]:
        flags = ("--costs", "time_a=1,time_b=5", "--budget", budget)
        rows = pl.read_csv(io.StringIO(run("predict", "model.rw", "new.csv", *flags).out))
        assert rows["predicted_choice"].to_list() == labels
