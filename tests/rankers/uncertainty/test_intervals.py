from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankers.uncertainty.intervals import Bands, conformal_reach


def completions(y):
    rankings = np.array(list(permutations(range(1, len(y) + 1))))
    clash = (y[:, None] < y) & (rankings[:, :, None] > rankings[:, None, :])
    return rankings[~clash.any(axis=(1, 2))]


@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0, 0.3]), st.booleans())
def test_the_reach_needed_is_the_least_that_holds_every_completion(seed, m, missing, ties):
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, rng.choice([1, 50]), (1, m, m))
    bands = Bands.of(Forecast(expit(odds - odds.transpose(0, 2, 1)), rng.permutation(m)[None] + 1))
    y = rng.integers(0, m, m) if ties else rng.permutation(m)
    y = np.where(rng.random(m) < missing, np.nan, y)
    rankings, [needed] = completions(y), bands.reach_needed(y[None])

    def holds(reach):
        low, high = bands.interval(reach)
        assert ((low >= 1) & (low <= bands.predicted) & (bands.predicted <= high)).all()
        return ((low <= rankings) & (rankings <= high)).all()

    assert holds(needed)
    assert holds(np.inf)
    assert holds(needed - 1e-6) == (rankings == bands.predicted).all()


def test_the_mean_is_the_expected_position():
    rankings = np.array([[1, 2, 3], [1, 3, 2], [3, 1, 2], [1, 2, 3]])
    P = (rankings[:, :, None] < rankings[:, None, :]).mean(axis=0) + np.eye(3) / 2
    assert Bands.of(Forecast(P[None], rankings[:1])).mean[0] == pytest.approx(rankings.mean(axis=0))


@pytest.mark.parametrize("percent", [1, 5, 10, 18, 42, 70, 99])
def test_of_exchangeable_rows_the_most_that_alpha_allows_fall_outside(percent):
    for n in (1, 2, 9, 10, 11, 20, 50, 100):
        rows = np.arange(n, dtype=float)
        outside = [x > conformal_reach(rows[rows != x], percent / 100) for x in rows]
        assert sum(outside) == n * percent // 100
