from itertools import combinations, product

import polars as pl
import pytest

from rankwise.reading.cells.words import split_of, vocabulary_of

TAGS = [
    some for k in (1, 2, 3) for some in combinations(["Action", "Live Action", "War", "Noir"], k)
]
NAMES = [f"{first} {last}" for first, last in product("ABCDEF", "UVWXYZ")]


@pytest.mark.parametrize(
    ("cells", "split"),
    [
        ([",".join(tags) for tags in TAGS], ","),
        (["; ".join(tags) for tags in TAGS], ";"),
        ([" | ".join(tags) for tags in TAGS], "|"),
        ([list(tags) for tags in TAGS], "list"),
        ([str(list(tags)) for tags in TAGS], "brackets"),
        ([str(list(tags)).replace("'", '"') for tags in TAGS], "list"),
        ([f"Order {k} came late, and number {k + 1} never did." for k in range(30)], "words"),
        ([name.replace(" ", ", ") for name in NAMES], None),
        (NAMES, None),
        ([f"ORD-{k % 7}-{k}" for k in range(50)], None),
        (["Married", "Married, spouse absent", "Never married or engaged"], None),
        (["[0, 10]", "[10, 20]", "[20, 30]", "[30, 40]"], None),
        (["(0, 10]", "(10, 20]", "(20, 30]", "(30, 40]"], None),
        (["under 10,000", "10,000 to 20,000", "20,000 to 30,000", "30,000 or more"], None),
        (["$1,000-$4,999", "$5,000-$9,999", "$10,000-$14,999", "$15,000+"], None),
        ([[0.5, 1.5]], None),
    ],
)
def test_tags_and_text_are_told_from_categories_and_identifiers(cells, split):
    assert split_of(pl.Series([*cells, None])) == split


def test_a_word_needs_enough_rows_however_often_one_row_repeats_it():
    cells = pl.Series(["the Rare rare RARE", "the cat's", "The CAT's", "the cat's hat", "the hat"])
    assert vocabulary_of(cells, "words", 10, 3).parts == ("cat",)


def test_the_parts_that_divide_the_rows_most_evenly_are_kept():
    cells = pl.Series(["a,b,c"] * 3 + ["a, b"] * 2 + ["a"] * 4 + [None])
    assert vocabulary_of(cells, ",", 2, 3).parts == ("b", "c")
