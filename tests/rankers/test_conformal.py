import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from rankwise import ConformalRanker, InputError, MallowsNeighborsRanker, PairwiseRanker
from tests.rankers.shared import RANKERS, problem, table
from tests.rankers.test_base import FromTargets

X, Y = problem(4000, labels=5, noise=0.5)


@pytest.fixture(scope="module")
def fitted():
    return PairwiseRanker().fit(X[:200], Y[:200])


def coverage(model, rows=slice(2000, None)):
    low, high = model.predict_interval(X[rows])
    return ((low <= Y[rows]) & (Y[rows] <= high)).all(axis=1).mean()


def width(model):
    low, high = model.predict_interval(X[2000:])
    return (high - low + 1).mean()


@pytest.mark.parametrize("name", RANKERS)
def test_any_ranker_covers_about_as_often_as_asked(name):
    model = ConformalRanker(RANKERS[name], 0.2, calibration_size=0.8).fit(X[:1000], Y[:1000])
    assert model.n_calibration_ == 800
    assert coverage(model) == pytest.approx(0.8, abs=0.05)
    assert width(model) < 3.5


def test_the_guarantee_holds_on_average_with_nine_calibration_rows(fitted):
    model = ConformalRanker(fitted, 0.2, prefit=True)
    parts = np.arange(200, 2000).reshape(-1, 9)
    assert 0.77 < np.mean([coverage(model.fit(X[rows], Y[rows])) for rows in parts]) < 0.84


def test_a_ranker_that_memorises_never_sees_the_calibration_rows():
    model = ConformalRanker(MallowsNeighborsRanker(1)).fit(X[:2000], Y[:2000])
    assert len(model.ranker_.train_) == 1500
    assert coverage(model) > 0.87


def test_too_few_calibration_rows_give_the_full_range(fitted):
    model = ConformalRanker(fitted, prefit=True)
    assert width(model.fit(X[200:208], Y[200:208])) == 5
    assert width(model.fit(X[200:209], Y[200:209])) < 5
    assert width(ConformalRanker(PairwiseRanker()).fit(X[:1], Y[:1])) == 5


def test_widening_is_sound_even_when_the_mistakes_are_what_is_hidden(fitted):
    rows = slice(200, 2000)
    hidden = np.where(np.abs(fitted.predict(X[rows]) - Y[rows]) > 1, np.nan, Y[rows])
    model = ConformalRanker(fitted, prefit=True)
    assert coverage(model.fit(X[rows], hidden)) >= 0.9
    assert coverage(model.set_params(incomplete="skip").fit(X[rows], hidden)) < 0.88


def test_skipping_rows_that_are_incomplete_at_random_is_sound_and_narrower():
    seen = np.where(np.random.default_rng(0).random((2000, 5)) < 0.15, np.nan, Y[:2000])
    widened, skipped = (
        ConformalRanker(PairwiseRanker(), calibration_size=0.5, incomplete=way).fit(X[:2000], seen)
        for way in ("widen", "skip")
    )
    assert coverage(skipped) == pytest.approx(0.9, abs=0.04)
    assert width(skipped) < width(widened)


def test_tied_labels_get_every_position_of_their_tie():
    model = ConformalRanker(PairwiseRanker()).fit(X[:100], np.tile([1, 2, 2, 2, 5], (100, 1)))
    low, high = model.predict_interval(X[:1])
    assert (low.tolist(), high.tolist()) == ([[1, 2, 2, 2, 5]], [[1, 4, 4, 4, 5]])


def test_rows_of_weight_zero_do_not_calibrate(fitted):
    model = ConformalRanker(fitted, prefit=True)
    reach = model.fit(X[200:300], Y[200:300]).reach_
    assert model.fit(X[200:400], Y[200:400], np.repeat([2, 0], 100)).reach_ == reach


def test_frames_are_matched_by_name_and_a_prefit_ranker_is_copied():
    frame, positions = table()
    ranker = PairwiseRanker().fit(frame, positions)
    model = ConformalRanker(ranker, prefit=True)
    model.fit(frame.select("age", "town"), positions.select("ale", "tea", "milk"))
    ranker.fit(X[:20], Y[:20])
    assert_array_equal(model.predict_interval(frame), [positions, positions])
    assert (model.label_names_, list(model.feature_names_in_)) == (positions.columns, frame.columns)


def test_the_other_methods_are_the_rankers():
    model = ConformalRanker(MallowsNeighborsRanker(5)).fit(X[:80], Y[:80])
    for method in ("predict", "predict_pairwise", "predict_reliability", "predict_tiers"):
        assert_array_equal(getattr(model, method)(X[:9]), getattr(model.ranker_, method)(X[:9]))
    assert_array_equal(model.predict_mallows(X[:9])[1], model.ranker_.predict_mallows(X[:9])[1])
    assert not hasattr(ConformalRanker(PairwiseRanker()), "predict_mallows")
    search = GridSearchCV(model, {"ranker__n_neighbors": [5, 200]}, cv=2).fit(X[:200], Y[:200])
    assert search.best_params_ == {"ranker__n_neighbors": 5}
    with pytest.raises(NotFittedError):
        clone(model).predict_interval(X)


class Checked(FromTargets, ConformalRanker):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")  # Some checks predict far rows.
def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(Checked(PairwiseRanker()), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for kind in ("dense", "sparse"):  # Repeats change the split.
        failed.pop(f"check_sample_weight_equivalence_on_{kind}_data")
    assert failed == {}


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": 0},
        {"alpha": 90},
        {"alpha": "0.1"},
        {"calibration_size": 1},
        {"incomplete": "drop"},
        {"prefit": True},
        {"random_state": -1},
        {"ranker": LogisticRegression()},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}"):
        ConformalRanker(PairwiseRanker()).set_params(**option).fit(X[:40], Y[:40])
