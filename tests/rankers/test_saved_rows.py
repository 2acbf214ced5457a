"""What a saved estimator reveals of its training rows, found by searching it for marked values."""

import io
import re
import zipfile

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.rankers.training.pooling import centers, rounded_range, sorted_and_pooled

pytestmark = pytest.mark.filterwarnings("ignore:Nothing is learned from")

MODELS = {
    "auto": rankwise.AutoRanker,
    "forest": lambda: rankwise.ForestRanker(n_estimators=10),
    "score": lambda: rankwise.ScoreRanker("low", n_estimators=10),
    "pairwise": rankwise.PairwiseRanker,
    "conformal": lambda: rankwise.ConformalRanker(rankwise.PairwiseRanker()),
    "scorecard": rankwise.ScorecardClassifier,
}


def marked_table(n_rows):
    rng = np.random.default_rng(n_rows)
    numbers = rng.normal(50, 10, (n_rows, 3))
    numbers[0] *= 1_000  # An outlier in every column.
    table = pl.DataFrame(numbers, ["a", "b", "c"]).with_columns(
        lone=pl.Series([numbers[1, 0], *[None] * (n_rows - 1)]),
        patient=pl.Series([f"MARK-{i}" for i in range(n_rows)]),
        remark=pl.Series([f" MARK said {i} " if i < 3 else "ab"[i % 2] for i in range(n_rows)]),
    )
    return table, numbers, rankwise.from_scores(numbers + [[0, 0, 30], [0, 0, -30]] * (n_rows // 2))


def found_in(model, numbers, path):
    """Whether the file has a marked text, and how many of the `numbers` it has."""
    rankwise.save(model, path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    text = members.pop("rankwise.json").decode()
    arrays = [np.load(io.BytesIO(member)).ravel() for member in members.values()]
    held = [float(number) for number in re.findall(r"\d+\.\d+", text)]
    held = np.concatenate([held, *(array for array in arrays if array.dtype.kind == "f")])
    text += "".join(str(array.tolist()) for array in arrays if array.dtype.kind == "U")
    return "MARK" in text, int(np.isin(numbers.round(9), held.round(9)).sum())


@pytest.mark.parametrize("n_rows", [8, 60])
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_holds_no_cell_of_a_single_row(name, n_rows, tmp_path):
    X, numbers, Y = marked_table(n_rows)
    model = MODELS[name]().fit(X, Y[:, 2] == 1 if name == "scorecard" else Y)
    assert found_in(model, numbers, tmp_path / "model") == (False, 0)


def test_the_neighbours_hold_their_rows_and_say_so_even_inside_a_wrapper(tmp_path):
    X, _, Y = marked_table(60)
    wrapped = rankwise.ConformalRanker(rankwise.MallowsNeighborsRanker()).fit(X, Y)
    with pytest.warns(rankwise.RankwiseWarning, match="every training row"):
        rankwise.save(wrapped, tmp_path / "model")


@pytest.mark.parametrize("n_distinct", [1, 2, 3, 10, 200])
def test_centres_are_never_a_row_even_among_copies(n_distinct):
    rng = np.random.default_rng(0)
    X = rng.standard_cauchy((n_distinct, 4)).repeat(5, axis=0)
    found = centers(X, 50, rng)
    assert len(found) == min(n_distinct // 3, 50)
    assert not np.isclose(found[:, None], X).all(axis=2).any()


def test_rare_values_are_pooled_and_common_ones_stay():
    column = np.array([[0, 0, 0, 0, 1, 5, 10, 20, 30, 100.0]]).T
    assert sorted_and_pooled(column).ravel().tolist() == [0, 0, 0, 0, 2, 2, 40, 40, 40, 40]
    assert np.ravel(rounded_range(column + 0.3)).tolist() == [0, 104]


@pytest.mark.parametrize("n_rows", [1, 2])
def test_the_kernel_needs_no_centre(n_rows):
    X, Y = [[1.0], [2.0]][:n_rows], [[1, 2], [1, 2]][:n_rows]
    assert rankwise.AutoRanker().fit(X, Y).predict(X).tolist() == Y
