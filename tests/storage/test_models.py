"""Which classes are saved and loaded, alone and inside one another."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import rankwise
from rankwise import (
    ConformalRanker,
    ForestRanker,
    InputError,
    MultiLabelClassifier,
    PairwiseRanker,
    Ranker,
    ScorecardClassifier,
    load,
    save,
)
from rankwise.core.state import Array
from rankwise.storage.archive import read_archive, write_archive
from tests.rankers.shared import RANKERS, problem

X, Y = problem(60)
INNER = RANKERS | {"scorecards": PairwiseRanker(ScorecardClassifier(2))}


class UsualOrder(Ranker):
    _layout = {"shares_": Array("float64", "mm")}  # noqa: RUF012

    def _fit(self, X, Y, weights):
        wins = 1 + (Y[:, :, None] < Y[:, None, :]).sum(axis=0)
        self.shares_ = wins / (wins + wins.T)

    def _pairwise(self, X):
        return np.tile(self.shares_, (len(X), 1, 1))


def plain_parameters(model):
    parameters = model.get_params(deep=True)
    return {name: type(x) if hasattr(x, "fit") else x for name, x in parameters.items()}


def assert_survives_saving(model, folder):
    save(model, folder / "a", rows=True)
    loaded = load(folder / "a")
    save(loaded, folder / "b", rows=True)
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    assert plain_parameters(loaded) == plain_parameters(model)
    for name in dir(model):
        if name.startswith("predict") and hasattr(model, name):
            assert_equal(getattr(loaded, name)(X), getattr(model, name)(X), err_msg=name)
    return loaded


@pytest.mark.parametrize("name", INNER)
@pytest.mark.parametrize("conformal", [None, "split", "prefit"])
@pytest.mark.parametrize("multilabel", [False, True])
def test_any_nesting_of_our_estimators_is_saved(name, conformal, multilabel, tmp_path):
    model, target = clone(INNER[name]), Y
    if conformal == "prefit":
        model.fit(*problem(30, seed=1))
    if conformal:
        model = ConformalRanker(model, 0.2, prefit=conformal == "prefit")
    if multilabel:
        model, target = MultiLabelClassifier(model), Y[:, :3] < 3
    assert_survives_saving(model.fit(X, target), tmp_path)


def test_a_loaded_prefit_ranker_can_be_calibrated_again(tmp_path):
    inner = ConformalRanker(PairwiseRanker().fit(*problem(seed=1)), prefit=True)
    model = MultiLabelClassifier(inner).fit(X, Y[:, :3] < 3)
    loaded = assert_survives_saving(model, tmp_path)
    assert loaded.fit(X, Y[:, :3] < 3).ranker_.reach_ == model.ranker_.reach_


def test_a_pair_that_always_has_the_same_order_is_saved_among_scorecards(tmp_path):
    last = np.column_stack([Y[:, :2], np.full(len(Y), 9)])
    model = PairwiseRanker(ScorecardClassifier(2)).fit(X, last)
    loaded = assert_survives_saving(model, tmp_path)
    assert list(map(type, loaded.estimators_)) == list(map(type, model.estimators_))


def test_a_ranker_is_saved_after_an_earlier_fit_with_a_foreign_estimator(tmp_path):
    model = PairwiseRanker(LogisticRegression()).fit(X, Y).set_params(estimator=None).fit(X, Y)
    assert_survives_saving(model, tmp_path)


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (ForestRanker(3, oob_score=False), {"oob_score": True}),
        (PairwiseRanker(), {"estimator": ScorecardClassifier()}),
        (ConformalRanker(PairwiseRanker()), {"ranker": ForestRanker(), "prefit": True}),
    ],
)
def test_parameters_that_were_set_after_the_fit_are_saved(model, change, tmp_path):
    assert_survives_saving(clone(model).fit(X, Y).set_params(**change), tmp_path)


def test_an_earlier_fit_of_a_parameter_is_not_in_the_file(tmp_path):
    save(ConformalRanker(PairwiseRanker()).fit(X, Y), tmp_path / "a")
    save(ConformalRanker(PairwiseRanker().fit(*problem(seed=1))).fit(X, Y), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("name", INNER)
def test_every_fitted_attribute_is_checked_on_loading(name, tmp_path):
    save(clone(INNER[name]).fit(X, Y), tmp_path / "model", rows=True)
    kind, content, _ = read_archive(tmp_path / "model")
    for attribute in content["fitted"]:
        damaged = content | {"fitted": content["fitted"] | {attribute: "invalid"}}
        write_archive(tmp_path / "model", kind, damaged)
        with pytest.raises(InputError, match="damaged"):
            load(tmp_path / "model")


@pytest.mark.parametrize("model", [UsualOrder(), ConformalRanker(UsualOrder())])
def test_a_ranker_of_the_users_own_is_refused_with_the_way_out(model, tmp_path):
    with pytest.raises(InputError, match=r"UsualOrder cannot be saved.*joblib"):
        save(clone(model).fit(X, Y), tmp_path / "model")


def test_a_ranker_that_the_package_exports_saves_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(rankwise, "UsualOrder", UsualOrder, raising=False)
    monkeypatch.setattr(rankwise, "__all__", [*rankwise.__all__, "UsualOrder"])
    assert_survives_saving(UsualOrder().fit(X, Y), tmp_path)
    kind, content, _ = read_archive(tmp_path / "a")
    content["fitted"]["shares_"] = np.eye(3)
    write_archive(tmp_path / "a", kind, content)
    with pytest.raises(InputError, match="damaged: shares_ has the shape"):
        load(tmp_path / "a")


@pytest.mark.parametrize("name", ["Path", "os.system", "save", "Note", "Encoder", "Ranker"])
def test_a_file_can_name_only_a_model_that_can_be_saved(name, tmp_path):
    save(PairwiseRanker().fit(X, Y), tmp_path / "model")
    content = read_archive(tmp_path / "model").content
    write_archive(tmp_path / "model", name, content | {"parameters": {}})
    with pytest.raises(InputError, match=name):
        load(tmp_path / "model")


def test_a_file_with_an_unfitted_model_is_damage(tmp_path):
    save(ConformalRanker(PairwiseRanker()).fit(X, Y), tmp_path / "model")
    kind, content, _ = read_archive(tmp_path / "model")
    for fitted in (None, content["fitted"] | {"ranker_": content["parameters"]["ranker"]}):
        write_archive(tmp_path / "model", kind, content | {"fitted": fitted})
        with pytest.raises(InputError, match="damaged"):
            load(tmp_path / "model")


def test_loading_an_explanation_does_not_import_scikit_learn():
    paths = sorted(Path(__file__).parent.glob("format_*/explanation.rankwise"))
    code = (
        "import sys, rankwise; [*map(rankwise.load, sys.argv[1:])]; print('sklearn' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert (len(paths), result.stdout) == (3, "False\n")


@pytest.mark.parametrize("categorical", ["x0", ["x0"], ("x0",), {"x0"}, np.array(["x0"])])
def test_a_scorecard_keeps_its_categorical_columns(categorical, tmp_path):
    model = ScorecardClassifier(1, categorical=categorical).fit(X.round(), X[:, 0] > 0)
    save(model, tmp_path / "model")
    expected = categorical if isinstance(categorical, str | list) else ("x0",)
    assert load(tmp_path / "model").categorical == expected
