from itertools import combinations

import numpy as np
import polars as pl
import pytest

from rankwise.explanation.binning.attributes import Attribute, Candidate
from rankwise.explanation.binning.tally import tally
from rankwise.explanation.search import strongest
from rankwise.explanation.search.walk import CONDITIONS, OTHER, OWN, find_condition_rows
from rankwise.rules.conditions import Interval, meets_all
from rankwise.rules.measures import Thresholds

SIZES = (70, 90)
RANGES = [(0, 2), (0, 3), (1, 4), (2, 4), (1, 3)]


def overlapping_candidates(frame):
    for column in frame:
        values = column.to_numpy()
        attribute = Attribute(column.name, values, None, *tally(values, SIZES[0]), None, None)
        for low, high in RANGES:
            counts = tuple((attribute.below[:, high] - attribute.below[:, low]).tolist())
            yield Candidate(Interval(column.name, low, high), attribute, range(low, high), counts)


def brute_force(frame, conditions, thresholds):
    masks = [meets_all([condition], frame) for condition in conditions]
    for length in range(1, frame.width + 1):
        for rule in combinations(range(len(conditions)), length):
            if len({conditions[k].column for k in rule}) < length:
                continue
            counts = [
                side.sum() for side in np.split(np.all([masks[k] for k in rule], 0), SIZES[:1])
            ]
            for end in (0, 1):
                a, b = counts[end], counts[1 - end]
                gain = a * SIZES[1 - end] - b * SIZES[end]
                if a >= thresholds.min_counts[end] and gain >= thresholds.min_gain:
                    yield end, rule, a, b


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("steps_per_round", [100, 10**6])
def test_overlapping_conditions_on_one_column_never_share_a_rule(
    seed, steps_per_round, monkeypatch
):
    monkeypatch.setattr(strongest, "STEPS_PER_ROUND", steps_per_round)
    noise = np.random.default_rng(seed).standard_normal((sum(SIZES), 4))
    frame = pl.DataFrame(np.digitize(noise + np.linspace(1, -1, sum(SIZES))[:, None], [-1, 0, 1]))
    candidates, thresholds = list(overlapping_candidates(frame)), Thresholds(SIZES, (5, 8), 300)
    result = strongest.search(
        find_condition_rows(candidates, SIZES), thresholds, max_length=None, max_rules=None
    )
    found = [
        (batch.end, tuple(record[CONDITIONS:]), record[OWN], record[OTHER])
        for batch in result.batches
        for record in batch.records.tolist()
    ]
    expected = list(brute_force(frame, [c.condition for c in candidates], thresholds))
    assert {len(rule) for _, rule, _, _ in expected} == {1, 2, 3, 4}
    assert sorted(found) == sorted(expected)
