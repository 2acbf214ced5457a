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
    page, own = Path("out.html").read_text("utf-8"), board.to_html()
    assert own[own.index('<section id="positions">') : own.index('<section id="method">')] in page
    assert "<code>--no-group</code>" in page
    assert json.loads(run(*COMMAND, "--format", "json").out) == board.to_dict()
    header, first, _ = run(*COMMAND, "--format", "csv").out.splitlines()
    assert header.split(",") == board.table.columns
    assert first.startswith("'=p,1,1,")


def test_it_writes_latex_by_the_format_or_the_name_of_the_file(run):
    printed = run(*COMMAND, "--format", "latex", "--save", "board").out
    assert printed == rankwise.load("board").to_latex()
    run(*COMMAND, "--out", "board.tex")
    assert Path("board.tex").read_text("utf-8") == printed
    assert "--format csv" in run(*COMMAND, "--out", "board.tex", "--versus", "=p").err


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


GAMES = "home,away,result,neutral,home_rest,away_rest,judge\n" + "".join(
    f"{'pqr'[j % 3]},{'pqr'[(j + 1 + j % 2) % 3]},{'HA'[j % 7 > 3]},"
    f"{j % 5 // 4},{j % 11},{j % 4},{j % 13}\n"
    for j in range(90)
)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--side yes --no-neutral --no-group", {"side": True, "neutral": False, "group": False}),
        ("--adjust r=home_rest,away_rest", {"adjust": {"r": ("home_rest", "away_rest")}}),
        ("--adjust home_rest --adjust judge", {"adjust": ["home_rest", "judge"]}),
        ("--group judge --group away_rest", {"group": ["judge", "away_rest"]}),
        ("--elo 1000 --min-votes 3", {"elo": 1000, "min_votes": 3}),
        ("--elo q=1200 --side no", {"elo": {"q": 1200}, "side": False}),
    ],
)
def test_each_flag_of_the_model_is_its_option(run, flags, options):
    Path("games.csv").write_text(GAMES)
    found = json.loads(run("leaderboard", "games.csv", *flags.split(), "--format", "json").out)
    assert found == rankwise.leaderboard("games.csv", **options).to_dict()


def test_a_default_names_the_flag_that_turns_it_off(run):
    Path("games.csv").write_text(GAMES)
    notes = run("leaderboard", "games.csv").err
    assert "--no-group" in notes
    assert "--no-neutral" in notes


def test_a_comparison_or_the_next_votes_replace_the_table(run):
    Path("games.csv").write_text(GAMES)
    board = rankwise.leaderboard("games.csv")
    for flags, expected in (
        (["--versus", "Q"], board.versus("q")),
        (["--next-votes", "20"], board.next_votes(20)),
        (["--next-votes", "20", "--top", "all"], board.next_votes(20, top=None)),
    ):
        command = ["leaderboard", "games.csv", *flags]
        assert json.loads(run(*command, "--format", "json").out)["rows"] == expected.to_dicts()
        assert run(*command, "--format", "csv").out.split()[0].split(",") == expected.columns
        assert run(*command).out not in ("", run("leaderboard", "games.csv").out)
    assert "--next-votes" in run("leaderboard", "games.csv", "--top", "2").err
