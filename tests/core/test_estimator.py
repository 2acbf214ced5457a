"""A fit is all or nothing, for every estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import rankwise
from tests.rankers.shared import RANKERS, problem

X, Y = problem(40)
OTHER_X, OTHER_Y = problem(30, labels=3, seed=1)
OTHER_X = OTHER_X[:, :2]

# Each estimator, with the parameter that is made invalid, and the way to make its target from Y.
CASES = {
    "auto": (RANKERS["auto"], "random_state", np.asarray),
    "forest": (RANKERS["forest"], "n_estimators", np.asarray),
    "scores": (rankwise.ScoreRanker("low", n_estimators=10), "n_estimators", np.asarray),
    "pairwise": (RANKERS["pairwise"], "estimator", np.asarray),
    "constraint": (RANKERS["perceptron"], "solver", np.asarray),
    "loglinear": (RANKERS["loglinear"], "n_rounds", np.asarray),
    "neighbors": (RANKERS["neighbors"], "metric", np.asarray),
    "conformal": (rankwise.ConformalRanker(RANKERS["batch"]), "ranker__solver", np.asarray),
    "multilabel": (
        rankwise.MultiLabelClassifier(RANKERS["batch"]),
        "ranker__solver",
        lambda Y: Y < 3,
    ),
    "scorecard": (rankwise.ScorecardClassifier(2), "max_rules", lambda Y: Y[:, 0] < Y[:, 1]),
}
each_estimator = pytest.mark.parametrize(("model", "option", "target"), CASES.values(), ids=CASES)


def test_the_cases_cover_every_public_estimator():
    public = [getattr(rankwise, name) for name in rankwise.__all__]
    estimators = {one for one in public if hasattr(one, "get_params")} - {rankwise.Ranker}
    assert estimators == {type(case[0]) for case in CASES.values()}
    assert all(issubclass(one, BaseEstimator) for one in estimators)


@each_estimator
def test_a_failed_refit_leaves_the_model_as_it_was(model, option, target):
    model = clone(model).fit(X, target(Y))
    predicted, valid = model.predict(X), model.get_params()[option]
    with pytest.raises(rankwise.InputError):
        model.set_params(**{option: "invalid"}).fit(OTHER_X, target(OTHER_Y))
    assert_array_equal(model.set_params(**{option: valid}).predict(X), predicted)


@each_estimator
def test_a_failed_first_fit_leaves_the_model_unfitted(model, option, target, tmp_path):
    model = clone(model).set_params(**{option: "invalid"})
    with pytest.raises(rankwise.InputError):
        model.fit(X, target(Y))
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(rankwise.InputError, match="not fitted"):
        rankwise.save(model, tmp_path / "model")


@each_estimator
def test_an_interrupted_refit_leaves_the_model_as_it_was(model, option, target, monkeypatch):
    model = clone(model).fit(X, target(Y))
    before = pickle.dumps(model)

    def interrupt_after_one(self, name, value):
        object.__setattr__(self, name, value)
        if self is model and name.endswith("_"):
            raise KeyboardInterrupt

    monkeypatch.setattr(type(model), "__setattr__", interrupt_after_one)
    with pytest.raises(KeyboardInterrupt):
        model.fit(OTHER_X, target(OTHER_Y))
    assert pickle.dumps(model) == before


@each_estimator
def test_nothing_of_an_earlier_fit_survives_a_refit(model, option, target):
    refitted = clone(model).fit(X, target(Y))
    refitted.left_over_ = 1
    if hasattr(refitted, "predict_pairwise"):
        refitted.predict_pairwise(X)  # The neighbours cache their calibration.
    refitted.fit(OTHER_X, target(OTHER_Y))
    assert vars(refitted).keys() == vars(clone(model).fit(OTHER_X, target(OTHER_Y))).keys()


def test_a_refit_drops_the_attributes_that_only_other_parameters_set():
    forest = rankwise.ForestRanker(3).fit(X, Y).set_params(oob_score=False).fit(X, Y)
    pairwise = rankwise.PairwiseRanker().fit(X, Y).set_params(estimator=LogisticRegression())
    assert not hasattr(forest, "oob_score_")
    assert not hasattr(pairwise.fit(X, Y), "coef_")
