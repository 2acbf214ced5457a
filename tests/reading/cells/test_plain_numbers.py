from unittest.mock import patch

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.reading.cells import inferring
from rankwise.reading.file_options import FileOptions

CELLS = ["1", "0", "-7", "+3", "007", "1.5", "1.234", "0.125", "1e3", "1,5", "9" * 20, "inf", "nan"]
CELLS += ["-nan", "?", "NA", "-", "x", None]


def typed(frame, decimal):
    notes = []
    try:
        frame = inferring.type_columns(frame, FileOptions(separator=";", decimal=decimal), notes)
    except InputError as error:
        return str(error)
    return frame.dtypes, repr(frame.rows()), notes


@settings(max_examples=100)
@given(
    st.lists(st.tuples(*[st.sampled_from(CELLS)] * 2), min_size=1, max_size=3),
    st.sampled_from([None, ".", ","]),
)
def test_the_quick_way_gives_what_the_full_typing_gives(rows, decimal):
    frame = pl.DataFrame(rows, schema={"a": pl.String, "b": pl.String}, orient="row")
    with patch.object(inferring, "plain_numbers", return_value=None):
        expected = typed(frame, decimal)
    assert typed(frame, decimal) == expected
