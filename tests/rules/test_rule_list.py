import numpy as np

from rankwise.rules.conditions import Equals
from rankwise.rules.rule_list import NO_CONDITION, RuleList


def test_the_frame_has_the_text_and_figures_of_each_rule():
    rng = np.random.default_rng(0)
    conditions = [Equals("é" * (k % 3) + "x", "v" * k) for k in range(90)]  # Up to four chunks.
    table = np.full((1_100, 9), NO_CONDITION, np.int32)
    table[:, :4] = rng.integers([0, 0, 0, 1], [7, 4, 2, 6], (len(table), 4))
    for row in table:
        row[4 : 4 + row[3]] = np.sort(rng.choice(len(conditions), row[3], replace=False))
    rules = RuleList(conditions, (6, 3), table, rng.random(len(table)))
    frame = rules.to_frame().drop("length")
    expected = [rule.to_dict() for rule in rules]
    assert frame.to_dicts() == [{name: one[name] for name in frame.columns} for one in expected]
