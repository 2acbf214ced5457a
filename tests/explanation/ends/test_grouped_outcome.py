import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import rankwise
from rankwise.explanation.ends.outcome import judge
from rankwise.explanation.inputs.target import Target
from rankwise.reading import opening


def judged(values, merit, groups, positive):
    target, none = Target("y", positive, values.astype(float), ()), np.zeros(0, int)
    return judge(target, merit.astype(float), none, none, None, pl.Series("g", groups))


@pytest.mark.parametrize("seed", range(5))
def test_the_auc_and_the_area_under_the_curve_count_pairs_inside_groups(seed):
    groups, merit, hits = np.random.default_rng(seed).integers(0, [[12], [4], [2]], (3, 60))
    pairs = (groups[:, None] == groups) & (hits[:, None] > hits)
    auc = (np.sign(merit[:, None] - merit)[pairs].mean() + 1) / 2
    outcome = judged(hits, merit, groups, "1")
    x, y = np.array(outcome.roc).T
    assert (outcome.auc, np.trapezoid(y, x)) == pytest.approx((auc, auc))
    assert (outcome.roc[0], outcome.roc[-1]) == ([0, 0], [1, 1])


def test_the_rank_correlation_is_the_mean_of_the_groups():
    groups, merit, values = np.random.default_rng(0).integers(0, [[5], [9], [9]], (3, 60))
    each = [spearmanr(merit[groups == g], values[groups == g]).statistic for g in range(5)]
    expected = np.average(each, weights=np.bincount(groups) - 1)
    assert judged(values, merit, groups, None).correlation == pytest.approx(expected)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_ranking_that_is_perfect_inside_each_group_has_an_auc_of_1(monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
        monkeypatch.setattr("rankwise.explanation.inputs.settings.MAX_MIDDLE", 100)
    group, place = np.divmod(np.arange(400), 10)
    columns = {"g": group, "s": place + 100 * group, "y": place > group // 5, "x": place % 3}
    ex = rankwise.explain(pl.LazyFrame(columns), score="s", target="y", group="g")
    assert ex.auc == 1
    assert not {"ranking-reversed", "no-better-than-chance"} & {note.code for note in ex.notes}
    assert "AUC 1.00 within each g" in " ".join(str(ex).split())
    assert "from the same g" in ex.to_html()


def test_a_target_that_is_constant_in_each_group_gets_a_warning():
    group = np.arange(200) // 5
    frame = pl.DataFrame({"g": group, "y": group < 20, "x": np.arange(200) % 3})
    ex = rankwise.explain(frame, target="y", rank=np.arange(200), group="g")
    assert "target-constant-in-groups" in [note.code for note in ex.notes]
