import bz2

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rankwise import InputError, read_table
from rankwise.reading.cells.numbers import as_ranks


def test_parquet_keeps_its_types_and_its_path_is_literal(tmp_path):
    path = tmp_path / "a[1]*.parquet"
    pl.DataFrame({"code": ["1"], "x": [0.5]}).write_parquet(path)
    table = read_table(str(path))
    assert table.frame.rows() == [("1", 0.5)]
    assert read_table(table) is table


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"\x01\x00\x02", "binary"),
        (b"PAR1\x00 cut short", "damaged"),
        (b"PK\x03\x04", "workbook"),
        (bz2.compress(b"a,b"), "compressed"),
        (b"<html>", "HTML"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"table\.csv\. .*{cause}"):
        read(content)


def test_a_source_that_is_no_file_or_frame_is_refused(tmp_path):
    causes = {
        tmp_path: "a folder",
        tmp_path / "x": "no such file",
        "demo://z": "not fetched",
        3: "type is int",
    }
    for source, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_table(source)


@pytest.mark.parametrize("option", ["separator", "decimal", "date_order"])
def test_a_bad_option_is_named(read, option):
    with pytest.raises(InputError, match=f"`{option}` must be"):
        read("a\n1\n", **{option: "??"})


PIECES = [*',,,;\n\n\n"\t .-%#0é', "1", "234", "a", "NA", "Total", "1/2/2024", "true", "x:"]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_common_types_or_an_input_error(read, content):
    try:
        frame = read(content).frame
    except InputError:
        return
    assert set(frame.dtypes) <= {pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Date}


@pytest.mark.parametrize("load", [str, pd.read_csv])
def test_telco_charges_are_numbers_with_blanks(data, load):
    charges = read_table(load(data / "tables/telco_churn.csv")).frame["TotalCharges"]
    assert (charges[0], charges.null_count()) == (29.85, 11)


def test_stulong_has_blank_numbers_and_a_category_na(data):
    frame = read_table(data / "tables/stulong.csv").frame
    assert (frame["TOBA_CONSO"][0], frame["TOBA_CONSO"].null_count()) == (0.85, 17)
    assert frame["SUPER_GROU"][1] == "NA"


def test_qs_has_a_second_header_and_published_ranks(data):
    table = read_table(data / "tables/qs_2024.csv", text=["2024 rank"])
    assert (as_ranks(table.frame["2024 RANK"]) == 1401).sum() == 86
    assert table.frame.select("Overall SCORE", "Sustainability Rank").row(0) == (100.0, 51)
    assert "rank display" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "shape", "column", "value"),
    [
        ("bank", (4521, 17), "balance", 1787),
        ("adult", (32561, 15), "workclass", "?"),
        ("credit_g", (1000, 21), "checking_status", "0<=X<200"),
        ("world_happiness_2021", (149, 20), "Ladder_score", 7.842),
    ],
)
def test_clean_public_tables_are_read_without_notes(data, name, shape, column, value):
    table = read_table(data / f"tables/{name}.csv")
    assert (table.frame.shape, table.notes) == (shape, ())
    assert value in table.frame[column]
