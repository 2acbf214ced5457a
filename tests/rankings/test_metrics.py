from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise import InputError, from_orders, kendall_distance, kendall_tau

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
