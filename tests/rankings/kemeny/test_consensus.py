import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise import InputError, consensus, from_orders

seeds = st.integers(0, 2**32)


def ballots(rng, *shape):
    """Rankings with ties and gaps."""
    return np.where(rng.random(shape) < 0.25, np.nan, rng.integers(1, 6, shape))


def distance(Y, weights, ranking):
    pairs = permutations(range(len(ranking)), 2)
    return sum(weights[Y[:, i] < Y[:, j]].sum() for i, j in pairs if ranking[i] > ranking[j])


@given(seeds, st.integers(2, 5))
def test_the_consensus_equals_enumeration(seed, m):
    rng = np.random.default_rng(seed)
    Y, weights = ballots(rng, 7, m), rng.random(7)
    found = consensus(Y, weights)
    least = min(distance(Y, weights, ranking) for ranking in permutations(range(m)))
    assert found.distance == pytest.approx(least)
    assert distance(Y, weights, found.ranking) == pytest.approx(least)
    assert found.optimal is True


@given(seeds, st.sampled_from([1, 0.3, 1e-30]))
def test_a_weight_equals_repeating_the_row(seed, unit):
    rng = np.random.default_rng(seed)
    Y, times = ballots(rng, 6, 9), np.array([0, 1, 2, 3, 1, 2])
    weighted, repeated = consensus(Y, times * unit), consensus(Y.repeat(times, axis=0))
    assert weighted.ranking.tolist() == repeated.ranking.tolist()
    assert weighted.distance / unit == pytest.approx(repeated.distance)


@pytest.mark.parametrize("shape", [(8,), (5, 8)])
def test_a_batch_equals_its_problems_one_by_one(shape):
    rng = np.random.default_rng(0)
    Y, weights = ballots(rng, 5, 8, 7), rng.random(shape)
    batch, single = consensus(Y, weights), list(map(consensus, Y, np.broadcast_to(weights, (5, 8))))
    assert batch.ranking.tolist() == [one.ranking.tolist() for one in single]
    assert batch.distance.tolist() == [one.distance for one in single]
    assert batch.optimal.tolist() == [True] * 5


def test_a_chain_of_pairs_gives_the_whole_order():
    found = consensus(from_orders(["0>1", "1>2", "2>3"], [3, 1, 2, 0]))
    assert (found.ranking.tolist(), found.distance) == ([4, 2, 3, 1], 0)


def test_a_label_that_nobody_ranks_goes_in_the_middle():
    assert consensus([[None, 2, 1]]).ranking.tolist() == [2, 3, 1]


@pytest.mark.parametrize(
    ("Y", "weights", "message"),
    [
        (np.empty((0, 3)), None, "no rows"),
        (np.empty((2, 0, 3)), None, "no rows"),
        ([1, 2, 3], None, "must be 2-D"),
        (np.ones((2, 2, 1)), None, "at least 2 labels"),
        ([[[1, 2]], [[1, np.inf]]], None, r"Row 1 of `Y\[1\]`"),
        (np.ones((2, 1, 2)), [[1], [0]], "Problem 2: Every weight"),
        (np.ones((2, 1, 2)), [1, 1], "one weight for each row"),
    ],
)
def test_bad_input_is_named(Y, weights, message):
    with pytest.raises(InputError, match=message):
        consensus(Y, weights)


def test_a_small_consensus_loads_no_solver_or_learner():
    program = (
        "import sys, rankwise; rankwise.consensus([[1, 2, 3], [2, 3, 1], [3, 1, 2]]);"
        "print({'sklearn', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("scale", [2.0**1023, 2.0**-1070])
def test_only_the_proportions_of_the_weights_count(scale):
    Y, weights = [[1, 2, 3], [3, 1, 2], [2, 3, 1], [2, 1, 3]], np.array([1, 1.5, 1.75, 1.25])
    plain, scaled = consensus(Y, weights), consensus(Y, weights * scale)
    assert scaled.ranking.tolist() == plain.ranking.tolist()
    assert (scaled.distance, scaled.optimal) == (plain.distance * scale, True)
