import csv

import pytest

from rankwise import InputError


def test_quoted_separators_quotes_and_newlines_stay_in_their_cell(read):
    table = read('"a\nb",n\n"x,\n""y""",1\nz,2\n')
    assert table.frame.to_dict(as_series=False) == {"a\nb": ['x,\n"y"', "z"], "n": [1, 2]}


def test_a_quote_inside_a_bare_field_is_a_character(read):
    assert read('n,disk\n1,5" a\n2,3" b\n').frame.rows() == [(1, '5" a'), (2, '3" b')]


def test_a_quoted_field_may_follow_a_space(read):
    assert read('n, name\n1, "Doe, Jo"\n2, "Al"\n').frame["name"].to_list() == ["Doe, Jo", "Al"]


@pytest.mark.parametrize("before", [0, 1, 5_000])
def test_a_row_with_extra_fields_is_refused_by_its_line(read, before):
    with pytest.raises(InputError, match=f"Line {before + 2:,} has 3 fields"):
        read("a,b\n" + "x,1\n" * before + "y,1,5\n" + "z,2\n")


def test_a_short_header_over_words_is_no_title(read):
    with pytest.raises(InputError, match="Line 2 has 3 fields"):
        read("a,b\nx,y,z\nu,v,w\n")


def test_bare_decimal_commas_in_one_column_are_not_taken_for_separators(read):
    with pytest.raises(InputError, match="Line 2 has 2 fields"):
        read("score\n1,5\n2,5\n3,5\n")


def test_a_short_row_is_filled_with_a_note(read):
    table = read("a,b,c\n1,2,3\n4,5,6\n7,8")
    assert table.frame.row(-1) == (7, 8, None)
    assert "Line 4 has fewer fields" in table.notes[0]


def test_an_unclosed_quote_is_refused_by_its_line(read):
    with pytest.raises(InputError, match="Line 3 has a quote"):
        read('a,b\n1,x\n2,"y\n3,z\n')


@pytest.mark.parametrize(
    ("late", "first", "last"),
    [("2.5", 1.0, 2.5), ("NA", 1, None), ("many", "1", "many"), ("007", "1", "007")],
)
def test_a_type_that_changes_late_is_read_right(read, late, first, last):
    column = read("n,x\n" + "5,1\n" * 20_000 + f"5,{late}\n").frame["x"]
    assert (column[0], column[-1], type(column[0])) == (first, last, type(first))


@pytest.mark.parametrize("content", ["a,b", "a,b\n"])
def test_a_header_alone_gives_an_empty_frame(read, content):
    assert read(content).frame.to_dict(as_series=False) == {"a": [], "b": []}


def test_named_columns_keep_their_spelling(read):
    table = read("Code,n,x\n1.10,1,1.10\nNA,2,NA\n", text=["code", "n", "absent"])
    assert table.frame.rows() == [("1.10", 1, 1.1), ("NA", 2, None)]


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_is_never_a_pattern(read, name):
    table = read(f"{name},ab\n x ,y\n,z\n")
    assert table.frame.to_dict(as_series=False) == {f"({name})": ["x", None], "ab": ["y", "z"]}


@pytest.mark.parametrize(
    "cell", ["x" * 140_000, '"' + "x,\n" * 50_000 + '"'], ids=["bare", "quoted"]
)
def test_a_field_that_is_too_long_is_named_as_such(read, cell, request):
    before = csv.field_size_limit(131_072)  # Python's own, which importing SciPy's io raises.
    request.addfinalizer(lambda: csv.field_size_limit(before))
    with pytest.raises(InputError, match="Line 3 has a field of more than 131,072 characters"):
        read(f"n,text\n1,a\n2,{cell}\n3,b\n", separator=",")


def test_an_open_quote_in_a_long_file_is_no_long_field(read):
    with pytest.raises(InputError, match="Line 2 has a quote that is not closed"):
        read('n,text\n1,"a\n' + "2,b\n" * 50_000)


def test_the_table_says_whether_its_header_looks_like_data(read):
    bare = read("1.5,2,2\n2.5,1,3\n3.5,3,1\n")
    assert bare.frame.height == 2
    assert [note.code for note in bare.notes] == ["header-looks-like-data", "column-renamed"]
    assert [note.code for note in read("x,a,a\n2.5,1,3\n3.5,3,1\n").notes] == ["column-renamed"]


def test_row_names_with_no_header_are_refused_with_a_cure_that_works(read):
    content = "shop,n\n1,a,5\n2,b,6\n3,c,7\n"
    with pytest.raises(InputError, match="put 'row,' in front of the header"):
        read(content)
    assert read("row," + content).frame.row(0) == (1, "a", 5)


@pytest.mark.parametrize("name", ['Inn "Old Oak"', 'The "Old" Inn, Ely', '"Old" and "New" Inn'])
def test_a_quoted_phrase_may_stand_in_a_quoted_value(read, name):
    table = read(f'n,name,x\n1,"{name}",2\n3,"a ""b""",4\n')
    assert table.frame.rows() == [(1, name, 2), (3, 'a "b"', 4)]
    assert [note.code for note in table.notes] == ["inner-quotes"]


@pytest.mark.parametrize(
    "line",
    ['1,"a,"b",2', '1,"a, "b"",2', '1,"a "b",2', '1,"a"b,2', '1,"a "b" c,2"', '"a,"b,"c",1,2'],
)
def test_quotes_that_may_hide_a_lost_field_are_refused(read, line):
    with pytest.raises(InputError, match="Line 3 has a quote"):
        read(f"n,name,x\n0,z,0\n{line}\n3,c,4\n")
