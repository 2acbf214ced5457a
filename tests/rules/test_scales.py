import numpy as np
import polars as pl
import pytest

from rankwise.rules.scales import Scale


@pytest.mark.parametrize("seed", range(30))
def test_the_spread_follows_the_weighted_deviation_and_quartiles(seed):
    rng = np.random.default_rng(seed)
    numbers = (5 * rng.standard_t(rng.choice([1, 30]), rng.integers(8, 60))).round(seed % 2)
    weights = rng.choice([1.0, rng.choice([1.0, 2.0, 3.7])], len(numbers))
    deviation = np.cov(numbers, aweights=weights, ddof=0) ** 0.5
    low, high = np.quantile(numbers, [0.25, 0.75], weights=weights, method="inverted_cdf")
    scale = Scale.of("x", pl.Series([*numbers, None, np.inf]), np.append(weights, [1.0, 9.0]))
    assert scale.spread == pytest.approx(min(deviation, (high - low) / 1.349), rel=1e-5)
    assert scale.is_whole == (seed % 2 == 0)
