"""`feature_importance` and `why`, and rows that are given as dicts."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.inspection import permutation_importance

import rankwise
from rankwise import InputError, PairwiseRanker
from tests.rankers.shared import problem

RNG = np.random.default_rng(0)
X = pl.DataFrame(
    {
        "noise": RNG.normal(size=400),
        "town": RNG.choice(["Ayr", "Bath", "007"], 400),
        "age": RNG.integers(20, 80, 400),
    }
)
TASTES = X.select(
    tea=(pl.col("age") - 50) / 30, ale=4.0 * (pl.col("town") == "Bath") - 2, milk=0.01
)
Y = pl.DataFrame(rankwise.from_scores(TASTES.to_numpy()), TASTES.columns)


@pytest.fixture(scope="module")
def ranker():
    return PairwiseRanker().fit(X[:200], Y[:200])


def test_columns_are_named_and_each_label_has_its_own(ranker):
    overall = ranker.feature_importance(X[200:].select("age", "town", "noise"), Y[200:])
    assert overall.columns == ["feature", "importance", "std"]
    assert overall["feature"].to_list() == ["town", "age", "noise"]
    assert abs(overall["importance"][2]) < 0.02 < overall["importance"][1]
    assert_frame_equal(ranker.feature_importance(X[200:].to_pandas(), Y[200:, ::-1]), overall)
    assert not ranker.feature_importance(X[200:], Y[200:], random_state=1).equals(overall)
    each = ranker.feature_importance(X[200:], Y[200:], by_label=True)
    by_age = dict(each.filter(feature="age").select("label", "importance").rows())
    assert abs(by_age["ale"]) < 0.02 < 0.3 < by_age["tea"]


def test_it_equals_the_permutation_importance_of_scikit_learn(ranker):
    rows, weights = X[200:].to_pandas(), RNG.random(200)
    truth = Y[200:].to_numpy()
    seed = np.random.RandomState(0).randint(2**31 - 1)
    theirs = permutation_importance(ranker, rows, truth, sample_weight=weights, random_state=seed)
    ours = dict(
        ranker.feature_importance(rows, truth, weights).select("feature", "importance").rows()
    )
    assert_allclose([ours[name] for name in X.columns], theirs.importances_mean, atol=1e-12)


def test_a_label_that_is_never_ranked_has_no_importance(ranker):
    each = ranker.feature_importance(X, Y.with_columns(ale=np.nan), by_label=True, max_rows=50)
    assert each.filter(pl.col("importance").is_null())["label"].to_list() == ["ale"] * 3


def test_the_reason_is_the_column_that_decides_this_row(ranker):
    in_bath, old = {"noise": 0.5, "town": "Bath", "age": 50}, {"noise": 0, "town": "007", "age": 75}
    assert ranker.why(in_bath).row(0)[:3] == ("ale", "town", "Bath")
    assert ranker.why(in_bath)["effect"][0] == pytest.approx(2 / 3, abs=0.15)
    assert set(ranker.why(old, most=2).select("label", "value").rows()) == {
        ("tea", "75"),
        ("tea", "007"),
    }
    assert "town" not in ranker.why(in_bath, label="tea")["feature"]


def test_a_dict_a_list_of_dicts_and_a_series_are_rows(ranker):
    rows = X[:5].with_columns(other=pl.lit([1, 2]))
    expected = ranker.predict_pairwise(rows)
    for given in (rows.to_dicts(), rows.to_dict(as_series=False)):
        assert_array_equal(ranker.predict_pairwise(given), expected)
    for given in (rows.row(3, named=True), rows.to_pandas().iloc[3, ::-1]):
        assert_allclose(ranker.predict_pairwise(given), expected[3:4])


def test_dicts_are_read_as_the_training_text_was():
    text = {
        "price": [f"{i},5" for i in range(30)],
        "day": [f"{i + 1:02}/01/2024" for i in range(30)],
    }
    encoder = PairwiseRanker().fit(pl.DataFrame(text), [[1, 2]] * 30).encoder_
    rows = [{"price": "1.900", "day": "02/01/2024"}, {"price": 1.125, "day": date(2024, 1, 2)}]
    days = (date(2024, 1, 2) - date(1970, 1, 1)).days
    assert encoder.transform(rows).tolist() == [[1900, days], [1.125, days]]
    assert encoder.transform(rows[1]).tolist() == [[1.125, days]]
    assert encoder.transform([*rows, {"day": pd.NaT}])[2] == pytest.approx([15, days + 13.5])


def test_a_model_without_names_takes_a_series_in_order_and_refuses_a_dict():
    rows, positions = problem(20)
    ranker = PairwiseRanker().fit(rows, positions)
    assert_array_equal(ranker.predict(pd.Series(rows[0])), ranker.predict(rows[:1]))
    with pytest.raises(InputError, match="fitted on an array"):
        ranker.predict({"a": 1, "b": 2, "c": 3})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ranker: ranker.predict({"town": "Ayr", "age": 3}), "lack 1 column.*'noise'"),
        (lambda ranker: ranker.predict({}), "empty dict"),
        (lambda ranker: ranker.predict({"noise": 0, "town": "Ayr", "age": [3, 4]}), "'age' holds"),
        (lambda ranker: ranker.predict({"noise": [0], "age": [3, 4]}), "differ in length"),
        (lambda ranker: ranker.why(X[:2]), "one row, but got 2"),
        (lambda ranker: ranker.why(X[0], label="beer"), "`label='beer'`"),
        (lambda ranker: ranker.why(X[0], most=0), "`most=0`"),
        (lambda ranker: ranker.feature_importance(X, Y, n_repeats=1), "`n_repeats=1`"),
        (lambda ranker: ranker.feature_importance(X, Y[:9]), "X has 400 rows"),
        (lambda ranker: ranker.feature_importance(X, np.ones((400, 3))), "orders a pair"),
    ],
)
def test_bad_input_is_named(ranker, call, message):
    with pytest.raises(InputError, match=message):
        call(ranker)
