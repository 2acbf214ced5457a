import json
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise
from benchmarks.trust.comparing import NOISES, explained, finds_the_north, has_finding, tables
from rankwise import InputError


def compared(before, after, **options):
    return rankwise.compare(before, after, **{"id": "id", "score": "score"} | options)


def ranking(ids, scores=None):
    return pl.DataFrame({"id": ids, "score": scores or range(len(ids), 0, -1)})


def codes(change):
    return {note.code for note in change.notes}


@pytest.fixture(scope="module")
def pair():
    return tables("turnover", 0, n_rows=600, boost=3)


@pytest.fixture(scope="module")
def change(pair):
    return compared(*pair)


def test_moves_hold_every_row_of_either_ranking():
    change = compared(ranking([*"abcde"]), ranking([*"xcabe"], [9, 8, 7, 7, None]), top=2)
    assert change.moves.columns == ["id", "before", "after", "change", "status"]
    assert change.moves.rows() == [
        ("x", None, 1, None, "entered"),
        ("c", 3, 2, 1, "entered"),
        ("a", 1, 3, -2, "left"),
        ("b", 2, 3, -1, "left"),
        ("d", 4, None, None, None),
        ("e", 5, None, None, None),
    ]
    assert (change.overlap, change.explanation) == (0, None)
    assert {"moves-not-described", "rows-joined-or-left", "rows-unranked"} <= codes(change)


def test_tau_counts_the_pairs_of_shared_rows():
    old, new = tables("coarse", 0, n_rows=40)
    a, b = (np.sign([x - y for x, y in combinations(t["score"][5:], 2)]) for t in (old, new))
    tau = compared(old[5:], new.reverse(), exclude=["x", "z", "region"]).tau
    assert tau == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)))


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_noise_rarely_gives_a_finding_and_a_planted_cause_is_found(noise):
    assert sum(has_finding(explained(noise, seed, n_rows=1_000)) for seed in range(6)) <= 1
    assert finds_the_north(explained(noise, 0, n_rows=1_000, boost=2))


def test_risers_rose_and_fallers_fell_among_the_shared_rows(change):
    shared = change.moves.drop_nulls("change")
    passed = dict(shared.select("id", pl.col("before").rank() - pl.col("after").rank()).rows())
    for id, end in change.explanation.ends["id", "end"].rows():
        assert passed[id] * (1 if end == "top" else -1) > 0


def test_a_cause_that_moves_a_whole_level_is_found():
    x = np.random.default_rng(0).random(1_000)
    table = pl.DataFrame({"id": range(1_000), "x": x, "old": x, "new": x + 0.5 * (x < 0.1)})
    ex = compared(table, table, score=("old", "new")).explanation
    rule = ex.summary.row(0, named=True)
    assert (rule["rule"][:4], rule["coverage_top"], rule["coverage_bottom"]) == ("x < ", 1, 0)


def test_rows_that_join_make_no_other_row_a_mover(pair):
    old = pair[0]
    joined = old.head(50).with_columns(pl.col("id") + 10_000, pl.col("score") + 3)
    change = compared(old, pl.concat([old, joined]))
    assert (change.tau, change.explanation) == (1, None)
    assert change.overlap < 1
    assert "order-unchanged" in codes(change)


def test_a_change_in_a_column_can_be_the_cause():
    old, new = tables("fresh", 0, n_rows=1_000)
    cut = pl.Series(np.arange(1_000) % 7 == 0).cast(int)
    new = new.with_columns(pl.col("z") - 0.1 * cut, pl.col("score") + 5 * cut)
    old, new = (t.with_columns(place=pl.col("score").rank(descending=True)) for t in (old, new))
    change = compared(old, new)
    assert change.explanation.summary["rule"][0].startswith("change in z")
    assert {"columns-changed", "ranking-column-skipped"} <= codes(change)
    assert not any(
        "z" in rule for rule in compared(old, new, exclude="z").explanation.rules["rule"]
    )


@pytest.mark.parametrize(
    "written", [["1", "2", "3"], ["003", "001", "002"], [1.0, 2.0, 3.0], ["1.0", "2.0", "3.0"]]
)
def test_ids_match_however_they_are_typed(written):
    assert compared(ranking([1, 2, 3]), ranking(written)).moves["change"].count() == 3


def test_ids_that_differ_only_in_zeros_stay_apart():
    change = compared(ranking(["7", "07", "8", "9"]), ranking(["07", "7", "8", "09"]))
    assert change.moves["change"].to_list() == [1, -1, 0, None, None]


def test_a_row_with_no_id_keeps_its_position():
    change = compared(ranking([None, "a", "b"]), ranking(["a", "b", None]))
    assert change.moves["change"].to_list() == [1, 1]
    assert "id-missing" in codes(change)


def test_any_kind_of_table_in_any_order_gives_the_same_result(pair, change, tmp_path):
    old, new = pair
    new.write_parquet(tmp_path / "new.parquet")
    for before, after in [
        (old.reverse().lazy(), tmp_path / "new.parquet"),
        (old.to_pandas(), duckdb.connect().from_arrow(new.reverse().to_arrow())),
    ]:
        assert compared(before, after).to_dict() == change.to_dict()


def test_a_comparison_is_saved_whole(change, tmp_path):
    rankwise.save(change, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    assert_frame_equal(loaded.moves, change.moves)
    assert (loaded.to_html(), str(loaded)) == (change.to_html(), str(change))
    assert json.loads(json.dumps(change.to_dict(), allow_nan=False)) == loaded.to_dict()


def test_ids_stay_text_in_both_views():
    ids = ["<img src=x>", "c", "[bold]b\x1b[2J"]
    change = compared(ranking(ids), ranking(ids[::-1]))
    assert "&lt;img src=x&gt;" in change.to_html()
    assert "<img" not in change.to_html()
    assert "[bold]b" in str(change)
    assert "\x1b" not in str(change)


@pytest.mark.parametrize(
    ("after", "options", "message"),
    [
        (ranking([*"aab"]), {}, "second ranking: 2 rows have 'a'"),
        (ranking([*"xyz"]), {}, "0 rows in common.*'a'.*'x'"),
        (ranking([*"abc"]).rename({"score": "s"}), {}, "second ranking.*'score'"),
        (ranking([*"abc"], [1, 1, 1]), {}, "same score"),
        (ranking([*"abc"]), {"rank": "score"}, "not both"),
        (ranking([*"abc"]), {"score": [1, 2, 3]}, "two names"),
        (ranking([*"abc"]), {"top": "auto"}, r"such as 0.05\.$"),
        (ranking([*"abc"]), {"exclude": ["nothing"]}, "nothing"),
    ],
)
def test_bad_input_is_refused(after, options, message):
    with pytest.raises(InputError, match=message):
        compared(ranking([*"abc"]), after, **options)


def test_a_cause_that_moved_few_rows_gets_a_narrow_rule():
    rng = np.random.default_rng(0)
    x, first, second = rng.normal(size=(3, 2000))
    table = pl.DataFrame(
        {"id": range(2000), "area": rng.choice([*"abcde"], 2000), "age": rng.integers(0, 100, 2000)}
    )
    moved = ((table["area"] == "a") & (table["age"] < 40)).to_numpy()
    table = table.with_columns(old=x + 0.3 * first, new=x + 0.3 * second + 0.8 * moved)
    ex = rankwise.compare(table, table, id="id", score=("old", "new")).explanation
    assert ex.summary["rule"][0].startswith("area = a and age < ")
    assert ex.summary["share_all"][0] < 1.5 * moved.mean()
