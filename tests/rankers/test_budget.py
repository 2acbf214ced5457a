"""`choose` and `predict_within`, and how far `ScoreRanker` leaves the single best label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import rankwise
from rankwise import InputError
from tests.storage.released_files import FORMAT_1, ROWS

pytestmark = pytest.mark.filterwarnings("ignore:Far outside")

COSTS = np.array([1, 4, 20])


def fitted(X, S, **given):
    return rankwise.ScoreRanker(n_estimators=60, n_jobs=1).fit(X, S, **given)


def problem(n, seed, signal=1.0):
    """Whether each of three labels solves a row. The dearer ones cope better with hard rows."""
    random = np.random.default_rng(seed)
    X = random.random((n, 2))
    chances = 0.95 - (0.5 + signal * (X[:, :1] - 0.5)) * [0.9, 0.5, 0.1]
    return X, (random.random((n, 3)) < chances).astype(float)


def chosen(ranker, X, budget):
    return np.searchsorted(ranker.label_names_, ranker.choose(X, costs=COSTS, budget=budget))


@pytest.fixture(scope="module")
def ranker():
    return fitted(*problem(3000, 0))


@pytest.mark.parametrize("budget", [1, 3, 8, 14])
def test_it_spends_the_budget_and_beats_the_best_random_mix(ranker, budget):
    X, S = problem(6000, 1)
    picks = chosen(ranker, X, budget)
    spent = COSTS[picks].mean()
    assert spent == pytest.approx(budget, rel=0.05)
    mix = linprog(-S.mean(axis=0), [COSTS], [spent], [[1, 1, 1]], [1])
    assert S[np.arange(len(S)), picks].mean() >= -mix.fun - 1e-9


def test_a_constant_prediction_meets_the_budget_by_mixing():
    X = np.random.default_rng(0).random((8000, 2))
    ranker = fitted(X[:3000], np.tile([0.2, 0.6, 0.9], (3000, 1)))
    assert COSTS[chosen(ranker, X[3000:], 10)].mean() == pytest.approx(10, rel=0.05)


def test_a_few_kinds_of_row_never_overspend():
    X, S = problem(2000, 0)
    ranker = fitted(X := (X[:, :1] * 4).round(), S)
    assert all(COSTS[chosen(ranker, X, budget)].mean() <= budget for budget in range(1, 20, 2))


def test_a_choice_depends_neither_on_its_batch_nor_on_saving(ranker, tmp_path):
    X, _ = problem(20, 1)
    rankwise.save(ranker, tmp_path / "model")
    loaded = rankwise.load(tmp_path / "model")
    assert_array_equal(chosen(ranker, X, 6), [chosen(loaded, [row], 6)[0] for row in X])
    assert_array_equal(ranker.predict_within(X), loaded.predict_within(X))


@pytest.mark.parametrize("budget", [None, 20, np.inf])
def test_without_a_limit_it_takes_the_first_label(ranker, budget):
    X, _ = problem(200, 1)
    assert_array_equal(chosen(ranker, X, budget), ranker.predict(X).argmin(axis=1))


@pytest.mark.parametrize(
    ("costs", "budget", "message"),
    [
        ({"L1": 1, "L2": 2}, 2, "lacks 'L3'"),
        ({"L1": 1, "L2": 2, "l3": 3}, 2, "names 'l3'"),
        ([1, 2], 2, "a number for each"),
        ([1, -2, 3], 2, "-2 for 'L2'"),
        ([1, 2, 3], 0.5, "at least 1"),
        ([1, 2, 3], np.nan, "at least 1"),
        (None, 2, "needs `costs`"),
    ],
)
def test_bad_costs_and_budgets_are_named(ranker, costs, budget, message):
    with pytest.raises(InputError, match=message):
        ranker.choose([[0.5, 0.5]], costs=costs, budget=budget)


def test_a_model_of_an_earlier_release_must_be_fitted_again():
    old = rankwise.load(FORMAT_1.parent / "format_2" / "scores.rankwise")
    with pytest.raises(InputError, match="Fit it again"):
        old.choose(ROWS, costs=[1] * len(old.label_names_), budget=1)
    with pytest.raises(InputError, match="Fit it again"):
        old.predict_within(ROWS)


@pytest.mark.parametrize("untried", [0, 0.3])
def test_the_chances_of_being_best_or_tied_hold_for_each_label(untried):
    (X, S), (new, truth) = problem(3000, 0), problem(6000, 1)
    S[np.random.default_rng(2).random(S.shape) < untried] = np.nan
    ranker = fitted(X, S)
    errors = ranker.predict_within(new) - (truth == truth.max(axis=1, keepdims=True))
    for half in (new[:, 0] < 0.5, new[:, 0] >= 0.5):
        assert_allclose(errors[half].mean(axis=0), 0, atol=0.04)
    assert ranker.predict_within(new, tolerance=1).min() > 0.99


def test_with_nothing_to_learn_it_takes_the_single_best_label():
    random, groups = np.random.default_rng(0), np.arange(12).repeat(20)
    S = [0, 0.3, 0.6] + random.normal(size=(12, 3))[groups] + random.normal(size=(240, 3))
    ranker = fitted(random.random((12, 3))[groups], S, groups=groups)
    assert set(ranker.choose(random.random((100, 3)))) == {f"L{S.mean(axis=0).argmax() + 1}"}
