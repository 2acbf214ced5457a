"""Files that could be read wrongly in silence."""

import pytest

import rankwise
from rankwise import InputError


def orders(found):
    return rankwise.to_orders(found.Y, found.labels)


def said(found):
    return " ".join(found.notes)


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("o", "A>B>C\nC>B>A\nA>B>C\n"),
        ("o", "a_1 > b_1 > new\nb_1 > a_1\n"),
        ("o", "A=B\nB>A\n"),
        ("o", "A → B\nB → A\n"),
        ("n,o", "5,A>B>C\n5,A>B>C\n2,B>A>C\n"),
        ("who,x,o", "Ann_2,0.5,A>B\nBo,1.5,B>A\n"),
    ],
)
def test_ballots_with_no_header_keep_the_first(read, header, text):
    found, clean = read(text), read(f"{header}\n{text}")
    assert (orders(found), found.X.rows()) == (orders(clean), clean.X.rows())
    assert "so it is read as data" in said(found)


def test_the_counts_of_ballots_with_no_header_can_be_weights(read):
    text = "5,A>B>C\n4,C>B>A\n2,B>A>C\n"
    assert "'column_1' went unused" in said(read(text, features=False))
    assert list(read(text, weight="column_1", ranking="column_2").weights) == [5, 4, 2]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("north,A>B\nnorth,A>B\nsouth,B>A\n", {}),
        ("2024-01-31,A>B\n2024-02-28,B>A\n", {}),
        ("tea,ale,milk\nale,tea,milk\nmilk,tea,\n", {}),
        ("tea,ale,milk\nale,tea,milk\n", {"choices": "tea,ale,milk"}),
        ("tea,ale,\nale,tea,milk\n", {"choices": "column_1,column_2,column_3"}),
    ],
)
def test_a_first_ballot_that_cannot_be_put_back_is_an_error(read, text, options):
    with pytest.raises(InputError, match="Add a line of column names"):
        read(text, **options)


@pytest.mark.parametrize(
    ("name", "options"), [("A", {}), ("best>worst", {}), ("A>B", {"ranking": "A>B"})]
)
def test_a_name_that_may_be_a_ballot_stays_a_name_with_a_note(read, name, options):
    found = read(f"{name}\nB>A\n", **options)
    assert orders(found) == [["B", "A"]]
    assert "looks like a ranking" in said(found)


@pytest.mark.parametrize("arrow", [" -> ", "->", " --> ", " => ", "=>", " → ", "≻"])
def test_arrows_are_read_as_orders(read, arrow):
    found = read("o\nb>a>c\nc>a=b\n".replace(">", arrow))
    assert orders(found) == [["b", "a", "c"], ["c", ("a", "b")]]
    assert "Arrows are read" in said(found)


def test_beside_a_plain_sign_an_arrow_may_be_part_of_a_label(read):
    grades = read("o\nA>A->B\nB>A->A\n")
    assert grades.labels == ["A", "A-", "B"]
    assert "part of a label" in said(grades)
    assert read("o\na -> b\nb > a\n").labels == ["a", "b"]
    assert read("trip,o\nNY→LA,a>b\nLA→NY,b>a\n").X.columns == ["trip"]


SCORES = "user,item,{}\nu,a,5\nu,b,0\nu,c,5\nv,a,1.5\nv,b,4\n"


@pytest.mark.parametrize("name", ["score", "Rating", "points", "n_stars", "userScore"])
def test_scores_in_a_long_table_need_their_direction(read, name):
    text, long = SCORES.format(name), f"user,item,{name}"
    with pytest.raises(InputError, match='best="high"'):
        read(text, long=long)
    assert orders(read(text, long=long, best="high")) == [[("a", "c"), "b"], ["b", "a"]]
    assert orders(read(text, long=long, best="low", zero="first"))[1] == ["a", "b"]


def test_a_rank_by_score_is_a_rank(read):
    found = read("u,i,score_rank\nu,a,2\nu,b,1\n", long="u,i,score_rank")
    assert (orders(found), found.notes) == ([["b", "a"]], ())


def test_columns_of_scores_become_positions(read):
    text = "a,b,c,d\n70,90,70,0\n10,,30,20\n"
    with pytest.raises(InputError, match='best="high"'):
        read(text, labels="*", zero="unlisted")
    assert 'zero="unlisted"' in said(read(text, labels="*", best="high"))
    found = read(text, labels="*", best="high", zero="unlisted", unlisted="last")
    assert found.Y.rows() == [(2, 1, 2, 3), (3, 4, 1, 2)]
    assert [note.code for note in found.notes] == ["numbers-read-as-scores"]
    assert 'best="high"' in said(read("score_a,score_b\n1,2\n"))


@pytest.mark.parametrize(("text", "options"), [("o\na>b\n", {}), ("a,b\n0,1\n", {"zero": "first"})])
def test_best_is_refused_where_it_has_no_meaning(read, text, options):
    with pytest.raises(InputError, match="`best"):
        read(text, best="high", **options)


def test_a_negative_mark_for_unranked_is_noted(read):
    found = read("a,b,c\n1,2,-1\n-1,1,2\n", labels="a,b,c", best="low")
    assert '-1 counts as the first place. If it means "unranked", empty' in said(found)


@pytest.mark.parametrize(
    ("name", "cells", "is_noted"),
    [
        ("who", [f"p{n}" for n in range(60)], True),
        ("userId", [17, 4, 99], True),
        ("id", range(60), True),
        ("who", ["p", "q"] * 30, False),
        ("paid", range(0, 600, 10), False),
    ],
)
def test_a_feature_that_names_the_rows_is_noted_once(read, name, cells, is_noted):
    text = f"{name},o\n" + "".join(f"{cell},a>b\n" for cell in cells)
    assert said(read(text)).count("`id`") == is_noted
    assert read(text, id=name).notes == ()
