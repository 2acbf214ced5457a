from itertools import permutations

import numpy as np
import pytest

from rankwise.evaluation.fit_fold import promised_tau
from rankwise.evaluation.rejection import rejection_curve


@pytest.mark.parametrize("seed", range(10))
def test_the_curve_is_the_mean_over_every_way_to_break_ties(seed):
    rng = np.random.default_rng(seed)
    taus, sureness = rng.uniform(-1, 1, 5), rng.choice([0, 1, np.inf], 5)
    kept = np.arange(1, 6)
    curves = [
        taus[sorted(order, key=lambda row: -sureness[row])].cumsum() / kept
        for order in permutations(range(5))
    ]
    assert rejection_curve(taus, sureness, kept / 5) == pytest.approx(np.mean(curves, axis=0))


def test_rows_without_a_tau_are_left_out():
    curve = rejection_curve(np.array([np.nan, 1, 0]), np.array([3, 2, 1]), np.array([0.5, 1]))
    assert curve.tolist() == [1, 0.5]


def test_the_promised_tau_follows_the_predicted_order():
    pairwise = np.array([[0.5, 0.9, 0.8], [0.1, 0.5, 0.4], [0.2, 0.6, 0.5]])
    promised = promised_tau(np.array([[1, 3, 2], [3, 1, 2]]), np.array([pairwise] * 2))
    assert promised == pytest.approx([1.6 / 3, -1.6 / 3])
