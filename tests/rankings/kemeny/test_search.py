from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from rankwise.rankings.kemeny import integer_program
from rankwise.rankings.kemeny import search as kemeny
from rankwise.rankings.kemeny.search import kemeny_positions

seeds = st.integers(0, 2**32)


def cost(W, positions):
    return W[positions[:, None] > positions].sum()


def least_cost(W):
    """Dynamic programming over every subset, with no pruning."""
    m = len(W)
    best = np.zeros(2**m)
    for subset in range(1, 2**m):
        inside = np.flatnonzero(subset >> np.arange(m) & 1)
        best[subset] = min(best[subset ^ 1 << inside] + W[np.ix_(inside, inside)].sum(axis=1))
    return best[-1] - W.trace()


def documented_positions(W):
    """The tie-break, by enumeration, for whole-number weights."""
    labels = np.argsort(-(W - W.T).sum(axis=1), kind="stable").tolist()
    groups = connected_components(W > W.T, connection="strong")[1]
    before = W > W.T
    for group in set(groups):
        orders = permutations(label for label in labels if groups[label] == group)
        order = min(orders, key=lambda o: np.tril(W[np.ix_(o, o)], -1).sum())
        before[np.ix_(order, order)] = np.triu(np.ones((len(order), len(order))), 1)
    positions = np.zeros(len(W), int)
    for position in range(1, len(W) + 1):
        first = next(label for label in labels if not before[labels, label].any())
        positions[first] = position
        labels.remove(first)
    return positions


def counts(seed, n, m, most=3):
    return np.random.default_rng(seed).integers(0, most + 1, (n, m, m)).astype(float)


@given(seeds, st.integers(2, 6), st.integers(1, 4))
def test_ties_break_as_documented(seed, m, most):
    W = counts(seed, 5, m, most)
    positions, optimal = kemeny_positions(W)
    assert positions.tolist() == [documented_positions(w).tolist() for w in W]
    assert optimal.all()


@pytest.mark.parametrize("m", range(3, 12))
def test_the_cost_is_the_least_possible(m):
    rng = np.random.default_rng(m)
    sparse = rng.random((4, m, m)) * (rng.random((4, m, m)) < 0.3)
    W = np.concatenate([counts(m, 4, m, 1), rng.random((4, m, m)), sparse])
    positions, optimal = kemeny_positions(W)
    assert (np.sort(positions) == np.arange(1, m + 1)).all()
    assert list(map(cost, W, positions)) == pytest.approx(list(map(least_cost, W)))
    assert optimal.all()


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 0.1, 1 / 3, 1e200])
def test_scaling_the_weights_changes_nothing(scale):
    W = counts(0, 300, 14)
    assert (kemeny_positions(W * scale)[0] == kemeny_positions(W)[0]).all()


def test_margins_near_the_tolerance_do_not_hide_the_best_order():
    W = counts(0, 20_000, 9, most=1)
    noisy = W + np.random.default_rng(0).random(W.shape) * 2e-10
    exact, perturbed = kemeny_positions(W)[0], kemeny_positions(noisy)[0]
    assert list(map(cost, W, perturbed)) == list(map(cost, W, exact))


def test_a_batch_equals_its_problems_one_by_one():
    W = np.random.default_rng(0).random((300, 18, 18))
    assert kemeny_positions(W)[0].tolist() == [kemeny_positions(w[None])[0][0].tolist() for w in W]


def test_no_votes_give_the_order_of_the_columns():
    positions, optimal = kemeny_positions(np.zeros((1, 200, 200)))
    assert positions[0].tolist() == list(range(1, 201))
    assert optimal.all()


def test_an_empty_batch_gives_empty_results():
    positions, optimal = kemeny_positions(np.zeros((0, 4, 4)))
    assert (positions.shape, optimal.shape) == ((0, 4), (0,))


@pytest.mark.parametrize(("m", "most"), [(4, 3), (9, 1), (15, 1), (20, 50)])
def test_the_integer_program_agrees_with_the_search(m, most, monkeypatch):
    W = counts(m, 12, m, most)
    searched = kemeny_positions(W)[0]
    monkeypatch.setattr(kemeny, "MAX_PREFIXES", 0)
    positions, optimal = kemeny_positions(W)
    assert list(map(cost, W, positions)) == list(map(cost, W, searched))
    assert optimal.all()


def test_a_fractional_relaxation_is_settled_by_the_integer_program(monkeypatch):
    # The squares modulo 11 give a tournament whose relaxation is not tight.
    W = np.isin((np.arange(11) - np.arange(11)[:, None]) % 11, [1, 3, 4, 5, 9]).astype(float)
    monkeypatch.setattr(kemeny, "MAX_PREFIXES", 0)
    positions, optimal = kemeny_positions(W[None])
    assert (cost(W, positions[0]), optimal[0]) == (least_cost(W), True)
    monkeypatch.setattr(integer_program, "MAX_FRACTIONAL", 0)
    assert not kemeny_positions(W[None])[1][0]


@pytest.mark.parametrize("m", [62, 63, 80])
def test_one_long_cycle_is_cut_at_its_weakest_link(m):
    W = 2 * np.roll(np.eye(m), 1, axis=1)
    W[30, 31] = 1
    positions, optimal = kemeny_positions(W[None])
    assert (cost(W, positions[0]), optimal[0]) == (1, True)


@pytest.mark.parametrize("limit", ["MAX_LABELS", "MAX_WORK"])
def test_past_the_limits_no_single_move_helps_and_nothing_is_claimed(limit, monkeypatch):
    monkeypatch.setattr(kemeny, "MAX_PREFIXES", 0)
    monkeypatch.setattr(integer_program, limit, 1)
    W = np.stack([np.triu(np.ones((20, 20))), counts(0, 1, 20)[0], np.zeros((20, 20))])
    positions, optimal = kemeny_positions(W)
    assert optimal.tolist() == [True, False, True]
    moves = [
        np.where(np.arange(20) == label, place + 0.5, positions[1])
        for label in range(20)
        for place in range(21)
    ]
    assert min(cost(W[1], move) for move in moves) == cost(W[1], positions[1])
