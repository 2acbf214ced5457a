"""A tie is shared evenly, in `predict_best` and in `predict_pairwise`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rankwise
from tests.rankers.shared import RANKERS, problem

ALL = {name: RANKERS[name] for name in ("auto", "forest", "neighbors", "pairwise", "loglinear")}
ALL["scores"] = rankwise.ScoreRanker("low", n_estimators=30)


@pytest.fixture(params=ALL)
def ranker(request):
    return clone(ALL[request.param])


def test_a_label_that_mostly_ties_and_seldom_wins_has_nearly_half(ranker):
    X = np.random.default_rng(0).random((600, 2))
    Y = np.array([[1, 1]] * 15 + [[2, 1]] * 4 + [[1, 2]])[np.arange(600) % 20]
    ranker.fit(X, Y)
    new = np.random.default_rng(1).random((300, 2))
    assert ranker.predict_best(new)[:, 0].mean() == pytest.approx(0.425, abs=0.04)
    assert ranker.predict_pairwise(new)[:, 0, 1].mean() == pytest.approx(0.425, abs=0.04)
    assert ranker.predict_reliability(new).mean() > 0.4  # Tau leaves the ties out: it is 0.6.


def test_each_pair_holds_on_top_k_lists_also_after_saving(ranker, tmp_path):
    X, Y = problem(2400, labels=5, noise=0.7)
    X, Y = X.clip(-2.5, 2.5), np.minimum(Y, 3)
    rankwise.save(ranker.fit(X[:900], Y[:900]), tmp_path / "m", rows=True)
    pairwise = ranker.predict_pairwise(X[900:])
    shared = (1 + np.sign(Y[900:, None, :] - Y[900:, :, None])) / 2
    assert_allclose(pairwise.mean(axis=0), shared.mean(axis=0), atol=0.05)
    assert_allclose(pairwise + pairwise.transpose(0, 2, 1), 1)
    assert_array_equal(rankwise.load(tmp_path / "m").predict_pairwise(X[900:]), pairwise)


def test_a_label_that_is_left_out_is_unknown_and_not_tied():
    X = np.random.default_rng(0).random((300, 2))
    Y = np.array([[1, 2, np.nan], [1, np.nan, 2], [1, 2, 2]] * 100)
    ranker = rankwise.PairwiseRanker().fit(X, Y)
    assert_allclose(ranker.predict_pairwise(X).mean(axis=0)[[0, 1], 2], [1, 0.5], atol=0.03)


def test_a_sample_of_many_pairs_shows_how_often_labels_tie():
    X, Y = problem(160, labels=120, noise=0.5)
    Y = np.minimum(Y, 11)
    P = rankwise.PairwiseRanker().fit(X[:100], Y[:100]).predict_pairwise(X[100:])
    outcomes = (1 + np.sign(Y[100:, None, :] - Y[100:, :, None])) / 2
    assert (P - 0.5)[P > 0.5].mean() == pytest.approx((outcomes - 0.5)[P > 0.5].mean(), abs=0.02)
