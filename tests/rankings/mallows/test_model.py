import math
from functools import cache
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from scipy.stats import chisquare

from rankwise import InputError, Mallows
from rankwise.rankings.mallows.likelihood import MallowsFitter
from rankwise.rankings.mallows.marginal import Workspace, to_tiers

NAN = np.nan
THETAS = st.sampled_from([0, -1e-12, -1e-5, -0.3, -1, -4, -40, -900])


@cache
def all_rankings(m):
    return np.array(list(permutations(range(1, m + 1))))


def before(Y):
    """(n, m * m): 1 where a row puts i before j."""
    Y = np.atleast_2d(Y)
    return (Y[:, :, None] < Y[:, None, :]).reshape(len(Y), -1).astype(np.float32)


def distances(A, B):
    return (before(A) @ before(-np.asarray(B, float)).T).astype(int)


def enumerated_logpmf(center, theta, Y):
    every = all_rankings(len(center))
    energy = theta * distances(every, center)[:, 0]
    return [logsumexp(energy[fits]) - logsumexp(energy) for fits in distances(Y, every) == 0]


def enumerated_maximum(Y, weights):
    """The paper's fit: every centre, every consistent extension, and a search over theta."""
    every = all_rankings(Y.shape[1])
    apart, consistent = distances(every, every), (distances(Y, every) == 0).astype(np.float32)
    degrees = np.arange(apart.max() + 1)
    counts = np.stack([(apart == d) @ consistent.T for d in degrees], axis=-1).astype(float)

    def log_likelihood(theta, centers=slice(None)):
        powers = np.exp(theta * degrees)
        return np.log(counts[centers] @ powers / (np.bincount(apart[0]) @ powers)) @ weights

    grid = np.append(0, -np.geomspace(0.003, 30, 150))
    on_grid = np.array([log_likelihood(theta) for theta in grid])
    best = on_grid.max()
    for c in np.argsort(-on_grid.max(axis=0))[:30]:
        at = on_grid[:, c].argmax()
        bounds = grid[min(at + 1, 150)], grid[max(at - 1, 0)]
        found = minimize_scalar(lambda t, c=c: -log_likelihood(t, c), bounds=bounds)
        best = max(best, -found.fun)
    return best


def observed(rng, m, n, theta, missing, tied):
    Y = Mallows(rng.permutation(m), theta).sample(n, rng).astype(float)
    if tied:
        Y = np.ceil(Y / rng.choice([1, 1.5, 2, 3], (n, 1)))
    return np.where(rng.random(Y.shape) < missing, NAN, Y)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(2, 8), THETAS, st.booleans())
def test_the_probability_of_any_ranking_equals_enumeration(seed, m, theta, tied):
    rng = np.random.default_rng(seed)
    Y = observed(rng, m, 4, 0, rng.choice([0, 0.3, 0.6]), tied)
    center = rng.permutation(m) + 1
    expected = enumerated_logpmf(center, theta, Y)
    assert Mallows(center, theta).logpmf(Y) == pytest.approx(expected, rel=1e-11, abs=1e-12)


@pytest.mark.parametrize(
    ("m", "order", "chance"),
    [(5, [4, 0, 2], 0.0717923797478988), (20, [11, 2, 17, 6, 0], 1.09685158416946e-06)],
)
def test_known_probabilities(m, order, chance):
    y = np.full(m, NAN)
    y[order] = range(len(order))
    assert math.exp(Mallows(range(m), -0.5).logpmf(y)) == pytest.approx(chance, rel=1e-12)


@given(st.integers(2, 6), THETAS)
def test_normaliser_distance_and_pairs_equal_enumeration(m, theta):
    center = np.roll(np.arange(1, m + 1), 1)
    model, every = Mallows(center, theta), all_rankings(m)
    distance = distances(every, center)[:, 0]
    chances = np.exp(theta * distance) / np.exp(theta * distance).sum()
    assert model.log_normalizer() == pytest.approx(logsumexp(theta * distance), abs=1e-13)
    assert model.expected_distance() == pytest.approx(chances @ distance, rel=1e-12)
    pairs = (chances @ before(every)).reshape(m, m) + np.eye(m) / 2
    assert model.pairwise() == pytest.approx(pairs, abs=1e-13)


def test_at_minus_infinity_the_centre_is_certain():
    model = Mallows([2, 3, 1], -np.inf)
    rows = [[2, 3, 1], [1, 2, 3], [NAN, 2, 1], [NAN, 1, 2], [1, 1, 1]]
    assert model.logpmf(rows).tolist() == [0, -np.inf, 0, -np.inf, 0]
    assert (model.expected_distance(), model.log_normalizer()) == (0, 0)
    assert model.pairwise().tolist() == [[0.5, 1, 0], [0, 0.5, 0], [1, 1, 0.5]]
    assert model.sample(2, 0).tolist() == [[2, 3, 1]] * 2


def test_a_distant_pair_among_many_labels_matches_its_closed_form():
    model, y = Mallows(range(300), -0.01), np.full(300, NAN)
    y[[10, 250]] = 1, 2
    assert math.exp(model.logpmf(y)) == pytest.approx(model.pairwise()[10, 250], rel=1e-10)


