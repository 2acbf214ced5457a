import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import rankwise
from rankwise import InputError, Mallows, MallowsNeighborsRanker
from rankwise.rankers.neighbors.nearest import find_nearest

NAN = np.nan


def problem(seed, n, m, missing, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    Y = rankwise.from_scores(X @ rng.normal(size=(3, m)) + rng.normal(0, noise, (n, m)))
    return X, np.where(rng.random((n, m)) < missing, NAN, Y)


def neighbours(X, Y, queries, k):
    """The rankings of the k nearest rows that order a pair, on features scaled to [0, 1]."""
    useful = np.isfinite(Y).sum(axis=1) > 1
    distances = cdist(queries / np.ptp(X, axis=0), X[useful] / np.ptp(X, axis=0))
    return Y[useful][distances.argsort(axis=1)[:, :k]]


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 5, 33, 511, 512, 513, 1100]),
    st.integers(1, 9),
    st.integers(1, 40),
    st.sampled_from(["euclidean", "cityblock"]),
)
def test_the_nearest_rows_equal_a_stable_sort_of_all_distances(seed, n, d, k, metric):
    rng = np.random.default_rng(seed)
    train, queries = rng.integers(0, 4, (n, d)) / 2, rng.integers(0, 4, (6, d)) / 2
    found = find_nearest(train, queries, min(k, n), metric)
    distances = cdist(queries, train, metric)
    assert found.rows.tolist() == distances.argsort(axis=1, kind="stable")[:, :k].tolist()
    assert found.distances == pytest.approx(np.sort(distances, axis=1)[:, :k])


@pytest.mark.parametrize(("spread", "far"), [(1e-7, 0), (1e-3, 0), (1, 1e6), (1, 1e25)])
def test_the_screen_in_32_bits_loses_no_neighbour(spread, far):
    rng = np.random.default_rng(0)
    train, queries = 1 - spread * rng.random((1500, 7)), 1 - spread * rng.random((20, 7)) + far
    found = find_nearest(train, queries, 5, "euclidean")
    assert found.distances == pytest.approx(np.sort(cdist(queries, train))[:, :5], rel=1e-12, abs=0)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([0, 0.5]))
def test_votes_give_a_kemeny_order_of_the_neighbours(seed, m, missing):
    X, Y = problem(seed, 60, m, missing)
    ranker = MallowsNeighborsRanker(6, weights="uniform", inference="votes").fit(X, Y)
    for near, center in zip(
        neighbours(X, Y, X[:8] + 0.01, 6), ranker.predict(X[:8] + 0.01), strict=True
    ):
        reversed_pairs = (near[:, :, None] < near[:, None, :]) & (center[:, None] > center)
        assert reversed_pairs.sum() == rankwise.consensus(near).distance


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(3, 6), st.sampled_from([0, 0.4]))
def test_likelihood_gives_the_best_model_of_the_neighbours(seed, m, missing):
    X, Y = problem(seed, 60, m, missing)
    ranker = MallowsNeighborsRanker(9, weights="uniform", inference="likelihood").fit(X, Y)
    queries = X[:8] + 0.01
    centers, thetas = ranker.predict_mallows(queries)
    assert centers.tolist() == ranker.predict(queries).tolist()
    for near, center, theta in zip(neighbours(X, Y, queries, 9), centers, thetas, strict=True):
        useful = near[:, np.isfinite(near).any(axis=0)]
        model = Mallows(center[np.isfinite(near).any(axis=0)], theta)
        best = Mallows.fit(useful).logpmf(useful).sum()
        assert model.logpmf(useful).sum() == pytest.approx(best, abs=1e-8)


