import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import rankwise
from rankwise import InputError, RankwiseWarning, ScoreRanker
from rankwise.rankers.trees.growing import CHILD, FEATURE, FIRST, STOP
from tests.rankers.test_base import FromTargets

pytestmark = pytest.mark.filterwarnings("ignore:Far outside")


def ranker(best="low", **options):
    return ScoreRanker(best, **{"n_estimators": 40, "n_jobs": 1} | options)


def problem(n=500, noise=0.1, seed=0):
    """The first three features are the costs, and the fourth adds to all of them."""
    random = np.random.default_rng(seed)
    X = random.random((n, 4))
    return X, X[:, :3] + X[:, 3:] + noise * random.normal(size=(n, 3))


class Checked(FromTargets, ScoreRanker):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(Checked(n_estimators=10, n_jobs=1), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    # As in any forest, a repeated row takes two places in the bags.
    for kind in ("dense", "sparse"):
        failed.pop(f"check_sample_weight_equivalence_on_{kind}_data", None)
    assert failed == {}


def test_it_predicts_the_scores_and_their_order_in_either_direction():
    (X, S), (new, truth) = problem(), problem(seed=1)
    low, high = ranker().fit(X, S - 1), ranker("high").fit(X, 1 - S)
    scores = low.predict_scores(new)
    assert np.abs(scores - (truth - 1)).mean() < 0.2
    assert_array_equal(low.predict(new), rankwise.from_scores(-scores))
    assert_array_equal(high.predict_scores(new), -scores)
    assert high.score(new, -truth) == low.score(new, truth) > 0.6
    assert cross_val_score(ranker("high"), X, S, cv=2).min() > 0.6


def test_leaf_means_are_those_of_a_walk_down_each_tree():
    X, S = problem(60)
    weights = np.random.default_rng(0).random(60) + 0.1
    forest = ranker(n_estimators=5).fit(X, S, weights).trees_.forest
    queries, expected = np.random.default_rng(1).random((9, 8)) * ([1] * 4 + [120] * 4), 0
    scaled = ((queries - forest.offset) * forest.scale).astype(np.float32)
    for root, rows in zip(forest.roots, forest.rows, strict=False):
        leaves = []
        for query in scaled:
            at = root
            while (node := forest.nodes[at])[CHILD] and node[STOP] - node[FIRST] > forest.leaf_size:
                at = root + node[CHILD] + (query[node[FEATURE]] > forest.cuts[at])
            leaves.append(rows[node[FIRST] : node[STOP]])
        expected += np.array([np.average(S[leaf], 0, weights[leaf]) for leaf in leaves]) / 5
    assert_allclose(forest.means(queries, S), expected)


@pytest.mark.parametrize("penalty", [40, 6000])
def test_a_usual_winner_that_sometimes_fails_comes_second(penalty):
    random = np.random.default_rng(0)
    X = random.random((900, 2))
    S = np.column_stack([np.where(random.random(900) < 0.1, penalty, 1), np.full(900, 2)])
    model, new = ranker().fit(X, S), random.random((200, 2))
    assert (model.predict(new)[:, 1] == 1).mean() > 0.9
    assert model.predict_pairwise(new)[:, 0, 1].mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("by_factor", [False, True])
@pytest.mark.parametrize("tried_on", ["easy", "hard"])
def test_a_label_gains_nothing_from_the_rows_that_tried_it(by_factor, tried_on):
    random = np.random.default_rng(0)
    X, hardness = random.random((400, 2)), random.normal(size=(400, 1))
    S = 2 * hardness + [0, 0.3, 0.6, 0.9] + 0.05 * random.normal(size=(400, 4))
    S = np.exp(S) if by_factor else S
    S[(hardness[:, 0] > 0) == (tried_on == "easy"), ::3] = np.nan
    assert (ranker().fit(X, S).predict(X[:50] + 0.001) == [1, 2, 3, 4]).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("change", ["half untried", "scaled by row", "both", "tiny units"])
def test_gaps_and_scales_cost_little(change):
    (X, S), (new, truth), random = problem(), problem(seed=1), np.random.default_rng(2)
    S = (S + 1) * (1e-200 if change == "tiny units" else 1)
    if change in ("scaled by row", "both"):
        S *= np.exp(2 * random.normal(size=(500, 1)))
    if change in ("half untried", "both"):
        S[random.random(S.shape) < 0.5] = np.nan
    assert ranker().fit(X, S).score(new, truth) > 0.55


def test_reliability_holds_for_new_groups():
    def rows(seed):
        X, S = problem(400, noise=0.4, seed=seed)
        jitter = np.random.default_rng(seed).normal(scale=0.001, size=(1200, 4))
        return X.repeat(3, axis=0) + jitter, S.repeat(3, axis=0)

    model = ranker(n_estimators=100).fit(*rows(0), groups=np.arange(1200) // 3)
    new, truth = problem(2000, 0.4, 1)
    assert model.predict_reliability(new).mean() == pytest.approx(model.score(new, truth), abs=0.06)


def test_a_new_category_gets_the_mean_of_the_known_ones():
    X = pl.DataFrame({"kind": list("abcd") * 15})
    S = pl.DataFrame({"slow": [0, 4, 8, 40] * 15, "even": [10] * 60})
    scores = ranker().fit(X, S).predict_scores(pl.DataFrame({"kind": ["d", "new"]}))
    assert_allclose(scores[0], [40, 10], atol=0.5)
    assert sorted(scores[1]) == pytest.approx([10, 13], abs=0.5)


def test_weights_count_and_weight_zero_equals_no_row():
    X, S, weights = np.zeros((3, 1)), [[0, 1], [9, 1], [99, 1]], [99, 1, 0]
    assert_allclose(ranker().fit(X, S, weights).predict_scores([[0]]), [[0.09, 1]])


def test_an_infinite_score_counts_as_a_penalty():
    with pytest.warns(RankwiseWarning, match="1 infinite score will count as -90"):
        model = ranker("high").fit([[0], [0]], [[10, 0], [-np.inf, 0]])
    assert_allclose(model.predict_scores([[0]]), [[-40, 0]])


@pytest.mark.filterwarnings("ignore:No training row compares")
@pytest.mark.parametrize("S", [[[3, 3]], [[0, 0], [0, 0]], [[1, np.nan], [np.nan, 2]]])
def test_scores_with_no_preference_give_even_odds(S):
    model = ranker().fit(np.arange(len(S))[:, None], S)
    assert np.isfinite(model.predict_scores([[0]])).all()
    assert_allclose(model.predict_pairwise([[0]]), 0.5)


def test_a_label_that_was_never_tried_is_named_and_never_first():
    X, S = problem(40)
    S[:, 1] = S[0] = np.nan
    with pytest.warns(RankwiseWarning, match="'L2'"):
        assert (ranker().fit(X, S).predict(X)[:, 1] > 1).all()


def test_threads_and_saving_change_nothing(tmp_path):
    X, S = problem(600)
    S[::3, 0] = np.nan
    one = ranker("high").fit(X, S)
    rankwise.save(ranker("high", n_jobs=3).fit(X, S), tmp_path / "model")
    for method in ("predict", "predict_scores", "predict_pairwise", "predict_reliability"):
        loaded = getattr(rankwise.load(tmp_path / "model"), method)
        assert_array_equal(getattr(one, method)(X), loaded(X))


@pytest.mark.parametrize(
    ("options", "S", "message"),
    [
        ({"best": "max"}, [[1, 2]], "`best='max'`"),
        ({"n_estimators": 0}, [[1, 2]], "`n_estimators=0`"),
        ({}, [1], "a column of scores for each label"),
        ({}, [[np.nan, np.nan]], "no score"),
    ],
)
def test_bad_input_is_named(options, S, message):
    with pytest.raises(InputError, match=message):
        ScoreRanker(**options).fit([[0]], S)


@pytest.mark.parametrize(
    ("patterns", "named"),
    [([[1, 0, 0], [0, 1, 0], [0, 0, 1]], "'L2', 'L3'"), ([[1, 0, 0], [0, 1, 1]], "'L1'")],
)
def test_labels_that_no_row_compares_with_the_others_get_a_warning(patterns, named):
    X, S = problem(60)
    with pytest.warns(RankwiseWarning, match=f"compares {named} with"):
        ranker().fit(X, np.where(np.resize(patterns, S.shape), S, np.nan))


@pytest.mark.filterwarnings("error")
def test_labels_that_a_chain_of_rows_links_get_no_warning():
    X, S = problem(60)
    ranker().fit(X, np.where(np.resize([[1, 1, 0], [0, 1, 1]], S.shape), S, np.nan))


@pytest.mark.parametrize("best", ["high", "low"])
def test_a_multi_label_classifier_learns_the_same_in_either_direction(best):
    X, _ = problem(100)
    classifier = rankwise.MultiLabelClassifier(ranker(best)).fit(X, X > 0.5)
    assert classifier.predict([[0.9, 0.1, 0.9, 0.1]]).tolist() == [[1, 0, 1, 0]]


def test_free_text_alone_needs_an_eighth_of_the_trees():
    random = np.random.default_rng(0)
    words = ["please", "help", "my", "the", "we", "have", "a", "problem", "today", "again"]
    topics, S = ["refund", "crash"] * 100, [[0, 1], [1, 0]] * 100
    X = pl.DataFrame({"body": [" ".join([*random.choice(words, 8), one]) for one in topics]})
    alone, mixed = ranker().fit(X, S), ranker().fit(X.with_columns(age=random.random(200)), S)
    assert [len(one.trees_.forest.rows) for one in (alone, mixed)] == [5, 40]
    assert alone.predict({"body": "my crash today"}).tolist() == [[2, 1]]


def test_a_cost_given_as_text_is_called_text():
    X, S = problem(50)
    with pytest.raises(InputError, match="has the text '2' for"):
        ranker().fit(X, S).choose(X, costs=[1, "2", 3], budget=2)
