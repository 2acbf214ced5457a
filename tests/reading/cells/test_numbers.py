from datetime import date

import polars as pl
import pytest

from rankwise import InputError
from rankwise.reading.cells.numbers import as_numbers


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("1.234", 1.234),
        ("\u22123.5", -3.5),
        ("(3.5)", -3.5),
        ("3.5-", -3.5),
        ("-$1,200.50", -1200.5),
        ("12,5 €", 12.5),
        ("25%", 25),
        ("1E-3", 0.001),
        ("-inf", float("-inf")),
    ],
)
def test_numbers_are_read_as_people_write_them(read_column, cell, value):
    assert read_column([cell, "0"])[0] == [value, 0]


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"),
    [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)],
)
def test_a_doubtful_mark_needs_the_option(read_column, cell, separator, point, comma):
    with pytest.raises(InputError, match=f"'{cell}' in row 2.*`decimal=\",\"`"):
        read_column(["5", cell], separator)
    assert read_column(["5", cell], separator, decimal=".")[0] == [5, point]
    assert read_column(["5", cell], separator, decimal=",")[0] == [5, comma]


def test_a_doubtful_column_follows_the_others(read):
    assert read("a;b\n1.234;0,5\n").frame.rows() == [(1234, 0.5)]
    assert read("a;b\n1.234;0.5\n").frame.rows() == [(1.234, 0.5)]


@pytest.mark.parametrize(
    ("given", "numbers"),
    [([0.5], [0.5]), ([True, False], [1, 0]), ([" 1,5", "NA", ""], [1.5, None, None])],
)
def test_scores_may_be_numbers_booleans_or_text(given, numbers):
    result = as_numbers(pl.Series("s", given))
    assert (result.name, result.dtype.is_numeric(), result.to_list()) == ("s", True, numbers)


@pytest.mark.parametrize(
    ("given", "message"), [(["1", "high"], "'high' in row 2"), ([date(2024, 1, 1)], "not Date")]
)
def test_a_score_that_is_no_number_is_named(given, message):
    with pytest.raises(InputError, match=f"'s'.*{message}"):
        as_numbers(pl.Series("s", given))


@pytest.mark.parametrize(("one", "other"), [("0.5", "58%"), ("$5", "€6")])
def test_mixed_units_are_refused_with_a_cell_of_each(one, other):
    with pytest.raises(InputError) as refusal:
        as_numbers(pl.Series("x", ["0", one, None, other]))
    assert f"{one!r} in row 2 and {other!r} in row 4" in str(refusal.value)


def test_a_long_cell_is_cut_short_in_an_error():
    with pytest.raises(InputError, match=r"has 'x{57}\.\.\.' in row 1"):
        as_numbers(pl.Series("x", ["x" * 900]))


def test_advice_on_classes_is_given_only_for_a_few_words():
    with pytest.raises(InputError, match=r"row 1\. Try this\.$"):
        as_numbers(pl.Series("x", ["No", "Yes"]), "Try this.")
    with pytest.raises(InputError, match=r"row 1\.$"):
        as_numbers(pl.Series("x", ["No", "3"]), "Try this.")
