import numpy as np
import pytest

from rankwise.explanation.drivers.fitting import DECAY, LEAST_PENALTY, MOST_RIDGE, N_ROUNDS, backfit


def slow_backfit(codes, n_bins, n_ordered, target, weights, groups):
    """The same rounds, with every step written out as a column of the rows."""

    def centered(values):
        means = np.bincount(groups, weights * values) / np.bincount(groups, weights).clip(1e-99)
        return values - means[groups]

    def fitted(column):
        return centered(effects[column, codes[column]])

    def residuals():
        return centered(target) - sum(map(fitted, range(len(codes))))

    effects, steps = np.zeros((2, len(codes), n_bins.max()))
    for turn in range(N_ROUNDS):
        noise = np.average(residuals() ** 2, weights=weights) ** 0.5
        ridge = min(MOST_RIDGE, noise**2 / np.average(centered(target) ** 2, weights=weights))
        penalty = noise * max(LEAST_PENALTY, weights.sum() ** 0.5 * DECAY ** (turn + 1))
        for column, own in enumerate(codes):
            for first in range(n_bins[column]):
                stop = max(first + 1, n_ordered[column])
                step = centered((own >= first) & (own < stop))
                if (spread := weights @ step**2) < 1e-6:
                    continue
                effects[column, first:stop] -= steps[column, first]
                pull = (weights * step) @ (residuals() - ridge * fitted(column))
                size = max(abs(pull) - penalty * spread**0.5, 0) / spread / (1 + ridge)
                steps[column, first] = np.sign(pull) * size
                effects[column, first:stop] += steps[column, first]
    return effects


@pytest.mark.parametrize("seed", range(6))
def test_backfitting_agrees_with_its_slow_twin(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_bins = rng.integers(40, 200), rng.integers(2, 8, 3)
    n_ordered = (n_bins - 1) * rng.integers(0, 2, 3)
    codes = rng.integers(0, n_bins[:, None], (3, n_rows)).astype(np.uint8)
    groups = np.sort(rng.integers(0, [1, 4, 20][seed % 3], n_rows))
    weights = rng.choice([0, 0.5, 1, 2], n_rows)
    target = codes[0] - 2.0 * (codes[1] == 1) + groups + rng.normal(size=n_rows)
    given = codes, n_bins, n_ordered, target, weights, groups
    found = backfit(*given)
    assert found.any()
    np.testing.assert_allclose(found, slow_backfit(*given), atol=1e-8)
