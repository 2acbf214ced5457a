from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from rankwise import InputError
from rankwise.features.conversion import is_frame, read_features
from rankwise.features.encoded_column import MAX_CATEGORIES
from rankwise.features.encoder import Encoder

FRAME = pl.DataFrame(
    {
        "size": [1.0, None, 5.0],
        "code": ["07", "x", None],
        "new": [True, False, True],
        "day": [date(1970, 1, 2), date(1970, 1, 3), date(1970, 1, 7)],
        "blank": [None, None, None],
    }
)
ENCODED = [[1, 0, 1, 0, 0, 1, 1], [3, 1, 0, 1, 0, 0, 2], [5, 0, 0, 0, 1, 1, 6]]


def learn(X):
    return Encoder.learn(read_features(X), np.ones(len(X)), named=is_frame(X))


def row(**cells):
    return pl.DataFrame([FRAME.row(0, named=True) | cells])


@pytest.mark.parametrize("convert", ["clone", "to_pandas", "to_arrow", "rows"])
def test_every_kind_of_table_gives_the_same_numbers(convert):
    X = getattr(FRAME, convert)()
    assert_array_equal(learn(X).transform(X), ENCODED)
    assert_array_equal(learn(FRAME).transform(X), ENCODED)
    assert learn(FRAME).text_columns == ["code"]


def test_an_array_of_floats_is_not_copied():
    X = np.arange(6.0).reshape(3, 2)
    assert learn(X).transform(X) is X


def test_a_gap_that_training_never_had_is_filled_with_no_indicator():
    assert learn(np.array([[1.0], [3.0]])).transform([[np.nan]]).tolist() == [[2]]


def test_columns_come_in_any_order_and_letter_case_among_others():
    X = FRAME.select(reversed(FRAME.columns)).rename({"size": " Size"}).with_columns(extra=1)
    assert_array_equal(learn(FRAME).transform(X), ENCODED)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"trained on: 'code'\."):
        learn(FRAME).transform(FRAME.drop("code"))


@pytest.mark.parametrize(
    "cells",
    [
        {"code": 7},
        {"code": 7.0},
        {"size": "1"},
        {"new": "TRUE"},
        {"day": "1970-01-02"},
        {"day": datetime(1970, 1, 2)},
        {"blank": "anything"},
    ],
)
def test_a_column_of_another_type_is_read_as_in_training(cells):
    assert learn(FRAME).transform(row(**cells)).tolist() == ENCODED[:1]


@pytest.mark.parametrize("gap", [None, np.nan])
def test_columns_that_are_all_missing_are_gaps(gap):
    X = row(size=gap, code=gap, day=gap)
    assert learn(FRAME).transform(X).tolist() == [[3, 1, 0, 0, 1, 1, 3]]


@pytest.mark.parametrize("cells", [{"size": "big"}, {"day": 5}, {"day": "soon"}, {"new": date.max}])
def test_a_column_that_cannot_be_read_as_in_training_is_named(cells):
    with pytest.raises(InputError, match=f"Column '{next(iter(cells))}'"):
        learn(FRAME).transform(row(**cells))


def test_a_number_that_could_be_either_of_two_categories_is_an_error():
    with pytest.raises(InputError, match="'code' held text"):
        learn(pl.DataFrame({"code": ["07", "7"]})).transform(pl.DataFrame({"code": [7]}))


@pytest.mark.parametrize("value", ["y", 8])
def test_an_unseen_category_is_all_zeros(value):
    assert learn(FRAME).transform(row(code=value))[0, 2:5].tolist() == [0, 0, 0]


def test_identifiers_give_no_feature_and_categories_are_capped():
    X = pl.DataFrame({"id": [f"r{i}" for i in range(900)]})
    X = X.with_columns(town=pl.Series([f"t{i % 200}" for i in range(900)]))
    assert [column.width for column in learn(X).columns] == [0, MAX_CATEGORIES]
    with pytest.raises(InputError, match="nothing to learn from"):
        learn(X.select("id"))


def test_a_pandas_index_is_no_feature():
    assert learn(pd.DataFrame({"id": [7, 8], "a": [1, 2]}).set_index("id")).names == ["a"]
