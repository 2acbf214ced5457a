from itertools import combinations, permutations

import numpy as np
import pytest

import rankwise
from rankwise.evaluation.folds import FoldPredictions, promised_tau
from rankwise.evaluation.measures import HeldOutPredictions, mean_by_fifth, rejection_curve


def random_pool(seed):
    """Two repeats of ten rows, with ties and gaps in the truth and ties in the predictions."""
    rng = np.random.default_rng(seed)
    truth = rankwise.delete_labels(rng.integers(1, 5, (10, 4)), 0.3, seed)
    by_fold = []
    for rows in [half for _ in range(2) for half in np.split(rng.permutation(10), 2)]:
        positions, promised = rng.integers(1, 5, (5, 4)).astype(float), rng.random(5)
        taus = rankwise.kendall_tau(truth[rows], positions, average=False)
        by_fold.append(FoldPredictions(rows, positions, taus, promised, promised))
    return HeldOutPredictions(by_fold, truth, list("abcd"))


@pytest.mark.parametrize("seed", range(10))
def test_a_pairs_swaps_are_its_kendall_distance(seed):
    pool = random_pool(seed)
    expected = {}
    for pair in map(list, combinations(range(4), 2)):
        true, predicted = pool.truth[pool.rows][:, pair], pool.positions[:, pair]
        distances = rankwise.kendall_distance(true, predicted, average=False)
        if len(known := distances[~np.isnan(distances)]):
            expected["abcd"[pair[0]], "abcd"[pair[1]]] = (len(known) / 2, known.mean())
    swaps = pool.swaps()
    assert {row[:2]: row[2:] for row in swaps.rows()} == expected
    assert swaps["swapped"].is_sorted(descending=True)


@pytest.mark.parametrize("seed", range(10))
def test_each_row_gets_the_mean_of_its_own_predictions(seed):
    pool = random_pool(seed)
    for row, tau, reliability, first, positions in pool.out_of_fold().rows():
        own = pool.rows == row
        assert positions == pool.positions[own].mean(axis=0).tolist()
        assert reliability == pytest.approx(pool.reliability[own].mean())
        assert tau == (None if np.isnan(mean := pool.taus[own].mean()) else pytest.approx(mean))
        is_alone = positions.count(min(positions)) == 1
        assert first == ("abcd"[np.argmin(positions)] if is_alone else None)


@pytest.mark.parametrize("seed", range(10))
def test_fifths_are_the_means_of_the_sorted_rows(seed):
    values, key = np.random.default_rng(seed).random((2, 40))
    assert mean_by_fifth(values, key) == pytest.approx(values[key.argsort()].reshape(5, -1).mean(1))


def test_rows_with_one_promise_share_their_mean():
    assert mean_by_fifth(np.arange(7.0), np.ones(7)) == pytest.approx([3] * 5)


def test_calibration_leaves_out_the_promises_that_cannot_be_checked():
    pool = random_pool(0)
    scored, fifths = ~np.isnan(pool.taus), pool.calibration()
    assert not scored.all()
    assert fifths["promised"].is_sorted()
    assert fifths["promised"].mean() == pytest.approx(pool.reliability[scored].mean())
    assert fifths["delivered"].mean() == pytest.approx(pool.taus[scored].mean())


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
