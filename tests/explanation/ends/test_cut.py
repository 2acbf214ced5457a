import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rankwise
from rankwise import InputError


def ranked(scores, **options):
    frame = pl.DataFrame({"x": np.arange(len(scores)) % 2, "s": pl.Series(scores, strict=False)})
    return rankwise.explain(frame, score="s", **options)


@pytest.mark.parametrize(
    ("n", "options", "sizes"),
    [
        (1417, {}, (70, 70)),
        (200, {}, (30, 30)),
        (50, {}, (16, 16)),
        (3, {}, (1, 1)),
        (100, {"top": 0.29}, (29, 29)),
        (300, {"top": 1 / 3}, (100, 100)),
        (200, {"top": 10}, (10, 10)),
        (200, {"top": 0.1, "bottom": 150}, (20, 150)),
        (200, {"bottom": np.int64(5)}, (30, 5)),
    ],
)
def test_sizes_by_default_share_and_count(n, options, sizes):
    ex = ranked(range(n), **options)
    assert (ex.n_top, ex.n_bottom, ex.n_rows) == (*sizes, n)


@given(st.lists(st.integers(0, 6), min_size=4, max_size=40), st.data())
def test_ties_go_in_or_out_whichever_is_nearer(scores, data):
    assume(len(set(scores)) > 1)
    top = data.draw(st.integers(1, len(scores) - 1))
    bottom = data.draw(st.integers(1, len(scores) - top))
    ex = ranked(scores, top=top, bottom=bottom)
    for end, asked, sign in [("top", top, 1), ("bottom", bottom, -1)]:
        whole = [{i for i, s in enumerate(scores) if sign * s >= sign * cut} for cut in set(scores)]
        allowed = [rows for rows in whole if len(rows) < len(scores)]
        nearest = min(allowed, key=lambda rows: (abs(len(rows) - asked), len(rows)))
        assert set(ex.ends.filter(end=end)["id"]) == nearest
    assert ex.ends["id"].is_unique().all()
    assert any("Tied" in note for note in ex.notes) == ((ex.n_top, ex.n_bottom) != (top, bottom))


def test_unscored_rows_are_left_out_and_infinite_ones_go_to_the_extremes():
    ex = ranked([1.0, None, np.inf, np.nan, -np.inf, 2.0], top=1)
    assert ex.ends.rows() == [(2, np.inf, "top"), (4, -np.inf, "bottom")]
    assert ex.n_rows == 4
    assert "Left out 2 rows with no score." in ex.notes


def test_a_masked_score_is_no_score():
    score = np.ma.array([9, 3, 2, 1], mask=[True, False, False, False])
    ex = rankwise.explain(pl.DataFrame({"x": [0, 0, 1, 1]}), score=score)
    assert ex.ends["id"].to_list() == [1, 3]


def test_a_series_in_another_order_than_its_frame_is_refused():
    frame = pl.DataFrame({"x": [0, 0, 1, 1], "s": [2, 1, 4, 3]}).to_pandas()
    with pytest.raises(InputError, match="reindex"):
        rankwise.explain(frame[["x"]], score=frame["s"].sort_values())
    assert rankwise.explain(frame[["x"]], score=frame["s"]).ends["id"].to_list() == [2, 1]


def test_large_whole_scores_do_not_tie():
    assert ranked([2**60 + k for k in (1, 3, 0, 2)], top=1).ends["id"].to_list() == [1, 2]


def test_score_rank_arrays_and_row_order_agree():
    frame = pl.DataFrame({"name": list("abcdef"), "x": [1, 1, 1, 0, 0, 0]})
    down = np.arange(6, 0, -1)
    for given_as in [{"score": down}, {"score": list(down)}, {"rank": pl.Series(-down)}, {}]:
        ex = rankwise.explain(frame, id="name", **given_as)
        assert ex.ends.select("id", "end").rows() == [
            ("a", "top"),
            ("b", "top"),
            ("e", "bottom"),
            ("f", "bottom"),
        ]
        assert any("first row" in note for note in ex.notes) == (not given_as)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([5] * 9, {}, "no ends: all 9 rows have the same score"),
        ([1, 2], {}, "no ends: a ranking of 2 rows is too short"),
        (pl.Series([], dtype=pl.Float64), {}, "no ends: the table has no rows"),
        (range(50), {"top": 0.01}, "less than one row"),
        (range(50), {"top": 1.0}, "overlap"),
        (range(50), {"top": 26}, "overlap"),
        (range(50), {"top": 0.5, "bottom": 0.6}, "overlap"),
    ],
)
def test_no_ends_is_an_error_that_says_why(scores, options, message):
    with pytest.raises(InputError, match=message):
        ranked(scores, **options)


def test_each_group_gives_its_own_top_and_bottom():
    frame = pl.DataFrame(
        {
            "query": ["a"] * 4 + ["b"] * 4 + ["tied"] * 3,
            "s": [1, 2, 3, 4, 100, 200, 300, 400, 7, 7, 7],
            "good": [False, False, True, True] * 2 + [True] * 3,
        }
    )
    ex = rankwise.explain(frame, score="s", group="query")
    assert ex.ends.select("id", "group", "end").rows() == [
        (3, "a", "top"),
        (7, "b", "top"),
        (0, "a", "bottom"),
        (4, "b", "bottom"),
    ]
    assert ex.rules["rule"].to_list() == ["good = true", "good = false"]
    assert ex.notes[0] == "Skipped 1 group of 'query' whose rows all tie."
    with pytest.raises(InputError, match="2 groups of 'query' in which the ends would overlap"):
        rankwise.explain(frame, score="s", group="query", top=3)


def test_published_ranks_are_read_and_their_tie_stays_together(data):
    ex = rankwise.explain(data / "tables/qs_2024.csv", rank="2024 RANK", id="Institution Name")
    assert (ex.n_rows, ex.n_bottom) == (1497, 86)
    assert ex.ends["id"][0].startswith("Massachusetts")
    assert any("header" in note for note in ex.notes)
