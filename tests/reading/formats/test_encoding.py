import pytest

from rankwise import InputError

CLEAN = "city,score\nZürich,1.5\nSão Paulo,2.5\n"
ROWS = [("Zürich", 1.5), ("São Paulo", 2.5)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_common_encodings_are_detected_and_only_a_guess_is_noted(read, encoding):
    table = read(CLEAN.encode(encoding))
    assert (table.frame.columns, table.frame.rows()) == (["city", "score"], ROWS)
    assert len(table.notes) == (encoding == "cp1252")


def test_a_first_accent_late_in_the_file_is_read(read):
    content = "city,n\n" + "Rome,1\n" * 20_000 + "Zürich,2\n"
    assert read(content.encode("cp1252")).frame.row(-1) == ("Zürich", 2)


def test_a_named_encoding_is_used(read):
    assert read("a,b\nЮля,1\n".encode("cp1251"), encoding="cp1251").frame["a"][0] == "Юля"


@pytest.mark.parametrize("encoding", ["ascii", "no-such"])
def test_a_wrong_encoding_is_named(read, encoding):
    with pytest.raises(InputError, match=f'`encoding="{encoding}"`'):
        read(CLEAN, encoding=encoding)


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_any_line_end_is_read(read, end):
    assert read(CLEAN.replace("\n", end)).frame.rows() == ROWS


@pytest.mark.parametrize("separator", [";", "\t", "|", ", ", " ; "])
def test_common_separators_are_detected(read, separator):
    assert read(CLEAN.replace(",", separator)).frame.rows() == ROWS


def test_a_separator_is_told_from_commas_on_every_line(read):
    table = read("name, first;pay, net;n\nDoe, Jo;1,5;1\nRoe, Al;2,5;2\n")
    assert table.frame.rows() == [("Doe, Jo", 1.5, 1), ("Roe, Al", 2.5, 2)]


def test_a_sep_line_or_the_option_names_the_separator(read):
    assert read("sep=:\n" + CLEAN.replace(",", ":")).frame.rows() == ROWS
    assert read(CLEAN.replace(",", ":"), separator=":").frame.rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_asks_for_its_encoding(read, encoding):
    with pytest.raises(InputError, match="name its `encoding`"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).frame.rows() == ROWS
