"""Files that the release saved still load, and give what they gave then."""

import json

import duckdb
import polars as pl
import pytest

import rankwise
from tests.storage.released_files import FORMAT_1, OUTPUTS, outputs_of

RECORDED = {
    f"{path.name.removesuffix('_outputs.json')}/{name}": outputs
    for path in sorted(FORMAT_1.parent.glob("format_*_outputs.json"))
    for name, outputs in json.loads(path.read_text("utf-8")).items()
}
RELEASED = json.loads(OUTPUTS.read_text("utf-8"))


def close_to(expected):
    """`expected`, with room for the last digits of each float to differ between processors."""
    if isinstance(expected, dict):
        return {key: close_to(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [close_to(value) for value in expected]
    return pytest.approx(expected, rel=1e-6, abs=0) if isinstance(expected, float) else expected


def assert_as_released(model, name):
    outputs = outputs_of(model)
    for key, expected in RELEASED[name].items():
        assert outputs[key] == close_to(expected), key


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_file_gives_the_released_outputs(name):
    assert_as_released(rankwise.load(FORMAT_1 / f"{name}.rankwise"), name)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_file_loses_nothing_when_it_is_saved_again(name, tmp_path):
    rankwise.save(rankwise.load(FORMAT_1 / f"{name}.rankwise"), tmp_path / "copy", rows=True)
    assert_as_released(rankwise.load(tmp_path / "copy"), name)


@pytest.mark.parametrize(
    ("name", "words", "is_warning"),
    [
        ("copy_of_score", "The score in disguise?", True),
        ("small_ends", "too small to tell", True),
        ("chance_outcome", "no better than chance", True),
        ("reversed_outcome", "the wrong way round", True),
        ("ranks_as_score", "Upside down?", False),
        ("nothing_significant", "No rule is significant", False),
    ],
)
def test_the_files_hold_each_kind_of_caution(name, words, is_warning):
    released = RELEASED[f"explanation_{name}"]
    (number,) = [i for i, note in enumerate(released["notes"]) if words in note]
    assert released["warnings"] == [number] * is_warning


@pytest.mark.parametrize("name", RECORDED)
def test_a_file_of_a_later_format_gives_the_outputs_of_the_model_that_was_saved(name, tmp_path):
    model = rankwise.load(FORMAT_1.parent / f"{name}.rankwise")
    rankwise.save(model, tmp_path / "copy", rows=True)
    for one in (model, rankwise.load(tmp_path / "copy")):
        outputs = outputs_of(one)
        assert {key: outputs[key] for key in RECORDED[name]} == close_to(RECORDED[name])


def test_the_spellings_that_format_2_listed_still_select_the_right_rows():
    ex = rankwise.load(FORMAT_1.parent / "format_2" / "explanation_messy.rankwise")
    days = pl.DataFrame({"built": [f"21/01/{year}" for year in range(2000, 2021, 5)]})
    table = days.join(pl.DataFrame({"age": ["20", "n/a", "40", "80"]}), how="cross")
    selected = duckdb.from_arrow(table.to_arrow()).filter(ex.to_sql()).fetchall()
    assert sorted(selected) == [
        ("21/01/2010", "80"),
        ("21/01/2015", "80"),
        ("21/01/2020", "40"),
        ("21/01/2020", "80"),
    ]
