"""`predict_best` and `predict_shortlist`."""

import pickle
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import rankwise
from rankwise import InputError, PairwiseRanker, RankwiseWarning
from rankwise.rankers.uncertainty.best_label import BestCalibration
from rankwise.rankers.uncertainty.forecast import Forecast
from tests.rankers.shared import RANKERS, problem, table


class NearestRow(rankwise.Ranker):
    """It is sure of everything, and always right on its own training rows."""

    def _fit(self, X, Y, weights):
        self.X_, self.Y_ = X, Y

    def _pairwise(self, X):
        Y = self.Y_[((X[:, None] - self.X_) ** 2).sum(axis=2).argmin(axis=1)]
        return 0.5 + 0.5 * np.nan_to_num(np.sign(Y[:, None, :] - Y[:, :, None]))


ALL = RANKERS | {
    "scores": rankwise.ScoreRanker("low", n_estimators=30),
    "conformal": rankwise.ConformalRanker(PairwiseRanker()),
    "own": NearestRow(),
}
del ALL["perceptron"]  # It is slow on noise, and shares all this code with "batch".


@pytest.fixture(params=ALL)
def ranker(request):
    return clone(ALL[request.param])


def assert_calibrated(ranker, X, Y, gap=0.04):
    is_best, chances = Y.min(axis=1, keepdims=True) == Y, ranker.predict_best(X)
    shares = is_best / is_best.sum(axis=1, keepdims=True)
    assert_allclose(chances.mean(axis=0), shares.mean(axis=0), atol=0.05)
    hits = shares[np.arange(len(X)), chances.argmax(axis=1)]
    assert chances.max(axis=1).mean() == pytest.approx(hits.mean(), abs=gap)
    assert 0.88 <= (ranker.predict_shortlist(X) & is_best).any(axis=1).mean() <= 0.98


def test_the_probability_and_the_coverage_hold_on_new_rows_with_ties(ranker):
    X, Y = problem(3000, labels=6, noise=0.8)
    Y[np.random.default_rng(1).random(len(Y)) < 0.2] = 1  # Every label ties for first.
    assert_calibrated(ranker.fit(X[:900], Y[:900]), X[900:], Y[900:])


@pytest.mark.parametrize("name", ["forest", "pairwise"])
def test_they_hold_for_whole_rankings_after_training_on_incomplete_ones(name):
    X, Y = problem(5000, labels=6, noise=0.8)
    ranker = clone(ALL[name]).fit(X[:2000], rankwise.delete_labels(Y[:2000], 0.4, 0))
    assert_calibrated(ranker, X[2000:], Y[2000:], gap=0.05)


@pytest.mark.parametrize("name", ["forest", "pairwise"])
def test_they_hold_when_the_known_labels_may_all_tie_behind_an_unknown_winner(name):
    X, Y = problem(6000, labels=6, noise=0.8)
    Y = np.minimum(Y, 2)
    ranker = clone(ALL[name]).fit(X[:3000], rankwise.delete_labels(Y[:3000], 0.5, 0))
    assert_calibrated(ranker, X[3000:], Y[3000:], gap=0.06 if name == "forest" else 0.04)


