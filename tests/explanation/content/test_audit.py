import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise
from rankwise.explanation.content.audit import compare_shares
from rankwise.explanation.inputs import settings as limits
from rankwise.reading import opening


def applicants(n=3_000, gap=1.0, seed=0):
    """The score never reads `sex`, but `hours` depends on it."""
    rng = np.random.default_rng(seed)
    is_male, skill = rng.random(n) < 0.6, rng.normal(size=n)
    hours = rng.normal(size=n) + gap * is_male
    return pl.DataFrame(
        {
            "sex": np.where(is_male, "male", "female"),
            "age": rng.integers(18, 70, n),
            "office": rng.integers(0, 12, n),
            "hours": hours,
            "skill": skill,
            "score": hours + skill,
        }
    )


def audited(table, audit="sex", **options):
    return rankwise.explain(table, score="score", top=0.1, audit=audit, **options)


@pytest.mark.parametrize("group", [None, "office"])
def test_shares_are_those_of_the_top_and_the_proxy_is_named(group):
    table = applicants()
    ex = audited(table, exclude=["sex"], group=group)
    rows = table.with_columns(top=pl.int_range(pl.len()).is_in(ex.to_frame()["row"].implode()))
    counted = rows.group_by(group="sex").agg(n_rows=pl.len(), share=pl.col("top").mean())
    assert ex.audit.select("group", "n_rows", "share_in_top").rows() == counted.sort("group").rows()
    female, male = ex.audit.rows(named=True)
    assert female["ratio"] == pytest.approx(female["share_in_top"] / male["share_in_top"])
    assert female["ratio_low"] < female["ratio"] < female["ratio_high"] < male["ratio"] == 1
    assert ex.proxies.row(0) == ("hours", pytest.approx(1, abs=0.2))


@pytest.mark.parametrize("options", [{}, {"exclude": ["sex"]}, {"columns": ["hours"]}])
def test_an_audit_changes_no_rule(options):
    ours, plain = (audited(applicants(), name, **options) for name in ("sex", None))
    assert_frame_equal(ours.rules, plain.rules)
    assert (plain.audit, plain.proxies) == (None, None)


def test_without_a_clear_gap_no_column_is_blamed():
    ex = audited(applicants(gap=0))
    assert ex.audit["ratio_high"].min() >= 1
    assert ex.proxies.is_empty()
    assert "No group of sex is clearly" in str(ex)


def test_a_gap_that_no_column_carries_is_left_over():
    table = applicants(gap=0).with_columns(pl.col("score") + (pl.col("sex") == "male"))
    assert abs(audited(table, exclude=["sex"]).proxies["share_of_gap"].sum()) < 0.25


def test_gaps_are_a_group_and_rare_values_are_pooled(tmp_path):
    cells = ["secret", "private", "private", *[None] * 5, *applicants()["sex"][8:]]
    ex = audited(applicants().with_columns(sex=pl.Series(cells)), exclude=["sex"])
    assert ex.audit["group", "n_rows"].rows()[2:] == [("(missing)", 5), ("(other values)", 3)]
    rankwise.save(ex, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    assert_frame_equal(loaded.audit, ex.audit)
    assert_frame_equal(loaded.proxies, ex.proxies)
    assert "secret" not in json.dumps(ex.to_dict()) + ex.to_html(rows=0)


def test_numbers_are_cut_into_round_ranges_unless_they_are_codes():
    table = applicants()
    ranges = audited(table, "age").audit
    assert ranges["group"].to_list() == ["< 30", "[30, 40)", "[40, 60)", ">= 60"]
    assert ranges["n_rows"][1] == table["age"].is_between(30, 39).sum()
    assert audited(table, "office", categorical=["office"]).audit.height == 12


def test_rows_that_could_not_be_in_the_top_are_not_counted():
    score = pl.when(pl.col("office") == 0).then(1).when(pl.col("age") > 20).then("score")
    table = applicants().with_columns(score=score)
    expected = table.filter(pl.col("office") > 0)["score"].count()
    assert audited(table, group="office").audit["n_rows"].sum() == expected


@pytest.mark.parametrize(("name", "group"), [("sex", None), ("age", "office"), ("hours", None)])
def test_a_stream_counts_every_row(monkeypatch, name, group):
    table = applicants(6_000).with_columns(pl.when(pl.col("skill") < 2).then(name))
    held = audited(table, name, group=group, exclude=[name])
    monkeypatch.setattr(limits, "MAX_MIDDLE", 2_000)
    monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
    streamed = audited(table.lazy(), name, group=group, exclude=[name])
    assert "shares-estimated" in [note.code for note in streamed.notes]
    assert_frame_equal(streamed.audit, held.audit)
    assert streamed.proxies["column"].head(1).equals(held.proxies["column"].head(1))


@pytest.mark.parametrize(
    ("sizes", "rates"),
    [
        ([500, 500], [0.05, 0.05]),
        ([997, 3], [0.05, 0.05]),
        ([2000, 500, 100, 20, 5, 3], [0.1] * 6),
        ([3000] * 5, [0.1] * 5),
        ([500, 200], [0.1, 0.005]),
        ([900, 10], [0.05, 0.5]),
    ],
)
def test_the_intervals_cover_whichever_group_is_the_reference(sizes, rates):
    sizes, rates, rng = np.array(sizes), np.array(rates), np.random.default_rng(0)
    missed = []
    for _ in range(600):
        reference, (_, low, high) = compare_shares(rng.binomial(sizes, rates), sizes)
        true = rates / rates[reference]
        missed.append(not ((low <= true) & (true <= high)).all())
    assert np.mean(missed) < 0.065


def test_a_tiny_group_leads_only_if_luck_cannot_explain_it():
    sizes = np.array([1000, 1000, 4])
    assert compare_shares(np.array([100, 50, 2]), sizes)[0] == 0
    assert compare_shares(np.array([100, 50, 4]), sizes)[0] == 2


def test_a_column_that_cannot_be_audited_is_named():
    with pytest.raises(rankwise.InputError, match="gender"):
        audited(applicants(), "gender")
    with pytest.raises(rankwise.InputError, match="`audit` needs one plain value"):
        audited(applicants().with_columns(pl.struct("sex")))
