from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from rankwise import InputError, ScorecardClassifier, load, save
from rankwise.storage.archive import read_archive, write_archive

# Fitted on `table()`. It stands for a file that a user keeps, so never write it again.
FORMAT_1 = Path(__file__).parent / "format_1" / "scorecard.rankwise"


def table():
    k = np.arange(600)
    day = [date(2020, 1, 1) + timedelta(int(d)) for d in k - 450]
    size = pl.Series(np.where(k % 7 == 0, np.nan, k % 11 / 10)).fill_nan(None)
    X = pl.DataFrame({"day": day, "size": size, "kind": np.array(list("abcde"))[k % 5]})
    return X, np.where((k >= 450) | (k % 7 == 0) | (k % 5 == 0), "yes", "no")


@pytest.mark.parametrize("rows", [table(), (np.arange(40.0)[:, None], np.arange(40) > 19)])
def test_a_loaded_scorecard_reads_and_predicts_the_same(rows, tmp_path):
    model = ScorecardClassifier(5).fit(*rows)
    save(model, tmp_path / "a")
    loaded = load(tmp_path / "a")
    save(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (str(loaded), loaded.get_params()) == (str(model), model.get_params())
    assert_array_equal(loaded.predict_proba(rows[0]), model.predict_proba(rows[0]))


@pytest.mark.parametrize("kind", [date, datetime])
def test_a_rule_on_one_date_prints_the_same_after_loading(kind, tmp_path):
    X = pl.DataFrame({"day": [kind(2024, 1, 1), kind(2024, 2, 1)] * 50})
    model = ScorecardClassifier().fit(X, [0, 1] * 50)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert "day = 2024-0" in str(model)
    assert (str(loaded), loaded.rules_, loaded.intercept_) == (
        str(model),
        model.rules_,
        model.intercept_,
    )


def test_a_failed_fit_leaves_the_model_as_it_was(tmp_path):
    X, y = table()
    unusable = pl.DataFrame({"other": [[1], [2]]})
    fitted, unfitted = ScorecardClassifier(5).fit(X, y), ScorecardClassifier(5)
    for model in (fitted, unfitted):
        before = dict(vars(model))
        with pytest.raises(InputError):
            model.fit(unusable, [0, 1])
        assert vars(model).keys() == before.keys()
        assert all(vars(model)[name] is value for name, value in before.items())
    with pytest.raises(InputError, match="not fitted"):
        save(unfitted, tmp_path / "model")


def test_a_file_of_format_1_still_loads():
    X, y = table()
    assert_array_equal(load(FORMAT_1).predict(X), y)


@pytest.mark.parametrize(
    "change",
    [
        {"classes": ["yes"]},
        {"intercept": float("nan")},
        {"columns": ["other"]},
        {"rules": [{"conditions": [], "points": 1}]},
        {"rules": [{"conditions": [{"column": "size", "missing": True}], "points": "1"}]},
    ],
)
def test_content_that_does_not_hold_together_is_damage(change, tmp_path):
    kind, content, version = read_archive(FORMAT_1)
    write_archive(tmp_path / "model", kind, content | change, version)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")


def test_an_unfitted_scorecard_is_refused(tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        save(ScorecardClassifier(), tmp_path / "model")
