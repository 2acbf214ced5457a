import json
import pickle
from dataclasses import dataclass
from datetime import date, datetime
from typing import ClassVar

import polars as pl
import pytest

from rankwise.rules import matching, values
from rankwise.rules.conditions import (
    Condition,
    Equals,
    Interval,
    Missing,
    in_reading_order,
    meets_all,
    scale_notes,
)

MIDNIGHT = datetime(2024, 1, 31)
EXAMPLES = [
    *(Equals("x", v) for v in ["a", "2024-01-31", str(MIDNIGHT), True, 2, 2.0, 2**70, 0.1]),
    *(Equals("x", v) for v in [MIDNIGHT.date(), MIDNIGHT, datetime(2024, 1, 31, 9, 30, 0, 5)]),
    Interval("x", None, None),
    Interval("x", 1, 2.5),
    Interval("x", date(2024, 1, 1), None),
    Interval("x", None, MIDNIGHT),
    Missing("x"),
]


def saved_and_loaded(condition):
    return Condition.from_state(json.loads(json.dumps(condition.to_state())))


@pytest.mark.parametrize("condition", EXAMPLES, ids=repr)
def test_a_saved_condition_keeps_its_values_and_their_types(condition):
    loaded = saved_and_loaded(condition)
    assert repr(loaded) == repr(condition)
    assert str(loaded) == str(condition)
    assert pickle.loads(pickle.dumps(condition)) == condition


def test_json_has_the_released_keys():
    assert Equals("x", MIDNIGHT).to_dict() == {"column": "x", "value": "2024-01-31 00:00:00"}
    assert json.dumps(Interval("x", 1.0, None).to_dict()) == (
        '{"column": "x", "low": 1, "high": null}'
    )
    assert Missing("x").to_dict() == {"column": "x", "missing": True}


@pytest.mark.parametrize(
    "state",
    [
        None,
        ["column", "value"],
        {},
        {"column": "x"},
        {"column": 1, "value": 1},
        {"column": {"date": "2024-01-31"}, "value": 1},
        {"column": "x", "value": None},
        {"column": "x", "value": [1]},
        {"column": "x", "value": 10**400},
        {"column": "x", "value": 1, "low": 1},
        {"column": "x", "value": {"date": "soon"}},
        {"column": "x", "value": {"date": 1}},
        {"column": "x", "value": {"datetime": "2024-01-31 00:00:00+01:00"}},
        {"column": "x", "missing": 1},
        {"column": "x", "low": "soon", "high": None},
        {"column": "x", "low": {"text": "a"}, "high": None},
        {"column": "x", "low": True, "high": None},
    ],
    ids=lambda state: str(state)[:60],
)
def test_a_damaged_state_raises_a_value_error(state):
    with pytest.raises(ValueError, match=r"not valid|isoformat"):
        Condition.from_state(state)


def test_two_bounds_on_one_column_join_into_an_interval():
    assert Interval("x", 1, None).joined(Interval("x", 0, 5)) == Interval("x", 1, 5)
    assert Interval("x", 1, None).joined(Interval("y", None, 5)) is None
    assert Interval("x", 1, None).joined(Missing("x")) is None


def test_percentages_in_place_of_shares_give_one_warning_for_the_column():
    rule = [Interval("x", 0.5, None), Interval("x", None, 0.9), Equals("y", 1)]
    [note] = scale_notes(rule, pl.DataFrame({"x": [20, 98], "y": [1, 2]}))
    assert (note.code, note.severity, note.columns) == ("percent-scale-differs", "warning", ("x",))


def test_a_new_kind_of_condition_is_one_class():
    @dataclass(frozen=True)
    class EitherIn(Condition):
        other: str
        among: tuple

        shape: ClassVar = {"column": str, "other": str, "among": [values.VALUE]}
        reading_order: ClassVar = 2

        @property
        def columns(self):
            return self.column, self.other

        def select(self, frame):
            both = [matching.column_named(name, frame) for name in self.columns]
            return sum(matching.equal_to(c, value) for c in both for value in self.among) > 0

        def __str__(self):
            return f"{self.column} or {self.other} {self.label()}"

        def label(self):
            return f"in ({', '.join(map(values.to_text, self.among))})"

        def sql(self):
            among = ", ".join(map(values.to_sql, self.among))
            return f"({' OR '.join(f'{values.sql_name(c)} IN ({among})' for c in self.columns)})"

    days = [date(2024, 1, day) for day in (1, 2, 3)]
    frame = pl.DataFrame({"a": days, "b": [days[2], days[0], None], "n": [1, 2, 3]})
    toy = EitherIn("a", "b", (days[0],))
    rule = in_reading_order([toy, Interval("n", 2, None)], frame.columns)

    assert list(map(str, rule)) == ["n >= 2", "a or b in (2024-01-01)"]
    assert toy.to_dict() == {"column": "a", "other": "b", "among": ["2024-01-01"]}
    assert list(map(saved_and_loaded, rule)) == rule
    assert meets_all(map(saved_and_loaded, rule), frame).tolist() == [False, True, False]
    assert scale_notes(rule, frame) == []


def test_two_kinds_cannot_have_the_same_json_keys():
    with pytest.raises(TypeError, match="same JSON keys as Equals"):
        type("Differs", (Condition,), {"shape": Equals.shape})
