import zipfile

import numpy as np
import polars as pl
import pytest

from rankwise import InputError, PairwiseRanker, evaluate, from_scores, load, save
from rankwise.storage.archive import read_archive, write_archive
from tests.storage.fuzz import FIXTURES, survives, write_newest

FORMAT_1 = FIXTURES[0].parent
ZONED = "2005-01-01 00:00+01:00"


@pytest.mark.slow
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_damaged_file_is_refused_or_works(fixture, tmp_path):
    loaded = [survives(fixture, seed, tmp_path / "model") for seed in range(25)]
    assert set(loaded) == {True, False}


def test_a_damaged_explanation_of_the_present_format_is_refused_or_works(tmp_path):
    fixture = write_newest(tmp_path / "newest")
    loaded = [survives(fixture, seed, tmp_path / "model") for seed in range(25)]
    assert set(loaded) == {True, False}


@pytest.mark.parametrize(
    ("name", "keys", "value"),
    [
        ("explanation", ["story", "top", "summary", 0, "count_top"], 10**15),  # A bar that long.
        ("explanation", ["story", "top", "summary", 0, "conditions", 1, "high"], "soon"),
        ("explanation", ["story", "top", "summary", 0, "conditions", 1, "high"], ZONED),
        ("explanation", ["story", "top", "together"], None),
        ("explanation", ["story", "n_rows"], 0),
        ("explanation", ["story", "ranked_by"], "\ud800"),
        ("explanation", ["details", "histograms", 0, "bars"], []),
        ("explanation", ["histograms", "value"], []),
        ("forest", ["state", "woods_", "leaf_size"], 2**63),
        ("neighbors", ["state", "n_neighbors_"], True),
        ("neighbors", ["state", "prior_", 0], 1e-323),
        ("pairwise", ["parameters", "estimator"], "x"),
        ("pairwise", ["encoder", "columns", 1, "name"], "town"),
        ("scorecard", ["rules", 0, "conditions", 0], {"column": "kind", "value": []}),
    ],
)
def test_what_would_fail_in_use_is_refused_on_loading(name, keys, value, tmp_path):
    kind, content, version = read_archive(FORMAT_1 / f"{name}.rankwise")
    part = content
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    write_archive(tmp_path / "model", kind, content, version)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")


def test_an_array_whose_header_is_not_closed_is_damage(tmp_path):
    fixture, path = FORMAT_1 / "batch.rankwise", tmp_path / "model"
    with zipfile.ZipFile(fixture) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"), }", b"),  "))
    with pytest.raises(InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize("tau", [1e18, None, "high"])
def test_an_evaluation_whose_curve_cannot_be_drawn_is_refused(tau, tmp_path):
    X = np.random.default_rng(0).normal(size=(20, 3))
    save(evaluate({"pairs": PairwiseRanker()}, X, from_scores(X), folds=2), path := tmp_path / "e")
    kind, content, _ = read_archive(path)
    curve = content["frames"]["accuracy_rejection"]
    content["frames"]["accuracy_rejection"] = curve.with_columns(tau=pl.lit(tau))
    write_archive(path, kind, content)
    with pytest.raises(InputError, match="damaged: its table 'accuracy_rejection'"):
        load(path)
