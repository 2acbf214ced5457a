import numpy as np
import polars as pl
import pytest
from scipy import stats

from rankwise.evaluation.folds import make_folds
from rankwise.evaluation.paired_test import compare, p_value


def compared(taus, n_folds):
    """The comparison of rankers, given each one's tau in each fold."""
    rows = [(name, 0.0, float(tau)) for name, values in taus.items() for tau in values]
    scores = pl.DataFrame(rows, ["ranker", "missing", "tau"], orient="row").fill_nan(None)
    means = scores.group_by("ranker", "missing", maintain_order=True).agg(mean=pl.mean("tau"))
    return compare(scores, means, n_folds)


def test_it_is_the_paired_t_test_with_the_variance_of_nadeau_and_bengio():
    a, b = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 30))
    t = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 30 / 9)
    assert p_value(a, b, 10) == pytest.approx(stats.t.sf(t, 29))
    assert p_value(a * 1e-200, b * 1e-200, 10) == pytest.approx(p_value(a, b, 10))


def test_every_ordered_pair_counts_in_the_correction():
    taus = np.random.default_rng(0).normal([[0.7], [0.8], [0.77]], 0.02, size=(3, 10))
    found = compared(dict(zip("abc", taus, strict=True)), 10)
    assert found["against"].to_list() == ["b"] * 3
    assert found["p_adjusted"][0] == pytest.approx(6 * p_value(-taus[0], -taus[1], 10))
    assert found["difference"].to_list() == pytest.approx(taus[1].mean() - taus.mean(axis=1))
    assert found["p_adjusted", "worse"].row(1) == (None, False)
    assert found["worse"][0]


@pytest.mark.parametrize("other", [[0.3, 0.6, 0.9], [0.1 + 0.2, 0.6, 0.9], [0.1, np.nan, np.nan]])
def test_equal_results_and_a_single_scored_fold_show_no_gap(other):
    found = compared({"a": [0.3, 0.6, 0.9], "b": other}, 3)
    assert found["p_adjusted"].drop_nulls().to_list() == [1]


def test_equal_learners_are_seldom_called_worse_though_a_plain_t_test_does_so_often():
    """Six nearest-mean classifiers each see a feature of their own, and all are equally good."""
    random, splits, alarms = np.random.default_rng(0), make_folds(100, 5, 10, None, 0), []
    tested = np.array([np.isin(np.arange(100), fold.test) for fold in splits])
    for _ in range(200):
        y = np.arange(100) % 2
        X = random.normal(size=(100, 6)) + y[:, None]
        low, high = ((w := ~tested & (y == c)) @ X / w.sum(axis=1)[:, None] for c in (0, 1))
        right = (np.abs(X - high[:, None]) < np.abs(X - low[:, None])) == y[:, None]
        taus = np.einsum("fr,frk->kf", tested / 10, right)
        others = np.delete(taus, best := taus.mean(axis=1).argmax(), axis=0)
        plain = stats.ttest_rel(others, taus[[best] * 5], axis=1).pvalue.min() < 0.05
        alarms.append((compared(dict(zip("abcdef", taus, strict=True)), 10)["worse"].any(), plain))
    ours, plain = np.mean(alarms, axis=0)
    assert ours <= 0.05
    assert plain > 0.8