def test_they_hold_for_a_new_group():
    X, Y = problem(2500, labels=6, noise=0.8)
    near_copies = X[:500].repeat(2, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (1000, 3))
    ranker = NearestRow().fit(near_copies, Y[:500].repeat(2, axis=0), groups=np.arange(1000) // 2)
    assert_calibrated(ranker, X[500:], Y[500:])


def test_the_likeliest_winner_need_not_be_the_safest_choice():
    X = np.random.default_rng(0).random((400, 1))
    seconds = np.column_stack([np.where(np.arange(400) % 10 < 3, 600, 1), np.full(400, 2)])
    ranker = rankwise.ScoreRanker("low", n_estimators=30).fit(X, seconds)
    assert (ranker.predict(X) == [2, 1]).mean() > 0.9
    assert ranker.predict_best(X)[:, 0].mean() == pytest.approx(0.7, abs=0.05)


def test_heavy_rows_count_more():
    X, Y = np.arange(400.0)[:, None] // 2, np.array([[1, 2], [2, 1]] * 200)
    chances = PairwiseRanker().fit(X, Y, [1, 4] * 200).predict_best(X)
    assert_allclose(chances[:, 1], 0.8, atol=0.04)


def test_shortlists_are_nested_and_start_with_the_most_probable_label(ranker):
    X, Y = problem(150, labels=5, noise=0.5, missing=0.1)
    chances = ranker.fit(X, Y).predict_best(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert np.mean(chances.argmax(axis=1) == ranker.predict(X).argmin(axis=1)) > 0.85
    shorter = chances == chances.max(axis=1, keepdims=True)
    for confidence in (0.01, 0.5, 0.9, 0.99, 1):
        listed = ranker.predict_shortlist(X, confidence)
        assert (listed >= shorter).all()
        assert (np.where(listed, chances, 1).min(axis=1) >= (chances * ~listed).max(axis=1)).all()
        shorter = listed
    assert shorter.all()
    assert_allclose(ranker.predict_best(X[7:8]), chances[7:8], atol=1e-6)


def test_without_calibration_they_are_those_of_a_plackett_luce_model():
    utilities = np.array([0.3, 1.5, -1, 0.9])
    worths, first = np.exp(utilities), np.zeros(4)
    for order in map(list, permutations(range(4))):
        first[order[0]] += np.prod(worths[order] / worths[order][::-1].cumsum()[::-1])
    forecast = Forecast(expit(utilities[:, None] - utilities)[None], np.array([[3, 1, 4, 2]]))
    plain = BestCalibration.default(4)
    assert_allclose(plain.probabilities(forecast), [first], atol=1e-6)
    assert_allclose(plain.shares(forecast.pairwise), [softmax(utilities)])
    assert plain.shortlist(forecast, 0.9).tolist() == [[True, True, False, True]]


def test_a_far_row_has_equal_chances_and_a_full_shortlist(ranker):
    ranker.fit(*problem(80))
    with pytest.warns(RankwiseWarning):
        chances, listed = (
            ranker.predict_best([[1e6, 0, 0]]),
            ranker.predict_shortlist([[1e6, 0, 0]]),
        )
    assert_allclose(chances, 0.25)
    assert listed.all()


@pytest.mark.parametrize(
    "Y", [[[2, 1, 3]], [[1, 1, 1]] * 12, np.where(np.eye(3), 1, np.nan).repeat(4, 0)]
)
@pytest.mark.filterwarnings("ignore:No training row compares")
def test_rows_that_teach_little_still_give_probabilities(ranker, Y):
    X = np.arange(len(Y))[:, None]
    assert_allclose(ranker.fit(X, Y).predict_best(X).sum(axis=1), 1)
    assert ranker.predict_shortlist(X).any(axis=1).all()


def test_predicting_the_best_changes_nothing_in_the_ranker(ranker):
    X, Y = problem(60)
    before = pickle.dumps(ranker.fit(X, Y))
    attributes = dict(vars(ranker))
    chances = ranker.predict_best(X)
    assert vars(ranker).keys() == attributes.keys()
    assert all(value is attributes[name] for name, value in vars(ranker).items())
    assert_array_equal(pickle.loads(before).predict_best(X), chances)


def test_the_calibration_sees_the_fit_and_nothing_later_and_keeps_no_row():
    X, Y = problem(60)
    expected = PairwiseRanker().fit(X, Y).predict_best(X)
    given = X.copy()
    ranker = PairwiseRanker().fit(*problem(60, seed=1)).fit(given, Y).set_params(estimator="none")
    given[:] = 0
    assert X[7].tobytes() not in pickle.dumps(ranker)
    assert_array_equal(ranker.predict_best(X), expected)


def test_an_estimator_that_needs_all_the_rows_still_fits():
    X, Y = problem(12, noise=3)
    ranker = PairwiseRanker(KNeighborsClassifier(11)).fit(X, Y)
    assert_allclose(ranker.predict_best(X).sum(axis=1), 1)


def test_the_folds_leave_a_parameter_that_a_subclass_trains_as_the_whole_fit_left_it():
    class TrainsItsParameter(NearestRow):
        def __init__(self, scaler):
            self.scaler = scaler

        def _fit(self, X, Y, weights):
            self.scaler_ = self.scaler.fit(X)
            super()._fit(X, Y, weights)

    assert TrainsItsParameter(StandardScaler()).fit(*problem(60)).scaler_.n_samples_seen_ == 60


@pytest.mark.parametrize("name", ["auto", "conformal", "neighbors"])
def test_a_model_from_format_1_gives_probabilities(name):
    ranker = rankwise.load(Path(__file__).parents[2] / "storage" / "format_1" / f"{name}.rankwise")
    X = table()[0]
    assert_allclose(ranker.predict_best(X).sum(axis=1), 1)
    assert (ranker.predict_best(X).argmax(axis=1) == ranker.predict(X).argmin(axis=1)).all()
    assert ((ranker.predict_best(X) * ranker.predict_shortlist(X)).sum(axis=1) >= 0.9).all()
    assert ranker.why(X[1])["feature"][0] == "town"


@pytest.mark.parametrize("confidence", [0, 90, "0.9", None, True, np.nan])
def test_a_bad_confidence_is_named(confidence):
    with pytest.raises(InputError, match="`confidence="):
        PairwiseRanker().fit(*problem(20)).predict_shortlist([[0, 0, 0]], confidence)


def test_an_unfitted_ranker_says_so(ranker):
    with pytest.raises(NotFittedError):
        ranker.predict_best([[0]])
