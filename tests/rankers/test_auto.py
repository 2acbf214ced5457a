from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import rankwise
from rankwise import AutoRanker
from rankwise.rankers.linear.learners import try_polynomial
from rankwise.rankers.linear.logistic import fit_rough_utilities, fit_utilities
from rankwise.rankers.linear.pair_losses import ListedPairs
from rankwise.rankers.training.holdout import TrainingSplits
from rankwise.rankers.training.preferences import Preferences, fit_weights, utility_weights
from tests.rankers.shared import problem


def steps(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 6))
    cell = (X[:, 0] * 5).astype(int) + 2 * (X[:, 1] > 0.5)
    return X, np.array([rng.permutation(4) + 1 for _ in range(7)])[cell]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0, 0.4]))
def test_both_solvers_reach_the_minimum_of_the_stated_loss(seed, m, missing):
    X, Y = problem(40, labels=m, missing=missing, noise=1, seed=seed)
    Z, held = np.c_[X, np.ones(40)], ListedPairs(Preferences.of(Y, np.ones(40)))

    def loss(flat):
        W = flat.reshape(4, m)
        U = Z @ W
        pairs = np.logaddexp(0, U[:, None, :] - U[:, :, None])[Y[:, :, None] < Y[:, None, :]]
        return pairs.sum() + 0.25 * (W[:-1] ** 2).sum() + 0.005 * (W[-1] ** 2).sum()

    least, start = minimize(loss, np.zeros(4 * m)).fun, np.zeros((4, m))
    assert loss(fit_utilities(Z, held, start, 0.5, adapt=False)[0]) == pytest.approx(
        least, abs=0.01
    )
    assert loss(fit_rough_utilities(Z, held, start, 0.5)) == pytest.approx(least, abs=0.05)


def test_the_loss_is_the_weighted_sum_over_pairs_in_long_and_short_runs_of_one_weight():
    X, Y = problem(400, labels=5, noise=1)
    pairs = Preferences.of(Y, np.r_[np.ones(350), np.linspace(0.1, 3, 50)])
    W = np.random.default_rng(0).normal(size=(X.shape[1], 5))
    expected = pairs.weights @ np.logaddexp(0, -pairs.margins(X @ W))
    assert ListedPairs(pairs).loss(X @ W)[0] == pytest.approx(expected, rel=1e-10)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_blend_is_the_best_with_no_negative_weight(seed):
    rng = np.random.default_rng(seed)
    margins = rng.normal(rng.uniform(-0.5, 1, 3), 1.5, (200, 3))

    def loss(w):
        return np.logaddexp(0, -margins @ w).sum() + ((w - 1 / 3) ** 2).sum()

    found = fit_weights(margins, np.ones(200))
    assert found.min() >= -1e-12
    assert loss(found) <= minimize(loss, np.ones(3), bounds=[(0, None)] * 3).fun + 1e-3


def test_the_weights_follow_the_shape_of_the_truth():
    smooth = AutoRanker().fit(*problem(400, noise=0.02)).weights_
    stepped = AutoRanker().fit(*steps(400)).weights_
    assert sum(smooth.values()) == pytest.approx(1)
    assert smooth["forest"] + smooth["boosting"] < 0.3
    assert stepped["forest"] + stepped["boosting"] > 0.7


def test_it_is_about_as_good_as_the_right_learner_on_150_rows():
    for make, right in [(problem, rankwise.PairwiseRanker()), (steps, rankwise.ForestRanker())]:
        X, Y = make(1150)
        auto, best = (
            r.fit(X[:150], Y[:150]).score(X[150:], Y[150:]) for r in (AutoRanker(), right)
        )
        assert auto > best - 0.015


def test_noise_gets_probabilities_near_a_half():
    rng = np.random.default_rng(0)
    ranker = AutoRanker().fit(rng.random((150, 10)), rankwise.from_scores(-rng.random((150, 4))))
    assert np.abs(ranker.predict_pairwise(rng.random((200, 10))) - 0.5).mean() < 0.05


