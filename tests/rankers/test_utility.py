"""The linear rankers, each against a slow twin that takes one preference at a time."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from rankwise import ConstraintRanker, InputError, LogLinearRanker
from rankwise.rankers.linear.utility_solvers import (
    BATCH_PENALTY,
    MAX_VISITS,
    SMOOTHING,
    solve_batch,
    solve_log_linear,
    solve_online,
)
from rankwise.rankers.training.preferences import Preferences
from tests.rankers.shared import RANKERS, problem


@pytest.fixture(params=range(6))
def case(request):
    X, Y = problem(25, labels=2 + request.param, missing=0.3, noise=1, seed=request.param)
    return np.column_stack([X, np.ones(25)]), Y // 1.5, np.linspace(0.3, 2, 25)


def pairs(y):
    return [(i, j) for i, j in permutations(range(len(y)), 2) if y[i] < y[j]]


def expanded(Z, Y, weights):
    """Each preference as one long vector, and its weight."""
    unit = np.eye(Y.shape[1])
    found = [(r, i, j) for r, y in enumerate(Y) for i, j in pairs(y)]
    vectors = [np.kron(unit[i] - unit[j], Z[r]) for r, i, j in found]
    return np.array(vectors), weights[[r for r, _, _ in found]]


def test_the_perceptron_equals_one_update_at_a_time(case):
    Z, Y, weights = case
    random, spent = np.random.RandomState(0), {}
    W, total = np.zeros((2, Y.shape[1], 4))
    for _ in range(30):
        before = dict(spent)
        for r in random.permutation([r for r, y in enumerate(Y) if pairs(y)]):
            for i, j in pairs(Y[r]):
                if spent.get((r, i, j), 0) < 4 and W[i] @ Z[r] <= W[j] @ Z[r] + 1e-12:
                    spent[r, i, j] = spent.get((r, i, j), 0) + 1
                    W[i] += weights[r] * Z[r]
                    W[j] -= weights[r] * Z[r]
            total += W
        if spent == before:
            break
    fast = solve_online(Z, Preferences.of(Y, weights), 4, 30, np.random.RandomState(0))
    assert_allclose(fast, total, atol=1e-8)


def test_the_passes_are_cut_only_if_they_would_make_too_many_visits():
    def passes(n_rows):
        X, Y = problem(n_rows, noise=1)
        used, fresh = np.random.RandomState(0), np.random.RandomState(0)
        solve_online(X, Preferences.of(Y, np.ones(n_rows)), 500, 8, used)
        following = used.permutation(n_rows)
        return [(fresh.permutation(n_rows) == following).all() for _ in range(9)].index(True)

    assert [passes(n_rows) for n_rows in (10_000, MAX_VISITS // 4)] == [8, 4]


def test_the_batch_form_equals_a_classifier_on_the_expanded_vectors(case):
    Z, Y, weights = case
    V, shares = expanded(*case)
    classifier = LogisticRegression(fit_intercept=False, tol=1e-10)
    twice = np.tile(shares, 2) * 0.5 / BATCH_PENALTY
    classifier.fit(np.vstack([V, -V]), np.repeat([1, 0], len(V)), twice)
    assert_allclose(solve_batch(Z, Preferences.of(Y, weights)).flat, classifier.coef_[0], atol=1e-3)


def test_boosting_equals_the_published_update_and_lowers_the_loss(case):
    Z, Y, weights = case
    scale = np.array([1, 1, 1, np.sqrt(3)])
    V, shares = expanded(Z * scale, Y, weights)
    w, losses = np.zeros(V.shape[1]), []
    for _ in range(20):
        pulls = shares * expit(-V @ w)
        up, down = pulls @ V.clip(0) + SMOOTHING, pulls @ (-V).clip(0) + SMOOTHING
        w += np.log(up / down) / (2 * np.abs(V).sum(axis=1).max())
        losses.append(shares @ np.logaddexp(0, -V @ w))
    assert_allclose(solve_log_linear(Z, Y, weights, 20), w.reshape(-1, 4) * scale, atol=1e-12)
    assert (np.diff(losses) < 0).all()


@pytest.mark.parametrize("name", ["pairwise", "perceptron", "batch", "loglinear"])
def test_probabilities_are_calibrated_on_new_rows(name):
    X, Y = problem(6000, noise=0.7)
    P = clone(RANKERS[name]).fit(X[:600], Y[:600]).predict_pairwise(X[600:])
    held = Y[600:, :, None] < Y[600:, None, :]
    for low in (0.5, 0.65, 0.8):
        band = (low < P) & (low + 0.15 >= P)
        assert held[band].mean() == pytest.approx(P[band].mean(), abs=0.04)


@pytest.mark.parametrize(
    "option", [{"solver": "batch"}, {"alpha": 2}, {"max_epochs": 2}, {"random_state": 1}]
)
def test_each_option_changes_the_result_and_nothing_else_does(option):
    first, again = (ConstraintRanker().fit(*problem()).coef_ for _ in range(2))
    assert (first == again).all()
    assert (first != ConstraintRanker(**option).fit(*problem()).coef_).any()


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        (ConstraintRanker("svm"), "solver='svm'"),
        (ConstraintRanker(alpha=0), "alpha=0"),
        (ConstraintRanker(max_epochs=1.5), "max_epochs=1.5"),
        (ConstraintRanker(random_state=-1), "random_state"),
        (LogLinearRanker(0), "n_rounds=0"),
    ],
)
def test_a_bad_option_is_named(ranker, message):
    with pytest.raises(InputError, match=message):
        ranker.fit(*problem())
