"""One row takes a way of its own, which must end where the way of a batch does."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise.core.notes import collect_warnings
from rankwise.features.conversion import read_features
from rankwise.features.encoder import Encoder
from rankwise.features.one_row import encode_one_row

TRAINING = pl.DataFrame(
    {
        "age": [20, 30, None, 50],
        "price": ["1,5", "2,25", "3,5", "4,75"],
        "town": ["Ayr", "Cafe\u0301", None, "7"],
        "day": [date(2020, 1, day) for day in (1, 2, 3, 5)],
        "blank": [None] * 4,
    }
)
NAMED, UNNAMED = (
    Encoder.learn(read_features(pl.concat([TRAINING] * 2)), np.ones(8), named=named)
    for named in (True, False)
)
GAPS = [None, np.nan, pd.NA, pd.NaT]
NUMBERS = [7, -1.234, True, np.float32(0.1), np.int8(-128), np.uint64(5), np.False_]
TEXTS = ["Ayr", "Hull", "Caf\xe9", "7.0", "NA"]
DATES = [date(1950, 3, 1), datetime(2021, 5, 6, 7, 8, 9, 123000), pd.Timestamp("1960-01-02 03:04")]
USUAL = {"age": NUMBERS, "price": NUMBERS, "town": TEXTS, "day": DATES, "blank": TEXTS + NUMBERS}
UNUSUAL = [np.inf, 2**53 + 1, 10**400, Decimal("1.5"), "1,5", "", " Ayr", "Cafe\u0301", [1, 2]]
UNUSUAL += [timedelta(1), datetime(2021, 1, 1, 9, tzinfo=UTC), datetime(1960, 1, 1, 0, 0, 0, 7)]
UNUSUAL += [np.datetime64("2021-03-04"), np.datetime64("NaT", "s"), *NUMBERS, *TEXTS, *DATES]
FORMS = {
    "dict": dict,
    "records": lambda row: [row],
    "list": lambda row: [list(row.values())],
    "objects": lambda row: np.array([list(row.values())], dtype=object),
    "series": pd.Series,
    "pandas": lambda row: pd.DataFrame([row]),
    "nullable": lambda row: pd.DataFrame([row]).convert_dtypes(),
    "categories": lambda row: pd.DataFrame([row]).astype({"price": "category", "town": "category"}),
    "polars": lambda row: pl.DataFrame({name: [cell] for name, cell in row.items()}),
}


@settings(max_examples=120)
@given(
    st.fixed_dictionaries({name: st.sampled_from(cells + GAPS) for name, cells in USUAL.items()}),
    st.dictionaries(st.sampled_from([*USUAL, " age", "x"]), st.sampled_from(UNUSUAL), max_size=1),
    st.booleans(),
    st.booleans(),
)
def test_a_row_is_encoded_as_a_batch_would_be_or_is_left_to_it(usual, unusual, named, reverse):
    encoder = NAMED if named else UNNAMED
    row = dict(list((usual | unusual).items())[:: -1 if reverse else 1])
    for form in FORMS.values():
        X = None
        with suppress(Exception):  # The library cannot hold such a cell.
            X = form(row)
        if (found := encode_one_row(X, encoder.columns, named=encoder.named)) is not None:
            with collect_warnings() as notes:
                assert found.tolist() == encoder.encode(encoder.select(X)).tolist()
            assert notes == []


@pytest.mark.parametrize("form", [form for form in FORMS if form != "categories"])
def test_an_ordinary_row_takes_the_short_way(form):
    row = {"age": None, "price": 2.5, "town": "Ayr", "day": date(1970, 1, 3), "blank": None}
    found = encode_one_row(FORMS[form](row), NAMED.columns, named=True)
    assert found[0].tolist() == pytest.approx([100 / 3, 1, 2.5, 0, 1, 0, 0, 2])
