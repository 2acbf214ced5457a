"""Sets, parts of dates and pairs of columns."""

import json
from datetime import datetime

import duckdb
import polars as pl
import pytest

from rankwise.rules.conditions import Condition, OneOf, Pair, PartInterval, PartOneOf

FRAME = pl.DataFrame(
    {
        "plan": ["gold", "it's", "free", None],
        "at": [datetime(2024, 6, 1, 23), datetime(2024, 6, 2, 9), datetime(2024, 12, 2), None],
        "a": [7, 1, 3, None],
        "b": [2, 0, 4, 1],
    }
)
CASES = [
    (OneOf("plan", ("gold", "it's"), False), "plan in (gold, it's)", [0, 1]),
    (OneOf("plan", ("gold",), True), "plan != gold", [1, 2]),
    (OneOf("plan", ("free", "gold"), True), "plan not in (free, gold)", [1]),
    (OneOf("a", (1, 3), True), "a not in (1, 3)", [0]),
    (PartOneOf("at", ("Sat", "Sun"), False, "weekday"), "weekday of at in (Sat, Sun)", [0, 1]),
    (PartOneOf("at", ("Mon",), False, "weekday"), "weekday of at = Mon", [2]),
    (PartOneOf("at", ("Jun",), True, "month"), "month of at != Jun", [2]),
    (PartOneOf("at", (23, 0), False, "hour"), "hour of at in (23, 0)", [0, 2]),
    (PartInterval("at", 9, 17), "9 <= hour of at < 17", [1]),
    (Pair("a", None, 1.5, "-", "b"), "a - b < 1.5", [1, 2]),
    (Pair("a", 0, 13, "*", "b"), "0 <= a * b < 13", [1, 2]),
    (Pair("a", 0.5, None, "/", "b"), "a / b >= 0.5", [0, 2]),
]


@pytest.mark.parametrize(("condition", "text", "rows"), CASES, ids=[case[1] for case in CASES])
def test_text_selection_sql_and_saved_state_agree(condition, text, rows):
    assert str(condition) == text
    assert condition.select(FRAME).nonzero()[0].tolist() == rows
    found = (
        duckdb.from_arrow(FRAME.with_row_index().to_arrow()).filter(condition.sql()).select("index")
    )
    assert [row for (row,) in found.fetchall()] == rows
    assert Condition.from_state(json.loads(json.dumps(condition.to_state()))) == condition
    assert not condition.select(pl.DataFrame({name: [None] for name in FRAME.columns})).any()
    assert condition.select(FRAME.cast(pl.String)).nonzero()[0].tolist() == rows


def test_json_has_the_documented_keys():
    assert CASES[1][0].to_dict() == {"column": "plan", "values": ["gold"], "negated": True}
    weekend = {"column": "at", "values": ["Sat", "Sun"], "negated": False, "part": "weekday"}
    assert CASES[4][0].to_dict() == weekend
    assert CASES[8][0].to_dict() == {"column": "at", "low": 9, "high": 17, "part": "hour"}
    difference = {"column": "a", "low": None, "high": 1.5, "operator": "-", "other": "b"}
    assert CASES[9][0].to_dict() == difference


@pytest.mark.parametrize("values", [[], 6, ["Caturday"]])
def test_a_damaged_set_is_refused(values):
    with pytest.raises(ValueError, match="not valid"):
        Condition.from_state({"column": "a", "values": values, "negated": False, "part": "weekday"})
