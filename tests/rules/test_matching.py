from contextlib import suppress
from datetime import date, datetime, time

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
