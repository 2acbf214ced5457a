import json
import sqlite3
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from sklearn.tree import DecisionTreeClassifier

import rankwise
from benchmarks.trust.tables import jaccard, planted, top_masks
from rankwise import InputError
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.summary.objective import evidence
from rankwise.explanation.summary.summarize import longest_conjunction
from rankwise.rules import bitsets


@pytest.mark.parametrize(("n_causes", "shared"), [(2, 0), (3, 0), (4, 0), (5, 0), (2, 2)])
def test_planted_causes_are_found(n_causes, shared):
    frame, score, causes = planted(100 + n_causes, n_causes, shared=shared)
    found = top_masks(rankwise.explain(frame, score=score), frame)
    assert all(max(jaccard(mask, cause) for mask in found) >= 0.9 for cause in causes)
    assert len(found) <= n_causes + 1


@pytest.mark.parametrize(("seed", "n_causes"), [(138, 4), (179, 5)])
def test_a_cause_of_a_few_dozen_rows_is_found_after_the_larger_ones(seed, n_causes):
    frame, score, causes = planted(seed, n_causes, n=4_000)
    found = top_masks(rankwise.explain(frame, score=score), frame)
    assert all(max(jaccard(mask, cause) for mask in found) >= 0.8 for cause in causes)


def test_near_copies_of_two_causes_give_two_rules():
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((6000, 2))
    copies = np.repeat(hidden, 10, axis=1) + rng.normal(0, 0.15, (6000, 20))
    frame = pl.DataFrame(copies)
    masks = top_masks(rankwise.explain(frame, score=hidden.max(axis=1)), frame)
    assert len(masks) == 2
    assert jaccard(*masks) < 0.1


def test_bounds_are_round_and_every_condition_adds_something():
    rng = np.random.default_rng(0)
    days = [date(2015, 1, 1) + timedelta(int(k)) for k in rng.integers(0, 3650, 8000)]
    frame = pl.DataFrame({"built": days, "load": rng.uniform(0, 900, 8000)})
    frame = frame.with_columns(noise=rng.random(8000), rooms=rng.integers(1, 9, 8000))
    cause = (frame["built"] < date(2018, 1, 1)) & (frame["load"] >= 700)
    score = (
        5 * cause.to_numpy() - 5 * ((frame["rooms"] == 3) & ~cause).to_numpy() + rng.random(8000)
    )
    ex = rankwise.explain(frame, score=score)
    assert ex.summary["rule"].to_list() == ["built < 2018-01-01 and load >= 700", "rooms = 3"]


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "name": [f"{k:04}" for k in range(3000)],
            'len "cm"': np.where(rng.random(3000) < 0.1, np.nan, rng.normal(size=3000)),
            "DEATH?": rng.choice(["O'Brien", "0<=X<200", "7"], 3000),
            "a=False": rng.random(3000) < 0.3,
        }
    ).fill_nan(None)
    length, kind = frame['len "cm"'], frame["DEATH?"]
    up = (length >= 1).fill_null(False) & (kind == "O'Brien") | length.is_null() & frame["a=False"]
    down = (length < -0.5).fill_null(False) & (kind == "7")
    frame = frame.with_columns(score=5 * up.to_numpy() - 5 * down.to_numpy() + rng.random(3000))
    return frame, rankwise.explain(frame, score="score", id="name", top=0.08)


def test_apply_and_sql_select_the_rows_that_the_figures_count(awkward):
    frame, ex = awkward
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE t (name, "len ""cm""", "DEATH?", "a=False", score)')
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", frame.rows())
    marks, plain = ex.apply(frame), ex.to_dict()
    assert len(plain["summary"]) == 3
    for rule in plain["summary"]:
        names = [row[0] for row in database.execute(f"SELECT name FROM t WHERE {rule['sql']}")]
        assert frame["name"].filter(marks[rule["rule"]]).to_list() == names
        own = ex.ends.filter(end=rule["end"])["id"].is_in(names).sum()
        assert rule[f"count_{rule['end']}"] == own
        assert (rule["share_all"], rule["precision"]) == (len(names) / 3000, own / len(names))
        assert (rule["p_adjusted"] < 1e-9, rule["stability"]) == (True, 1)
    database.close()
    together = np.any(top_masks(ex, frame), axis=0)
    assert plain["together"]["top"]["share_all"] == together.mean()


def test_apply_reads_a_small_file_as_the_rules_mean_it(awkward, tmp_path):
    frame, ex = awkward
    sevens = frame.filter(pl.col("DEATH?") == "7").head(15)
    sevens.select(reversed(frame.columns)).write_csv(tmp_path / "new.csv")
    assert ex.apply(tmp_path / "new.csv").equals(ex.apply(sevens))
    assert pl.from_pandas(ex.apply(sevens.to_pandas())).equals(ex.apply(sevens))
    with pytest.raises(InputError, match=r"need a column 'DEATH\?'"):
        ex.apply(frame.drop("DEATH?"))


def test_why_gives_a_place_the_rules_met_and_the_near_misses(awkward):
    frame, ex = awkward
    ranked = frame.sort("score", descending=True)
    first, middle = ex.why(ranked["name"][0]), ex.why(ranked["name"][1500])
    assert (first.place.position, first.place.end, first.met[0]["end"]) == (1, "top", "top")
    assert (middle.place.position, middle.place.out_of, middle.place.end) == (1501, 3000, None)
    near = ex.why({'len "cm"': 0.9, "DEATH?": "O'Brien", "a=False": False})
    assert [(miss.condition, miss.value) for miss in near.missed] == [('len "cm" >= 1', 0.9)]
    assert json.loads(json.dumps(near.to_dict()))["met"] == []
    with pytest.raises(InputError, match="No row has 'x' in 'name'"):
        ex.why("x")


