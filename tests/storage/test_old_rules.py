from datetime import date, datetime

import polars as pl
import pytest

from rankwise.rules.conditions import Condition, Equals, Interval, Missing, OneOf
from rankwise.storage.migrations.old_rules import (
    explanation_with_present_rules,
    scorecard_with_present_rules,
)

MIDNIGHT = datetime(2024, 1, 31)


def migrated(state):
    [rule] = explanation_with_present_rules([{"conditions": [state]}])
    return Condition.from_state(*rule["conditions"])


@pytest.mark.parametrize(
    "condition",
    [
        *(Equals("x", value) for value in ("a", True, 2.5, MIDNIGHT, MIDNIGHT.date())),
        Interval("x", 1, 2.5),
        Interval("x", date(2024, 1, 1), None),
        Interval("x", None, MIDNIGHT),
        Missing("x"),
    ],
    ids=repr,
)
def test_a_condition_of_format_1_keeps_its_text_json_and_sql(condition):
    loaded = migrated(condition.to_dict())
    assert (str(loaded), loaded.to_dict()) == (str(condition), condition.to_dict())
    assert loaded.sql() == condition.sql()


def test_a_bare_midnight_in_a_scorecard_selects_times_or_text():
    old = {"fitted": {"rules": [{"conditions": [{"column": "x", "value": str(MIDNIGHT)}]}]}}
    [rule] = scorecard_with_present_rules(old)["fitted"]["rules"]
    condition = Condition.from_state(*rule["conditions"])
    for cells in ([MIDNIGHT, datetime(2024, 2, 1)], [str(MIDNIGHT), "unknown"]):
        assert condition.select(pl.DataFrame({"x": cells})).tolist() == [True, False]


def test_text_that_format_2_tagged_stays_text():
    text = str(MIDNIGHT)
    assert migrated({"column": "x", "value": {"text": text}}) == Equals("x", text)
    old = {"column": "x", "values": [{"text": text}, "a"], "negated": False}
    assert migrated(old) == OneOf("x", (text, "a"), False)
