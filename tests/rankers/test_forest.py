from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise
from rankwise import ForestRanker, InputError
from rankwise.rankers.trees import growing as trees
from rankwise.rankers.trees.grown_forest import Forest
from tests.rankers.shared import problem

NAN = np.nan


def slow_votes(woods, x, Y, trees_used, voters=True):
    """Follow x down each tree, and let each leaf share one vote among its voters."""
    x, shares = ((x - woods.offset) * woods.scale).astype(np.float32), []
    for t in trees_used:
        node = woods.roots[t]
        while True:
            feature, child, first, stop = woods.nodes[node]
            leaf = np.isin(np.arange(len(Y)), woods.rows[t, first:stop]) & voters
            if not child or leaf.sum() <= woods.leaf_size:
                break
            node = woods.roots[t] + child + (x[feature] > woods.cuts[node])
        if leaf.any():
            shares.append(leaf * woods.weights / (leaf @ woods.weights))
    ballots = (Y[:, :, None] < Y[:, None, :]) + 0.5 * (Y[:, :, None] == Y[:, None, :])
    return np.tensordot(np.mean(shares, axis=0), ballots, 1)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.4]), st.integers(2, 6), st.integers(1, 3))
def test_votes_equal_a_walk_down_each_tree(seed, missing, m, group_size):
    X, Y = problem(70, labels=m, missing=missing, noise=1, seed=seed)
    Y, weights = np.ceil(Y / 1.5), np.random.default_rng(seed).uniform(0.2, 2, 70)
    groups = np.arange(70) // group_size
    woods, bags = Forest.grow(X, Y, weights, 40, seed, 2, groups)
    for x, votes in zip(X[:4] + 0.1, woods.votes(X[:4] + 0.1), strict=True):
        assert votes == pytest.approx(slow_votes(woods, x, Y, range(40)))
    for row, votes in enumerate(woods.out_of_bag(bags, np.arange(4))):
        unseen = np.flatnonzero(~bags.in_bag[row])
        assert votes == pytest.approx(slow_votes(woods, X[row], Y, unseen, groups != groups[row]))


def slow_gain(ballots, weights, above):
    """How far a split lowers the weighted squared error of the known entries."""

    def error(rows):
        known = ~np.isnan(ballots[rows]) * weights[rows, None]
        values = np.nan_to_num(ballots[rows])
        means = (known * values).sum(axis=0) / known.sum(axis=0).clip(1e-9)
        return (known * (values - means) ** 2).sum()

    return error(above | ~above) - error(above) - error(~above)


@settings(max_examples=20)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(0, 4), (0.3, 3), (0.3, 7)]),
    st.sampled_from([1, 4, 15, 20]),
)
def test_each_split_is_the_best_when_features_have_one_cut(seed, gaps_and_labels, n_features):
    """Without gaps, the pairs count by random factors between 0.9 and 1.1."""
    rng, (missing, m) = np.random.default_rng(seed), gaps_and_labels
    X, weights = rng.integers(2, size=(80, n_features)).astype(float), rng.uniform(0.2, 2, 80)
    Y = problem(80, labels=m, missing=missing, noise=1, seed=seed)[1]
    ballots, slack = trees.pair_ballots(Y, rng), 1 if missing else (0.9 / 1.1) ** 2
    woods, bags = Forest.grow(X, Y, weights, 1, seed, 1)
    for feature, child, first, stop in woods.nodes:
        rows = woods.rows[0, first:stop]
        seen = rows[bags.in_bag[rows, 0]]
        gains = np.array([slow_gain(ballots[seen], weights[seen], x > 0) for x in X[seen].T])
        assert (gains[feature] if child else 0) >= slack * gains.max() - 0.01
        if child:
            is_second = np.arange(first, stop) >= woods.nodes[child, trees.STOP]
            assert np.array_equal(X[rows, feature], is_second)


def test_one_rare_feature_is_found_among_many_that_are_constant():
    X = np.zeros((2000, 100))
    X[np.random.default_rng(0).permutation(2000)[:8], 57] = 1
    woods, _ = Forest.grow(X, np.where(X[:, [57]], [1.0, 2], [2.0, 1]), np.ones(2000), 20, 0, 1)
    assert (woods.nodes[woods.roots[:-1], trees.FEATURE] == 57).all()


def test_noisy_rows_get_shallow_trees_after_the_pilots_on_any_threads():
    X, Y = problem(3000, noise=5)
    one, two = (Forest.grow(X, Y, np.ones(3000), 48, 0, n_threads)[0] for n_threads in (1, 2))
    assert np.array_equal(one.votes(X[:50]), two.votes(X[:50]))
    n_nodes = np.diff(one.roots)
    assert n_nodes[-1] < n_nodes[0] / 4
    assert one.leaf_size >= 36


@pytest.mark.parametrize("n_threads", [1, 2])
def test_queries_that_are_sorted_into_blocks_get_their_own_answers(n_threads):
    X, Y = problem(70, noise=1)
    woods, bags = Forest.grow(X, Y, np.ones(70), 20, 0, n_threads)

    def answers(rows):
        new = woods.votes(X[rows] + 0.1, n_threads), woods.means(X[rows] + 0.1, Y, n_threads)
        return *new, woods.out_of_bag(bags, rows), woods.out_of_bag_means(bags, rows, Y)

    many = np.random.default_rng(0).integers(70, size=2000)
    for found, in_one_block in zip(answers(many), answers(np.arange(70)), strict=True):
        assert np.array_equal(found, in_one_block[many])


