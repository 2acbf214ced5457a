import numpy as np
import pytest
from scipy.stats import rankdata

from rankwise.rankers.linear.designs import Quantiles


def test_at_its_knots_it_is_the_stated_mean_of_rank_and_range():
    X = np.random.default_rng(0).integers(0, 9, (17, 3)).repeat(3, axis=0) ** 3.0  # Each is common.
    of_values = (rankdata(X, axis=0) - 0.5) / len(X)
    of_range = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    assert Quantiles.of(X)(X) == pytest.approx((of_values + 2 * of_range) / 3)


def test_it_keeps_the_order_and_is_bounded_on_any_scale():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 5, (200, 3)) * [1, 1e-320, 0]
    new = np.sort(rng.lognormal(0, 8, (500, 3)) * [1, 1e-320, -1], axis=0)
    shares = Quantiles.of(X)(new)
    assert ((shares >= 0) & (shares <= 1)).all()
    assert (np.diff(shares[:, 0]) >= 0).all()
    assert np.ptp(shares[:, 2]) == 0