@pytest.mark.parametrize("n_rows", [300, 5_200])
def test_it_is_the_same_on_any_threads_and_saved_whole(n_rows, tmp_path):
    X = np.random.default_rng(0).random((n_rows + 200, 6))
    Y = rankwise.from_scores((X > 0.5) @ np.random.default_rng(1).normal(size=(6, 4)) + X[:, :4])
    one, three = (AutoRanker(n_jobs=n).fit(X[:n_rows], Y[:n_rows]) for n in (1, 3))
    rankwise.save(one, tmp_path / "model")
    assert one.weights_["boosting"] > 0
    assert one.score(X[n_rows:], Y[n_rows:]) > 0.85
    for other in (three, rankwise.load(tmp_path / "model")):
        assert np.array_equal(other.predict_pairwise(X), one.predict_pairwise(X))


def test_a_learner_with_no_weight_is_not_kept():
    X, Y = problem(1_000, noise=0.5)
    ranker = AutoRanker().fit(X, Y)
    kept = {"forest": hasattr(ranker, "woods_"), "boosting": hasattr(ranker, "boosted_")}
    assert kept == {name: ranker.weights_[name] > 0 for name in kept}
    assert not all(kept.values())


@pytest.mark.parametrize("n_rows", [8_000, 12_000])
def test_a_learner_that_is_tried_on_a_sample_is_finished_on_the_other_rows(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    Y = rankwise.from_scores(np.c_[X[:, 0] ** 2, X[:, 1]] + rng.gumbel(size=X.shape))
    trial = try_polynomial(TrainingSplits(X, Y, np.ones(n_rows), [np.arange(1_000)]), 2)
    model, held_out = trial.finish()

    def error(odds, first_row):
        terms, exact = np.c_[X, X**2], LogisticRegression(C=1e6, tol=1e-8)
        exact.fit(terms[first_row:], Y[first_row:, 0] == 1)
        return np.abs(odds - exact.decision_function(terms[:1_000])).mean()

    assert error(held_out @ [1, -1], 1_000) < 0.01 < error(trial.held_out @ [1, -1], 1_000) < 0.2
    assert error(model.log_odds(X[:1_000])[:, 0, 1], 0 if n_rows < 10_000 else 1_000) < 0.01


def test_a_sentinel_value_does_not_flatten_its_feature():
    X = np.random.default_rng(0).random((200, 1))
    Y = np.where(X > 0.5, [1, 2, 3], [3, 2, 1])
    X[0] = -999_999_999
    assert AutoRanker().fit(X[:150], Y[:150]).score(X[150:], Y[150:]) > 0.9


def test_far_more_features_than_rows():
    X, Y = problem(80, noise=0)
    wide = np.repeat(X, 400, axis=1) + np.random.default_rng(0).normal(size=(80, 1200))
    assert AutoRanker().fit(wide[:50], Y[:50]).score(wide[50:], Y[50:]) > 0.8


def test_the_kernel_learns_from_features_of_many_magnitudes_among_noise():
    X = np.random.default_rng(0).normal(size=(700, 10))
    Y = rankwise.from_scores(np.c_[X[:, 0] * X[:, 1], X[:, 0], -X[:, 1]])
    skewed = np.exp(4 * X)
    ranker = AutoRanker().fit(skewed[:300], Y[:300])
    assert ranker.woods_.relevance()[:2].min() > ranker.woods_.relevance()[2:].max()
    odds = ranker.kernel_.log_odds(ranker.quantiles_(skewed[300:]))
    assert (odds[Y[300:, :, None] < Y[300:, None, :]] > 0).mean() > 0.85


def test_on_random_orders_the_curvature_equals_the_variance_of_the_gradient():
    orders = np.array(list(permutations(range(5))), float)
    pairs = Preferences.of(orders, utility_weights(orders, np.ones(len(orders))))
    signs = (pairs.winners == 0) * 1.0 - (pairs.losers == 0)
    gradients = np.bincount(pairs.rows, pairs.weights * signs / 2)
    assert (gradients**2).sum() == pytest.approx(pairs.weights @ signs**2 / 4)