@pytest.mark.parametrize("theta", [0, -0.3, -1])
def test_samples_fit_the_distribution(theta):
    model = Mallows([3, 1, 4, 2], theta)
    _, counts = np.unique(model.sample(40_000, random_state=0), axis=0, return_counts=True)
    assert chisquare(counts, 40_000 * np.exp(model.logpmf(all_rankings(4)))).pvalue > 0.01


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([1, 2, 4, 12, 40]), st.booleans())
def test_the_fit_is_the_true_maximum(seed, m, n, tied):
    rng = np.random.default_rng(seed)
    Y = observed(rng, m, n, rng.choice([0, -0.4, -1.5]), rng.choice([0, 0.3, 0.6]), tied)
    weights = rng.choice([0.3, 1, 2], n)
    found = weights @ Mallows.fit(Y, weights).logpmf(Y)
    assert found == pytest.approx(enumerated_maximum(Y, weights), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_fit_is_the_true_maximum_at_seven_labels(seed):
    Y = observed(np.random.default_rng(seed), 7, 12, -0.4, 0.4, tied=seed)
    found = Mallows.fit(Y).logpmf(Y).sum()
    assert found == pytest.approx(enumerated_maximum(Y, np.ones(12)), abs=1e-6)


@pytest.mark.parametrize(("m", "tied"), [(8, False), (9, True), (16, False)])
def test_beyond_that_no_move_of_one_label_or_of_theta_is_better(m, tied):
    Y = observed(np.random.default_rng(m), m, 15, -0.4, 0.5, tied)
    model = Mallows.fit(Y)
    rivals = [Mallows(model.center, model.theta + step) for step in (-1e-3, 1e-3)]
    for label in range(m):
        for place in range(m + 1):
            rivals.append(
                Mallows(np.where(np.arange(m) == label, place + 0.5, model.center), model.theta)
            )
    assert max(rival.logpmf(Y).sum() for rival in rivals) <= model.logpmf(Y).sum() + 1e-9


def test_the_fit_recovers_the_model_from_half_of_each_ranking():
    rng = np.random.default_rng(0)
    truth = Mallows(rng.permutation(16), -0.6)
    Y = np.where(rng.random((600, 16)) < 0.5, NAN, truth.sample(600, rng))
    model = Mallows.fit(Y)
    assert model.center.tolist() == truth.center.tolist()
    assert model.theta == pytest.approx(-0.6, abs=0.04)


def test_a_chain_of_pairs_gives_its_order():
    Y = [[1, 2, NAN, NAN], [NAN, 1, 2, NAN], [NAN, NAN, 1, 2]]
    assert Mallows.fit(Y) == Mallows([1, 2, 3, 4], -np.inf)


def test_opposite_rankings_or_none_give_the_uniform_model():
    assert Mallows.fit([[1, 2, 3], [3, 2, 1]]).theta == 0
    assert Mallows.fit([[1, 2, NAN], [2, 1, NAN]]).theta == pytest.approx(0, abs=1e-6)
    assert Mallows.fit([[1, NAN, NAN]]).theta == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mallows([1, 1, 2], -1), "position of its own"),
        (lambda: Mallows([1, 2], 0.5), "`theta=0.5`"),
        (lambda: Mallows([1, 2], NAN), "`theta=nan`"),
        (lambda: Mallows([1, 2], -1).logpmf([1, 2, 3]), "3 labels, but the model has 2"),
        (lambda: Mallows(range(80), -1).logpmf([[1, NAN] * 40]), "Row 1 has too many"),
        (lambda: Mallows.fit([[*range(24), NAN]]), "24 labels.*consensus"),
        (lambda: Mallows.fit([[*range(12)], [1] * 9 + [2, NAN, 3]]), "Row 2 .*5,040"),
    ],
)
def test_bad_input_names_the_limit(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-320, 1e60, 1e307])
def test_only_the_proportions_of_the_weights_count(scale):
    Y = observed(np.random.default_rng(0), 5, 40, -0.5, 0.3, tied=True)
    assert Mallows.fit(Y, np.full(40, scale)) == Mallows.fit(Y)


def test_a_row_that_says_nothing_does_not_bring_in_the_limit_on_labels():
    Y = observed(np.random.default_rng(0), 26, 6, -0.7, 0, tied=True)
    assert Mallows.fit([*Y, [NAN] * 26]) == Mallows.fit(Y)
    assert Mallows.fit([*Y, [*range(25), NAN]], [1] * 6 + [0]) == Mallows.fit(Y)


def test_the_fit_is_right_where_the_recursion_has_the_most_states():
    Y = np.array([range(7)] * 3 + [[1, 0, 2, 3, 4, 5, 6], [0, NAN, NAN, 3, NAN, NAN, 6]])
    found = Mallows.fit(Y).logpmf(Y).sum()
    assert found == pytest.approx(enumerated_maximum(Y, np.ones(5)), abs=1e-6)


def test_the_scratch_space_holds_the_states_of_any_word():
    most = [1]  # The greatest product of whole numbers with each sum: each is a gap's size plus 1.
    for m in range(2, 25):
        most.append(max(size * most[-size] for size in range(1, m)))
        assert Workspace.of(m).mass.shape[1] >= most[-1]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_that_can_be_interrupted_is_the_compiled_one(seed):
    rng = np.random.default_rng(seed)
    Y = Mallows(rng.permutation(9), -0.3).sample(30, seed).astype(float)
    Y[:, 2:][rng.random((30, 7)) < 0.4] = NAN
    rankings, weights = MallowsFitter(to_tiers(Y[rng.integers(30, size=50)])), rng.random(50) + 0.1
    start = rng.permutation(9) + 1
    given = np.arange(50)[None], weights[None], start[None]
    [center], [theta] = rankings.fit(*given, reach=9, keep_unranked=True)
    assert Mallows(*rankings.fit_locally(start, weights)) == Mallows(center, theta)
