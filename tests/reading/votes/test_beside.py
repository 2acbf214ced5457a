"""Adjustments, neutral rows, groups and mean scores, as `leaderboard` reads them."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise

LENGTH = {"length": ("left_length", "right_length")}
CHOICE = {"long": "trip,mode,chosen", "best": "high"}
SCORES = {"long": "task,method,score", "best": "high"}


def votes(n=240, **more):
    random = np.random.default_rng(0)
    left = random.integers(4, size=n)
    right, lengths = (left + random.integers(1, 4, size=n)) % 4, random.normal(size=(2, n))
    wins = (left - right) / 3 + lengths[0] - lengths[1] + random.logistic(size=n) > 0
    names = np.array(list("pqrs"))
    columns = {
        "left": names[left],
        "right": names[right],
        "winner": np.where(wins, "left", "right"),
    }
    columns |= {"left_length": lengths[0], "right_length": lengths[1]}
    return pl.DataFrame(columns | {name: pl.Series(x * (n // len(x))) for name, x in more.items()})


def trips(n=120):
    random = np.random.default_rng(0)
    cost = random.normal(size=(n, 3))
    chosen = (random.gumbel(size=(n, 3)) - cost).argmax(axis=1)[:, None] == np.arange(3)
    trip, modes = np.repeat(np.arange(n), 3), ["bus", "car", "train"] * n
    columns = {"trip": trip, "mode": modes, "chosen": chosen.ravel(), "cost": cost.ravel()}
    return pl.DataFrame(columns | {"person": trip // 4})


def effects(board):
    return dict(board.effects.select("name", "effect").rows())


def columns_of(board, code):
    return [name for note in board.notes if note.code == code for name in note.columns]


def assert_same(one, other):
    assert_frame_equal(one.table, other.table)
    assert_frame_equal(one.effects, other.effects)


@pytest.fixture(params=["polars", "pandas", "file"])
def stored(request, tmp_path):
    def store(frame):
        if request.param == "file":
            frame.write_csv(tmp_path / "votes.csv")
            return tmp_path / "votes.csv"
        return frame.to_pandas() if request.param == "pandas" else frame

    return store


def test_two_columns_give_the_effect_of_their_difference(stored):
    data = votes().with_columns(length=pl.col("left_length") - pl.col("right_length"))
    expected = rankwise.leaderboard(data, adjust=["length"])
    assert effects(expected)["length"] == pytest.approx(1, abs=0.3)
    for adjust in (LENGTH, "length=left_length,right_length", {"length": "LENGTH"}):
        assert_same(rankwise.leaderboard(stored(data), adjust=adjust), expected)


def test_a_row_that_is_left_out_needs_no_number_group_or_flag():
    data, options = votes(g=[1, 2, 3], away=[0, 1]), {"adjust": LENGTH, "side": True}
    options |= {"group": "g", "neutral": "away"}
    more = pl.concat([pl.DataFrame({"left": ["p"], "right": ["q"]}), data], how="diagonal")
    assert_same(rankwise.leaderboard(more, **options), rankwise.leaderboard(data, **options))


@pytest.mark.parametrize("marks", [(1, 0), (True, False), ("Yes", "no"), ("TRUE", "FALSE")])
def test_a_choice_is_read_in_any_spelling_and_order_of_lines(stored, marks):
    expected = rankwise.leaderboard(trips(900), **CHOICE, adjust="cost")
    assert effects(expected)["cost"] == pytest.approx(-1, abs=0.3)
    data = trips(900).with_columns(pl.col("chosen").replace_strict([True, False], list(marks)))
    found = rankwise.leaderboard(stored(data.sort("cost")), **CHOICE, adjust=["cost"])
    assert_same(found, expected)
    assert "mean_score" not in found.table.columns
    assert columns_of(found, "numbers-read-as-choice") == ["chosen"]


def test_repeated_runs_average_their_numbers_too():
    once = trips().select(task="trip", method="mode", cost="cost", score=pl.col("cost").sin() % 0.3)
    runs = pl.concat(
        [once.with_columns(pl.col("cost") + step) for step in (-once["score"], once["score"])]
    )
    assert_same(*(rankwise.leaderboard(data, **SCORES, adjust="cost") for data in (runs, once)))


@pytest.mark.parametrize(
    "marks", [[1, 0, 0], [True, False, False], ["Yes", "no", "NO"], ["y", None, None]]
)
def test_neutral_rows_are_read_by_name_by_default_or_as_values(stored, marks):
    data = votes(neutral=marks, home=[0, 1, 1])
    expected = effects(rankwise.leaderboard(data, side=False, adjust="home"))["home"]
    for neutral in (None, "neutral", data["neutral"].to_list()):
        board = rankwise.leaderboard(stored(data), side=True, neutral=neutral)
        assert effects(board)["side"] == pytest.approx(expected)
        assert columns_of(board, "neutral-by-name") == ["neutral"] * (neutral is None)
    ignored = rankwise.leaderboard(stored(data), side=True, neutral=False)
    assert_same(ignored, rankwise.leaderboard(votes(), side=True))


def test_a_column_called_neutral_that_holds_something_else_gives_a_warning():
    board = rankwise.leaderboard(votes(neutral=[0.2, 0.7]))
    assert columns_of(board, "neutral-unused") == ["neutral"]


def test_one_usual_group_of_each_kind_is_the_default(stored):
    workers = [f"w{j}" for j in range(15)]
    data = votes(Prompt_ID=list(range(16)), question=list(range(8)), worker=workers)
    board = rankwise.leaderboard(stored(data))
    assert columns_of(board, "groups-by-name") == ["Prompt_ID", "worker"]
    for group in ("prompt_id,worker", ["Prompt_ID", "worker"], [data["Prompt_ID"], data["worker"]]):
        assert_same(rankwise.leaderboard(stored(data), group=group), board)
    assert_same(rankwise.leaderboard(stored(data), group=False), rankwise.leaderboard(votes()))


@pytest.mark.parametrize("cells", [["x"], ["x", None], [None], list(range(240))])
def test_a_usual_column_that_groups_nothing_is_passed_over(stored, cells):
    board = rankwise.leaderboard(stored(votes(voter=cells, user=list(range(12)))))
    assert (columns_of(board, "groups-by-name"), board.n_groups) == (["user"], 12)


def test_a_usual_column_of_labels_is_no_group(stored):
    data = stored(votes().rename({"left": "user"}))
    assert rankwise.leaderboard(data, pairs="user,right,winner").n_groups is None


def test_a_prompt_may_be_a_list_of_messages():
    data = votes(prompt=[[{"role": "user", "content": f"Count to {j}."}] for j in range(12)])
    assert rankwise.leaderboard(data).n_groups == 12


def test_a_gap_in_a_usual_group_is_a_group_of_its_own(stored):
    assert rankwise.leaderboard(stored(votes(prompt=["a", "b", None]))).n_groups == 2 + 80


def test_rankings_of_every_form_find_their_usual_group(stored):
    long = trips().with_columns(judge=pl.col("mode"), cost=pl.col("cost").rank().over("trip"))
    wide = long.pivot("mode", index=["trip", "person"], values="cost").drop("trip")
    modes = "bus,car,train"
    for data, options in (
        (stored(long), {"long": "trip,mode,cost", "best": "low"}),
        (rankwise.read_rankings(wide, labels=modes), {}),
    ):
        assert rankwise.leaderboard(data, **options).n_groups == 30
    assert rankwise.leaderboard(stored(wide), labels=modes).n_groups == 30
    assert rankwise.leaderboard(stored(wide), labels=modes, exclude="person").n_groups != 30


def test_every_table_of_scores_gives_their_means():
    wide = pl.DataFrame({"a": [0.9, 0.5, None], "b": [0.7, 0.6, 0.2], "c": [0.1, 0.8, 0.3]})
    long = wide.with_row_index("task").unpivot(
        index="task", variable_name="method", value_name="score"
    )
    runs = pl.concat(
        [long, long.head(1).with_columns(score=0.8), long.head(1).with_columns(score=1.0)]
    )
    turned = wide.transpose(include_header=True, header_name="method", column_names=list("xyz"))
    for data, options in (
        (wide, {"labels": "a,b,c", "best": "high"}),
        (runs, SCORES),
        (turned, {"labels_in": "method", "best": "high"}),
        (rankwise.read_rankings(wide, scores="a,b,c", best="high"), {}),
    ):
        means = rankwise.leaderboard(data, **options).table.sort("label")["mean_score"]
        assert means.to_list() == pytest.approx([0.7, 0.5, 0.4])
        board = rankwise.leaderboard(data, **options, weight=[3, 1, 0], weight_kind="counts")
        assert board.table.sort("label")["mean_score"].to_list() == pytest.approx(
            [0.8, 0.675, 0.275]
        )


def test_an_infinite_score_leaves_its_label_without_a_mean():
    times = pl.DataFrame({"a": [1.5, np.inf], "b": [2.5, 0.5]})
    board = rankwise.leaderboard(times, labels="a,b", best="low")
    assert {row["label"]: row["mean_score"] for row in board.to_dict()["table"]} == {
        "a": None,
        "b": 1.5,
    }


def test_a_long_table_may_have_very_many_labels():
    n = 12_000
    methods = (np.arange(n)[:, None] * [1, 7, 31] + [0, 1, 3]) % n
    scores = np.random.default_rng(0).random(3 * n)
    columns = {"task": np.repeat(np.arange(n), 3), "method": methods.ravel(), "score": scores}
    rankwise.leaderboard(pl.DataFrame(columns).head(30), **SCORES)  # Imports and compiles.
    tracemalloc.start()
    board = rankwise.leaderboard(pl.DataFrame(columns), **SCORES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(board.table) == n
    assert peak < n * n


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (votes(x=[1, None]), {"adjust": "x"}, "'x' is empty in row 2"),
        (votes(x=[1.0, np.inf]), {"adjust": "x"}, "'x' is infinite in row 2"),
        (votes(x=["red", "blue"]), {"adjust": "x"}, "'x' must hold numbers"),
        (votes(side=[1, 2]), {"adjust": "side"}, "another name"),
        (votes(), {"adjust": "lenght"}, "`adjust` names 'lenght'"),
        (votes(), {"adjust": ["left_length", "right_length"]}, "one number for each side"),
        (votes(), {"adjust": "x=right_length,left_length"}, "seems to belong to 'left'"),
        (votes(), {"adjust": {"x": ("a", "b", "c")}}, "`adjust` takes"),
        (votes(), {"adjust": 3}, "`adjust` takes"),
        (votes(x=[0, 2]), {"neutral": "x"}, "`neutral` takes 1 and 0"),
        (votes(x=[0, 1, None]), {"neutral": "x"}, "'x' is empty in row 3"),
        (votes(), {"neutral": [True]}, "1 value, for 240 rows"),
        (votes(x=[0, 1]), {"pairs": "left,right", "neutral": "x"}, "have no sides"),
        (votes(), {"group": "left,right,winner"}, "one or two columns"),
        (votes(), {"group": True}, "`group` takes"),
        (votes(), {"elo": "1000"}, "`elo` takes"),
        (votes(), {"elo": {"p": 1, "q": 2}}, "`elo` takes"),
        (votes(), {"elo": np.nan}, "`elo` takes"),
        (trips(), CHOICE | {"neutral": "person"}, "have no sides"),
        (trips(), CHOICE | {"adjust": "x=cost,person"}, "one column for 'x'"),
        (trips(), CHOICE | {"adjust": "cost", "unlisted": "last"}, "`adjust` does not apply"),
        (trips(), CHOICE | {"adjust": "person"}, "'person'"),
        (trips(), CHOICE | {"group": "cost"}, "two values of 'cost'"),
        (trips(), {"long": "person,mode,chosen", "best": "high", "adjust": "cost"}, "every choice"),
        (pl.DataFrame({"o": ["a>b"], "x": [1]}), {"ranking": "o", "adjust": "x"}, "in `long`"),
        ([[1, 2]], {"adjust": "x"}, "does not apply to a rank matrix"),
    ],
)
def test_a_bad_column_or_option_is_named(data, options, message):
    with pytest.raises(rankwise.InputError, match=message):
        rankwise.leaderboard(data, **options)


@pytest.mark.parametrize(
    ("judge", "side", "length"),
    [("crowd", 0.091, 0.029), ("gpt3", 0.893, 0.571), ("gpt4", -0.350, -0.257)],
)
def test_the_judges_biases_match_independent_fits(data, judge, side, length):
    frame = pl.read_csv(data / "votes/llmfao_judges.csv").filter(judge=judge)
    frame = frame.with_columns(pl.col(*LENGTH["length"]) / 1000)
    board = rankwise.leaderboard(frame, side=True, adjust=LENGTH)
    assert effects(board) == pytest.approx({"side": side, "length": length}, abs=0.001)


def test_home_ground_matches_an_independent_fit(data):
    games = pl.read_csv(data / "votes/nfl_games.csv").filter(pl.col("season") >= 2015)
    assert effects(rankwise.leaderboard(games)) == pytest.approx({"side": 0.225}, abs=0.001)


@pytest.mark.parametrize(
    ("name", "long", "expected"),
    [
        ("swissmetro", "trip,mode,chosen", {"time": -1.278, "cost": -1.084}),
        (
            "electricity",
            "task,supplier,chosen",
            {"pf": -0.626, "cl": -0.107, "loc": 1.446, "wk": 1.002, "tod": -5.474, "seas": -5.846},
        ),
    ],
)
def test_choices_match_independent_fits(data, name, long, expected):
    path = data / f"choices/{name}.csv"
    board = rankwise.leaderboard(path, long=long, best="high", adjust=list(expected))
    assert effects(board) == pytest.approx(expected, abs=0.001)


def test_real_votes_are_grouped_by_their_prompts(data):
    assert rankwise.leaderboard(data / "votes/llmfao.csv").n_groups == 13


def test_mean_positions_match_the_published_ones(data):
    path = data / "scores/time_series_classifiers.csv"
    table = rankwise.leaderboard(path, long="dataset,model,accuracy", best="high").table
    found = dict(table.select("label", "mean_position").rows())
    assert [found[x] for x in ("resnet", "encoder", "mlp")] == pytest.approx(
        [1.99, 3.67, 4.61], abs=0.006
    )
