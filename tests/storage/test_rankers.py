from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from rankwise import InputError, MallowsNeighborsRanker, PairwiseRanker, load, save
from rankwise.storage.archive import read_archive, write_archive
from tests.rankers.shared import RANKERS, problem, table

# Each was fitted on `table()`. They stand for files that users keep, so never write them again.
FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", RANKERS)
@pytest.mark.parametrize("rows", [table(), problem(missing=0.3)], ids=["frame", "array"])
def test_a_loaded_ranker_predicts_the_same_and_saves_the_same_bytes(name, rows, tmp_path):
    ranker = clone(RANKERS[name]).fit(*rows)
    save(ranker, tmp_path / "a", rows=True)
    loaded = load(tmp_path / "a")
    save(loaded, tmp_path / "b", rows=True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (loaded.get_params(), loaded.encoder_) == (ranker.get_params(), ranker.encoder_)
    assert_array_equal(loaded.predict_pairwise(rows[0]), ranker.predict_pairwise(rows[0]))
    assert_array_equal(loaded.predict(rows[0]), ranker.predict(rows[0]))


@pytest.mark.parametrize("name", RANKERS)
def test_files_of_format_1_still_load(name):
    X, Y = table()
    ranker = load(FORMAT_1 / f"{name}.rankwise")
    assert (type(ranker), ranker.label_names_) == (type(RANKERS[name]), Y.columns)
    assert_array_equal(ranker.predict(X), Y)


@pytest.mark.parametrize("name", RANKERS)
def test_state_that_is_missing_or_of_the_wrong_shape_or_type_is_damage(name, tmp_path):
    kind, content, version = read_archive(FORMAT_1 / f"{name}.rankwise")
    state = content["state"]
    needed = [key for key in state if key != "boosted_"]  # It has no weight in this file.
    states = [{k: v for k, v in state.items() if k != key} for key in needed]
    for key, array in state.items():
        if isinstance(array, np.ndarray):
            changes = (array[1:], array[..., 1:], array[None], array.astype(np.int8), None)
            states += [state | {key: changed} for changed in changes]
    for damaged in [*states, state | {"label_names_": ["a", "b"]}, state | {"predict": 1}]:
        write_archive(tmp_path / "model", kind, content | {"state": damaged}, version)
        with pytest.raises(InputError, match="damaged"):
            load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "value"), [("tiers_", 3), ("tiers_", -2), ("train_", np.nan), ("row_weights_", 0)]
)
def test_values_that_would_mislead_a_kernel_are_damage(name, value, tmp_path):
    kind, content, version = read_archive(FORMAT_1 / "neighbors.rankwise")
    content["state"][name][0] = value
    write_archive(tmp_path / "model", kind, content, version)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")


def test_a_file_can_name_only_a_known_class(tmp_path):
    content = read_archive(FORMAT_1 / "pairwise.rankwise").content
    write_archive(tmp_path / "model", "ranker", content | {"class": "Path"}, version=1)
    with pytest.raises(InputError, match="'Path', which this version does not know"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    "model",
    [
        PairwiseRanker(LogisticRegression()),
        MallowsNeighborsRanker(3, metric=lambda a, b: np.abs(a - b).sum()),
        make_pipeline(PairwiseRanker()),
        type("PairwiseRanker", (PairwiseRanker,), {})(),
    ],
)
def test_a_model_with_the_users_own_code_is_refused(model, tmp_path):
    with pytest.raises(InputError, match=r"joblib.*skops"):
        save(model.fit(*problem()), tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


def test_an_unfitted_ranker_is_refused(tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        save(PairwiseRanker(), tmp_path / "model")
