import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rankwise import InputError, PairwiseRanker, from_scores, kendall_tau
from tests.rankers.shared import RANKERS, problem, table

NAN = np.nan


@pytest.fixture(params=RANKERS)
def ranker(request):
    return clone(RANKERS[request.param])


def test_predictions_are_positions_and_probabilities_that_fit_new_rows(ranker):
    X, Y = problem(300, missing=0.2)
    positions = ranker.fit(X[:200], Y[:200]).predict(X[200:])
    P = ranker.predict_pairwise(X[200:])
    assert positions.dtype == np.int64
    assert (np.sort(positions) == [1, 2, 3, 4]).all()
    assert_allclose(P + P.transpose(0, 2, 1), 1)
    assert P[Y[200:, :, None] < Y[200:, None, :]].mean() > 0.7
    assert ranker.score(X[200:], Y[200:]) == pytest.approx(kendall_tau(Y[200:], positions))
    assert ranker.score(X[200:], Y[200:]) > 0.65
    assert (ranker.label_names_, ranker.n_features_in_) == (["L1", "L2", "L3", "L4"], 3)
    assert not hasattr(ranker, "feature_names_in_")


def test_it_works_in_a_pipeline_and_a_search_with_unknown_labels(ranker):
    X, Y = problem(missing=0.3)
    pipeline = make_pipeline(StandardScaler(), ranker)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2).fit(X, Y)
    assert search.best_score_ > 0.5
    assert cross_val_score(ranker, *table(), cv=KFold(3, shuffle=True, random_state=0)).min() > 0.9
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


