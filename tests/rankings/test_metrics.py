from itertools import combinations, permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise import InputError, from_orders, hit_rate, kendall_distance, kendall_tau, regret

cells = st.sampled_from([1, 2, 3, 4.5, np.nan])


@given(st.lists(st.tuples(cells, cells), min_size=2, max_size=7))
def test_metrics_equal_a_count_of_pairs(labels):
    signs = [
        np.nan_to_num(np.sign((a - c) * (b - d)))
        for (a, b), (c, d) in combinations(labels, 2)
        if abs(a - c) > 0
    ]
    true, predicted = zip(*labels, strict=True)
    expected = [np.mean(signs), signs.count(-1) + signs.count(0) / 2] if signs else [np.nan] * 2
    found = [kendall_tau(true, predicted), kendall_distance(true, predicted)]
    assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("labels", ["abc", "cab", "bca"])
def test_the_order_of_the_labels_changes_nothing(labels):
    true, predicted = from_orders(["a>c>b", "c>a>b"], labels)
    assert kendall_tau(true, predicted) == pytest.approx(1 / 3)
    assert kendall_distance(true, predicted) == 1


def test_a_row_with_no_ordered_pair_is_left_out():
    true, predicted = [[1, 2], [1, None], [1, 1]], [[2, 1]] * 3
    np.testing.assert_equal(kendall_tau(true, predicted, average=False), [-1, np.nan, np.nan])
    assert (kendall_tau(true, predicted), kendall_distance(true, predicted)) == (-1, 1)


def test_frames_are_aligned_by_name():
    true = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
    assert kendall_tau(true, pl.DataFrame({"c": [3], "a": [1], "b": [2]})) == 1
    assert kendall_tau(true, pd.DataFrame([[1, 2, 3]])) == 1
    with pytest.raises(InputError, match="not 'b'"):
        kendall_tau(true, pl.DataFrame({"c": [3], "a": [1], "x": [2]}))


def test_shapes_must_match():
    with pytest.raises(InputError, match=r"\(2, 2\), but `Y_pred` has \(1, 2\)"):
        kendall_tau([[1, 2], [2, 1]], [[1, 2]])


def mean_over_tie_breaks(costs, predicted, k):
    """The regret and the hit of one row, over every order that the prediction allows."""
    tried = np.flatnonzero(~np.isnan(costs))
    if not len(tried):
        return np.nan, np.nan
    places, lowest = np.nan_to_num(predicted, nan=99), costs[tried].min()
    orders = [o for o in map(list, permutations(tried)) if (np.diff(places[o]) >= 0).all()]
    found = np.array([costs[order[:k]].min() for order in orders])
    return (found - lowest).mean(), (found == lowest).mean()


@pytest.mark.parametrize("k", [1, 2, 3, 9])
def test_regret_and_hit_rate_skip_untried_labels_and_break_ties_at_random(k):
    random = np.random.default_rng(k)
    costs = random.choice([-2, 0, 1, 7.5, np.nan, np.nan], (150, 4))
    predicted = random.choice([1, 2, 3, np.nan], (150, 4))
    lost, hits = np.transpose([*map(mean_over_tie_breaks, costs, predicted, [k] * 150)])
    np.testing.assert_allclose(regret(costs, predicted, best="low", k=k, average=False), lost)
    np.testing.assert_allclose(hit_rate(costs, predicted, k=k, average=False), hits, atol=1e-12)
    assert regret(-costs, predicted, k=k) == pytest.approx(np.nanmean(lost))


def test_regret_is_infinite_only_if_a_finite_score_was_missed():
    costs = [[np.inf, np.inf], [np.inf, 3], [3, np.inf]]
    assert regret(costs, [[1, 2]] * 3, best="low", average=False).tolist() == [0, np.inf, 0]


def test_regret_matches_frames_by_name():
    assert regret(pl.DataFrame({"a": [5], "b": [9]}), pl.DataFrame({"b": [2], "a": [1]})) == 4


@pytest.mark.parametrize("options", [{"k": 0}, {"k": True}, {"best": "lowest"}])
def test_regret_names_a_bad_option(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}="):
        regret([1, 2], [1, 2], **options)
