import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

from rankwise import AutoRanker, InputError, MultiLabelClassifier, PairwiseRanker
from tests.rankers.shared import RANKERS, table

X = np.random.default_rng(0).normal(size=(400, 3))
Y = (X @ np.random.default_rng(1).normal(size=(3, 4)) > 0.3).astype(int)


@pytest.mark.parametrize("name", RANKERS)
def test_any_ranker_finds_the_relevant_labels_and_ranks_them_first(name):
    model = MultiLabelClassifier(RANKERS[name]).fit(X[:300], Y[:300])
    relevant, positions = model.predict(X[300:]), model.predict_ranking(X[300:])
    assert (relevant == Y[300:]).mean() > 0.88
    assert ((model.predict_proba(X[300:]) > 0.5) == Y[300:]).mean() > 0.88
    assert (np.sort(positions) == [1, 2, 3, 4]).all()
    assert_array_equal(relevant, positions <= relevant.sum(axis=1, keepdims=True))


def test_the_default_is_the_auto_ranker_and_one_label_is_enough():
    model = MultiLabelClassifier().fit(X[:100], Y[:100, :1])
    assert isinstance(model.ranker_, AutoRanker)
    assert model.score(X[100:], Y[100:, :1]) > 0.9


def test_an_unknown_label_is_not_an_irrelevant_one():
    seen = np.where(np.random.default_rng(2).random(Y.shape) < 0.6, np.nan, Y)
    model = MultiLabelClassifier(PairwiseRanker()).fit(X, seen)
    assert (model.predict(X) == Y).mean() > 0.93
    assert model.score(X, seen) > model.score(X, Y)


def test_labels_that_always_or_never_apply_and_sparse_labels_work():
    given = sparse.csr_array(np.column_stack([Y, np.ones(400), np.zeros(400)]))
    predicted = MultiLabelClassifier(PairwiseRanker()).fit(X, given).predict(X)
    assert (predicted[:, 4:] == [1, 0]).all()


def test_frames_of_booleans_are_matched_by_name():
    frame, positions = table()
    liked = positions < 3
    model = MultiLabelClassifier(PairwiseRanker()).fit(frame, liked)
    assert model.label_names_ == ["tea", "milk", "ale"]
    assert model.score(frame.select("age", "town"), liked.select("ale", "tea", "milk")) == 1


def test_it_works_with_the_scorers_of_scikit_learn():
    model = MultiLabelClassifier(PairwiseRanker())
    scores = cross_validate(model, X, Y, cv=2, scoring=["f1_micro", "roc_auc", "accuracy"])
    assert min(scores[f"test_{name}"].min() for name in ("f1_micro", "roc_auc", "accuracy")) > 0.8
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


@pytest.mark.parametrize(
    ("ranker", "labels", "message"),
    [
        (None, Y[:, 0], "MultiLabelBinarizer"),
        (None, np.where(np.arange(4) == 2, -1, Y), "Row 1 of `Y` holds -1 for the label 'L3'"),
        (None, Y[:5], "400 rows, but Y has 5"),
        (None, None, "y is None"),
        (LogisticRegression(), Y, "is not a ranker"),
    ],
)
def test_bad_input_is_named(ranker, labels, message):
    with pytest.raises(InputError, match=message):
        MultiLabelClassifier(ranker).fit(X, labels)


@pytest.mark.parametrize("n_labels", [1, 2, 3])
@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_scorers_get_a_probability_for_each_label_however_few(n_labels, scoring):

    rows = np.random.default_rng(0).normal(size=(90, 3))
    relevant = (rows[:, :n_labels] > 0).astype(int)
    rows[::9, 0] = np.nan
    model = make_pipeline(MultiLabelClassifier(PairwiseRanker()))
    scores = cross_val_score(model, rows, relevant, cv=2, scoring=scoring, error_score="raise")
    assert scores.min() > 0.9
    held_out = cross_val_predict(model, rows, relevant, cv=2, method="predict_proba")
    assert held_out.shape == relevant.shape