class FromTargets:
    """scikit-learn's checks give one target a row, which this turns into a ranking."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self._rankings(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, self._rankings(y), sample_weight)

    def predict(self, X):
        """The checks of sparse input want as many columns as they gave targets."""
        positions = super().predict(X)
        return positions[:, :1] if sparse.issparse(X) else positions

    @staticmethod
    def _rankings(y):
        if y is None:
            return None
        y = np.asarray(y).real.astype(float)
        return from_scores(-np.abs((y if y.ndim == 1 else y[:, 0])[:, None] - [0.1, 1.1, 2.1]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")  # Some checks predict far rows.
def test_it_passes_the_checks_of_scikit_learn(ranker, monkeypatch):
    checked = type("Checked", (FromTargets, type(ranker)), {"__module__": __name__})
    monkeypatch.setitem(globals(), "Checked", checked)  # So that pickle finds it.
    results = check_estimator(checked(**ranker.get_params()), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if ranker.get_params().get("solver") == "perceptron" or "n_jobs" in ranker.get_params():
        # A repeated row takes two turns, or two places among the neighbours, the bags or the folds.
        failed.pop("check_sample_weight_equivalence_on_dense_data", None)
        failed.pop("check_sample_weight_equivalence_on_sparse_data", None)
    assert failed == {}
    assert sum(r["status"] == "passed" for r in results) > 35


@pytest.mark.parametrize("convert", ["clone", "to_pandas", "to_arrow"])
def test_frames_with_text_and_gaps_are_matched_by_name(ranker, convert):
    X, Y = table()
    ranker.fit(getattr(X, convert)(), getattr(Y, convert)())
    assert ranker.label_names_ == ["tea", "milk", "ale"]
    assert list(ranker.feature_names_in_) == ["town", "age"]
    assert ranker.score(X.select("age", "town"), Y.select("ale", "tea", "milk")) == 1
    with pytest.raises(InputError, match=r"'beer'.*'ale'"):
        ranker.score(X, Y.rename({"ale": "beer"}))


def test_a_sparse_matrix_is_the_same_as_its_cells(ranker):
    X, Y = problem(60)
    X[X < 0] = 0
    dense = clone(ranker).fit(X, Y).predict_pairwise(X)
    assert_array_equal(
        ranker.fit(sparse.csr_array(X), Y).predict_pairwise(sparse.coo_array(X)), dense
    )


def test_a_label_that_no_row_ranks_is_near_even(ranker):
    X, Y = problem()
    Y[:, 2] = Y[0] = Y[1, 1:] = NAN
    assert_allclose(ranker.fit(X, Y).predict_pairwise(X)[:, 2], 0.5, atol=0.1)
    assert ranker.score(X, Y) > 0.7


@pytest.mark.parametrize("position", [NAN, 1])
def test_rankings_with_no_preference_give_even_odds(ranker, position):
    X, Y = problem(10)
    ranker.fit(X, np.full_like(Y, position))
    assert_allclose(ranker.predict_pairwise(X), 0.5)
    assert (np.sort(ranker.predict(X)) == [1, 2, 3, 4]).all()


@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]])
def test_a_chain_of_pairs_gives_the_whole_order(ranker, labels):
    Y = np.array([[1, 2, NAN, NAN], [NAN, 1, 2, NAN], [NAN, NAN, 1, 2]] * 5)[:, labels]
    X = np.ones((15, 1))
    assert (ranker.fit(X, Y).predict(X) - 1 == labels).all()
    assert np.isfinite(ranker.predict_pairwise(X)).all()


def test_tied_labels_are_treated_alike(ranker):
    X, _ = problem(60)
    P = ranker.fit(X, np.tile([1, 2, 2, 2, 3], (60, 1))).predict_pairwise(X).mean(axis=0)
    assert_allclose(P[1:4, 1:4], 0.5, atol=0.2 if "alpha" in ranker.get_params() else 0.01)
    assert min(P[0, 1:].min(), P[:4, 4].min()) > 0.8


def test_weight_zero_equals_no_row(ranker):
    X, Y = problem(60)
    X[::9, 0] = NAN
    weights = np.tile([0, 0.3, 2], 20)
    kept = weights > 0
    without = clone(ranker).fit(X[kept], Y[kept], weights[kept])
    assert_allclose(ranker.fit(X, Y, weights).predict_pairwise(X), without.predict_pairwise(X))


def test_heavy_rows_win_and_count_more_in_the_score(ranker):
    X, Y, weights = np.ones((20, 1)), np.array([[1, 2], [2, 1]] * 10), [0.3, 2] * 10
    assert (ranker.fit(X, Y, weights).predict(X) == [2, 1]).all()
    assert ranker.score(X, Y, weights) == pytest.approx(1.7 / 2.3)


def test_one_row_duplicates_and_constant_features_work(ranker):
    assert ranker.fit([[0.1, 5]], [[2, 3, 1]]).predict([[7, 5]]).tolist() == [[2, 3, 1]]
    X, Y = problem(40)
    X = np.column_stack([X, X[:, 0], np.full(40, 0.1)]).repeat(2, axis=0)
    assert ranker.fit(X, Y.repeat(2, axis=0)).score(X[::2], Y) > 0.7


def test_the_units_of_the_features_do_not_matter(ranker):
    X, Y = problem()
    moved = X * [1e-6, 1, 1e9] + [0, 1e6, 0]
    same = clone(ranker).fit(X, Y).predict(X) == ranker.fit(moved, Y).predict(moved)
    assert same.mean() > 0.98


def test_many_rows_get_the_result_of_a_few(ranker):
    X, Y = problem(50)
    few, many = ranker.fit(X, Y).predict_pairwise(X), np.tile(X, (90, 1))
    assert_allclose(ranker.predict_pairwise(many), np.tile(few, (90, 1, 1)))
    if hasattr(ranker, "predict_mallows"):
        assert_allclose(ranker.predict_mallows(many)[1], np.tile(ranker.predict_mallows(X)[1], 90))


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (np.ones((3, 2)), [[1, 2]] * 4, "X has 3 rows, but Y has 4"),
        (np.ones((3, 2)), [1, 2, 3], "2-D"),
        (np.ones((3, 2)), [[1], [2], [3]], "2 labels"),
        (np.ones((0, 2)), np.ones((0, 2)), "no rows"),
        (np.ones(3), [[1, 2]] * 3, "Reshape"),
        ([[1, 2], [3]], [[1, 2]] * 2, "differ in length"),
        (pd.DataFrame({"a": [1, np.inf]}), [[1, 2]] * 2, "'a' is infinite in row 2"),
    ],
)
def test_bad_input_is_named(X, Y, message):
    with pytest.raises(InputError, match=message):
        PairwiseRanker().fit(X, Y)


def test_predicting_before_fitting_is_an_error(ranker):
    with pytest.raises(NotFittedError):
        ranker.predict([[1.0]])


@pytest.mark.parametrize("scale", [2.0**1000, 2.0**-1070])
@pytest.mark.parametrize("name", ["forest", "neighbors"])
def test_huge_and_tiny_weights_do_not_overflow(name, scale):
    X, Y = problem(missing=0.3)
    plain, scaled = (clone(RANKERS[name]).fit(X, Y, np.full(len(X), w)) for w in (1, scale))
    assert_array_equal(scaled.predict_pairwise(X), plain.predict_pairwise(X))


def test_weights_whose_sum_overflows_are_refused():
    with pytest.raises(InputError, match="Scale it down"):
        PairwiseRanker().fit(*problem(), np.full(120, 1e308))
