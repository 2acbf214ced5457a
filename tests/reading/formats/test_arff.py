import contextlib
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io.arff import loadarff

from rankwise import InputError
from tests.reading.piping import read_piped as read

HEAD = "@relation r\n@attribute x numeric\n@attribute c {red, 'dark blue'}\n@data\n"


def quoted(text):
    escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"}
    return "'" + "".join(escapes.get(letter, letter) for letter in text) + "'"


CATEGORIES = ["it's", "a, {b}", "?", "50%"]
ROWS = st.tuples(
    st.none() | st.just(0.0) | st.floats(-1e9, 1e9),
    st.none() | st.sampled_from(CATEGORIES),
    st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0")),
)


@given(st.lists(ROWS, min_size=1), st.sampled_from([",", ", ", "\t", ",\t", "sparse"]))
def test_what_is_written_is_read_back(rows, gap):
    def written(row):
        cells = ["?" if x is None else quoted(x) if isinstance(x, str) else repr(x) for x in row]
        if gap != "sparse":
            return gap.join(cells) + " % a comment"
        kept = [j for j, zero in enumerate([0, CATEGORIES[0], None]) if row[j] != zero]
        return "{" + ", ".join(f"{j} {cells[j]}" for j in kept) + "}"

    lines = [
        "% A comment\n@RELATION 'a name'\n\n@ATTRIBUTE 'x (cm)' REAL",
        "@attribute c{" + ",".join(map(quoted, CATEGORIES)) + "}",
        "@attribute\ts\tstring\n@DATA",
    ]
    frame = read("\n".join([*lines, *map(written, rows)])).frame
    assert frame.columns == ["x (cm)", "c", "s"]
    assert frame.rows() == rows


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_real_files_agree_with_scipy(data, name):
    path = data / "multilabel" / f"{name}.arff"
    frame, (expected, _) = read(path.read_bytes()).frame, loadarff(path)
    assert tuple(frame.columns) == expected.dtype.names
    np.testing.assert_array_equal(frame.cast(pl.Float64), np.array(expected.tolist(), float))


def test_a_ranking_attribute_declares_its_labels():
    table = read("@relation r\n@attribute L RANKING {b,a,c}\n@data\na > b\n'c>a'\n?\n")
    assert (table.ranking, table.labels) == ("L", ("b", "a", "c"))
    assert table.frame["L"].to_list() == ["a > b", "c>a", None]


def test_weights_become_a_column():
    table = read(HEAD + "1,red,{2.5}\n{0 3}, {0}\n2,red\n{}\n")
    assert table.frame[table.weight].to_list() == [2.5, 0, 1, 1]
    assert table.frame["x"].to_list() == [1, 3, 2, 0]


def test_dates_follow_their_declared_pattern():
    head = "@relation r\n@attribute a date\n@attribute b date 'dd/MM/yyyy'\n@data\n"
    row = read(head + "2001-04-03T12:30:00,01/02/2024\n").frame.row(0)
    assert row == (datetime(2001, 4, 3, 12, 30), date(2024, 2, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,red,2", "Line 5 has 3 values, for 2 attributes"),
        (HEAD + "1", "Line 5 has 1 value,"),
        (HEAD + "1,red\nabc,red", "Line 6 has 'abc' for 'x'"),
        (HEAD + "1,green", "must be one of 'red', 'dark blue'"),
        (HEAD + "1,'dark blue", "quote that is not closed"),
        (HEAD + "{99999999999 1}", "numbered from 0 to 1"),
        (HEAD + "{0 1, 0 2}", "repeats the index 0"),
        (HEAD + "{0 1, 1}", "not a sparse row"),
        (HEAD + "1,red,{-1}", "the weight '-1'"),
        (HEAD.replace("numeric", "relational"), "type 'relational'"),
        (HEAD.replace("@data\n", ""), "no line '@data'"),
        ("@attribute x real\n" * 10_001 + "@data\n" + "{}\n" * 10_000, "100,010,000 cells"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_signature_tells_arff_from_a_table():
    assert read("% notes\n\n%\n " + HEAD.upper() + "1,RED\n").frame.rows() == [(1, "RED")]
    assert read("% of sales,@relation\n1,2\n").frame.rows() == [(1, 2)]


KINDS = ["real", "string", "date", "date 'yyyy yy'", "{a,b}", "{}", "ranking {a,b}", "{", "date '"]
PIECES = [*"01ab,{}'\"\\%? \t\n>*", "1e999", "@data\n", "@attribute ", "0 ", "2001-04-03T12:30:00"]


@given(
    st.lists(st.tuples(st.sampled_from(["x", "y", "*", "''"]), st.sampled_from(KINDS)), max_size=3),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2)),
)
def test_only_our_own_error_comes_out(attributes, pieces):
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in attributes)
    with contextlib.suppress(InputError):
        assert read(head + "@data\n" + "".join(pieces)).frame.width >= len(attributes)


@pytest.mark.parametrize("pattern", ["d/M/yy", "dd/MM/yyyy", "d/M/y"])
def test_a_year_may_have_two_digits_or_four(pattern):
    head = f"@relation r\n@attribute a date '{pattern}'\n@data\n"
    table = read(head + "1/2/24\n1/2/99\n1/2/1950\n")
    assert table.frame["a"].to_list() == [date(year, 2, 1) for year in (2024, 1999, 1950)]
    assert [note.code for note in table.notes] == ["two-digit-years"]
