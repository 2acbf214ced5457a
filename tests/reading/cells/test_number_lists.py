import pytest


def survey(cells, other):
    return "ticked,other\n" + "".join(f'"{cell}","{other}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "other", "options", "code"),
    [
        (["1,3", "2", "10,2"], "9.5", {}, "other-decimal-mark"),
        (["1,3", "2"], "x", {"decimal": "."}, None),
        (["1,3,4", "2", "1,2"], "x", {}, "number-lists"),
        (["1,3,4", "2", "1,2"], "9,05", {}, "number-lists"),
        ([*map(str, range(60)), "1,3"], "9.5", {}, "other-decimal-mark"),
    ],
)
def test_lists_of_ticked_boxes_stay_text(read, cells, other, options, code):
    table = read(survey(cells, other), **options)
    assert table.frame["ticked"].to_list() == cells
    assert code is None or [note.code for note in table.notes] == [code]


def test_a_file_that_shows_nothing_gets_a_warning_that_the_option_settles(read):
    content = survey(["1,3", "2", "2,4"], "x")
    assert [note.code for note in read(content).notes] == ["possible-number-lists"]
    table = read(content, decimal=",")
    assert (table.frame["ticked"].to_list(), table.notes) == ([1.3, 2, 2.4], ())


def test_decimal_commas_elsewhere_make_them_numbers(read):
    table = read(survey(["1,3", "2"], "9,05"))
    assert (table.frame["ticked"].to_list(), table.notes) == ([1.3, 2], ())
