import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankwise

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
Y = rankwise.from_scores(X + RNG.normal(scale=0.4, size=X.shape))
ROWS = np.arange(90)[:, None]


def evaluate(rankers, X=X, Y=Y, **options):
    return rankwise.evaluate(rankers, X, Y, **{"repeats": 2, "folds": 3, "n_jobs": 1} | options)


def spy():
    """A ranker that always predicts 1, 2, 3, and the list of what it is given in each fold."""
    seen = []

    class Spy(BaseEstimator):
        def fit(self, X, Y):
            self.given_ = (X[:, 0].tolist(), np.nan_to_num(Y).tolist())
            return self

        def predict(self, X):
            seen.append((*self.given_, X[:, 0].tolist()))
            return np.tile([1, 2, 3], (len(X), 1))

    return Spy(), seen


def test_labels_are_deleted_in_training_and_scored_in_full():
    ranker, seen = spy()
    result = evaluate(ranker, ROWS, missing=0.5)
    for (train, given, test), tau in zip(seen, result.scores["tau"], strict=True):
        assert sorted(train + test) == list(range(90))
        assert 0.35 < (np.array(given) == 0).mean() < 0.65
        assert tau == pytest.approx(rankwise.kendall_tau(Y[test], [[1, 2, 3]] * len(test)))
    tests = [test for *_, test in seen]
    assert sorted(np.concatenate(tests[:3])) == list(range(90))
    assert tests[:3] != tests[3:]
    assert result.accuracy_rejection.is_empty()


def test_folds_and_deletions_do_not_depend_on_what_else_is_listed():
    (alone, seen_alone), (other, _), (among, seen_among) = spy(), spy(), spy()
    evaluate(alone, ROWS, missing=[0.4])
    evaluate({"other": other, "among": among}, ROWS, missing=[0.1, 0.4], repeats=3)
    assert seen_among[9:15] == seen_alone


def test_another_seed_gives_other_folds():
    ranker, seen = spy()
    evaluate(ranker, ROWS, repeats=1)
    evaluate(ranker, ROWS, repeats=1, random_state=1)
    assert seen[:3] != seen[3:]


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_ranker_gets_the_groups_of_its_training_rows(in_pipeline):
    seen = []

    class Grouped(rankwise.PairwiseRanker):
        def fit(self, X, Y, sample_weight=None, *, groups=None):
            seen.append(len(set(zip(X[:, 0] % 7, groups, strict=True))) == len(set(groups)) > 1)
            return super().fit(X, Y, sample_weight, groups=groups)

    ranker = make_pipeline("passthrough", Grouped()) if in_pipeline else Grouped()
    evaluate(ranker, ROWS, groups=[f"g{row % 7}" for row in range(90)], repeats=1)
    assert seen == [True] * 3


def test_a_group_is_held_out_whole():
    ranker, seen = spy()
    evaluate(ranker, ROWS, groups=[f"g{row % 7}" for row in range(90)])
    assert len(seen) == 6
    assert all({r % 7 for r in train}.isdisjoint(r % 7 for r in test) for train, _, test in seen)


def test_the_result_is_the_same_in_parallel_even_for_an_unseeded_estimator():
    rankers = {"trees": ExtraTreesRegressor(3), "pairwise": rankwise.PairwiseRanker()}
    one, two = evaluate(rankers), evaluate(rankers, n_jobs=2)
    assert one.scores.equals(two.scores)
    assert_frame_equal(one.accuracy_rejection, two.accuracy_rejection)
    assert rankers["trees"].random_state is None


def test_pipelines_and_searches_work_and_keep_their_curves():
    neighbors = rankwise.MallowsNeighborsRanker(5)
    rankers = {
        "plain": neighbors,
        "pipeline": make_pipeline(StandardScaler(), "passthrough", neighbors),
        "search": GridSearchCV(rankwise.MallowsNeighborsRanker(), {"n_neighbors": [5]}, cv=2),
    }
    result = evaluate(rankers, missing=0.2)
    assert result.summary["mean"].min() > 0.4
    plain, pipeline, search = result.accuracy_rejection["tau"].to_numpy().reshape(3, -1)
    assert search == pytest.approx(plain)
    assert pipeline == pytest.approx(plain, abs=0.1)


