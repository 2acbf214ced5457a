import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise.rankers.linear.pair_losses import AllPairs, ListedPairs, pair_loss
from rankwise.rankers.training.preferences import Preferences, calibration_labels
from tests.rankers.shared import problem


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 64, 70]),
    st.sampled_from([2, 5, 50]),
    st.sampled_from([0, 0.5]),
    st.sampled_from([0, 1, 1000]),
)
def test_visiting_all_pairs_gives_the_sums_over_their_list(seed, n, m, missing, scale):
    rng = np.random.default_rng(seed)
    Z, Y = problem(n, labels=m, missing=missing, noise=1, seed=seed)
    Y, weights, utilities = (
        np.ceil(Y / 1.5),
        rng.uniform(0.1, 3, n),
        scale * rng.normal(size=(n, m)),
    )
    found, listed = AllPairs(Y, weights), ListedPairs(Preferences.of(Y, weights))
    assert found.total_weight == pytest.approx(listed.total_weight)
    for ours, expected in zip(found.loss(utilities), listed.loss(utilities), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose(found.hessian(Z, utilities), listed.hessian(Z, utilities), atol=1e-6)


@pytest.mark.parametrize(
    ("labels", "missing", "kind"), [(20, 0, ListedPairs), (21, 0, AllPairs), (60, 0.9, ListedPairs)]
)
def test_pairs_are_listed_for_few_labels_or_sparse_rankings(labels, missing, kind):
    assert type(pair_loss(problem(labels=labels, missing=missing)[1], np.ones(120))) is kind


def test_a_calibration_samples_only_among_many_labels_and_takes_known_ones_first():
    assert (calibration_labels(np.ones((3000, 20))) == np.arange(20)).all()
    Y = problem(3000, labels=40, missing=0.5)[1]
    labels = calibration_labels(Y)
    known = (~np.isnan(np.take_along_axis(Y, labels, axis=1))).sum(axis=1)
    assert (np.diff(np.sort(labels, axis=1)) > 0).all()
    assert (known == (~np.isnan(Y)).sum(axis=1).clip(max=20)).all()
