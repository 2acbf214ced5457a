"""Reliability is promised only as far as the training rows support it."""

import re
import warnings

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold

import rankwise
from rankwise import ConformalRanker, PairwiseRanker, RankwiseWarning
from tests.rankers.shared import RANKERS, problem


@pytest.fixture(params=["auto", "forest", "neighbors", "pairwise", "loglinear"])
def ranker(request):
    return clone(RANKERS[request.param])


def test_a_far_row_is_counted_and_unsure_also_after_saving(ranker, tmp_path):
    X, Y = problem()
    rankwise.save(ConformalRanker(ranker).fit(X, Y), tmp_path / "m", rows=True)
    model, rows = rankwise.load(tmp_path / "m"), [X[0], [0, 0, 100]]
    with pytest.warns(RankwiseWarning) as caught:
        found, (low, high) = model.predict_reliability(rows), model.predict_interval(rows)
    assert caught[0].message.note.code == "rows-outside-training"
    assert_allclose(found, [model.predict_reliability(X[:1])[0], 0], atol=1e-9)
    assert (low[1].max(), high[1].min()) == (1, 4)


@pytest.mark.parametrize("name", ["auto", "forest"])
def test_three_very_heavy_rows_do_not_decide_how_sure_a_ranker_is(name):
    X, Y = problem(2_600, labels=5, noise=1)
    weights = np.where(np.arange(600) < 3, 1e6, 1)
    ranker, new = clone(RANKERS[name]).fit(X[:600], Y[:600], weights), slice(600, None)
    assert ranker.predict_reliability(X[new]).mean() == pytest.approx(
        ranker.score(X[new], Y[new]), abs=0.06
    )
    chances = ranker.predict_best(X[new])
    right = chances.argmax(axis=1) == Y[new].argmin(axis=1)
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.06)


def test_a_far_combination_is_unsure_but_heavy_tails_are_ordinary():
    X, Y = problem(300)
    ranker = PairwiseRanker().fit(np.column_stack([X, X[:, 0] + 0.05 * X[::-1, 1]]), Y)
    with pytest.warns(RankwiseWarning):
        assert ranker.predict_reliability([[2, 0, 0, -2]])[0] < 0.05
    heavy = np.random.default_rng(0).standard_cauchy((5300, 5))
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        ranker.fit(heavy[:300], Y).predict(heavy[300:])
    n_far = sum(int(re.search(r"(\d+) of", str(warning.message))[1]) for warning in issued)
    assert n_far < 0.005 * len(heavy[300:])


def test_a_new_category_is_unsure_if_the_column_decides():
    X = pl.DataFrame({"town": ["a", "b"] * 30})
    ranker = rankwise.ForestRanker(10).fit(X, [[1, 2], [2, 1]] * 30)
    known, new = ranker.predict_reliability(pl.DataFrame({"town": ["a", "c"]}))
    assert known > 0.9 > 0.1 > new


def test_a_table_given_20_times_is_the_table_given_once(ranker):
    X, Y = problem(60, noise=1)
    once = ConformalRanker(ranker).fit(X, Y)
    many = ConformalRanker(ranker).fit(X.repeat(20, axis=0), Y.repeat(20, axis=0))
    assert_allclose(many.predict_reliability(X), once.predict_reliability(X))
    assert many.reach_ == pytest.approx(once.reach_)


def test_groups_keep_near_copies_from_inflating_reliability(ranker):
    rng, groups = np.random.default_rng(0), np.arange(240) // 6
    X = rng.normal(size=(80, 3))[groups] + rng.normal(0, 0.01, (240, 3))
    Y = rng.random((40, 4)).argsort(axis=1)[groups] + 1  # Nothing carries over to a new group.
    ranker.fit(X, Y, groups=groups)
    assert ranker.predict_reliability(rng.uniform(-1.5, 1.5, (100, 3))).mean() < 0.25


@pytest.mark.slow
@pytest.mark.parametrize("rest", [3, np.nan])
def test_reliability_matches_the_score_on_the_first_two_labels(ranker, rest):
    X, Y = problem(2400, labels=6, noise=0.7)
    X, Y = X.clip(-2.5, 2.5), np.where(Y <= 2, Y, rest)
    expected = ranker.fit(X[:600], Y[:600]).predict_reliability(X[600:]).mean()
    assert expected == pytest.approx(ranker.score(X[600:], Y[600:]), abs=0.08)


def test_weights_are_proportions_or_numbers_of_rows(ranker):
    (X, Y), weights = problem(60), np.tile([1, 2, 3], 20)
    weighted = clone(ranker).fit(X, Y, weights)
    if "n_jobs" in ranker.get_params():
        assert_allclose(
            ranker.fit(X, Y, 8 * weights).predict_pairwise(X), weighted.predict_pairwise(X)
        )
    else:
        ranker.fit(X.repeat(weights, axis=0), Y.repeat(weights, axis=0))
        assert_array_equal(ranker.predict(X), weighted.predict(X))


def test_a_search_routes_its_groups_to_the_ranker():
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(rankwise.MallowsNeighborsRanker(3), {}, cv=GroupKFold(2))
        search.fit(*problem(60), groups=np.arange(60) // 3)
    assert_array_equal(search.best_estimator_.groups_, np.arange(60) // 3)
