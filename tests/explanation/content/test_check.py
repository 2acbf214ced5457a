from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise

FIGURES = ("share", "precision", "coverage", "outcome_rate")


def month(seed, n=2_000, effect=2.0):
    rng = np.random.default_rng(seed)
    plan, tenure = rng.choice(["gold", "basic", "free"], n), rng.integers(0, 60, n)
    risk = effect * (plan == "free") - tenure / 20 + rng.normal(0, 0.3, n)
    left = np.where(risk + rng.normal(size=n) > 0, "Yes", "No")
    table = {"plan": plan, "tenure": tenure, "shop": rng.integers(0, 20, n)}
    return pl.DataFrame(table | {"risk": risk.round(2), "left": left})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "saved"
    rankwise.save(rankwise.explain(month(0), score="risk", target="left", top=0.1), path)
    return rankwise.load(path)


@pytest.mark.parametrize(
    "options",
    [
        {"score": "risk"},
        {"rank": "risk", "top": 150, "bottom": 0.2},
        {"score": "risk", "group": "shop", "top": 8},
        {"score": "risk", "group": "shop", "top": 0.1},
        {"score": "risk", "bottom": "rest"},
        {"score": "risk", "target": "tenure"},
    ],
)
def test_the_first_table_gives_its_own_figures_again(options):
    table = month(0).with_columns(pl.when(pl.col("tenure") != 7).then("risk"))
    ex = rankwise.explain(table, **{"target": "left"} | options)
    found = ex.check(table.reverse())
    assert found["rule"].to_list() == [*ex.summary["rule"], "all rules together"]
    assert found["end"].to_list() == [*ex.summary["end"], "top"]
    for name in FIGURES:
        assert found[f"{name}_now"].to_list() == pytest.approx(found[f"{name}_before"].to_list())
    assert found["change"].count() == 0


def test_new_figures_are_counted_on_the_new_rows(saved):
    new = month(1, 1_000).with_columns(pl.col("risk").rank("ordinal"))
    new = new.with_columns(pl.when(pl.col("shop") < 10).then("left"))
    of_top = saved.summary.filter(end="top")["rule"].to_list()
    meeting = new.filter(saved.apply(new).select(pl.any_horizontal(of_top)).to_series())
    in_top = meeting["risk"] > 1_000 - round(saved.n_top / 2)
    assert saved.check(new).select(f"{name}_now" for name in FIGURES).row(-1) == pytest.approx(
        (
            meeting.height / 1_000,
            in_top.mean(),
            in_top.sum() / round(saved.n_top / 2),
            (meeting["left"] == "Yes").mean(),
        )
    )


def test_chance_is_rarely_called_a_change_and_a_real_change_is(saved):
    alarms = [saved.check(month(seed, 300))["change"].count() > 0 for seed in range(1, 41)]
    assert sum(alarms) <= 3
    change = saved.check(month(1, effect=0))["change"][-1]
    assert change == "precision fell, coverage fell, outcome rate fell"


def test_without_score_or_target_only_shares_are_compared(saved):
    found = saved.check(month(1).drop("risk").with_columns(left=None))
    assert found.columns == ["end", "rule", "share_before", "share_now", "change"]


def test_a_score_can_be_given_as_a_column_or_an_array(saved):
    first, new = month(0), month(1)
    ex = rankwise.explain(first.drop("risk"), score=first["risk"], target="left", top=0.1)
    assert "precision_now" not in ex.check(new).columns
    for given in ({"score": "RISK"}, {"score": new["risk"].to_numpy()}, {"rank": -new["risk"]}):
        assert_frame_equal(ex.check(new, **given), saved.check(new))


def test_files_spelled_in_another_way_give_the_same_figures(saved, tmp_path):
    new = month(1).with_columns(pl.when(pl.col("shop") < 10).then("left"))
    messy = new.with_columns(pl.col("plan", "left").str.to_uppercase().fill_null("NA"))
    for k, part in enumerate(messy.rename(str.title).iter_slices(1_000)):
        part.write_csv(tmp_path / f"{k}.csv", separator=";", decimal_comma=True)
    with pytest.warns(rankwise.RankwiseWarning, match="letter case"):
        assert_frame_equal(saved.check(tmp_path / "*.csv"), saved.check(new.lazy()))


def test_a_renamed_outcome_is_not_taken_for_a_fall(saved):
    with pytest.warns(rankwise.RankwiseWarning, match="No row has left = Yes"):
        found = saved.check(month(1).with_columns(pl.col("left").replace("Yes", "Gone")))
    assert "outcome_rate_now" not in found.columns


@pytest.mark.parametrize("name", ["plan", "shop"])
def test_a_missing_column_is_named(name):
    ex = rankwise.explain(month(0), score="risk", group="shop")
    with pytest.raises(rankwise.InputError, match=f"'{name}', but the columns are"):
        ex.check(month(1).drop(name))


def test_an_older_file_is_checked_by_its_own_score_column():
    ex = rankwise.load(Path(__file__).parents[2] / "storage/format_2/explanation_warning.rankwise")
    ages = range(20, 80)
    found = ex.check(pl.DataFrame({"age": ages, "risk": list(map(str, ages))})).row(-1, named=True)
    assert (found["share_now"], found["precision_now"]) == pytest.approx((20 / 60, 12 / 20))
    assert (found["coverage_now"], found["coverage_expected"]) == (1, None)


def test_a_third_outcome_is_not_counted_as_negative_in_silence(saved):
    left = pl.when(pl.col("shop") < 10).then("left").otherwise(pl.lit("pending"))
    with pytest.warns(rankwise.RankwiseWarning, match="pending.*leave those cells empty"):
        saved.check(month(1).with_columns(left))
