import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

import rankwise

Y = np.tile([1.0, 2, 3, 4], (2000, 1))


def test_labels_are_deleted_at_the_rate_and_the_rest_keep_their_positions():
    thinned = rankwise.delete_labels(Y, 0.3, random_state=1)
    kept = ~np.isnan(thinned)
    assert kept.mean() == pytest.approx(0.7, abs=0.02)
    assert (thinned[kept] == Y[kept]).all()
    assert not np.isnan(Y).any()


def test_a_higher_rate_deletes_all_that_a_lower_one_does():
    none, some, more = (np.isnan(rankwise.delete_labels(Y, rate, 1)) for rate in (0, 0.2, 0.5))
    assert not none.any()
    assert more[some].all()


@pytest.mark.parametrize("rate", [30, -0.1, float("nan"), "0.3", None])
def test_a_rate_must_be_a_share(rate):
    with pytest.raises(rankwise.InputError, match="from 0 to 1"):
        rankwise.delete_labels(Y, rate)


def test_naive_bayes_orders_the_classes_by_probability():
    X, y = load_wine(return_X_y=True)
    probabilities = GaussianNB().fit(X, y).predict_log_proba(X)
    assert (rankwise.from_naive_bayes(X, y) == rankwise.from_scores(probabilities)).all()


def test_of_equally_probable_classes_the_lower_index_comes_first():
    X = [[0], [1], [0], [1], [8], [9]]
    positions = rankwise.from_naive_bayes(X, list("bbaacc"))
    assert positions.tolist() == [[1, 2, 3]] * 4 + [[2, 3, 1]] * 2
