"""Whatever comes in, a table of the common types or an InputError comes out."""

import gzip
import io
import json
import zipfile
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.reading.cells.numbers import as_numbers, as_ranks
from tests.reading.books import TABLE, merged, xlsx, zipped
from tests.reading.piping import read_piped

PIECES = [*"019.,-+=#%$()eT \u2212\u0663", "234", "9" * 20, "inf", "nan", "NA", "rd", "to", "1/2/"]
WORDS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
CELLS = st.none() | st.booleans() | st.integers() | st.floats() | WORDS
KEYS = st.sampled_from(["a", "A", "a.b", "b", "", "*", "^a$", "date"])
VALUES = CELLS | st.lists(CELLS, max_size=2) | st.dictionaries(KEYS, CELLS, max_size=2)
BOOK = zipfile.ZipFile(io.BytesIO(xlsx({"S": [["Sales"], *TABLE]}, merged("A1:C1", "A3:A4"))))


def check(data):
    with suppress(InputError):
        frame = read_piped(data).frame
        assert {type(dtype) for dtype in frame.dtypes} <= {
            *(pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Date, pl.Datetime)
        }


def spliced(data, at, length, patch):
    at %= len(data)
    return data[:at] + patch + data[at + length :]


@pytest.mark.parametrize("parse", [as_numbers, as_ranks])
@given(st.lists(st.none() | WORDS | st.text(max_size=4), max_size=3))
def test_any_cells_give_a_number_each_or_are_refused(parse, cells):
    with suppress(InputError):
        values = parse(pl.Series("x", cells, pl.String))
        assert (values.dtype.is_numeric(), len(values)) == (True, len(cells))


@given(st.lists(st.tuples(WORDS, WORDS), max_size=7))
def test_any_delimited_text_is_read_or_refused(rows):
    check("\n".join(map("\t".join, [("date", "b"), *rows])).encode())


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), max_size=4))
def test_any_json_lines_are_read_or_refused(records):
    check("\n".join(map(json.dumps, records)).encode())


@given(st.lists(st.sampled_from([*PIECES, *"\n\t:\xa0", "\n1 qid:1", " 0:1", " 2:", "qid:"])))
def test_any_svmlight_text_is_read_or_refused(pieces):
    check(("1 qid:1 1:0" + "".join(pieces)).encode())


@given(st.integers(0, 99), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_gzip_is_read_or_refused(at, length, patch):
    check(spliced(gzip.compress(b"a,b\n1,2\n", mtime=0), at, length, patch))


@given(
    st.lists(st.lists(CELLS, max_size=4), max_size=6),
    st.sampled_from(["A1:B1", "A1:A3", "B2:E9", "F1:G1"]),
)
def test_any_sheet_is_read_or_refused(rows, cells):
    check(xlsx({"S": rows}, merged(cells)))


@given(
    st.sampled_from([name for name in BOOK.namelist() if "sheet" in name or "workbook" in name]),
    st.integers(0, 2000),
    st.integers(0, 3),
    st.sampled_from([b"", b"0", b"9999", b"ZZ", b'"', b"<", b"\xff"]),
)
def test_a_damaged_workbook_is_read_or_refused(part, at, length, patch):
    parts = {name: BOOK.read(name) for name in BOOK.namelist()}
    check(zipped(parts | {part: spliced(parts[part], at, length, patch)}))
    check(spliced(zipped(parts), -at, length, patch))
