"""Tables of benchmark runs: failures, repeats, the direction of scores and excluded columns."""

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError

LONG = {"long": "problem,solver,seconds", "best": "low"}


def runs(name, values):
    """Two solvers fail on p1 after less time than the third needs. On p2 all succeed."""
    good, bad = values
    lines = [
        f"problem,solver,seconds,{name}",
        f"p1,a,0.02,{bad}\np1,b,30,{good}\np1,c,5,{bad}",
        f"p2,a,10,{good}\np2,b,20,{good}\np2,c,0,{good}",
    ]
    return "\n".join(lines) + "\n"


def codes(found):
    return {note.code for note in found.notes}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("runstatus", ("ok", "crash")),
        ("Status", ("SUCCESS", "Timed Out")),
        ("status", ("sat", "unknown")),
        ("how", ("solved", "out_of_memory")),
        ("remark", ("", "timeout")),
        ("solved", ("true", "false")),
        ("is_success", ("1", "0")),
        ("timedOut", ("no", "yes")),
        ("exit code", ("0", "-9")),
    ],
)
def test_failed_runs_tie_for_last_and_their_status_is_no_feature(name, values, read):
    found = read(runs(name, values), **LONG)
    assert found.Y.rows() == [(2, 1, 2), (2, 3, 1)]
    assert not found.X.columns
    assert {"status-read", "failed-runs-last"} <= codes(found)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("status", ("ok", "broken")),
        ("status", ("1", "0")),
        ("job_status", ("green", "red")),
        ("error", ("", "Division by zero")),
    ],
)
def test_a_status_of_no_known_code_is_asked_about(name, values, read):
    with pytest.raises(InputError, match=f'status="{name}='):
        read(runs(name, values), **LONG)
    found = read(runs(name, values), **LONG, status=f"{name}={values[0].upper()}")
    assert found.Y.rows() == [(2, 1, 2), (2, 3, 1)]


def test_a_success_that_never_occurs_is_an_error(read):
    with pytest.raises(InputError, match="holds only 'crash', 'ok'"):
        read(runs("status", ("ok", "crash")), **LONG, status="status=fine")


def test_a_status_that_describes_the_row_stays_a_feature(read):
    text = "user,item,stars,marital_status\nx,a,1,single\nx,b,4,single\ny,a,5,wed\ny,b,2,wed\n"
    assert read(text, long="user,item,stars", best="high").X.columns == ["marital_status"]


def test_a_status_that_is_not_used_gets_a_warning(read):
    found = read(runs("status", ("ok", "crash")), **LONG, exclude="status")
    assert found.Y.row(0) == (1, 3, 2)
    assert "status-unused" in codes(found)


@pytest.mark.parametrize(("best", "penalty"), [("low", 300), ("high", -270)])
def test_a_failure_scores_nine_ranges_beyond_the_worst_success(best, penalty, read):
    found = read(runs("status", ("ok", "crash")), long=LONG["long"], best=best, scores=True)
    assert found.S.row(0) == (penalty, 30, penalty)
    assert "negative-read-as-number" not in codes(found)


@pytest.mark.parametrize(("cell", "penalty"), [("", 300), ("-", 300), ("TO", 300), ("900", 900)])
def test_a_failure_may_have_no_number_or_its_own_larger_penalty(cell, penalty, read):
    text = runs("status", ("ok", "timeout")).replace("0.02", cell)
    assert read(text, **LONG, scores=True).S.row(0) == (penalty, 30, penalty)


def test_each_label_of_a_wide_table_may_have_a_status(read):
    text = "n,a_time,a_status,b_time,b_status\n7,0.1,crash,9,ok\n8,2,ok,3,ok\n"
    for options in ({"labels": "*_time"}, {"scores": "*_time", "status": "*_status"}):
        found = read(text, best="low", **options)
        assert (found.Y.rows(), found.X.columns) == ([(2, 1), (1, 2)], ["n"])
    with pytest.raises(InputError, match="belongs to none of the labels"):
        read(text, labels="*_time", best="low", status="n=7")


@pytest.mark.parametrize("seed", range(5))
def test_repeated_runs_are_averaged_with_the_penalty_for_each_failure(seed):
    random = np.random.default_rng(seed)
    seconds, failed = random.uniform(1, 50, (6, 3, 4)), random.random((6, 3, 4)) < 0.2
    lines = [
        (f"p{p}", "abc"[s], run, seconds[p, s, run], "crash" if failed[p, s, run] else "ok", p)
        for p, s, run in np.ndindex(seconds.shape)
    ]
    table = pl.DataFrame(
        lines, ["problem", "solver", "run", "seconds", "status", "n"], orient="row"
    )
    found = rankwise.read_rankings(
        table.sample(fraction=1, shuffle=True, seed=seed), **LONG, scores=True
    )
    penalty = seconds[~failed].max() + 9 * np.ptp(seconds[~failed])
    assert found.X.columns == ["n"]
    means = np.where(failed, penalty, seconds).mean(axis=2)
    np.testing.assert_allclose(found.S.to_numpy(), means[found.X["n"].to_numpy()])


