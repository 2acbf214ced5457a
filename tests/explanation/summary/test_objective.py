"""The kernels of the summary's search, against trying everything."""

from itertools import combinations

import numpy as np
import pytest

from rankwise.explanation.summary import objective as scoring
from rankwise.explanation.summary.objective import FURTHER_VALUE, NEGATION, SECOND_BOUND, BinCounter
from rankwise.rules import bitsets

N_ROWS, N_OWN, N_BINS = 300, 70, 7


def allowed_bins(choice):
    """Each set of bins, with its price beyond that of a plain condition."""
    yield {scoring.MISSING}, 0
    if choice == scoring.RANGE:
        for low, high in combinations(range(N_BINS + 1), 2):
            yield set(range(low, high)), SECOND_BOUND * (low > 0 and high < N_BINS)
        return
    for size in range(1, N_BINS if choice == scoring.SET else 2):
        for some in map(set, combinations(range(N_BINS), size)):
            yield some, FURTHER_VALUE * (size - 1)
            if choice == scoring.SET:
                yield {*range(N_BINS), scoring.RARE} - some, NEGATION + FURTHER_VALUE * (size - 1)


@pytest.mark.parametrize("choice", [scoring.RANGE, scoring.ONE_VALUE, scoring.SET])
def test_a_pass_finds_the_best_bins(choice):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        bins = [*range(N_BINS), scoring.MISSING] + [scoring.RARE] * (choice != scoring.RANGE)
        sides = [
            rng.choice(bins, n, p=rng.dirichlet(np.full(len(bins), 2)))
            for n in (N_OWN, N_ROWS - N_OWN)
        ]
        codes, rows = np.concatenate(sides).astype(np.uint8), rng.random(N_ROWS) < 0.8
        terms = a, b, scale, weight, price = 10.0, 100.0, 2.0, 1.5, 0.01
        expected = {}
        for some, units in allowed_bins(choice):
            own, rest = map(np.sum, np.split(np.isin(codes, list(some)) & rows, [N_OWN]))
            score = scale * (a + own) / (b + own + weight * rest) - price * (1 + units)
            key = sum(1 << k for k in some)
            expected[key] = max(score, expected.get(key, -1))
        column = np.array([[choice, N_BINS, 1]]), np.ones(1)
        counts = BinCounter(codes[:, None], N_OWN).count(bitsets.pack(rows[None])[0])
        scores, chosen = scoring.best_bins(counts, *column, terms, 12)
        assert scores[0] == pytest.approx(expected[int(chosen[0])])
        # The search for a set is a heuristic, which may lose a little.
        slack = price if choice == scoring.SET else 1e-12
        assert scores[0] >= max(expected.values()) - slack


def test_counts_from_a_close_set_equal_counts_from_scratch():
    rng = np.random.default_rng(0)
    codes = rng.integers(scoring.N_BINS, size=(N_ROWS, 130), dtype=np.uint8)
    counter, rows = BinCounter(codes, N_OWN), np.zeros(N_ROWS, bool)
    for share_changed in rng.choice([0, 0.02, 0.5, 1], 150):  # More than it remembers.
        rows ^= rng.random(N_ROWS) < share_changed
        in_bin = (codes[:, :, None] == np.arange(scoring.N_BINS)) & rows[:, None, None]
        counts = counter.count(bitsets.pack(rows[None])[0])[:, :, : scoring.N_BINS]
        assert np.array_equal(counts, [side.sum(axis=0) for side in np.split(in_bin, [N_OWN])])


@pytest.mark.parametrize("most", [0, 330, 700])
def test_differences_are_counted_until_there_are_too_many(most):
    masks = np.random.default_rng(0).random((40, 700)) < 0.5
    sets, expected = bitsets.pack(masks), (masks != masks[0]).sum(axis=1)
    found = bitsets.count_differences(sets, sets[0], most)
    assert np.array_equal(found.clip(0, most + 1), expected.clip(0, most + 1))


def test_new_rows_are_counted_on_each_side():
    masks = np.random.default_rng(0).random((7, 700)) < 0.5
    sets, counts = bitsets.pack(masks), np.empty((2, 5), np.int64)
    scoring.count_new(sets[:5], sets[5], sets[6], counts)
    expected = [(masks[:5] & masks[5] & side).sum(axis=1) for side in (masks[6], ~masks[6])]
    assert np.array_equal(counts, expected)
