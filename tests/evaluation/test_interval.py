"""The interval for a mean over held-out rows."""

import numpy as np
import pytest
from scipy.stats import t

from rankwise.evaluation.interval import mean_with_interval


def test_the_variance_is_twice_that_of_leaving_out_each_group():
    random = np.random.default_rng(0)
    values, groups = random.exponential(size=40), random.integers(6, size=40)
    values[3] = np.nan
    means = [np.nanmean(values[groups != group]) for group in range(6)]
    margin, mean = t.ppf(0.975, 5) * np.sqrt(2 * 5 * np.var(means)), np.nanmean(values)
    found = mean_with_interval(np.tile(values, (3, 1)), groups)
    assert found == pytest.approx((mean, mean - margin, mean + margin))


def test_one_group_gives_no_interval():
    mean, *ends = mean_with_interval(np.array([[1.0, 3.0]]), np.array([0, 0]))
    assert mean == 2
    assert np.isnan(ends).all()
