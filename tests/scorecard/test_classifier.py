import json
import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankwise import InputError, ScorecardClassifier


def loans(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    age, home = rng.integers(18, 80, n), rng.choice(["own", "rent", "family"], n)
    income = np.where(rng.random(n) < 0.15, np.nan, rng.lognormal(10, 0.5, n))
    log_odds = 3 * ((age < 40) & (home == "rent")) + 2 * np.isnan(income) - 2
    X = pl.DataFrame({"age": age, "home": home, "income": pl.Series(income).fill_nan(None)})
    return X, np.where(rng.logistic(size=n) < log_odds, "late", "in time")


def holds(condition, row):
    value = row[condition["column"]]
    if value is None or "missing" in condition:
        return value is None and "missing" in condition
    if "value" in condition:
        return value == condition["value"]
    low, high = condition["low"], condition["high"]
    return (low is None or low <= value) and (high is None or value < high)


@parametrize_with_checks([ScorecardClassifier()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_planted_causes_get_the_most_points():
    lines = ScorecardClassifier().fit(*loans()).rules_
    assert [line["rule"] for line in lines[:2]] == ["age < 40 and home = rent", "income is missing"]


def test_the_printed_card_gives_the_predictions():
    model, (X, _) = ScorecardClassifier().fit(*loans()), loans(200, 1)
    rules = json.loads(json.dumps(model.rules_))
    printed = re.findall(r"^ *([+-]\d+)  (.+)$", str(model), re.M)
    assert printed == [(f"{rule['points']:+}", rule["rule"]) for rule in rules]
    totals = np.array(
        [
            sum(r["points"] for r in rules if all(holds(c, row) for c in r["conditions"]))
            for row in X.iter_rows(named=True)
        ]
    )
    assert_array_equal(model.decision_function(X), model.intercept_ + model.slope_ * totals)
    even = float(re.search(r"2\^\(\((\S+) - total\) / 10\)", str(model))[1])
    assert_allclose(model.predict_proba(X)[:, 1], 1 / (1 + 2 ** ((even - totals) / 10)), atol=1e-3)


@pytest.mark.parametrize("max_rules", [1, 4, 20])
def test_rules_are_few_and_short(max_rules):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 12))
    rules = ScorecardClassifier(max_rules).fit(X, X.sum(axis=1) > 0).rules_
    assert len(rules) == max_rules
    assert {len(rule["conditions"]) for rule in rules} <= {1, 2, 3}


def test_row_order_and_frame_library_change_nothing_and_a_weight_repeats_its_row():
    X, y = loans(400)
    weights = np.random.default_rng(0).integers(0, 4, 400)
    rows = np.repeat(np.arange(400), weights)[::-1].copy()
    weighted = ScorecardClassifier().fit(X, y, weights)
    repeated = ScorecardClassifier().fit(X[rows].to_pandas(), y[rows])
    assert (weighted.rules_, weighted.intercept_) == (repeated.rules_, repeated.intercept_)


def test_new_rows_are_matched_by_name_and_may_hold_unseen_values():
    X, y = loans()
    model = ScorecardClassifier(2).fit(X, y)
    new = pl.DataFrame({"Income": [None, 1.0], "home": ["rent", "boat"], "age": 20, "id": 7})
    assert model.predict(new).tolist() == ["late", "in time"]
    assert model.predict([[20, "rent", None]]).tolist() == ["late"]
    with pytest.raises(InputError, match="need a column 'age'"):
        model.predict(X.drop("age"))


@pytest.mark.parametrize(
    ("column", "categorical", "rule"),
    [
        ([date(2020, 1, 1) + timedelta(k - 150) for k in range(300)], (), "x (<|>=) 2020-01-01"),
        (np.repeat([1, 3, 2], [75, 75, 150]), ["x"], "x = 2"),
        (np.repeat([False, True], 150), (), "x = (true|false)"),
        (np.repeat(np.float32([0.3, 0.7]), 150), (), "x = 0.[37]"),
        (np.repeat([1, 2, np.inf], [75, 75, 150]), (), r"x (<|>=) \d"),
    ],
)
def test_each_kind_of_column_gives_a_readable_rule(column, categorical, rule):
    X, y = pl.DataFrame({"x": column, "empty": None}), np.arange(300) >= 150
    model = ScorecardClassifier(1, categorical=categorical).fit(X, y)
    assert re.fullmatch(rule, model.rules_[0]["rule"])
    assert roc_auc_score(y, model.decision_function(X)) == 1


def test_with_nothing_to_learn_every_row_gets_the_base_rate():
    model = ScorecardClassifier().fit(np.ones((20, 2)), np.arange(20) < 5)
    assert_allclose(model.predict_proba([[1, 2]]), [[0.75, 0.25]], atol=1e-4)
    assert "No rule helps" in str(model)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a", "b", "c"], "3 classes: 'a', 'b', 'c'"),
        ({}, ["a", None, "b"], "none missing"),
        ({}, [1, 1, 1], "only one class"),
        ({"max_rules": 0}, [0, 1, 1], "`max_rules=0`"),
        ({"categorical": ["z"]}, [0, 1, 1], "no such column"),
    ],
)
def test_bad_input_is_refused(options, y, message):
    with pytest.raises(InputError, match=message):
        ScorecardClassifier(**options).fit(np.eye(3), y)


@pytest.mark.parametrize("names", ["a,b", "A, b", ["a", "b"]])
def test_categorical_columns_can_be_listed_with_commas(names):
    X = pl.DataFrame(np.random.default_rng(0).integers(0, 5, (400, 2)), ["a", "b"])
    model = ScorecardClassifier(2, categorical=names).fit(X, (X["a"] == 2) | (X["b"] == 3))
    assert {rule["rule"] for rule in model.rules_} == {"a = 2", "b = 3"}
