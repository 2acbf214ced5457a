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


def test_rows_in_which_every_label_ties_are_also_left_out_of_the_hit_rates():
    scores = np.where(np.arange(len(S))[:, None] < 40, 600, S + np.array([3, 0, 0]))
    result = evaluate(Fixed(), scores, best="low", repeats=2)
    row, wins = result.summary.to_dicts()[0], np.bincount(scores[40:].argmin(axis=1))
    assert row["hit_rate"] == pytest.approx((40 + wins[0]) / 91)
    assert row["untied_share"] == pytest.approx(51 / 91)
    assert row["untied_hit_rate"] == pytest.approx(wins[0] / 51)
    assert row["baseline_untied_hit_rate"] < row["baseline_hit_rate"]
    assert all("Every label ties in 44%" in view for view in (str(result), result.to_html()))


def test_a_fold_of_ties_has_no_untied_hit_rate():
    scores = np.ones_like(S)
    scores[0, 0] = 2
    assert evaluate(Fixed(), scores, best="low").scores["untied_hit_rate"].null_count() == 3


def test_the_interval_for_the_gain_is_widened_by_groups_and_not_narrowed_by_repeats():
    def width(**options):
        scores = S[np.arange(91) // 7] + [0, 0, 20]
        row = evaluate(Fixed((3, 2, 1)), scores, best="low", **options).summary.to_dicts()[0]
        assert row["gain"] == pytest.approx(row["baseline_regret"] - row["regret"])
        return row["gain_high"] - row["gain_low"]

    assert width(repeats=6) == pytest.approx(width(), rel=0.1)
    assert width(groups=np.arange(91) // 7) > 2 * width()


def test_the_headline_claims_a_gain_only_if_its_interval_excludes_zero():
    ranker, families = rankwise.PairwiseRanker(), np.arange(91) % 2
    clear = evaluate(ranker, best="low", folds=7)
    few = evaluate(ranker, S * (1 + 9 * families[:, None]), best="low", folds=2, groups=families)
    assert few.summary["gain_low"][0] < 0 < few.summary["gain"][0]
    for result, words in [(clear, "less regret than"), (few, "is not clearly better than")]:
        assert words in str(result).splitlines()[0]
        assert f"{words} the single best label</h1>" in result.to_html()


@pytest.mark.parametrize("seed", range(5))
def test_the_headline_praises_no_ranker_for_an_order_that_all_rows_share(seed):
    noise = np.random.default_rng(seed).normal(size=S.shape) + np.array([0, 2, 4])
    result = evaluate(rankwise.PairwiseRanker(), rankwise.from_scores(noise))
    assert result.summary["mean"][0] > 0.7
    assert "better than one fixed order" in str(result).splitlines()[0]
    assert "better than one fixed order for all rows</h1>" in result.to_html()


def test_a_lead_over_another_ranker_is_called_clear_only_if_the_test_says_so():
    ranker, Y = rankwise.PairwiseRanker(), rankwise.from_scores(S)
    for other, words in [(ranker, "is not clearly ahead of"), (Fixed(), "is clearly ahead of")]:
        result = evaluate({"a": ranker, "b": other}, Y)
        assert str(result).startswith("'a' puts")
        assert all(words in " ".join(view.split()) for view in (str(result), result.to_html()))
