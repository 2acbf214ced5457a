from contextlib import suppress
from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest

from rankwise import InputError
from rankwise.rules.conditions import Equals, Interval

CELLS = [
    "B",
    1,
    0.5,
    True,
    date(2024, 1, 31),
    datetime(2024, 1, 31),
    time(9),
    b"\xff",
    [1],
    {"a": 1},
]
CONDITIONS = [
    *(Equals("x", value) for value in [*CELLS[:6], "2024-01-31", "2024-01-31T00:00+01:00"]),
    Interval("x", 0, 2.5),
    Interval("x", date(2024, 1, 1), None),
]


def test_text_against_dates_names_the_column():
    with pytest.raises(InputError, match=r"'maker' holds dates.*'B'"):
        Equals("maker", "B").select(pl.DataFrame({"maker": [date(2024, 1, 31)]}))


@pytest.mark.parametrize("cell", CELLS, ids=repr)
def test_any_condition_on_any_column_gives_a_mask_or_our_own_error(cell):
    for condition in CONDITIONS:
        with suppress(InputError):
            assert condition.select(pl.DataFrame({"x": [cell, None]})).tolist()[1:] == [False]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int64, pl.UInt64, pl.Float32, pl.Float64], ids=str)
def test_comparing_in_numpy_selects_the_rows_that_polars_does(dtype):
    numbers = [-300, -1, 0, 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 0.5, 0.7, 1.0, 1e300, np.inf]
    cells = [pl.Series("x", [one]).cast(dtype, strict=False) for one in [*numbers, np.nan, None]]
    frame = pl.concat(cells).to_frame()
    conditions = [Equals("x", value) for value in numbers]
    conditions += [Interval("x", low, high) for low in (None, -1, 0.5) for high in numbers]
    conditions += [Interval("x", low, None) for low in [None, *numbers]]
    fast = [one.select(frame).tolist() for one in conditions]
    assert (Equals("x", True).select(frame) == Equals("x", 1).select(frame)).all()
    # NumPy has neither of these types, so polars does the comparing.
    other = frame.cast(pl.Int128) if dtype.is_integer() else frame.fill_nan(None).cast(pl.String)
    assert fast == [one.select(other).tolist() for one in conditions]
