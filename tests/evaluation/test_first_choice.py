"""`evaluate(best=)`, and the scorers."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from rich.console import Console
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankwise
from rankwise import InputError, RankwiseWarning, ScoreRanker
from rankwise.evaluation.folds import make_folds

RANDOM = np.random.default_rng(0)
X = RANDOM.random((91, 3))
S = 10 * X + [0, 1, 2] + RANDOM.random((91, 3))


class Fixed(BaseEstimator):
    """Predicts one order, and checks that it is given positions."""

    def __init__(self, order=(1, 2, 3)):
        self.order = order

    def fit(self, X, Y):
        assert set(Y[~np.isnan(Y)]) <= {1, 2, 3}
        return self

    def predict(self, X):
        return np.tile(self.order, (len(X), 1))


def trees(best):
    return ScoreRanker(best, n_estimators=15, n_jobs=1)


def evaluate(rankers, S=S, **options):
    return rankwise.evaluate(rankers, X, S, **{"repeats": 1, "folds": 4, "n_jobs": 1} | options)


def test_the_figures_are_those_of_a_loop_over_the_folds():
    lost, usual = np.zeros((2, len(S)))
    for fold in make_folds(len(S), 1, 4, None, 0):
        chosen = trees("low").fit(X[fold.train], S[fold.train]).predict(X[fold.test]).argmin(axis=1)
        lost[fold.test] = S[fold.test, chosen] - S[fold.test].min(axis=1)
        usual[fold.test] = S[fold.test, S[fold.train].mean(0).argmin()] - S[fold.test].min(axis=1)
    expected = {
        "regret": lost.mean(),
        "hit_rate": (lost == 0).mean(),
        "gap_left": lost.sum() / usual.sum(),
        "baseline_regret": usual.mean(),
        "baseline_hit_rate": (usual == 0).mean(),
    }
    for best, scores in [("low", S), ("high", -S)]:
        row = evaluate(trees(best), scores, best=best).to_dict()["summary"][0]
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_other_rankers_get_the_orders_and_all_are_tested_against_the_lowest_regret():
    piped = make_pipeline(StandardScaler(), trees("high"))
    result = evaluate({"fixed": Fixed(), "trees": piped}, best="high", missing=[0, 0.3], folds=7)
    assert (result.best, result.single_best) == ("trees", "L3")
    tests = result.comparison.filter(missing=0)["ranker", "worse"].rows()
    assert tests == [("fixed", True), ("trees", False), (None, True)]
    whole, sparse = result.summary.filter(ranker="trees")["regret"]
    assert whole != sparse


def test_positions_add_no_column_to_the_summary():
    result = evaluate(Fixed(), rankwise.from_scores(S))
    assert result.summary.columns == ["ranker", "missing", "mean", "std"]
    assert "Worse" not in str(result)


@pytest.mark.parametrize(("own", "given"), [("high", "low"), ("low", "high"), ("high", None)])
def test_a_ranker_that_would_learn_backwards_is_refused(own, given):
    for ranker in (trees(own), GridSearchCV(make_pipeline(trees(own)), {})):
        with pytest.raises(InputError, match="Give the same `best`"):
            evaluate(ranker, best=given)


def test_a_label_that_is_always_best_leaves_no_gap():
    result = evaluate(Fixed(), S + np.array([0, 50, 50]), best="low")
    assert result.summary["regret", "gap_left"].row(0) == (0, None)
    assert "no gap" in str(result)
    assert "no better than the single best label" in result.to_html()


def test_the_baseline_is_not_a_label_that_was_only_tried_on_easy_rows():
    hard = np.arange(len(X)) % 2 == 0
    scores = np.array([1.0, 2, 3]) + 100 * hard[:, None]
    scores[hard, 2] = np.nan
    assert evaluate(Fixed(), scores, best="low").single_best == "L1"


def test_infinite_and_untried_scores_give_finite_figures():
    scores = S.copy()
    scores[::7, 0], scores[::5, 1], scores[3] = np.inf, np.nan, np.nan
    with pytest.warns(RankwiseWarning, match="13 infinite scores") as caught:
        result = evaluate(trees("low"), scores, best="low")
    assert len(caught) == 1
    finite = scores[np.isfinite(scores)]
    scores[np.isinf(scores)] = finite.max() + 9 * np.ptp(finite)
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    without_notes = found | {"notes": [], "note_records": []}
    assert without_notes == evaluate(trees("low"), scores, best="low").to_dict()


@pytest.mark.parametrize("best", [None, "high"])
def test_seven_rankers_fit_in_80_columns_with_one_line_each(best):
    rankers = {f"[b]neighbors {i}": Fixed(np.roll([1, 2, 3], i)) for i in range(7)}
    result = evaluate(rankers, S * 1e5 if best else rankwise.from_scores(S), best=best)
    with (console := Console(width=80, color_system=None)).capture() as narrow:
        console.print(result)
    assert [line.rstrip() for line in narrow.get().splitlines()] == str(result).splitlines()
    assert all(name in str(result) for name in rankers)
    assert "Worse than the best?" in str(result)


@pytest.mark.parametrize("best", ["high", "low"])
def test_scorers_read_the_scores_as_the_ranker_does(best):
    frame = pl.DataFrame(S, ["a", "b", "c"])
    model = make_pipeline(StandardScaler(), trees(best)).fit(X[:60], frame[:60])
    predicted, shuffled = model.predict(X[60:]), frame[60:].select("c", "a", "b")
    regret = pickle.loads(pickle.dumps(rankwise.regret_scorer()))
    assert regret(model, X[60:], shuffled) == pytest.approx(
        -rankwise.regret(S[60:], predicted, best=best)
    )
    truth = rankwise.from_scores(S[60:] if best == "high" else -S[60:])
    hit_rate = rankwise.hit_rate_scorer()(model, X[60:], shuffled)
    assert hit_rate == pytest.approx(rankwise.hit_rate(truth, predicted))


def test_scorers_guide_a_search():
    scoring = {"regret": rankwise.regret_scorer(), "hits": rankwise.hit_rate_scorer(k=2)}
    search = GridSearchCV(Fixed(), {"order": [(3, 2, 1), (1, 2, 3)]}, scoring=scoring, cv=2)
    search.set_params(refit="regret").fit(X, rankwise.from_scores(-S))
    assert search.best_params_ == {"order": (1, 2, 3)}
    assert cross_val_score(trees("high"), X, S, scoring=scoring["hits"], cv=2).min() > 0.9


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 1.5}, {"best": "max"}])
def test_a_scorer_refuses_bad_options_at_once(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}="):
        rankwise.regret_scorer(**options)
