"""The short cuts for long columns give what typing each cell in the general way gives."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise import read_table
from rankwise.reading.cells.dates import have_zones, parse_dates

DAYS = ["2024-01-31", "2024-02-30", "0000-01-01", "9999-12-31", "1969-12-31"]
TIMES = ["00:00:00", "23:59:59.999999", "12:30:01.25", "24:00:00", "10:00:60", "01:02:03.1234567"]
DATES = [
    DAYS,
    [f"{day} {time}" for day in DAYS for time in TIMES],
    [f"{day}T{time}" for day in DAYS for time in TIMES],
    ["1/2/2024", "13/2/2024", "2/13/24", "3 Jan 2024", "1/2/2024 1:30 pm"],
]
WORDS = ["a b", "A b", "A B", "a  b", "a b.", "\uff41 b", "c", "true", "False"]


def some_of(spellings):
    return st.lists(st.sampled_from([*spellings, None, "n/a"]), min_size=1, max_size=4)


def column(cells):
    return pl.Series("x", cells, pl.String)


@given(st.one_of(*map(some_of, DATES)))
def test_a_long_column_of_dates_gives_the_values_of_a_short_one_with_weekdays(cells):
    # A weekday is ignored, but no short cut takes it.
    expected = parse_dates("Mon " + column(cells), "dmy")
    values = parse_dates(column(cells * 2_001), "dmy")
    assert values.dtype == expected.dtype
    assert values.to_physical().to_list() == expected.to_physical().to_list() * 2_001


@pytest.mark.parametrize("zone", ["", "Z", "z", "+01:00", " utc", " GMT", " GMT-3", "-05"])
def test_a_zone_is_found_in_the_last_cell(zone):
    time = "2024-01-31T10:00:00"
    assert have_zones(column([time] * 20 + [time + zone])) == bool(zone)


@given(some_of(WORDS))
def test_similar_categories_are_found_whether_or_not_all_are_plain(cells):
    plain, accented = (read_table(column([*cells, last]).to_frame()) for last in ("z", "é"))
    assert plain.notes == accented.notes
