import numpy as np
import polars as pl
import pytest

import rankwise


def test_a_column_is_shown_although_a_correlated_one_takes_its_importance():
    rng = np.random.default_rng(0)
    is_north = rng.random(2000) < 0.5
    visits = rng.normal(size=2000) + 0.6 * is_north
    table = pl.DataFrame({"noise": rng.random(2000), "north": is_north, "visits": visits})
    ex = rankwise.explain(table, score=visits, top=200)
    found, is_top = ex.differences, visits >= np.sort(visits)[-200]
    assert found["column"].to_list() == ["visits", "north", "noise"]
    _, condition, top, rest, importance, p = found.row(1)
    assert condition == "north = true"
    assert (top, rest) == pytest.approx((is_north[is_top].mean(), is_north[~is_top].mean()))
    assert importance < 0.1
    assert p < 1e-4
    assert "north = true" in str(ex)


def test_random_rankings_rarely_have_a_significant_difference():
    tables = np.random.default_rng(0).normal(size=(20, 200, 6))
    least = [rankwise.explain(pl.DataFrame(one)).differences["p_adjusted"].min() for one in tables]
    assert sum(p <= 0.05 for p in least) <= 2


def test_a_difference_between_groups_is_not_significant():
    """The top is a far larger share of the small groups."""
    group = np.repeat(np.arange(40), [10, 100] * 20)
    table = pl.DataFrame({"group": group, "small": group % 2 == 0})
    score = np.random.default_rng(0).random(len(group))
    found = rankwise.explain(table, score=score, group="group", top=3).differences
    assert found.select("importance", "p_adjusted").row(0) == (0, 1)


def test_a_rare_category_is_never_named():
    table = pl.DataFrame({"name": ["Ada", "Ada", *["a", "b"] * 30]})
    assert "Ada" not in rankwise.explain(table, top=2).differences["condition"][0]


@pytest.mark.parametrize("as_text", [True, False])
def test_a_column_of_tags_is_described_by_its_most_telling_tag(as_text, tmp_path):
    rng = np.random.default_rng(0)
    tags = [rng.permutation(["red", "blue", "old", "new", "big"])[:2].tolist() for _ in range(300)]
    is_old = np.array(["old" in one for one in tags])
    score = rng.normal(size=300) + 2 * is_old
    cells = list(map(",".join, tags)) if as_text else tags
    table = pl.DataFrame({"tags": cells, "noise": rng.random(300)})
    ex, is_top = rankwise.explain(table, score=score, top=50), score >= np.sort(score)[-50]
    _, condition, top, rest, importance, p = ex.differences.row(0)
    assert (condition, importance) == ("tags contains old", None)
    assert (top, rest) == pytest.approx((is_old[is_top].mean(), is_old[~is_top].mean()))
    assert p < 1e-4
    assert "not in the drivers" in ex.to_html()
    rankwise.save(ex, tmp_path / "saved.json")
    assert rankwise.load(tmp_path / "saved.json").differences.equals(ex.differences)
    assert rankwise.explain(table, top=50).differences["p_adjusted"].min() > 0.05
