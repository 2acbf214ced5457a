from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from rankwise import ConformalRanker, InputError, MultiLabelClassifier, PairwiseRanker, load, save
from rankwise.storage.archive import read_archive, write_archive
from tests.rankers.shared import problem, table

# Each was fitted on `table()`. They stand for files that users keep, so never write them again.
FORMAT_1 = Path(__file__).parent / "format_1"
X, Y = problem()


def reloaded(model, folder):
    save(model, folder / "a")
    loaded = load(folder / "a")
    save(loaded, folder / "b")
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    assert repr(loaded) == repr(model)
    return loaded


@pytest.mark.parametrize("options", [{}, {"alpha": 0.001}, {"alpha": 0.9, "prefit": True}])
def test_a_loaded_conformal_ranker_gives_the_same_intervals(options, tmp_path):
    model = ConformalRanker(PairwiseRanker().fit(X[60:], Y[60:]), **options).fit(X[:60], Y[:60])
    assert_array_equal(reloaded(model, tmp_path).predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize("ranker", [None, PairwiseRanker()])
def test_a_loaded_classifier_gives_the_same_probabilities(ranker, tmp_path):
    model = MultiLabelClassifier(ranker).fit(X, Y < 3)
    assert_array_equal(reloaded(model, tmp_path).predict_proba(X), model.predict_proba(X))


def test_files_of_format_1_still_load():
    frame, positions = table()
    intervals = load(FORMAT_1 / "conformal.rankwise").predict_interval(frame)
    assert_array_equal(intervals, [positions, positions])
    assert load(FORMAT_1 / "multilabel.rankwise").score(frame, positions < 3) == 1


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("conformal", {}),
        ("conformal", {"n_calibration_": 15, "reach_": np.nan}),
        ("multilabel", {"label_names_": ["tea"]}),
    ],
)
def test_state_that_does_not_hold_together_is_damage(name, state, tmp_path):
    kind, content, version = read_archive(FORMAT_1 / f"{name}.rankwise")
    write_archive(tmp_path / "model", kind, content | {"state": state}, version)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")


def test_what_is_unfitted_or_holds_the_users_own_code_is_refused(tmp_path):
    model = ConformalRanker(PairwiseRanker(LogisticRegression()))
    with pytest.raises(InputError, match="not fitted"):
        save(model, tmp_path / "model")
    with pytest.raises(InputError, match="joblib"):
        save(model.fit(X, Y), tmp_path / "model")
