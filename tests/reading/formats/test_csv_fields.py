"""The checks on bits against regular expressions, and polars against Python's own reader."""

import re
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.reading import limits
from rankwise.reading.formats import csv_fields
from tests.reading.piping import read_piped

FIELD = r'(?:"(?:[^"]|"")*"|[^",\n]*)'
REGULAR = ["", "1", "0", "07", "0.05", "10", "a 01", '"07"', '""', '"a,\n""b"', "x" * 61]
STRAY = ['5" a', '"a', ' "a"', '"a"b']


def texts(cells):
    lines = st.lists(st.sampled_from(cells), min_size=1, max_size=4).map(",".join)
    return st.lists(lines, max_size=12).map("\n".join)


def fields_of(text):
    return csv_fields.Fields(b'a "title\n' + text.encode(), 9, ",")


@settings(max_examples=200)
@given(texts(REGULAR * 4 + STRAY))
def test_a_stray_quote_is_one_outside_the_grammar(text):
    is_regular = re.fullmatch(rf"(?:{FIELD}[,\n])*{FIELD}", text)
    assert fields_of(text).have_stray_quotes() == (not is_regular)


@settings(max_examples=200)
@given(texts(REGULAR), st.integers(1, 4))
def test_short_records_and_leading_zeros_are_found_by_field(text, width):
    rows = [[]]
    for cell, end in re.findall(rf"({FIELD})([,\n])", text + "\n"):
        rows[-1].append(cell)
        rows += [[]] * (end == "\n")
    rows = [row for row in rows if row not in ([], [""])]
    codes = {k for row in rows for k, cell in enumerate(row) if re.search(r'(^|[ "])0\d', cell)}
    with patch.object(limits, "CSV_PIECE_BYTES", 8):
        assert fields_of(text).have_short_records(width) == any(len(row) < width for row in rows)
        assert fields_of(text).columns_with_leading_zeros() == codes


def outcome(text):
    try:
        table = read_piped(text, separator=",", header=True)
    except InputError as error:
        return str(error)
    return table.frame.schema, table.frame.rows(), table.notes


@settings(max_examples=100)
@given(texts([*REGULAR, "NA", "2.5", " ", " 3"] * 4 + STRAY))
def test_late_rows_are_read_as_by_the_slow_reader(late):
    """A bare quote inside a field sends the whole file to the slow reader."""
    early = "n,x,word\n" + "".join(f"{k},{k}.25,w\n" for k in range(70))
    assert outcome(f'{early}0,0.5,"5"" a"\n{late}') == outcome(f'{early}0,0.5,5" a\n{late}')