def test_with_many_labels_likelihood_improves_on_the_votes():
    X, Y = problem(0, 80, 14, 0.5)
    given = {"n_neighbors": 12, "weights": "uniform"}
    models = [
        map(Mallows, *MallowsNeighborsRanker(inference=way, **given).fit(X, Y).predict_mallows(X))
        for way in ("likelihood", "votes")
    ]
    gains = [
        climbed.logpmf(near).sum() - voted.logpmf(near).sum()
        for near, climbed, voted in zip(neighbours(X, Y, X, 12), *models, strict=True)
    ]
    assert min(gains) > 0


@pytest.mark.parametrize("inference", ["votes", "likelihood"])
def test_a_label_that_no_neighbour_ranks_takes_its_place_in_the_training_set(inference):
    X = [[0.0]] * 3 + [[1.0]] * 5
    Y = [[1, 2, NAN], [1, 2, NAN], [2, 1, NAN]] + [[2, 3, 1]] * 5
    ranker = MallowsNeighborsRanker(3, inference=inference).fit(X, Y)
    assert ranker.predict([[0.0]]).tolist() == [[2, 3, 1]]


def test_k_is_small_for_clean_rankings_and_large_for_noisy_ones():
    clean, noisy = (MallowsNeighborsRanker().fit(*problem(0, 600, 5, 0, noise)) for noise in (0, 2))
    assert 3 * clean.n_neighbors_ < noisy.n_neighbors_


def test_theta_is_lower_where_the_neighbours_agree():
    rng = np.random.default_rng(0)
    Y = np.vstack([Mallows([1, 2, 3, 4], theta).sample(300, rng) for theta in (-2, -0.5)])
    ranker = MallowsNeighborsRanker(300, weights="uniform").fit(np.repeat([[0], [1]], 300, 0), Y)
    thetas = ranker.predict_mallows([[0], [1]])[1]
    assert thetas == pytest.approx([Mallows.fit(Y[:300]).theta, Mallows.fit(Y[300:]).theta])
    assert thetas[0] < thetas[1] - 1


def test_distance_weights_let_the_nearest_outvote_the_rest():
    X, Y = [[0], [8], [9], [10]], [[1, 2], [2, 1], [2, 1], [2, 1]]
    found = [
        MallowsNeighborsRanker(3, weights=w).fit(X, Y).predict([[0]])
        for w in ("uniform", "distance")
    ]
    assert np.vstack(found).tolist() == [[2, 1], [1, 2]]


def test_a_callable_metric_sees_the_features_unscaled():
    X, Y = [[1.0], [12.0]], [[1, 2], [2, 1]]

    def hours_apart(a, b):
        return min((a[0] - b[0]) % 24, (b[0] - a[0]) % 24)

    assert MallowsNeighborsRanker(1, metric=hours_apart).fit(X, Y).predict([[23]]).tolist() == [
        [1, 2]
    ]


def test_more_neighbours_than_rows_duplicates_and_a_constant_feature_work():
    ranker = MallowsNeighborsRanker(50).fit([[1, 7]] * 4, [[1, 2, 3]] * 3 + [[3, 2, 1]])
    assert ranker.predict([[1, 7], [5, 0]]).tolist() == [[1, 2, 3]] * 2


def test_threads_change_nothing():
    X, Y = problem(0, 1300, 5, 0.4)
    one, four = (MallowsNeighborsRanker(n_jobs=n).fit(X, Y).predict_mallows(X) for n in (1, 4))
    assert all(map(np.array_equal, one, four))


def test_past_the_limit_auto_votes_and_likelihood_says_so():
    X, Y = problem(0, 30, 25, 0.5)
    assert MallowsNeighborsRanker().fit(X, Y).inference_ == "votes"
    with pytest.raises(InputError, match=r'24 labels.*`inference="votes"`'):
        MallowsNeighborsRanker(inference="likelihood").fit(X, Y)


@pytest.mark.parametrize(
    "option", [{"n_neighbors": 0}, {"weights": "x"}, {"inference": "x"}, {"metric": "x"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}="):
        MallowsNeighborsRanker(**option).fit(*problem(0, 30, 3, 0))
