import json
from pathlib import Path

import pytest

import rankwise

VOTES = "x,y,won,n,judge\n=p,q\x1b[2J,left,30,1\n=p,q\x1b[2J,right,5,2\n=p,q\x1b[2J,tie,2,2\n"
COMMAND = ["leaderboard", "votes.csv", "--pairs", "x,y,won", "--weight", "n"]


@pytest.fixture(autouse=True)
def votes(run):
    Path("votes.csv").write_text(VOTES)


def test_it_writes_a_table_json_csv_a_report_and_a_saved_file(run):
    done = run(*COMMAND, "--report", "out.html", "--save", "board")
    assert done.status == 0
    assert "'left' = 'x' wins (1), 'tie' = tie (1), 'right' = 'y' wins (1)" in done.err
    assert "2 labels, from 37 votes" in done.out
    assert "\x1b" not in done.out
    board = rankwise.load("board")
    assert Path("out.html").read_text("utf-8") == board.to_html()
    assert json.loads(run(*COMMAND, "--format", "json").out) == board.to_dict()
    header, first, _ = run(*COMMAND, "--format", "csv").out.splitlines()
    assert header.split(",") == board.table.columns
    assert first.startswith("'=p,1,1,1,")


def test_the_flags_reach_the_fit(run):
    flags = "--group", "judge", "--confidence", "80%", "--prior", "2", "--format", "json"
    found = json.loads(run(*COMMAND, *flags).out)
    assert (found["n_groups"], found["confidence"], found["prior"]) == (2, 0.8, 2)


def test_an_error_shows_the_flag_that_settles_it(run):
    Path("odd.csv").write_text("left,right,winner,w\np,q,up,3\np,q,a=b,2\n")
    command = ["leaderboard", "odd.csv", "--weight", "w"]
    assert "--outcomes 'a=b=?,up=?'" in run(*command).err
    command += ["--outcomes", "a=b=tie,up=left"]
    assert "--weight-kind counts" in run(*command).err
    assert "from 5 votes" in run(*command, "--weight-kind", "counts").out
    assert "from 2 votes" in run(*command, "--weight-kind", "survey").out
    assert "--exclude does not apply" in run(*command, "--exclude", "w").err


@pytest.mark.parametrize("flag", ["--prior", "--confidence", "--group", "--ranking"])
def test_a_bad_flag_is_named(run, flag):
    done = run(*COMMAND, flag, "much")
    assert (done.status, done.out, flag in done.err) == (2, "", True)


def test_consensus_counts_each_labels_rankings_and_points_here_if_they_are_sparse(run):
    Path("orders.csv").write_text("order\n" + "\n".join(f"L{j}>L{j + 1}" for j in range(7)))
    done = run("consensus", "orders.csv", "--format", "json")
    assert [row["n_rankings"] for row in json.loads(done.out)["ranking"]] == [1, *[2] * 6, 1]
    assert "rankwise leaderboard" in done.err
    assert "rankwise leaderboard" in run("consensus", "votes.csv").err
    Y = rankwise.read_rankings("orders.csv").Y
    assert [note.code for note in rankwise.consensus(Y).notes] == ["sparse-votes"]
    assert not rankwise.consensus([range(8)]).notes