def test_an_unknown_pair_is_not_a_tie():
    """Feature 0 tells whether the pair is known, and feature 1 which way it goes."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (400, 2))
    first = rng.random(400) < np.where(X[:, 1], 1, 0.6)
    roots = []
    for unsaid in (NAN, 1.5):
        Y = np.where(X[:, :1], np.c_[2.0 - first, 1.0 + first], unsaid)
        woods, _ = Forest.grow(X.astype(float), Y, np.ones(400), 1, 0, 1)
        roots.append(woods.nodes[0, trees.FEATURE])
    assert roots == [1, 0]


def test_it_finds_the_two_features_that_matter_where_neighbours_do_not():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 14))
    Y = np.where(((X[:, 0] > 0.3) & (X[:, 1] > 0.4))[:, None], [1, 2, 3], [3, 1, 2])
    Y_seen = rankwise.delete_labels(Y, 0.3, 0)
    forest, neighbours = (
        ranker.fit(X[:1000], Y_seen[:1000]).score(X[1000:], Y[1000:])
        for ranker in (ForestRanker(), rankwise.MallowsNeighborsRanker())
    )
    assert forest > max(0.95, neighbours + 0.05)


def test_the_out_of_bag_score_is_honest():
    X, Y = problem(1600, noise=1)
    forest = ForestRanker().fit(X[:800], Y[:800])
    assert forest.oob_score_ == pytest.approx(forest.score(X[800:], Y[800:]), abs=0.05)
    assert forest.oob_score_ == rankwise.kendall_tau(Y[:800], forest.oob_prediction_)


def test_theta_is_lower_where_the_rankings_agree():
    rng = np.random.default_rng(0)
    Y = np.vstack([rankwise.Mallows([1, 2, 3, 4], theta).sample(300, rng) for theta in (-2, -0.5)])
    forest = ForestRanker().fit(np.repeat([[0], [1]], 300, axis=0), Y)
    centers, thetas = forest.predict_mallows([[0], [1]])
    assert centers.tolist() == [[1, 2, 3, 4]] * 2
    assert thetas == pytest.approx(
        [rankwise.Mallows.fit(half).theta for half in (Y[:300], Y[300:])]
    )


def test_more_pairs_than_a_tree_takes_are_sampled():
    X, Y = problem(300, labels=30, noise=0)
    assert ForestRanker(30).fit(X[:250], Y[:250]).score(X[250:], Y[250:]) > 0.7


def test_no_trees_is_an_error():
    with pytest.raises(InputError, match="`n_estimators=0`"):
        ForestRanker(0).fit(*problem())


def test_long_cycles_of_labels_still_give_rankings_that_follow_the_probabilities():
    rng = np.random.default_rng(0)
    X, Y = rng.random((300, 3)), np.full((300, 40), NAN)
    for row in Y:
        row[rng.choice(40, 2, replace=False)] = 1, 2
    forest = ForestRanker(10, oob_score=False).fit(X, Y)
    positions = forest.predict(X[:20])
    assert (np.sort(positions) == np.arange(1, 41)).all()
    assert (
        forest.predict_pairwise(X[:20])[positions[:, :, None] < positions[:, None, :]].mean() > 0.5
    )


def test_votes_on_some_labels_are_those_among_the_votes_on_all():
    X, Y = problem(70, labels=6, missing=0.3, noise=1)
    woods, bags = Forest.grow(X, Y, np.ones(70), 20, 0, 1)
    rows, labels = np.array([3, 9]), np.array([[5, 0, 2], [1, 4, 3]])
    found = woods.log_odds(woods.out_of_bag(bags, rows, labels), labels)
    whole = woods.log_odds(woods.out_of_bag(bags, rows))
    assert np.array_equal(
        found, [odds[np.ix_(k, k)] for odds, k in zip(whole, labels, strict=True)]
    )


@pytest.mark.parametrize("leaf_size", [1, 4, 36, 108])
def test_a_stored_forest_keeps_only_the_nodes_that_a_query_reaches(leaf_size):
    X, Y = problem(70, noise=1)
    woods = replace(Forest.grow(X, Y, np.ones(70), 20, 0, 1)[0], leaf_size=leaf_size)
    loaded = Forest._from_state(woods._to_state(), {"d": 3, "m": 4})
    sizes = woods.nodes[:, trees.STOP] - woods.nodes[:, trees.FIRST]
    n_splits = np.count_nonzero((sizes > leaf_size) & (woods.nodes[:, trees.CHILD] > 0))
    assert len(loaded.nodes) == 20 + 2 * n_splits
    assert np.array_equal(loaded.votes(X + 0.1), woods.votes(X + 0.1))


@pytest.mark.parametrize("groups", [None, np.arange(130) // 5])
def test_out_of_bag_probabilities_are_not_saved_but_come_back(groups, tmp_path):
    X, Y = (np.vstack([part, part[:10]]) for part in problem(noise=1))
    forest = ForestRanker(20).fit(X, Y, groups=groups)
    rankwise.save(forest, tmp_path / "model")
    loaded = rankwise.load(tmp_path / "model")
    assert "oob_pairwise_" not in vars(loaded)
    assert np.array_equal(loaded.oob_pairwise_, forest.oob_pairwise_)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, Y), "oob_pairwise_")
