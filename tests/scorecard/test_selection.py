import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

from rankwise.scorecard.selection import RIDGE, Examples, gains, refit


def problem(seed, n=200):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(rng.integers(3)))
    frame = pl.DataFrame({"x": x, "k": rng.integers(0, 4, n), "t": rng.choice(list("abc"), n)})
    frame = frame.fill_nan(None)
    hits, weights = rng.logistic(size=n) < np.nan_to_num(x), rng.random(n) + 0.5
    return frame, hits, weights, Examples.of(frame, hits, weights, ())


def rows_of(frame, examples, terms):
    return np.all([condition.select(frame) for condition in examples.conditions_of(terms)], axis=0)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_sums_over_bins_equal_sums_over_the_rows_that_meet_the_printed_rule(seed):
    frame, hits, weights, examples = problem(seed)
    parent = seed % len(examples.grid.ranges)
    sums = examples.grid.sums(examples.hits[:, None], examples.meets((parent,)))[:, 0]
    for term in np.flatnonzero([examples.meets((parent, k)).any() for k in range(len(sums))]):
        assert sums[term] == pytest.approx(
            (weights * hits) @ rows_of(frame, examples, (parent, term))
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_ridge_logistic_regression(seed):
    frame, hits, weights, examples = problem(seed)
    rules = [(0,), (4,), (2, len(examples.grid.ranges) - 1)]
    X = np.column_stack([rows_of(frame, examples, terms) for terms in rules])
    oracle = LogisticRegression(tol=1e-9).fit(X, hits, weights / RIDGE)
    found = refit(examples, rules, np.zeros(4)).log_odds
    assert_allclose(found, [*oracle.intercept_, *oracle.coef_[0]], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_counts_only_what_is_new_in_a_rule(seed):
    *_, examples = problem(seed)
    fit, rules = (
        refit(examples, [(4,), (9,)], np.zeros(3)),
        [(k,) for k in range(len(examples.grid.ranges))],
    )
    slope, curvature = fit.residuals.T
    expected = []
    for rows in (examples.meets(terms).astype(float) for terms in rules):
        new = rows - LinearRegression().fit(fit.design.T, rows, curvature).predict(fit.design.T)
        expected.append((slope @ new) ** 2 / (curvature @ new**2 + RIDGE))
    assert_allclose(gains(examples, fit, rules), expected, atol=1e-8)
    assert_allclose(gains(examples, fit, fit.rules), 0, atol=1e-8)
