import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rankwise import InputError, PairwiseRanker
from tests.rankers.shared import problem


def test_each_pair_learns_from_its_own_rows_and_labels_are_ordered_by_votes():
    X, Y = problem(missing=0.3, noise=2)
    weights = np.linspace(0.5, 2, len(X))
    ranker = PairwiseRanker(LogisticRegression()).fit(X, Y, weights)
    P = ranker.predict_pairwise(X)
    rows = ~np.isnan(Y[:, [1, 3]]).any(axis=1)
    alone = LogisticRegression().fit(X[rows], Y[rows, 1] < Y[rows, 3], weights[rows])
    assert_allclose(P[:, 1, 3], alone.predict_proba(X)[:, 1])
    assert_array_equal(ranker.predict(X).argsort(), (-P.sum(axis=2)).argsort())


@pytest.mark.parametrize("estimator", [LinearSVC(), DecisionTreeClassifier(random_state=0)])
def test_any_classifier_works_even_where_a_pair_has_one_class_or_no_rows(estimator):
    X, Y = problem()
    Y = np.column_stack([Y, np.full(len(Y), 9), np.full(len(Y), np.nan)])
    ranker = PairwiseRanker(estimator).fit(X, Y)
    P = ranker.predict_pairwise(X)
    assert ranker.score(X, Y) > 0.8
    assert_allclose(P[:, 0, 4], 121 / 122)
    assert_allclose(P[:, 5], 0.5)


@pytest.mark.parametrize("estimator", [LinearRegression(), LogisticRegression, "svm"])
def test_what_is_no_classifier_is_refused(estimator):
    with pytest.raises(InputError, match="must be a classifier"):
        PairwiseRanker(estimator).fit(*problem())


def test_weights_are_never_dropped_in_silence():
    with pytest.raises(InputError, match="takes no sample weights"):
        PairwiseRanker(KNeighborsClassifier()).fit(*problem(), np.arange(120))
