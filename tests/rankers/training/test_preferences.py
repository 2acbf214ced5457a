import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rankwise.rankers.training.preferences import tempered


@given(st.integers(0, 10**6), st.integers(1, 200), st.sampled_from([0, 0.5, 3, 8]))
def test_tempered_weights_are_those_that_capping_again_and_again_reaches(seed, n, spread):
    weights = np.random.default_rng(seed).lognormal(0, spread, n)
    capped = weights
    for _ in range(5_000):
        capped = np.minimum(weights, capped.sum() / np.sqrt(n))
        if capped.max() <= capped.sum() / np.sqrt(n) * (1 + 1e-9):
            break
    assert_allclose(tempered(weights), capped / capped.mean(), rtol=1e-2)