def test_rounding_in_a_mean_breaks_no_tie(read):
    text = "problem,solver,seconds\np,a,0.1\np,a,0.2\np,b,0.15\np,c,0.3\n"
    assert read(text, **LONG).Y.rows() == [(1, 1, 3)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("set,model,accuracy\nx,a,1\nx,b,0.5\n", {"long": "set,model,accuracy"}),
        ("set,model,bleu\nx,a,31\nx,b,28\n", {"long": "set,model,bleu"}),
        ("set,model,rank_score\nx,a,31\nx,b,28\n", {"long": "set,model,rank_score"}),
        ("a,b\n0.9,0.8\n", {"labels": "a,b"}),
        ("a,b,c,d,e\n5,4,4,3,5\n4,2,2,3,3\n", {"labels": "*"}),
        ("model,quiz\na,0.9\nb,0.8\n", {"labels_in": "model"}),
    ],
)
def test_numbers_that_are_plainly_not_positions_need_best(text, options, read):
    with pytest.raises(InputError, match='best="high"'):
        read(text, **options)
    found = read(text, **options, best="high")
    assert found.Y[0, "a"] == 1
    assert "numbers-read-as-scores" in codes(found)


def test_a_column_named_rank_may_hold_places_in_a_larger_field(read):
    found = read("race,driver,position\nx,a,17\nx,b,4\n", long="race,driver,position")
    assert found.Y.rows() == [(17, 4)]


def test_a_time_of_zero_is_a_time(read):
    found = read("a,b,c\n0,0,1.5\n3,0,12\n4,2,1\n", labels="*", best="low")
    assert found.Y.rows() == [(1, 1, 3), (2, 1, 3), (3, 2, 1)]
    assert codes(found) == {"numbers-read-as-scores"}


def test_exclude_takes_patterns_and_refuses_one_that_matches_nothing(read):
    text = (
        "model,quiz,quiz_stderr,code,Code_StdErr\nbig,0.9,0.01,0.8,0.01\nsmall,0.6,0.02,0.5,0.02\n"
    )
    found = read(text, labels_in="model", best="high", exclude="*_stderr")
    assert found.ids.to_list() == ["quiz", "code"]
    assert read("o,x1,x2,y\na>b,1,2,3\n", ranking="o", exclude="x?").X.columns == ["y"]
    with pytest.raises(InputError, match="`exclude` names '\\*_sd'"):
        read(text, labels_in="model", best="high", exclude="*_sd")


@pytest.mark.parametrize("names", ["model,size", ["Model", "size"]])
def test_several_columns_may_name_a_label(names, read):
    text = "model,size,quiz\nash,7,0.5\nash,70,0.8\nbirch,,0.6\n"
    found = read(text, labels_in=names, best="high")
    assert found.Y.to_dicts() == [{"ash / 7": 3, "ash / 70": 1, "birch": 2}]


@pytest.mark.parametrize(
    ("text", "options", "is_advised"),
    [
        (
            "model,quiz,code\na,0.9,\nb,0.8,\nc,,0.5\n",
            {"labels_in": "model", "best": "high"},
            False,
        ),
        ("race,car,place\nx,a,1\nx,b,2\ny,c,1\n", {"long": "race,car,place"}, False),
        ("order\na>b>c\nd>a\n", {}, False),
        ("first,second\na,b\nc,a\n", {}, False),
        ("order\na>b>c\nb\nc>a\n", {}, True),
        ("choice 1,choice 2\na,b\nc,a\n", {}, True),
    ],
)
def test_putting_unlisted_labels_last_is_suggested_only_for_ballots(
    text, options, is_advised, read
):
    [note] = [note for note in read(text, **options).notes if note.code == "labels-left-out"]
    assert ("unlisted" in note) == is_advised


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("problem,solver,seconds\np,a,inf\np,b,0\np,c,inf\n", LONG),
        ("a,b,c\ninf,0,inf\n", {"labels": "*", "best": "low"}),
    ],
)
def test_infinite_times_tie_for_last(text, options, read):
    assert read(text, **options).Y.rows() == [(2, 1, 2)]
