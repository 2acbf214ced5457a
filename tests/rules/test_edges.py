import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rankwise.explanation.binning.tally import tally
from rankwise.rules.edges import quantile_edges, roundest, roundest_date


@pytest.mark.parametrize(
    ("low", "high", "near", "expected"),
    [
        (126, 134, 131, 130),
        (42, 58, 43, 50),
        (2, 3, 3, 3),
        (-0.3, 7.0, 6.0, 0),
        (0.29, 0.31, 0.31, 0.3),
        (1.21e-6, 1.27e-6, 1.22e-6, 1.25e-6),
        (10**18, 10**18 + 1, 10**18 + 1, 10**18 + 1),
        (-134, -126, -127, -130),
        (5.0, math.inf, math.inf, 10),
    ],
)
def test_the_roundest_number_in_a_window(low, high, near, expected):
    assert roundest(low, high, near) == expected


@given(st.lists(st.floats(allow_nan=False), min_size=3, max_size=3))
def test_a_round_edge_is_finite_and_inside_its_window(three):
    low, near, high = sorted(three)
    assume(low < near and low < np.finfo(float).max)
    edge = roundest(low, high, near)
    assert low < edge <= high
    assert math.isfinite(edge)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("2019-11-20", "2020-02-10", "2020-01-01"),
        ("2020-03-20", "2020-04-10", "2020-04-01"),
        ("2020-03-20T10:20", "2020-03-20T11:40", "2020-03-20T11:00"),
    ],
)
def test_dates_round_to_the_start_of_a_year_month_or_hour(low, high, expected):
    low, high = np.datetime64(low), np.datetime64(high)
    assert roundest_date(low, high, high) == np.datetime64(expected)


@given(st.lists(st.integers(-3, 70) | st.integers(0, 5), min_size=1), st.integers(0, 9))
def test_tally_equals_counting(values, n_top):
    n_top = min(n_top, len(values))
    levels, below = tally(np.array(values), n_top)
    assert levels.tolist() == sorted(set(values))
    for counts, end in zip(below.tolist(), (values[:n_top], values[n_top:]), strict=True):
        assert counts == [sum(v < level for v in end) for level in [*levels, math.inf]]


@given(st.lists(st.integers(0, 50) | st.just(0), min_size=1, max_size=200), st.integers(2, 33))
def test_no_bin_is_empty(values, n_bins):
    levels, below = tally(np.array(values) / 7, 0)
    edges = quantile_edges(levels, below.sum(axis=0), n_bins, 0.5)
    sizes = np.bincount(np.digitize(np.array(values) / 7, edges), minlength=len(edges) + 1)
    assert len(edges) < n_bins
    assert sizes.min() > 0
