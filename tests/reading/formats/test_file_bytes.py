import gzip
import io
import sys

import pytest

from rankwise import InputError, read_table
from rankwise.reading import limits

TABLES = ["a,b\n1,0.5\n", '{"a": 1, "b": 0.5}\n', "1 1:0.5\n"]


@pytest.mark.parametrize("text", TABLES)
def test_any_text_format_may_be_gzipped(read, text):
    assert read(gzip.compress(text.encode("utf-16"))).frame.rows() == [(1, 0.5)]


def test_a_large_gzip_file_of_several_members_is_read_whole(read, monkeypatch):
    monkeypatch.setattr(limits, "UNCHECKED_GZIP_BYTES", 5)
    table = read(gzip.compress(b"a,b\n1,2\n") + gzip.compress(b"3,4\n"))
    assert table.frame.rows() == [(1, 2), (3, 4)]


def test_a_gzip_file_that_is_cut_short_is_refused(read):
    with pytest.raises(InputError, match="cut short"):
        read(gzip.compress(b"a,b\n1,2\n")[:-4])


def test_a_gzip_file_is_read_up_to_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GZIP_BYTES", 8)
    assert read(gzip.compress(b"a,b\n1,2\n")).frame.rows() == [(1, 2)]
    with pytest.raises(InputError, match="more than 8 bytes"):
        read(gzip.compress(b"a,b\n1,22\n"))


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n1,2\n")))
    assert read_table("-").frame.rows() == [(1, 2)]
    with pytest.raises(InputError, match=r"standard input\. It is empty"):
        read_table("-")


def test_too_many_columns_are_refused(read):
    with pytest.raises(InputError, match="more than 100,000 columns"):
        read("a," * limits.MAX_COLUMNS + "a\n")


def test_a_sheet_is_refused_for_what_has_none(read):
    with pytest.raises(InputError, match="Leave out `sheet`"):
        read("a\n1\n", sheet=1)


def test_a_letter_that_spans_two_pieces_is_still_utf8(read, monkeypatch):
    monkeypatch.setattr(limits, "CSV_PIECE_BYTES", 8)
    assert read("a,b\n1,€€€€€\n".encode()).frame.rows() == [(1, "€€€€€")]
    assert read(b"a,b\n1,caf\xc3").frame.rows() == [(1, "cafÃ")]  # A last letter that is cut short.
