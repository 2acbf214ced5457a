"""The ways in which files say who won, seen through the table of wins."""

import polars as pl
import pytest

import rankwise
from rankwise import InputError


def table(columns, first, tie, second):
    """The first column's label wins 4 times, ties twice and loses once, if the cells say so."""
    rows = [("p", "q", *cells) for cells in [first] * 4 + [tie] * 2 + [second]]
    return pl.DataFrame(rows, columns.split(), orient="row")


def coded(columns, cells):
    return table(columns, *([cell] for cell in cells.split("|")))


def wins(data, **options):
    return rankwise.leaderboard(data, **options).wins.rows()


EXPECTED = [("p", "q", 4, 1, 2)]
CODES = [
    ("home away result", "1|X|2"),
    ("away home result", "2|x|1"),
    ("HomeTeam AwayTeam FTR", "H|D|A"),
    ("awayteam hometeam FTR", "A|D|H"),
    ("visitor home winner", "away|tie|home"),
    ("home_team away_team outcome", "Home win|Draw|Away win"),
    ("model_a model_b score", "A>>B|A=B|[[B > A]]"),
    ("model_b model_a verdict", "A<B|A=B|A>B"),
    ("model_a model_b winner", "model_a|tie (bothbad)|model_b"),
    ("White Black Result", "1-0|½\u2013½|0-1"),
    ("Black White Result", "0-1|1/2-1/2|1-0"),
    ("black white winner", "black|draw|white"),
    ("generator_1 generator_2 preference", "1.0|1,5|2.0"),
    ("player1 player2 result", "W|D|L"),
    ("player1 player2 score", "1|0.5|0"),
    ("Home Away Res", "10-9|2:2|0 \u2013 3"),
    ("white_id black_id winner", "white|draw|black"),
    ("model_a model_b choice", "Response A|Both are bad|Response B"),
    ("left right loser", "q|tie|p"),
    ("home away loser", "away|draw|home"),
]
NAMED_CODES = [
    ("team opponent result", "Win|Draw|Loss"),
    ("opponent team result", "L|T|W"),
    ("home away away_win", "0|0.5|1"),
    ("home away home_lost", "false|tie|true"),
    ("answer_0 answer_1 choice", "0|tie|1"),
    ("answer_0 answer_1 label", "0|0.5|1"),
    ("baseline candidate better", "baseline|same|Candidate"),
]


@pytest.mark.parametrize(("columns", "cells"), CODES + NAMED_CODES)
def test_a_code_follows_the_names_of_the_columns(columns, cells):
    assert wins(coded(columns, cells), pairs=columns.split()) == EXPECTED


@pytest.mark.parametrize(("columns", "cells"), CODES)
def test_the_usual_columns_of_a_file_need_no_option(tmp_path, columns, cells):
    coded(columns, cells).write_csv(tmp_path / "votes.csv")
    assert wins(tmp_path / "votes.csv") == EXPECTED


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("one other winner", "home|tie|away"),
        ("one other winner", "white|draw|black"),
        ("one other result", "H|D|A"),
        ("one other choice", "0|tie|1"),
        ("one other result", "1|0|2"),
        ("one other result", "1|0|-1"),
        ("one other result", "left|X|2"),
        ("away home result", "W|D|L"),
        ("away home result", "1|tie|2"),
        ("away home score", "3-1|1-1|0-2"),
        ("model_a model_b preference", "0|0.5|1"),
        ("answer_0 answer_1 score", "0|0.5|1"),
    ],
)
def test_values_that_do_not_tell_are_listed_and_read_by_outcomes(columns, cells):
    votes, values = coded(columns, cells), cells.split("|")
    with pytest.raises(InputError, match="`outcomes=") as error:
        wins(votes, pairs=columns.split())
    assert all(f"{value}=?" in str(error.value) for value in values)
    outcomes = dict(zip(values, ["left", "tie", "right"], strict=True))
    assert wins(votes, pairs=columns.split(), outcomes=outcomes) == EXPECTED


