"""Free text and tags as features of the rankers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise

FILLERS = [f"word{i}" for i in range(60)]
TOPICS = ["invoice", "crash", "password"]
RANKERS = ["Auto", "Constraint", "Forest", "LogLinear", "MallowsNeighbors", "Pairwise", "Score"]

pytestmark = pytest.mark.filterwarnings("ignore:The file holds every training row")


def tickets(n=150, seed=0):
    """Each text has one word that says which label comes first."""
    rng = np.random.default_rng(seed)
    first = rng.integers(3, size=n)
    texts = [" ".join(rng.permutation([TOPICS[k], *rng.choice(FILLERS, 6)])) for k in first]
    return texts, (np.arange(3) - first[:, None]) % 3 + 1


@pytest.mark.parametrize("name", RANKERS)
def test_every_ranker_learns_from_text_and_predicts_the_same_once_saved(name, tmp_path):
    ranker = (
        rankwise.ScoreRanker("low") if name == "Score" else getattr(rankwise, f"{name}Ranker")()
    )
    new, truth = tickets(seed=1)
    assert ranker.fit(*tickets()).score(new, truth) > 0.9
    rankwise.save(ranker, tmp_path / "model")
    loaded = rankwise.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_pairwise(new), ranker.predict_pairwise(new))


def test_one_row_in_any_form_is_predicted_as_in_a_batch_and_why_names_its_word():
    texts, Y = tickets()
    ranker = rankwise.PairwiseRanker().fit(pl.DataFrame({"body": texts}), Y)
    text = "word1 CRASH, word2"
    expected = ranker.predict_pairwise(pd.Series([text, texts[0]]))[:1]
    for row in (text, [text], {"body": text}, pd.Series({"body": text})):
        np.testing.assert_allclose(ranker.predict_pairwise(row), expected)
    assert ranker.why({"body": text})["value"][0].startswith("crash")
    assert ranker.predict_best({"body": None}).max() < 0.9


def test_text_that_says_nothing_gives_no_confidence_even_with_copies():
    texts, Y = tickets(200)[0] * 2, np.tile(tickets(200, seed=5)[1], (2, 1))
    with pytest.warns(rankwise.RankwiseWarning, match="their words predict nothing"):
        ranker = rankwise.PairwiseRanker().fit(texts, Y)
    assert ranker.predict_reliability(tickets(seed=1)[0]).mean() < 0.15


def test_a_model_holds_no_word_of_two_rows_however_often_they_are_copied():
    texts, Y = tickets()
    texts[:2] = [f"{text} zanzibar" for text in texts[:2]]
    rows = [*range(150), *[0, 1] * 9]
    held = pickle.dumps(rankwise.PairwiseRanker().fit([texts[i] for i in rows], Y[rows]))
    assert b"invoice" in held
    assert b"zanzibar" not in held


@pytest.mark.parametrize("write", ["|".join, ", ".join, str, list])
@pytest.mark.parametrize("n_others", [8, 90])
def test_tags_are_features_however_they_are_written(write, n_others):
    rng, Y = np.random.default_rng(0), tickets(300)[1]
    others = rng.integers(n_others, size=(300, 2))
    tags = [[TOPICS[k], f"t{a}", f"t{b}"] for k, (a, b) in zip(Y.argmin(1), others, strict=True)]
    cells = [write(rng.permutation(one).tolist()) for one in tags]
    ranker = rankwise.PairwiseRanker().fit(pl.DataFrame({"tags": cells, "x": rng.random(300)}), Y)
    row = {"tags": ["t1", "crash"], "x": 0.5}
    assert ranker.predict(row).tolist() == [[3, 1, 2]]
    assert "crash" in ranker.why(row)["value"][0]


def test_a_column_of_no_use_is_named_and_the_option_makes_it_text():
    Y = tickets()[1]
    paths = [f"{TOPICS[k]}/{i}" for i, k in enumerate(Y.argmin(axis=1))]
    X = pl.DataFrame({"x": np.random.default_rng(0).random(150), "path": paths})
    with pytest.warns(rankwise.RankwiseWarning, match="Nothing is learned from .*'path'"):
        rankwise.PairwiseRanker().fit(X, Y)
    ranker = rankwise.PairwiseRanker(text="path").fit(X, Y)
    assert ranker.feature_importance(X, Y)["feature"][0] == "path"
    with pytest.raises(rankwise.InputError, match="`text` names 'pth'"):
        rankwise.PairwiseRanker(text="pth").fit(X, Y)


def test_a_categorical_type_keeps_phrases_whole():
    texts, Y = tickets(30)
    X = pl.DataFrame({"body": pl.Series(texts * 2, dtype=pl.Categorical)})
    [column] = rankwise.PairwiseRanker().fit(X, np.tile(Y, (2, 1))).encoder_.columns
    assert set(column.categories) == set(texts)
