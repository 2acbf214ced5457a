import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_equal
from scipy.stats import rankdata

from rankwise import InputError, from_orders, from_scores, to_orders
from rankwise.rankings.matrix import (
    as_rank_matrix,
    as_weights,
    check_orders_a_pair,
    format_orders,
    label_names,
    labels_in,
    preference_counts,
)

nan = np.nan
matrices = arrays(float, (3, 4), elements=st.sampled_from([-1, 0, 2.5, 7, nan]))
COLUMNS = {"a": [1, None], "b": [2, 1], "c": [None, None]}
ROWS = [[1, 2, nan], [nan, 1, nan]]
FRAMES = [
    pd.DataFrame(COLUMNS),
    pd.DataFrame(COLUMNS, dtype="Int64"),
    pl.DataFrame(COLUMNS),
    pl.LazyFrame(COLUMNS),
    pa.table(COLUMNS),
    pa.record_batch(COLUMNS),
]
ARRAYS = [
    [[1, 2, None], [pd.NA, 1, nan]],
    np.asfortranarray(ROWS, dtype="float32"),
    np.ma.masked_equal([[1, 2, 0], [0, 1, 0]], 0),
]


@pytest.mark.parametrize("Y", FRAMES + ARRAYS)
def test_every_kind_of_gap_becomes_nan(Y):
    matrix = as_rank_matrix(Y)
    assert_equal(matrix, ROWS)
    assert (type(matrix), matrix.dtype, matrix.flags.c_contiguous) == (np.ndarray, float, True)


def test_only_frames_name_their_labels():
    assert [label_names(Y) for Y in FRAMES] == [["a", "b", "c"]] * len(FRAMES)
    assert [label_names(Y) for Y in ARRAYS] == [None] * len(ARRAYS)


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[1, 2], [1, "x"]], "'x' in row 2"),
        (pl.DataFrame({"a": [1], "b": ["2"]}), "not a number"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "'x' in row 1"),
        (pa.table({"a": [1], "b": ["x"]}), "'x' in row 1"),
        (["a>b"], "from_orders"),
        ([[1, 2], [1, np.inf]], "Row 2 .* infinite"),
        ([[1, 2], [1, 2], [1]], "row 1 has 2 and row 3 has 1"),
        ([1, 2], "must be 2-D"),
        (None, "must be 2-D"),
        ([[1], [2]], "at least 2 labels"),
        (np.array([[1j, 2]]), "not a number"),
        (np.zeros((1, 2), "datetime64[ns]"), "not a number"),
    ],
)
def test_a_bad_matrix_is_named(Y, message):
    with pytest.raises(InputError, match=message):
        as_rank_matrix(Y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "for 2 rows"), ([1, -1], "-1 in row 2"), ([nan, 1], "nan in row 1"), ([0, 0], "zero")],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        as_weights(weights, 2)


@given(matrices)
def test_preference_counts_sum_the_weights_of_strict_preferences(Y):
    weights = np.array([0.5, 0, 2])
    expected = np.tensordot(weights, Y[:, :, None] < Y[:, None, :], 1)
    assert_equal(preference_counts(Y, weights), expected)


@given(matrices)
def test_the_highest_score_is_first(scores):
    expected = [rankdata(-row, "min", nan_policy="omit") for row in scores]
    assert_equal(from_scores(scores), expected)
    assert_equal(from_scores(scores[0]), expected[0])


@given(matrices, st.sampled_from(["abcd", [3, 1, 0, 2], ["New York", "a,b", 1.5, "é"]]))
def test_orders_round_trip(Y, labels):
    assert_equal(from_orders(to_orders(Y, labels), labels), from_scores(-Y))
    assert_equal(from_orders(format_orders(Y, labels), labels), from_scores(-Y))


@pytest.mark.parametrize(
    "order", ["c>a=b>e", " c > {a, b} > e ", ["c", {"a", "b"}, "e"], ("c", ["b", "a"], "e", None)]
)
def test_an_order_has_several_spellings(order):
    assert_equal(from_orders([order], "abcde"), [[2, 2, 1, nan, 4]])


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("orders", [["c>a", None, ""], [["c", "a"], None, []]])
def test_orders_come_in_any_column(column, orders):
    assert_equal(from_orders(column(orders), "abc"), [[2, nan, 1], [nan] * 3, [nan] * 3])


def test_unlisted_labels_may_tie_for_last():
    assert_equal(from_orders(["c>a", ""], "abcd", unlisted="last"), [[2, 3, 1, 3], [nan] * 4])


def test_orders_are_written_best_first():
    assert to_orders([[2, 1, 2, nan]], "abcd") == [["b", ("a", "c")]]
    assert format_orders([[2, 1, 2, nan]], "abcd") == ["b>a=c"]


def test_labels_are_collected_and_sorted():
    assert labels_in(["b>a=c", None, [10, {2, "d"}]]) == [2, 10, "a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("orders", "labels", "message"),
    [
        (["a>b", "a>b=a"], "ab", "Row 2 repeats the label 'a'"),
        (["ab"], "ab", "Row 1 names 'ab'"),
        (["a>>b"], "ab", "Row 1 .* empty label"),
        (["a>{b"], "ab", "Row 1 .* stray brace"),
        ([{"a", "b"}], "ab", "Row 1 .* not an order"),
        ([0, 1], [0, 1], "Row 1 .* not an order"),
        ([[[["a"]]]], "ab", "Row 1 .* not an order"),
        ("a>b", "ab", "must be a list"),
        (["a>b"], "aba", "`labels` repeats 'a'"),
        (["a>b"], {"a", "b"}, "`labels` must be a list"),
    ],
)
def test_a_bad_order_is_named(orders, labels, message):
    with pytest.raises(InputError, match=message):
        from_orders(orders, labels)


def test_bad_options_are_named():
    with pytest.raises(InputError, match="'unknown' or 'last'"):
        from_orders([], "ab", unlisted="first")
    with pytest.raises(InputError, match="2 columns, but `labels` has 3"):
        to_orders([[1, 2]], "abc")


@pytest.mark.parametrize("rows", [[[1, 1]], [[nan, nan]], [[1, nan], [nan, 2], [3, 3]]])
def test_a_matrix_needs_one_row_that_orders_a_pair(rows):
    with pytest.raises(InputError, match="No row of `Y` puts one label before another"):
        check_orders_a_pair(np.array(rows, float), "`Y`")
    check_orders_a_pair(np.array([*rows, [2, 1]], float), "`Y`")