def test_outcomes_overrule_a_code_and_must_be_complete():
    votes = table("left right winner", [2.0], [None], [1.0])
    assert wins(votes, outcomes={2: "left", None: "tie", 1: "right"}) == EXPECTED
    with pytest.raises(InputError, match="'1'"):
        wins(votes, outcomes={2: "left"})
    assert wins(coded("left right winner", "p||q"), outcomes="=tie") == EXPECTED


def test_a_note_gives_the_reading_with_its_counts():
    notes = rankwise.leaderboard(coded("home away result", "1|X|2")).notes
    [note] = [note for note in notes if note.code == "outcomes-read"]
    assert note.endswith("'1' = 'home' wins (4), 'X' = tie (2), '2' = 'away' wins (1).")


def test_one_wrong_label_does_not_turn_the_labels_into_sides():
    votes = pl.DataFrame(
        {"left": ["B"] * 19 + ["C"], "right": ["A"] * 20, "winner": ["A"] * 19 + ["B"]}
    )
    with pytest.raises(InputError, match="row 20"):
        wins(votes)


def test_the_higher_number_wins_unless_the_lower_is_best():
    goals = table("home away home_goals away_goals", [10, 9], [0, 0], [1, 2])
    assert wins(goals) == wins(goals.cast(pl.String)) == EXPECTED
    with pytest.raises(InputError, match="'home_goals' seems to belong to 'home'"):
        wins(goals, pairs="home,away,away_goals,home_goals")
    times = table("a b time_a time_b", [9, 10], [3, 3], [2, 1])
    assert wins(times, pairs=times.columns, best="low") == EXPECTED
    with pytest.raises(InputError, match='best="low"'):
        wins(times, pairs=times.columns)
    with pytest.raises(InputError, match="Row 7 has a number in only one"):
        wins(table("home away home_goals away_goals", [1, 0], [0, 0], [None, 2]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("AwayTeam HomeTeam FTHG FTAG", "'FTAG' seems to belong"),
        ("a b latency_a latency_b", "best"),
    ],
)
def test_numbers_whose_names_speak_against_the_usual_reading_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        wins(table(columns, [2, 1], [0, 0], [1, 2]), pairs=columns.split())


@pytest.mark.parametrize("columns", ["loser_name winner_name", "rejected_model chosen_model"])
def test_columns_of_winners_and_losers_need_no_option(columns):
    assert wins(pl.DataFrame([("q", "p")], columns.split(), orient="row")) == [("p", "q", 1, 0, 0)]


def test_a_column_named_loser_holds_the_loser_wherever_it_stands():
    votes = pl.DataFrame({"loser": ["q"], "winner": ["p"]})
    assert wins(votes, pairs="loser,winner") == [("p", "q", 1, 0, 0)]


@pytest.mark.parametrize(
    "text",
    [
        "home,away,result,n,g\np,q,H,4,1\np,q,D,2,2\np,q,A,1,1\np,z,,,\nz,q,postponed,1,1\np,p,H,1,1",
        "home,away,home_score,away_score,n,g\np,q,2,0,4,1\np,q,1,1,2,2\np,q,0,1,1,1\np,z,,,,\n"
        "z,q,-,-,1,1\np,p,1,0,1,1",
    ],
)
def test_unplayed_fixtures_and_a_label_against_itself_are_left_out_and_counted(tmp_path, text):
    (tmp_path / "games.csv").write_text(text)
    board = rankwise.leaderboard(tmp_path / "games.csv", weight="n", group="g")
    assert (board.labels, board.wins.rows()) == (["p", "q"], EXPECTED)
    assert [note for note in board.notes if note.code == "votes-left-out"] == [
        "Left out: 2 rows without a result, first in row 4.",
        "Left out: 1 row with a label against itself, first in row 6.",
    ]
