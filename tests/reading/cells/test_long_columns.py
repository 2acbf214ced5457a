"""The short cuts for long columns give what typing each cell in the general way gives."""

from unittest.mock import patch

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.reading.cells import dates, inferring, text
from rankwise.reading.file_options import FileOptions

DAYS = ["2024-01-31", "2024-02-30", "0000-01-01", "9999-12-31", "1969-12-31"]
TIMES = ["00:00:00", "23:59:59.999999", "12:30:01.25", "24:00:00", "10:00:60", "01:02:03.1234567"]
FAMILIES = [
    DAYS,
    [f"{day} {time}" for day in DAYS for time in TIMES],
    [f"{day}T{time}" for day in DAYS for time in TIMES],
    [f"2024-01-31T10:00:00{zone}" for zone in ("", "Z", "+01:00", " utc", " GMT-3", "-05")],
    ["1/2/2024", "13/2/2024", "2/13/24", "3 Jan 2024", "1/2/2024 1:30 pm"],
    ["a b", "A b", "a  b", "a b.", "\uff41 b", "c", "true", "False"],
]


@st.composite
def cells(draw):
    spellings = [*draw(st.sampled_from(FAMILIES)), None, "n/a"]
    values = draw(st.lists(st.sampled_from(spellings), min_size=1, max_size=4))
    return values[:-1] * 8 + values[-1:]


def typed(cells):
    notes = []
    try:
        frame = inferring.type_columns(
            pl.DataFrame({"x": cells}, {"x": pl.String}), FileOptions(), notes
        )
    except InputError as error:
        return str(error)
    return frame.dtypes, frame["x"].to_physical().to_list(), notes


@settings(max_examples=80)
@given(cells())
def test_short_cuts_change_no_value_and_no_note(cells):
    with (
        patch.object(dates, "_ISO_FORMATS", {}),
        patch.object(dates, "_MAY_HAVE_ZONE", ""),
        patch.object(inferring, "_MORE_THAN_CASE", ""),
    ):
        expected = typed(cells)
    with patch.object(text, "_SAMPLE", 8):
        assert typed(cells) == expected