@pytest.mark.parametrize("name", ["MallowsNeighborsRanker", "PairwiseRanker"])
def test_the_surest_rows_are_predicted_best(name):
    result = evaluate(getattr(rankwise, name)())
    curve = dict(result.accuracy_rejection["share", "tau"].rows())
    assert curve[0.5] > curve[1] == pytest.approx(result.summary["mean"].item())


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_frames_with_text_and_gaps_work(frame):
    features = frame({"a": X[:, 0], "b": np.where(X[:, 1] > 0, "high", None).tolist()})
    positions = frame(dict(zip("xyz", Y.T, strict=True)))
    assert evaluate(rankwise.PairwiseRanker(), features, positions).summary["mean"].item() > 0.3


def test_the_summary_is_printed_and_survives_folds_with_nothing_to_score():
    sparse = np.where(ROWS < 2, Y, np.nan)
    result = evaluate({"[b]fixed": spy()[0]}, Y=sparse)
    taus = result.scores["tau"].drop_nulls().to_numpy()
    assert len(taus) < 6
    assert f"{taus.mean():.3f} ± {taus.std(ddof=1):.3f}" in str(result)
    assert "[b]fixed" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X[:5]}, "X has 5 rows and Y has 90"),
        ({"X": "rows.csv"}, "array or a data frame"),
        ({"Y": np.ones((90, 3))}, "puts one label before another"),
        ({"missing": [30]}, "from 0 to 1"),
        ({"missing": []}, "from 0 to 1"),
        ({"missing": 1}, "every label"),
        ({"folds": 91}, "folds=90"),
        ({"folds": 1}, "from 2"),
        ({"repeats": 0}, "from 1"),
        ({"groups": [1, 2]}, "each of the 90 rows"),
        ({"groups": [1, 2] * 45}, "2 groups cannot fill 3 folds"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"sureness": "votes"}, "Choose reliability or theta"),
        ({"rankers": ExtraTreesRegressor}, "takes an estimator"),
        ({"rankers": {}}, "takes an estimator"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(rankwise.InputError, match=message):
        evaluate(**{"rankers": spy()[0]} | options)


def test_the_curves_follow_reliability_unless_theta_is_asked_for():
    class TwoMinds(BaseEstimator):
        """Its reliability rises with the row's number, and so does its theta."""

        def fit(self, X, Y):
            return self

        def predict(self, X):
            return np.where(X >= 45, [1, 2, 3], [3, 2, 1])

        def predict_reliability(self, X):
            return X[:, 0] / 90

        def predict_mallows(self, X):
            return self.predict(X), X[:, 0] - 90

    truth = np.tile([1, 2, 3], (90, 1))
    usual, paper = (evaluate(TwoMinds(), ROWS, truth, **o) for o in ({}, {"sureness": "theta"}))
    assert usual.accuracy_rejection.filter(share=0.5)["tau"].item() == 1
    assert paper.accuracy_rejection.filter(share=0.5)["tau"].item() == -1
    assert usual.calibration["delivered"].to_list() == pytest.approx([-1, -1, 0, 1, 1])
    assert_frame_equal(usual.calibration, paper.calibration)


def test_each_row_keeps_its_out_of_fold_result():
    result = evaluate({"fixed": spy()[0], "pairwise": rankwise.PairwiseRanker()}, repeats=1)
    for rows in result.out_of_fold.partition_by("ranker"):
        positions = rows["positions"].to_numpy()
        assert rows["tau"].to_list() == rankwise.kendall_tau(Y, positions, average=False).tolist()
        assert rows["first"].to_list() == [f"L{j + 1}" for j in positions.argmin(axis=1)]
        assert rows["reliability"].null_count() == (90 if rows["ranker"][0] == "fixed" else 0)
