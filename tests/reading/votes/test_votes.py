"""Vote files as they come, seen through the table of wins."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError

COLUMNS = ("left", "right", "winner")


def frame(text, columns=COLUMNS):
    return pl.DataFrame([row.split(",") for row in text.split(";")], columns, orient="row")


def results(board):
    """Such as {"p>q": 2, "p=q": 1}."""
    found = {}
    for a, b, wins, losses, ties in board.wins.rows():
        found |= {f"{a}>{b}": wins, f"{b}>{a}": losses, "=".join(sorted([a, b])): ties}
    return {key: n for key, n in found.items() if n}


def codes(board):
    return {note.code for note in board.notes}


@pytest.mark.parametrize(
    "words",
    [
        ("p", "q", "tie"),
        ("left", "right", "Draw"),
        ("model_a", "model_b", "tie (bothbad)"),
        (" A", "B ", "both_bad"),
        ("Model A wins", "response_b", "="),
        ("leftvote", "rightvote", "bothbad_vote"),
        ("1", "2", "neither"),
        ("p", "right", "no preference"),
    ],
)
def test_a_winner_is_a_name_a_side_or_a_tie(words):
    votes = frame("p,q,{0};p,q,{0};p,q,{1};p,q,{2}".format(*words))
    assert results(rankwise.leaderboard(votes, pairs=COLUMNS)) == {"p>q": 2, "q>p": 1, "p=q": 1}


def test_a_side_follows_its_column_in_whatever_order_they_are_named():
    votes = frame("p,q,model_a;p,q,a", ["model_a", "model_b", "winner"])
    assert results(rankwise.leaderboard(votes, pairs="model_b,model_a,winner")) == {"p>q": 2}


@pytest.mark.parametrize(
    ("text", "option", "expected", "code"),
    [
        ("b,a,a;c,a,c;b,c,tie", None, {"a>b": 1, "c>a": 1, "b=c": 1}, None),
        ("b,a,a;c,d,b", None, {"b>a": 1, "d>c": 1}, None),
        ("b,a,a", None, {"a>b": 1}, "winner-read-as-label"),
        ("b,a,a", "side", {"b>a": 1}, None),
        ("b,a,a", "label", {"a>b": 1}, None),
        ("p,left,left;p,q,q", None, {"left>p": 1, "q>p": 1}, None),
        ("p,tie,tie;p,q,q;p,tie,draw", None, {"tie>p": 1, "q>p": 1, "p=tie": 1}, None),
        ("p,tie,tie;p,q,left", None, {"p=tie": 1, "p>q": 1}, None),
    ],
)
def test_a_label_may_be_called_like_a_side_or_a_tie(text, option, expected, code):
    board = rankwise.leaderboard(frame(text), winner=option)
    assert results(board) == expected
    assert {one for one in codes(board) if one.startswith("winner")} == {code} - {None}


@pytest.mark.parametrize(
    "text",
    [
        "p,q,p;p,q,pq",
        "p,q,p;p,q,s;p,s,s",
        "p,q,p;p,q,X",
        "p,q,p;,q,q",
        "a,c,c;b,c,a",
        "p,tie,tie;p,q,tie;p,q,p",
    ],
)
def test_a_vote_that_cannot_be_read_is_refused_with_its_row(text):
    with pytest.raises(InputError, match=r"[Rr]ow 2\b"):
        rankwise.leaderboard(frame(text))


def test_every_kind_of_source_gives_the_same_table(tmp_path):
    votes = frame("007,7,left;7,1.50,1.50;1.50,007,tie;7,007,left").with_columns(
        n=pl.Series([3, 1, 2, 1]), day=pl.lit("01/02/2024"), g=pl.Series([1, 1, 2, 2])
    )
    votes.write_csv(tmp_path / "votes.csv")
    votes.write_parquet(tmp_path / "votes.parquet")
    pandas = pd.DataFrame(votes.to_dict(as_series=False)).assign(chat=[[{}], 1, "x", None])
    sources = [
        *(tmp_path / name for name in ("votes.csv", "votes.parquet")),
        *(pandas, pandas.astype(object), pandas.astype({"left": "category"})),
        *(votes.lazy(), pa.table(votes), votes.cast({"left": pl.Enum(["x", "1.50", "7", "007"])})),
    ]
    expected = rankwise.leaderboard(votes[[0, 0, 0, 1, 2, 2, 3]], group=[1, 1, 1, 1, 2, 2, 2])
    assert "counts-unused" in codes(expected)
    for source in sources:
        assert_frame_equal(
            rankwise.leaderboard(source, weight="n", group="g").table, expected.table
        )


def as_forms(orders):
    lines = [(r, x, k + 1) for r, order in enumerate(orders) for k, x in enumerate(order)]
    choices = {f"c{k}": [o[k] if k < len(o) else None for o in orders] for k in range(3)}
    long = pl.DataFrame(lines, ["r", "x", "k"], orient="row").reverse()
    return [
        (pl.DataFrame({"o": [">".join(order) for order in orders]}), {"ranking": "o"}),
        (pl.DataFrame({"o": [";".join(order) for order in orders]}), {"ranking": "o"}),
        (pl.DataFrame(choices), {"choices": "c*"}),
        (long, {"long": "r,x,k"}),
        (long.with_columns(k=9 - pl.col("k")), {"long": "r,x,k", "best": "high"}),
    ]


def random_orders(n, m):
    rng = np.random.default_rng(0)
    return [[f"L{j}" for j in rng.choice(m, 2 + r % 2, replace=False)] for r in range(n)]


@pytest.mark.parametrize("unlisted", ["unknown", "last"])
def test_every_form_of_rankings_gives_the_table_of_its_rank_matrix(unlisted):
    orders, labels = random_orders(60, 6), [f"L{j}" for j in range(6)]
    Y = rankwise.from_orders(orders, labels, unlisted)
    expected = rankwise.leaderboard(Y, labels=labels).table
    for data, options in [*as_forms(orders), (pl.DataFrame(Y, labels, orient="row"), {})]:
        found = rankwise.leaderboard(data, unlisted=unlisted, **options).table
        assert_frame_equal(found.drop("mean_score", strict=False), expected)
        rankings = rankwise.read_rankings(data, unlisted=unlisted, features=False, **options)
        assert_frame_equal(rankwise.leaderboard(rankings).table, expected)


def test_sparse_rankings_never_become_rows_by_labels():
    n, m = 6_000, 200
    for data, options in as_forms(random_orders(n, m)):
        rankwise.leaderboard(data.head(30), **options)  # Imports and compiles.
        tracemalloc.start()
        rankwise.leaderboard(data, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * n * m * 0.8


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (frame("p,q,p"), {"pairs": "left"}, "three columns"),
        (frame("p,q,p"), {"pairs": "left,left,winner"}, "twice"),
        (frame("p,q,p"), {"pairs": "left,rihgt,winner"}, "Did you mean 'right'"),
        (frame("p,q,p"), {"pairs": COLUMNS, "ranking": "left"}, "`ranking` does not apply"),
        (frame("p,q,p"), {"winner": "winner"}, "`winner` must be"),
        (frame("p,q,p"), {"confidence": 95}, "`confidence`"),
        (frame("p,q,p"), {"group": "left"}, "one `group`"),
        (frame("p,q,p"), {"group": [1, 2]}, "2 values, for 1 row"),
        (frame("p,q,p;p,q,q"), {"group": ["x", None]}, "row 2"),
        (frame("p,q,p"), {"weight": [-1]}, "`weight` is -1 in row 1"),
        (frame("p,q,p"), {"prior": 0}, "never lose: 'p'"),
        (frame("p,q,p"), {"exclude": "left"}, "`exclude` does not apply"),
        (frame("p,q,p"), {"status": "left", "best": "low"}, "`status` does not apply"),
        (frame("p,q,p"), {"best": "low"}, "`best` does not apply"),
        (frame("p,q,p"), {"outcomes": {"p": "home"}}, "`outcomes` says"),
        (frame("p,q,p"), {"outcomes": "p"}, "`outcomes` says"),
        (frame("p,q,p"), {"pairs": "left,right", "outcomes": "p=left"}, "2 columns"),
        (frame("p,q,;p,p,p"), {}, "No row has a result"),
        (frame("p,q,A>B;q,p,B>A", ["old", "new", "verdict"]), {}, "`pairs`"),
        ([[1, 2]], {"exclude": "a"}, "rank matrix"),
        (frame("p,q,p").clear(), {}, "no rows"),
        (frame("p,q,p", ["u", "v", "w"]), {}, "`pairs`"),
        ([[1, 2]], {"pairs": COLUMNS}, "rank matrix"),
        ([[1, 2]], {"group": "g"}, "a value for each row"),
        ([[1, 2]], {"labels": "a,a"}, "different name"),
    ],
)
def test_bad_options_are_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        rankwise.leaderboard(data, **options)


def test_a_winner_may_be_a_name_in_another_letter_case():
    votes = frame("Ash,Elm,ash;Ash,Elm,ELM;Elm,Ash,Ash")
    assert results(rankwise.leaderboard(votes)) == {"Ash>Elm": 2, "Elm>Ash": 1}
    with pytest.raises(InputError, match="'ASH' in row 2"):
        rankwise.leaderboard(frame("Ash,ash,ash;Ash,ash,ASH"))


@pytest.mark.parametrize(
    ("columns", "warns"),
    [
        (("model_a", "model_b", "judge"), True),
        (("winner", "loser", "draw"), True),
        (("one", "other", "winner"), True),
        (("chosen", "rejected", "judge"), False),
    ],
)
def test_two_columns_that_seem_not_to_be_the_winner_and_the_loser_get_a_warning(columns, warns):
    board = rankwise.leaderboard(frame("p,q,q;q,p,q", columns), pairs=columns[:2])
    assert ("first-column-wins" in codes(board)) == warns


@pytest.mark.parametrize("dtype", [object, "string[python]"])
@pytest.mark.parametrize("shared", [True, False])
def test_python_strings_in_pandas_give_the_same_table_as_polars(dtype, shared):
    rng = np.random.default_rng(0)
    sides = rng.random((6000, 4)).argsort(axis=1)
    names = np.array(["ash", "elm", "fir", "oak"], object if shared else str)
    cells = {"left": names[sides[:, 0]], "right": names[sides[:, 1]]}
    cells |= {"winner": names[sides[:, :2].min(axis=1)], "n": (sides[:, 2] + 1).astype(str)}
    cells = {name: column.tolist() for name, column in cells.items()}
    given = pd.DataFrame(cells, dtype=dtype).set_axis(np.zeros(6000))
    expected = rankwise.leaderboard(pl.DataFrame(cells), weight="n")
    assert_frame_equal(rankwise.leaderboard(given, weight="n").wins, expected.wins)
    assert given["left"].dtype == dtype
    given.iloc[4, 1] = None
    with pytest.raises(InputError, match="'right' is empty in row 5"):
        rankwise.leaderboard(given)


def test_the_labels_may_be_in_the_index_of_a_pandas_frame():
    votes = frame("p,q,p;p,q,tie").to_pandas().set_index(["left", "right"])
    assert results(rankwise.leaderboard(votes)) == {"p>q": 1, "p=q": 1}


@pytest.mark.parametrize("option", ["weight", "group"])
def test_a_series_whose_index_is_in_another_order_is_refused(option):
    votes = frame("p,q,p;p,q,q").to_pandas()
    with pytest.raises(InputError, match=f"`{option}` has the frame's index in another order"):
        rankwise.leaderboard(votes[::-1], **{option: pd.Series([9, 1])})


def test_a_label_with_most_of_its_votes_in_one_group_is_named():
    votes = frame(";".join(["p,q,tie"] * 12 + ["p,r,tie"] * 2))
    board = rankwise.leaderboard(
        votes, group=[*range(12), 0, 1], weight=pl.Series("n", [50] * 12 + [9, 1])
    )
    [note] = [note for note in board.notes if note.code == "labels-in-few-groups"]
    assert note.endswith(": 'r'.")
