import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import narwhals as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rankwise
from rankwise import InputError, read_table
from rankwise.reading import limits


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_every_kind_of_frame_gives_the_same_table(make):
    table = read_table(make({" n ": [1, 2], "x": [0.5, 1.5], "s": ["1", " "], "b": [True, False]}))
    assert table.frame.columns == ["n", "x", "s", "b"]
    assert (table.frame.rows(), table.notes) == ([(1, 0.5, "1", True), (2, 1.5, None, False)], ())


def test_rarer_types_become_common_ones():
    moment = datetime(2024, 1, 31, 9)
    columns = [
        pl.Series("enum", ["a"], dtype=pl.Enum(["a"])),
        pl.Series("decimal", [Decimal("1.5")]),
        pl.Series("duration", [timedelta(seconds=1.5)]),
        pl.Series("zoned", [moment]).dt.replace_time_zone("Asia/Tokyo"),
        pl.Series("null", [None]),
        pl.Series("list", [[1]]),
    ]
    table = read_table(pl.DataFrame(columns))
    assert table.frame.row(0) == ("a", 1.5, 1.5, moment, None, [1])
    assert table.frame.dtypes[:5] == [pl.String, pl.Float64, pl.Float64, pl.Datetime, pl.String]
    assert len(table.notes) == 2


def test_text_becomes_numbers_only_with_many_values():
    many = [*map(str, range(21)), " ", "NA"]
    frame = pl.DataFrame({"many": many, "id": many, "few": ["1"] * 23})
    table = read_table(frame, text=["ID"])
    assert table.frame["many"].to_list() == [*range(21), None, None]
    assert table.frame.row(1) == (1, "1", "1")
    assert len(table.notes) == 1


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(
    "cells",
    [
        ["20,152", "1,733", "950"],
        ["20,152", "1,733", "n/a"],
        ["1.900", "200,5", None],
        ["$1,200", "$3", "($4)"],
        ["25%", "3.5%", "-"],
        ["1.5", "2", "1"],
        ["007", "12", "3"],
        ["True", "false", None],
        ["13/02/2024", "01/02/2024", None],
        ["2024-01-31 09:00", "2024-02-01", None],
    ],
)
def test_a_frame_of_text_is_read_as_its_file(make, cells, tmp_path):
    columns = {"name": ["a", "b", "c"], "x": cells, "y": [0.5, 1.5, 2.5]}
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    ours, filed = read_table(make(columns)), read_table(tmp_path / "t.csv")
    assert (ours.frame.schema, ours.frame.rows()) == (filed.frame.schema, filed.frame.rows())
    assert ours._readings.get("x") == filed._readings.get("x")


def test_text_with_two_readings_stays_text_until_an_option_settles_it():
    frame = pl.DataFrame({"day": ["01/02/2024"]})
    assert [note.code for note in read_table(frame).notes] == ["ambiguous-text"]
    assert read_table(frame).frame.item() == "01/02/2024"
    assert read_table(frame, date_order="mdy").frame.item() == date(2024, 1, 2)


@pytest.mark.parametrize("read", [read_table, rankwise.explain])
@pytest.mark.parametrize("module", ["pyspark.sql.classic.dataframe", "pyspark.pandas", "ibis.expr"])
def test_a_frame_of_a_remote_engine_is_refused_with_the_way_out(read, module):
    with pytest.raises(InputError, match="Write it to Parquet"):
        read(type("DataFrame", (), {"__module__": module})())


def test_a_pandas_categorical_of_numbers_is_text():
    frame = read_table(pd.DataFrame({"c": pd.Categorical([*range(30), None])})).frame
    assert frame["c"].to_list() == [*map(str, range(30)), None]


def test_only_a_named_pandas_index_becomes_a_column():
    frame = pd.DataFrame({0: [1]}, index=["a"])
    assert read_table(frame).frame.to_dicts() == [{"0": 1}]
    assert read_table(frame.rename_axis("id")).frame.to_dicts() == [{"id": "a", "0": 1}]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.Series([1, "a", None]), ["1", "a", None]),
        (pd.Series([1, 2.5, pd.NA], dtype=object), [1.0, 2.5, None]),
        (pd.Series([True, float("nan")]), [True, None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Series([date(2024, 1, 31), None]), [date(2024, 1, 31), None]),
        (pd.Series(["2024-01-31", None], dtype="datetime64[s]"), [datetime(2024, 1, 31), None]),
        (pd.Series([pd.Timestamp("2024-01-31", tz="Asia/Tokyo")]), [datetime(2024, 1, 31)]),
        (pd.Series([pd.Timedelta(minutes=1)]), [60.0]),
        (pd.Series([pd.Period("2024-01")]), ["2024-01"]),
        (pd.Series([2**70, 1]), [str(2**70), "1"]),
    ],
)
def test_pandas_columns_keep_their_values(column, values):
    assert read_table(column.to_frame("x")).frame["x"].to_list() == values


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas, rankwise\n"
        "print(rankwise.read_table(pandas.DataFrame({'s': ['a', None]})).frame.rows())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[('a',), (None,)]"


def test_a_lazy_frame_that_fails_is_an_input_error():
    with pytest.raises(InputError, match="absent"):
        read_table(pl.LazyFrame({"a": [1]}).select("absent"))


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_are_the_nearest_float_to_their_seconds(unit):
    spans = [timedelta(milliseconds=k) for k in range(0, 200_000, 125)] + [timedelta(seconds=0.3)]
    table = read_table(pl.DataFrame({"d": [*spans, None]}, {"d": pl.Duration(unit)}))
    assert table.frame["d"].to_list() == [*map(timedelta.total_seconds, spans), None]


@pytest.mark.parametrize("cells", [["1", "2", "1"], ["1.0", "-2.0", "nan"]])
def test_a_few_whole_numbers_as_text_stay_categories(cells):
    table = read_table(pd.DataFrame({"code": cells}))
    assert (table.frame["code"].to_list(), table.notes) == (cells, ())


def test_declared_codes_get_a_categorical_type_only_if_they_need_it():
    frame = pl.DataFrame({"few": [1, 2] * 15, "many": range(30), "order": ["a>b"] * 30})
    X = rankwise.read_rankings(frame, ranking="order", categorical=["few", "many"]).X
    assert X.dtypes == [pl.String, pl.Categorical]
    assert read_table(X[:25]).frame.dtypes == [pl.String, pl.String]


def test_a_frame_that_cannot_be_streamed_is_collected_only_if_it_is_small(monkeypatch):
    unknown = property(lambda _: nw.Implementation.UNKNOWN)
    monkeypatch.setattr(nw.LazyFrame, "implementation", unknown)
    monkeypatch.setattr(limits, "MAX_COLLECTED_CELLS", 4)
    lazy = pl.LazyFrame({"a": [1, 2, 3], "b": [4, 5, 6]})
    table = read_table(lazy.head(2))
    assert (table.frame.height, [note.code for note in table.notes]) == (2, ["frame-collected"])
    with pytest.raises(InputError, match="more than the 2 rows"):
        read_table(lazy)
