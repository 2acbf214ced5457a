import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.rules.conditions import Equals, Interval
from rankwise.rules.rule import Rule

RULE = Rule(0, (Equals("plan", "gold"), Interval("age", 30, None)), (8, 1), (10, 20), 0.01)


def test_a_rule_gives_its_text_sql_and_rows():
    frame = pl.DataFrame({"plan": ["gold", "gold", "basic"], "age": [40, 20, 40]})
    assert str(RULE) == "plan = gold and age >= 30"
    assert RULE.sql() == '"plan" = \'gold\' AND "age" >= 30'
    assert RULE.select(frame).tolist() == [True, False, False]


def test_a_long_list_gives_the_same_plain_data_as_its_single_rules():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(0, 3, (300, 6)))
    ex = rankwise.explain(frame, score=frame.sum_horizontal() + rng.random(300), top=40, bottom=70)
    rules = ex._parts.rules
    assert len(rules) > 5
    assert [list(rule.to_dict().items()) for rule in rules] == [
        list(plain.items()) for plain in rules.to_dicts()
    ]


def test_a_rule_that_counts_more_rows_than_its_end_has_is_refused():
    assert Rule.from_state(RULE.to_state(), RULE.sizes) == RULE
    with pytest.raises(ValueError, match="more rows"):
        Rule.from_state(RULE.to_state(), (7, 20))
