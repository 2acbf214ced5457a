import pytest


@pytest.mark.parametrize("marker", ["NA", "N/A", "?", "-", "#N/A", "#DIV/0!", "null"])
def test_a_marker_is_missing_among_numbers_and_a_category_among_words(read_column, marker):
    assert read_column(["1", marker, "3"])[0] == [1, None, 3]
    assert read_column(["a", marker, " "])[0] == ["a", marker, None]


def test_markers_get_one_note_for_all_columns(read):
    notes = read("a,b,c\n1,2,3\n?,-,NA\n").notes
    assert notes == ("Cells with '-', '?' count as missing in 'a', 'b'.",)


def test_a_decimal_option_that_fits_no_cell_is_noted(read_column):
    values, notes = read_column(["1.5", "2.5"], decimal=",")
    assert values == ["1.5", "2.5"]
    assert 'with `decimal="."`' in notes


def test_true_and_false_are_booleans_in_any_case(read_column):
    assert read_column(["TRUE", "false", ""])[0] == [True, False, None]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120"],
        ["1", "99999999999999999999"],
        ["<0", "0<=X<200"],
        ["1", "2", "3+"],
        ["25%", "0.3"],
        ["$5", "€5"],
        [f"{age}-{age + 3}" for age in range(0, 100, 4)] + ["100+"],
    ],
)
def test_codes_bands_and_mixed_units_stay_text(read_column, cells):
    assert read_column(cells)[0] == cells


def test_a_slip_among_many_numbers_is_missing_with_a_note(read_column):
    values, notes = read_column([*range(50), "about 7"])
    assert values == [*range(50), None]
    assert "'about 7' in row 51" in notes


def test_many_slips_keep_a_column_text_with_a_note(read_column):
    values, notes = read_column([*range(30), *["refused"] * 10])
    assert values[0] == "0"
    assert "mostly numbers" in notes


def test_many_quantities_in_one_unit_are_numbers(read_column):
    values, notes = read_column([f"{n} kg" for n in range(30)])
    assert values == list(range(30))
    assert "without its unit, 'kg'" in notes


def test_a_column_of_published_ranks_is_numbers_with_a_note(read_column):
    values, notes = read_column([*range(1, 30), "30=", "30=", *["601+"] * 90])
    assert values == [*range(1, 30), 30, 30, *[601] * 90]
    assert "Read as ranks" in notes


def test_categories_that_differ_only_in_case_are_kept_with_a_note(read_column):
    values, notes = read_column(["Red", "red", "blue"])
    assert values == ["Red", "red", "blue"]
    assert "'Red', 'red'" in notes


def test_an_accent_stored_apart_gives_the_same_category(read_column):
    assert read_column(["\u00c9vora", "E\u0301vora"]) == (["\u00c9vora"] * 2, "")


@pytest.mark.parametrize("other", ["Porto.", "\uff30\uff4f\uff52\uff54\uff4f", "Porto\u200b"])
def test_a_full_stop_or_wide_letters_get_the_note_of_letter_case(read, other):
    table = read(f"city,n\nPorto,1\n{other},2\n")
    assert table.frame["city"].to_list() == ["Porto", other]
    assert [note.code for note in table.notes] == ["similar-categories"]
