"""Our scorers and wrappers inside scikit-learn's searches."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_validate

import rankwise

rng = np.random.default_rng(0)
X, weights = rng.normal(size=(90, 3)), rng.random(90) ** 4
Y = rankwise.from_scores(X + rng.normal(size=X.shape))
TRAIN, TEST = np.arange(60), np.arange(60, 90)
SCORERS = {"regret": rankwise.regret_scorer(), "hit": rankwise.hit_rate_scorer()}


def expected(name):
    ranker = rankwise.PairwiseRanker().fit(X[TRAIN], Y[TRAIN], weights[TRAIN])
    return SCORERS[name](ranker, X[TEST], Y[TEST], weights[TEST])


@pytest.mark.parametrize("routing", [False, True])
def test_a_dict_of_scorers_uses_the_weights(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        ranker = rankwise.PairwiseRanker()
        ranker = ranker.set_fit_request(sample_weight=True) if routing else ranker
        search = GridSearchCV(ranker, {}, scoring=SCORERS, refit=False, cv=[(TRAIN, TEST)])
        results = search.fit(X, Y, sample_weight=weights).cv_results_
    assert {name: results[f"mean_test_{name}"][0] for name in SCORERS} == pytest.approx(
        {name: expected(name) for name in SCORERS}
    )


@pytest.mark.parametrize("wanted", [True, False])
def test_routing_gives_one_scorer_the_weights_unless_it_declines(wanted):
    with sklearn.config_context(enable_metadata_routing=True):
        ranker = rankwise.PairwiseRanker().set_fit_request(sample_weight=True)
        scorer = rankwise.regret_scorer().set_score_request(sample_weight=wanted)
        options = {"cv": [(TRAIN, TEST)], "params": {"sample_weight": weights}}
        [score] = cross_validate(ranker, X, Y, scoring=scorer, **options)["test_score"]
    assert (score == pytest.approx(expected("regret"))) == wanted


@pytest.mark.parametrize(
    ("wrap", "prefit"), [(lambda r: r, True), (FrozenEstimator, False), (FrozenEstimator, True)]
)
def test_a_fitted_ranker_survives_a_clone_and_a_save(wrap, prefit, tmp_path):
    fitted = rankwise.PairwiseRanker().fit(X[TRAIN], Y[TRAIN])
    model = clone(rankwise.ConformalRanker(wrap(fitted), prefit=prefit)).fit(X[TEST], Y[TEST])
    rankwise.save(model, tmp_path / "model")
    again = clone(rankwise.load(tmp_path / "model")).fit(X[TEST], Y[TEST])
    assert model.n_calibration_ == len(TEST)
    assert np.array_equal(model.predict_pairwise(X), fitted.predict_pairwise(X))
    assert np.array_equal(again.predict_interval(X), model.predict_interval(X))
