from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rankwise
from rankwise import InputError, MallowsNeighborsRanker, PairwiseRanker
from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankings.kemeny.search import kemeny_positions
from tests.rankers.shared import RANKERS, problem


def before(positions):
    return positions[..., :, None] < positions[..., None, :]


def drawn(seed, m):
    """Probabilities in eighths, so that many are even odds or exactly on a threshold."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.choice([-4, -3, -1, 0, 0, 1, 2, 3, 3, 4, 4, 4], (8, m, m)), 1) / 8
    shuffled = rng.permutation(m)
    P = (0.5 + upper - upper.transpose(0, 2, 1))[:, shuffled][:, :, shuffled]
    return Forecast(P, rng.random((8, m)).argsort(axis=1) + 1)


@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0.5, 0.6, 0.75, 0.875, 1]))
def test_tiers_order_as_many_pairs_as_the_best_of_all_weak_orders(seed, m, confidence):
    forecast = drawn(seed, m)
    weak_orders = before(np.array(list(product(range(m), repeat=m))))
    for P, tiers in zip(forecast.pairwise, forecast.tiers(confidence), strict=True):
        valid = ~(weak_orders & (confidence > P)).any(axis=(1, 2))
        assert (P[before(tiers)] >= confidence).all()
        assert before(tiers).sum() == weak_orders[valid].sum(axis=(1, 2)).max()
        assert_array_equal(tiers, rankwise.from_scores(-tiers))


@given(st.integers(0, 10**6), st.integers(2, 8))
def test_more_confidence_only_merges_the_tiers_of_a_kemeny_order(seed, m):
    P = drawn(seed, m).pairwise
    forecast = Forecast(P, kemeny_positions(P)[0])
    ordered = [before(forecast.tiers(confidence)) for confidence in (0.5, 0.6, 0.8, 1)]
    assert (np.diff(np.array(ordered, dtype=int), axis=0) <= 0).all()
    assert (ordered[1] <= before(forecast.positions)).all()


def test_the_prediction_settles_even_odds_and_a_cycle_is_a_tie():
    even = Forecast(np.full((1, 3, 3), 0.5), np.array([[3, 1, 2]]))
    assert (even.tiers(0.5).tolist(), even.tiers(0.51).tolist()) == ([[3, 1, 2]], [[1, 1, 1]])
    cycle = np.array([[[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]]])
    assert Forecast(cycle, even.positions).tiers(0.5).tolist() == [[1, 1, 1]]


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_reliability_is_the_mean_tau_under_any_distribution_of_rankings(seed, m):
    rng = np.random.default_rng(seed)
    rankings = np.array(list(permutations(range(1, m + 1))))
    chances, predicted = rng.dirichlet(np.full(len(rankings), 0.3)), rng.choice(rankings)
    P = np.tensordot(chances, before(rankings), 1) + np.eye(m) / 2
    taus = rankwise.kendall_tau(rankings, np.tile(predicted, (len(rankings), 1)), average=False)
    assert Forecast(P[None], predicted[None]).reliability() == pytest.approx([chances @ taus])


@pytest.mark.parametrize("name", RANKERS)
def test_every_ranker_answers_from_its_own_probabilities_and_prediction(name):
    X, Y = problem(labels=5, missing=0.3, noise=1)
    ranker = clone(RANKERS[name]).fit(X, Y)
    forecast = Forecast(ranker.predict_pairwise(X), ranker.predict(X))
    assert_allclose(ranker.predict_reliability(X), forecast.reliability(), atol=1e-6)
    assert_array_equal(ranker.predict_tiers(X), forecast.tiers(0.8))
    assert_array_equal(ranker.predict_tiers(X, 0.6), forecast.tiers(0.6))


@pytest.mark.parametrize(("k", "missing"), [(1, 0), (3, 0.5), (40, 0)])
def test_the_neighbours_promise_what_they_deliver(k, missing):
    X, Y = problem(4000, noise=1)
    ranker = MallowsNeighborsRanker(k).fit(X[:2000], rankwise.delete_labels(Y[:2000], missing, 0))
    promised = ranker.predict_reliability(X[2000:]).mean()
    assert promised == pytest.approx(ranker.score(X[2000:], Y[2000:]), abs=0.05)


def test_the_neighbours_calibrate_again_after_another_fit():
    noisy, clean = problem(noise=5), problem(noise=0)
    ranker = MallowsNeighborsRanker(3)
    ranker.fit(*noisy).predict_pairwise(noisy[0])
    fresh = clone(ranker).fit(*clean).predict_pairwise(clean[0])
    assert_array_equal(ranker.fit(*clean).predict_pairwise(clean[0]), fresh)


@pytest.mark.parametrize("confidence", [0.49, 80, np.nan, "high", None])
def test_a_confidence_out_of_range_is_named(confidence):
    X, Y = problem()
    with pytest.raises(InputError, match=r"`confidence=.*from 0\.5 to 1"):
        PairwiseRanker().fit(X, Y).predict_tiers(X, confidence)
