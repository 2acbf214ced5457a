from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise
from rankwise.rankers.training.holdout import TrainingSplits
from rankwise.rankers.trees.boosting import Boosted, boost, grow_tree
from rankwise.storage.archive import read_archive, write_archive
from tests.rankers.shared import problem

OLD_FILE = Path(__file__).parents[1] / "storage" / "format_2" / "auto.rankwise"


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 12))
def test_each_node_takes_its_best_split_and_each_leaf_a_newton_step(seed, n_pairs):
    rng = np.random.default_rng(seed)
    X = 30 * rng.integers(0, 9, (200, 3))  # So far apart that every gap holds a cut that is tried.
    slopes, curvatures = rng.normal(size=(200, n_pairs)), rng.uniform(0, 0.25, (200, n_pairs))
    edges, derivatives = np.tile(np.arange(255.0), (3, 1)), np.c_[slopes, curvatures]
    tree = grow_tree(X.astype(np.uint8), edges, derivatives.astype(np.float32), 8, rng)

    def step(rows):
        return slopes[rows].sum(axis=0) / (curvatures[rows].sum(axis=0) + 4)

    def score(rows, above):
        return sum(step(side) @ slopes[side].sum(axis=0) for side in (rows & above, rows & ~above))

    nodes = np.ones(200, int)
    for node in range(1, 8):
        rows, above = nodes == node, X[:, tree.features[node]] > tree.cuts[node]
        best = max(score(rows, column > cut) for column in X.T for cut in range(0, 270, 30))
        assert score(rows, above) == pytest.approx(best, rel=1e-4)
        nodes[rows] = 2 * node + above[rows]
    expected = np.array([step(nodes == leaf) for leaf in range(8, 16)])
    assert tree.leaves == pytest.approx(expected, abs=1e-4)


def test_the_held_out_rows_get_the_odds_of_trees_that_never_saw_their_labels():
    X, Y = problem(600, labels=4, missing=0.3, noise=0.1)
    held_out, reversed_there = np.arange(100), np.r_[-Y[:100], Y[100:]]
    (trees, odds), (few, _) = (
        boost(TrainingSplits(X, one, np.ones(600), [held_out]), held_out, np.random.default_rng(0))
        for one in (Y, reversed_there)
    )
    assert len(few) < len(trees)
    assert np.array_equal(few[-1].leaves, trees[len(few) - 1].leaves)
    assert Boosted.mean_of([trees, trees]).log_odds(X[:100], 4) == pytest.approx(odds, abs=0.1)
    assert (odds[Y[:100, :, None] < Y[:100, None, :]] > 0).mean() > 0.85


def test_heavy_rows_decide_where_rows_disagree():
    X, heavy = np.zeros((300, 1)), np.arange(300) % 3 == 0
    Y, held_out = np.where(heavy[:, None], [1.0, 2], [2.0, 1]), np.arange(60)
    splits = TrainingSplits(X, Y, np.where(heavy, 2.4, 0.3), [held_out])
    odds = boost(splits, held_out, np.random.default_rng(0))[1]
    assert odds[0, 0, 1] == pytest.approx(np.log(4), abs=0.2)


def test_a_label_that_is_last_but_for_one_row_in_a_hundred_is_found_first_there():
    rng = np.random.default_rng(0)
    X = rng.random((6_300, 10))
    X[6_000:, 0] = 1 - X[6_000:, 0] / 100
    utilities = np.c_[3 * X[:, 2:6], np.where(X[:, 0] > 0.99, 6, -3)]
    Y = rankwise.from_scores(utilities + rng.normal(0, 0.5, utilities.shape))
    ranker = rankwise.AutoRanker().fit(X[:6_000], Y[:6_000])
    assert (ranker.predict(X[6_000:])[:, 4] == 1).mean() > 0.5


def old_file(path, **changes):
    """Write an `AutoRanker` of format 2 that is all boosted trees, and return those."""
    kind, content, version = read_archive(OLD_FILE)
    rng, fitted = np.random.default_rng(0), content["fitted"]
    d = len(fitted["boosted_"]["edges"])
    trees = {
        "edges": np.sort(rng.normal(size=(d, 127))),
        "pairs": rng.choice([[0, 1], [0, 2], [1, 2]], 20),
        "features": rng.integers(0, d, (20, 64), np.int32),
        "cuts": rng.integers(0, 129, (20, 64), np.uint8),
        "leaves": rng.normal(size=(20, 64)),
    } | changes
    fitted = fitted | {"boosted_": trees, "slopes_": np.array([0.0, 0, 0, 0, 1])}
    write_archive(path, kind, content | {"fitted": fitted}, version)
    return trees


def test_the_trees_of_an_old_file_give_the_odds_that_they_gave(tmp_path):
    old = old_file(tmp_path / "model")
    X = np.r_[old["edges"].T, 2 * np.random.default_rng(1).normal(size=(50, len(old["edges"])))]
    bins = np.column_stack([*map(np.searchsorted, old["edges"], X.T)])
    odds, each = np.zeros((len(X), 3, 3)), np.arange(len(X))
    for tree, (i, j) in enumerate(old["pairs"]):
        nodes = np.ones(len(X), int)
        for _ in range(6):
            nodes = 2 * nodes + (
                bins[each, old["features"][tree, nodes]] > old["cuts"][tree, nodes]
            )
        odds[:, i, j] += old["leaves"][tree, nodes - 64]
    found = rankwise.load(tmp_path / "model").boosted_.log_odds(X, 3)
    assert np.array_equal(found, odds - odds.transpose(0, 2, 1))


@pytest.mark.parametrize(
    "change",
    [
        {"features": np.full((20, 64), -1, np.int32)},
        {"features": np.full((20, 64), 99, np.int32)},
        {"pairs": np.full((20, 2), 3)},
    ],
)
def test_trees_that_point_outside_the_features_or_the_pairs_are_damage(change, tmp_path):
    old_file(tmp_path / "model", **change)
    with pytest.raises(rankwise.InputError, match="damaged"):
        rankwise.load(tmp_path / "model")
