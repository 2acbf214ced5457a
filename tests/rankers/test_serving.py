"""One row at a time, and models that were loaded."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import rankwise
from rankwise.core.notes import collect_warnings
from tests.rankers.shared import RANKERS, problem, table

ALL = {**RANKERS, "scores": rankwise.ScoreRanker(n_estimators=20)}


@pytest.mark.parametrize("name", ALL)
def test_one_row_gets_the_answer_and_the_warnings_that_it_gets_in_a_batch(name):
    ranker = clone(ALL[name]).fit(*table())
    rows = pl.DataFrame({"town": ["Ayr", "Hull", None, "Cork"], "age": [30, None, 41, 10**6]})
    tolerance = 0 if name in ("auto", "forest", "scores") else 1e-12  # The others use BLAS.
    for method in (ranker.predict, ranker.predict_pairwise, ranker.predict_shortlist):
        with collect_warnings() as of_batch:
            expected = method(rows)
        with collect_warnings() as of_rows:
            found = np.concatenate([method(row) for row in rows.iter_rows(named=True)])
        assert_allclose(found, expected, rtol=tolerance)
        assert [(note.code, note.columns) for note in of_rows] == [
            ("rows-outside-training", note.columns) for note in of_batch
        ]


def test_a_fit_keeps_linear_algebra_to_one_thread_and_then_frees_it():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Watched(rankwise.ForestRanker):
        def _learn(self, rows):
            self.threads_ = threads()
            return super()._learn(rows)

    with threadpool_limits(2, "blas"):
        before = threads()
        assert Watched(n_estimators=5).fit(*problem(40)).threads_ == {1}
        assert threads() == before


@pytest.mark.parametrize(
    ("n", "labels", "missing"), [(80, 24, 0.2), pytest.param(150, 90, 0.7, marks=pytest.mark.slow)]
)
def test_many_labels_give_the_same_model_on_any_threads(n, labels, missing):
    """With 90, the blend is fitted on only some labels of each row."""
    X, Y = problem(n + 10, labels=labels, missing=missing)
    one, two = (rankwise.AutoRanker(n_jobs=n_jobs).fit(X[:n], Y[:n]) for n_jobs in (1, 2))
    assert one.score(X[n:], Y[n:]) > 0.7
    assert_array_equal(one.predict_best(X[n:]), two.predict_best(X[n:]))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def test_the_type_and_the_layout_of_an_array_change_no_prediction(tmp_path):
    """This also shows that they compile no kernel again, as `tests/signatures.py` would fail."""
    X, Y = problem(24, missing=0.1)
    X = X.astype(np.float32).astype(np.float64)
    for ranker in map(clone, ALL.values()):
        expected = ranker.fit(X, Y).predict_pairwise(X)
        for form in (read_only, np.asfortranarray, np.float32):
            rankwise.save(
                ranker.fit(form(X), form(Y), form(np.ones(24))), tmp_path / "model", rows=True
            )
            for model in (ranker, rankwise.load(tmp_path / "model")):
                assert_allclose(model.predict_pairwise(form(X)[::2]), expected[::2], atol=1e-12)
