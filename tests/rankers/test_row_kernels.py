"""The kernels that predict row by row, against the same formulas in NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rankwise.rankers.linear.designs import Design, Quantiles
from rankwise.rankers.linear.learners import Utilities, differences
from rankwise.rankers.trees.boosting import Boosted
from rankwise.rankers.uncertainty.training_range import HALF_TRUST, Extent, trust_at

cases = given(st.integers(0, 10**6))


def rows(seed):
    """A generator, training rows with ties and a constant, and new rows in and beyond them."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(60, 3)), rng.integers(0, 3, 60), np.ones(60)]
    return rng, X, np.vstack([X[:9], X[:9] + rng.normal(size=(9, 5)), 1e9 * X[:2]])


@settings(max_examples=10)
@cases
def test_utilities_are_their_design_times_its_coefficients(seed):
    rng, X, new = rows(seed)
    designs = [Design.polynomial(X, np.ones(60), degree, 6) for degree in (1, 2)]
    for design in [*designs, Design.kernel(X, np.ones(60), rng.uniform(0.1, 1, 5), 0.5, rng)]:
        W = rng.normal(size=(design(X).shape[1], 3))
        expected = differences(design(new) @ W)
        assert_allclose(Utilities.of(design, W).log_odds(new), expected, rtol=1e-7, atol=1e-7)


@settings(max_examples=10)
@cases
def test_quantiles_are_interpolated_between_their_knots(seed):
    _, X, new = rows(seed)
    quantiles = Quantiles.of(X)
    expected = np.column_stack([*map(np.interp, new.T, quantiles.knots, quantiles.shares)])
    assert_allclose(quantiles(new), expected, rtol=1e-14)


@settings(max_examples=10)
@cases
def test_boosted_odds_are_the_sum_of_a_walk_down_each_tree(seed):
    rng, X, new = rows(seed)
    features, run = rng.integers(0, 5, (70, 16), np.int32), rng.integers(1, 4)
    cuts, leaves = X[rng.integers(0, 9, (70, 16)), features], rng.normal(size=(70, 16, run))
    boosted = Boosted(rng.integers(0, 4 - run, 70), features, cuts, leaves)
    odds, each = np.zeros((len(new), 3, 3)), np.arange(len(new))
    for tree, first in enumerate(boosted.first_pairs):
        nodes = np.ones(len(new), int)
        for _ in range(4):
            nodes = 2 * nodes + (new[each, features[tree, nodes]] > cuts[tree, nodes])
        for k, (i, j) in enumerate([(0, 1), (0, 2), (1, 2)][first : first + run]):
            odds[:, i, j] += leaves[tree, nodes - 16, k]
    assert_array_equal(boosted.log_odds(new, 3), odds - odds.transpose(0, 2, 1))


@settings(max_examples=10)
@cases
def test_a_distance_is_the_largest_ratio_to_a_limit(seed):
    rng, X, new = rows(seed)
    extent, unseen = Extent.of(X), rng.random(new.shape) < 0.1
    offsets = new - extent.center
    single = np.maximum(-offsets * extent.per_limit[0], offsets * extent.per_limit[1]).max(axis=1)
    white = ((new[:, extent.joint] - extent.joint_mean) @ extent.whitening).clip(-2, 2)
    joint = np.linalg.norm(white, axis=1) * ~unseen.any(axis=1)
    assert_allclose(extent.distances(new, unseen), np.maximum(single, joint))
    assert_allclose(trust_at(np.array(HALF_TRUST)), 0.5)
