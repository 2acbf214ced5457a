"""Declared categories and sparse matrices reach every model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils import get_tags

import rankwise
from rankwise import InputError, PairwiseRanker, RankwiseWarning
from rankwise.cli import run

RANKERS = [
    rankwise.AutoRanker(),
    rankwise.ForestRanker(20),
    rankwise.MallowsNeighborsRanker(3),
    PairwiseRanker(),
    rankwise.ConstraintRanker(),
    rankwise.LogLinearRanker(),
]


def coded(n_codes, copies=8):
    rng = np.random.default_rng(0)
    codes = np.tile(np.arange(n_codes), copies)
    Y = np.array([rng.permutation(3) + 1 for _ in range(n_codes)])[codes]
    return pl.DataFrame({"code": codes, "L1": Y[:, 0], "L2": Y[:, 1], "L3": Y[:, 2]}), Y


@pytest.mark.parametrize("ranker", RANKERS, ids=lambda ranker: type(ranker).__name__)
def test_declared_codes_decide_the_order_also_after_saving(ranker, tmp_path):
    table, Y = coded(40)
    data = rankwise.read_rankings(table, labels="L*", categorical="code")
    rankwise.save(ranker.fit(data.X[40:], data.Y[40:]), tmp_path / "model", rows=True)
    assert rankwise.load(tmp_path / "model").score(table[:40], Y[:40]) > 0.9


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_categorical_type_keeps_many_codes_in_every_fold(library):
    table, Y = coded(100)
    X = table.select(pl.col("code").cast(pl.String).cast(pl.Categorical))
    if library == "pandas":
        X = pd.DataFrame({"code": pd.Categorical(table["code"].to_list())})
    result = rankwise.evaluate(PairwiseRanker(), X, Y, repeats=1, folds=3, n_jobs=1)
    assert result.summary["mean"][0] > 0.95


def test_the_commands_keep_declared_codes(tmp_path):
    table, Y = coded(40)
    rows, model, out = (str(tmp_path / name) for name in ("rows.csv", "model", "out.csv"))
    table.write_csv(rows)
    flags = ["--labels", "L*", "--categorical", "code", "--method", "pairwise"]
    assert run(["fit", rows, *flags, "--out", model]) == 0
    assert run(["predict", model, rows, "--out", out]) == 0
    assert pl.read_csv(out)["predicted_L1"].to_list() == Y[:, 0].tolist()


def test_categories_that_are_left_out_get_a_warning():
    table, Y = coded(100, copies=2)
    X = table.select(pl.format("c{}", "code").alias("code"))
    with pytest.warns(RankwiseWarning, match="100 categories, and only the 64"):
        PairwiseRanker().fit(X, Y)


WORDS = np.random.default_rng(0).random((60, 6)).round(1) * (np.arange(360).reshape(60, 6) % 5 < 2)
ORDERS = rankwise.from_scores(WORDS[:, :3])


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_matrix", "dok_array", "lil_array"]
)
def test_a_sparse_matrix_gives_what_its_array_gives(kind):
    X = getattr(sparse, kind)(WORDS)
    for model, y in [
        (PairwiseRanker(), ORDERS),
        (rankwise.ConformalRanker(PairwiseRanker()), ORDERS),
        (rankwise.MultiLabelClassifier(PairwiseRanker()), WORDS[:, :3] > 0),
        (rankwise.ScorecardClassifier(2), WORDS[:, 0] > 0),
    ]:
        assert get_tags(model).input_tags.sparse
        np.testing.assert_array_equal(
            model.fit(X, y).predict(X), model.fit(WORDS, y).predict(WORDS)
        )
    options = {"repeats": 1, "folds": 2, "n_jobs": 1}
    one, other = (rankwise.evaluate(PairwiseRanker(), x, ORDERS, **options) for x in (X, WORDS))
    assert one.summary.equals(other.summary)


def test_a_sparse_matrix_too_large_to_fill_in_is_refused():
    with pytest.raises(InputError, match="TruncatedSVD"):
        PairwiseRanker().fit(sparse.csr_array((60, 10**7)), ORDERS)