def test_a_rule_on_the_edge_of_significance_is_unstable():
    values = np.r_[np.arange(30) < 17, np.arange(270) % 4 == 0]
    (stability,) = rankwise.explain(pl.DataFrame({"x": values})).summary["stability"]
    assert 0.3 < stability < 0.85


def test_a_sampled_middle_gives_close_shares_whatever_the_order_of_tied_rows(monkeypatch):
    frame, score, _ = planted(0, 2)
    frame = frame.with_columns(score=score.round())
    whole = rankwise.explain(frame, score="score").summary
    monkeypatch.setattr(limits, "MAX_MIDDLE", 3000)
    sampled = rankwise.explain(frame, score="score")
    shuffled = rankwise.explain(frame.sample(fraction=1, shuffle=True, seed=0), score="score")
    assert sampled.summary.equals(shuffled.summary)
    assert sampled.summary["share_all"].to_list() == pytest.approx(whole["share_all"], rel=0.15)
    assert any("estimated" in note for note in sampled.notes)


@given(st.lists(st.integers(1, 500), min_size=4, max_size=4))
def test_evidence_is_half_the_g_statistic(cells):
    a, b, c, d = map(float, cells)
    g = chi2_contingency([[a, b], [c, d]], correction=False, lambda_="log-likelihood").statistic
    assert evidence(a, b, a + c, b + d) == pytest.approx(g / 2 if a * d > b * c else 0, abs=1e-8)


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_portrait_is_as_long_as_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    masks = rng.random((9, 70)) < rng.uniform(0.7, 1, (9, 1))
    subsets = (list(some) for k in range(1, 10) for some in combinations(range(9), k))
    longest = max(len(some) for some in subsets if masks[some].all(axis=0).sum() > 35)
    found = longest_conjunction(bitsets.pack(masks), 70)
    assert len(found) == longest
    assert masks[found].all(axis=0).sum() > 35


def test_the_portrait_finds_more_than_smoking_which_alone_splits_the_ends(data):
    ex = rankwise.explain(data / "tables/stulong.csv", rank="Rank", target="DEATH?")
    portrait = ex.portrait("top")
    assert {"RSK_TOBA", "TOBA_DURA", "EDUCATION"} < {c["column"] for c in portrait["conditions"]}
    assert portrait["coverage_top"] > 0.5
    assert round(ex.auc, 2) == 0.72
    ends = rankwise.read_table(data / "tables/stulong.csv").frame[ex.ends["id"]]
    features = ends.select(pl.selectors.numeric()).drop("Rank").to_numpy()
    assert DecisionTreeClassifier().fit(features, ex.ends["end"]).get_depth() == 1


def test_telco_is_covered_precisely(data):
    ex = rankwise.explain(data / "tables/telco_churn.csv", target="Churn")
    together = ex.to_dict()["together"]["top"]
    assert together["coverage"] >= 0.7
    assert together["precision"] >= 0.35
    assert ex.summary.filter(end="top")["outcome_rate"].min() > 0.5


def test_the_whiskers_are_flagged_as_copies_of_the_score(data):
    ex = rankwise.explain(data / "tables/world_happiness_2021.csv", score="Ladder_score")
    assert (ex.notes[-1].code, ex.notes[-1].columns) == (
        "score-copied",
        ("upperwhisker", "lowerwhisker"),
    )


def test_notes_flag_a_banded_score_small_ends_and_rules_that_chance_explains():
    rng = np.random.default_rng(0)
    score = rng.random(600)
    frame = pl.DataFrame({"band": (score * 6).astype(int).astype(str), "x": rng.random(600)})

    def notes(**options):
        return " ".join(rankwise.explain(frame, score=score, **options).notes)

    assert "'band' is almost a copy of the score" in notes()
    assert "too small" in notes(top=4)
    assert "No rule is significant" in notes(exclude="band")
    assert "chance" not in notes()


def test_a_rare_value_among_many_common_ones_is_found():
    shops = np.r_[np.full(50, 99), np.arange(5950) % 70]
    ex = rankwise.explain(pl.DataFrame({"shop": shops}), top=50, categorical="shop")
    assert ex.summary["rule"].to_list() == ["shop = 99"]


def test_codes_match_whether_they_arrive_as_text_or_as_floats():
    codes = np.r_[np.full(40, 2), np.arange(360) % 3 * 5]
    frame = pl.DataFrame({"c": codes}).to_pandas()
    ex = rankwise.explain(frame.astype("category"))
    assert ex.apply(frame.astype(float))["c = 2"].sum() == 40
    assert [rule["rule"] for rule in ex.why(frame.astype(float).iloc[0]).met] == ["c = 2"]
    assert ex.why({"c": pd.NA}).met == []


def test_skipped_groups_do_not_dilute_the_precision():
    x = np.random.default_rng(0).normal(size=600)
    frame = pl.DataFrame({"x": x, "g": np.r_[np.arange(200) % 2, 2 + np.arange(400)], "s": x})
    with_singles, without = (
        rankwise.explain(rows, score="s", group="g", top=0.2) for rows in (frame, frame.head(200))
    )
    assert with_singles.summary.equals(without.summary)
    assert without.summary["precision"].min() > 0.8
