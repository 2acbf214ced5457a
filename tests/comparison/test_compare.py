import json
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise
from benchmarks.trust.comparing import (
    CHANGES,
    NOISES,
    WRITINGS,
    explained,
    explains_no_cause,
    finds_the_north,
    has_finding,
    partly_changed,
    tables,
)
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
    rankwise.save(change, tmp_path / "saved", rows=True)
    loaded = rankwise.load(tmp_path / "saved")
    assert_frame_equal(loaded.moves, change.moves)
    assert (loaded.to_html(), str(loaded)) == (change.to_html(), str(change))
    assert json.loads(json.dumps(change.to_dict(), allow_nan=False)) == loaded.to_dict()


@pytest.mark.parametrize(
    "damage",
    [{"id": 0.5}, {"before": pl.lit(0, pl.Int64)}, {"displaced": pl.lit(None, pl.Boolean)}],
)
def test_damaged_moves_are_refused(change, damage):
    state = change._to_state()
    with pytest.raises(ValueError, match="its moves are not valid"):
        rankwise.Comparison._from_state(state | {"moves": state["moves"].with_columns(**damage)})


def test_a_comparison_is_saved_without_rows_by_default(change, tmp_path):
    rankwise.save(change, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    assert (loaded.tau, loaded.overlap) == (change.tau, change.overlap)
    assert loaded.to_html() == change.to_html(rows=0)
    assert loaded.to_dict()["moves"] == []
    with pytest.raises(InputError, match="rows=True"):
        _ = loaded.moves


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize("way", ["fall", "rise"])
def test_displaced_rows_are_counted_and_get_no_rule(way, writing):
    old, new, is_hit = partly_changed(way, writing, 0, n_rows=800)
    change = compared(old, new)
    ex, end = change.explanation, "top" if way == "rise" else "bottom"
    assert ex.summary["end", "rule"].row(0) == (end, "z is missing")
    assert set(ex.rules["end"]) == set(ex.ends["end"]) == {end}
    assert is_hit[ex.ends["id"]].all()
    moved = change.moves.filter(pl.col("change") != 0)["id"]
    assert change.n_displaced == pytest.approx((~is_hit[moved]).sum(), abs=3)
    assert "displaced" in str(change)
    assert "displaced" in change.to_html()


@pytest.mark.parametrize("way", CHANGES)
def test_a_change_to_random_rows_gives_no_finding(way):
    assert not explains_no_cause(way, "same", 0, n_rows=800)


def test_two_causes_are_found_among_rows_that_stood_still():
    old = tables("fresh", 0, n_rows=800)[0]
    lift = pl.col("region").replace_strict({"north": 1, "south": -1}, default=0)
    ex = compared(old, old.with_columns(pl.col("score") + lift)).explanation
    assert ex.summary["end", "rule"].rows() == [
        ("top", "region = north"),
        ("bottom", "region = south"),
    ]


def test_tiny_noise_is_no_move():
    old = tables("fresh", 0, n_rows=800)[0]
    change = compared(old, old.with_columns(pl.col("score") + 1e-3 * pl.col("z")))
    assert change.explanation is None
    assert change.n_displaced > 0


def test_positions_alone_cannot_tell_displaced_rows_apart(pair):
    old, new = (t.with_columns(pl.col("score").rank(descending=True)) for t in pair)
    change = compared(old, new, score=None, rank="score")
    assert change.n_displaced is None
    assert "cannot be told apart" in " ".join(str(change).split())


def test_columns_that_restate_the_rankings_are_left_out():
    old, new = tables("fresh", 0, n_rows=600, boost=3)
    place = pl.col("score").rank(descending=True)
    old, new = (t.with_columns(local=place.over("region")) for t in (old, new))
    last = old.select(place).to_series()
    moves = {
        "gained": last - place,
        "size": (last - place).abs(),
        "sign": (last - place).sign(),
        "arrow": pl.when(last > place).then(pl.lit("up")).otherwise(pl.lit("down")),
        "delta": (pl.col("score") - old["score"]).round(2),
    }
    change = compared(old, new.with_columns(last=last, **moves))
    skipped = {note.code: set(note.columns) for note in change.notes}
    assert skipped["move-column-skipped"] == set(moves)
    assert skipped["ranking-column-skipped"] == {"local", "last"}
    assert change.explanation.summary["rule"][0] == "region = north"


@pytest.mark.parametrize("noise", ["fresh", "coarse"])
def test_no_row_that_fell_enters_the_top_and_none_that_stayed_is_a_mover(noise):
    old, new = tables(noise, 0, n_rows=1_000)
    change = compared(old.top_k(100, by="score"), new)
    assert not (change.moves.filter(status="entered")["change"] <= 0).any()
    assert not (change.moves.filter(status="left")["change"] >= 0).any()
    assert change.moves.join(change.explanation.ends, on="id")["change"].abs().min() > 0


@pytest.mark.parametrize("noise", ["fresh", "coarse"])
def test_the_spelling_of_ids_changes_nothing(noise):
    old, new = tables(noise, 0, n_rows=600, boost=2)
    name = pl.format("Shop {}", 999 - pl.col("id")).alias("id")
    renamed = compared(old.with_columns(name), new.with_columns(name.str.to_uppercase()).reverse())
    plain = compared(old, new).explanation
    assert_frame_equal(renamed.explanation.rules, plain.rules)
    assert set(renamed.explanation.ends["id"]) == {f"SHOP {999 - k}" for k in plain.ends["id"]}


def test_rows_match_on_several_columns():
    old = pl.DataFrame({"model": [*"aabbcc"], "size": [224, 384] * 3, "score": [1, 2, 3, 4, 5, 6]})
    new = old.with_columns(pl.col("size").cast(float), score=pl.Series([1, 2, 3, 4, 6, 5]))
    change = compared(old, new, id=["model", "size"])
    assert change.tau == pytest.approx(13 / 15)
    assert change.moves.row(0)[:3] == ("c, 224", 2, 1)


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


def test_several_columns_may_be_named_in_one_text():
    rows = np.arange(400)
    old = pl.DataFrame({"a": rows // 20, "b": rows % 20, "s": rows, "city": [*"abcd"] * 100})
    old = old.with_columns(x="city", y="city")
    new = old.with_columns(pl.col("s") + 90 * (pl.col("city") == "c"))
    change = rankwise.compare(old, new, id="a,b", score="s", exclude="x,y")
    assert set(change.explanation.histograms["column"]) == {"city"}
