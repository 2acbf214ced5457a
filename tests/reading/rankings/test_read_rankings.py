import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import rankwise
from rankwise import InputError

XARFF = "@relation r\n@attribute x real\n@attribute L RANKING {b,a,c}\n@data\n"


def orders(found):
    return rankwise.to_orders(found.Y, found.labels)


def said(found):
    return " ".join(found.notes)


def test_each_column_gets_its_part(read):
    text = "key,zip,x,skip,n,team,o\n07,1,0.5,u,2,A,a>b\n08,2,1.5,v,3,B,b>a\n"
    found = read(text, id="key", categorical="zip", exclude=["SKIP"], weight="n", group="team")
    assert found.X.rows(named=True) == [{"zip": "1", "x": 0.5}, {"zip": "2", "x": 1.5}]
    assert (found.labels, found.Y.rows()) == (["a", "b"], [(1, 2), (2, 1)])
    assert (list(found.ids), list(found.groups)) == (["07", "08"], ["A", "B"])
    assert (list(found.weights), found.notes) == ([2, 3], ())


def test_a_frame_is_read_and_the_result_goes_into_scikit_learn():
    frame = pd.DataFrame({"x": [-2.0, 2, -1, 1] * 6, "o": ["a>b>c", "c>b>a"] * 12})
    found = rankwise.read_rankings(frame)
    assert cross_val_score(rankwise.PairwiseRanker(), found.X, found.Y, cv=2).tolist() == [1, 1]


def test_declared_labels_keep_their_order_even_if_no_row_ranks_them(read):
    found = read(XARFF + "1,a>b\n2,b>a,{3}\n")
    assert (found.labels, found.X.columns, list(found.weights)) == (["b", "a", "c"], ["x"], [1, 3])
    assert read(XARFF + "1,a>b,{3}\n", exclude="weight").weights is None
    with pytest.raises(InputError, match="ranks 'd', which is not among the labels that the file"):
        read(XARFF + "1,a>d\n")


def test_joined_letters_tie_where_the_file_shows_it(read):
    text = "o\na>bc\nab>c\nabc\n"
    assert orders(read(text)) == [["a", ("b", "c")], [("a", "b"), "c"], [("a", "b", "c")]]
    assert 'joined="label"' in said(read(text))
    assert read(text, joined="label").labels == ["a", "ab", "abc", "bc", "c"]


@pytest.mark.parametrize("text", ["o\nUK>FR\nFR>UK\n", "o\nA>AB>B\nB>A>AB\n", "o\na>bc\nb>c\n"])
def test_other_joined_letters_are_labels_unless_the_user_says(read, text):
    assert max(map(len, read(text).labels)) == 2


def test_the_user_can_tie_the_letters_of_short_orders(read):
    assert orders(read("o\na>bc\nb>c\n", joined="tie")) == [["a", ("b", "c")], ["b", "c"]]


@pytest.mark.parametrize(
    "header",
    ["First choice,Second choice", "1st,2nd", "pref_1,pref_2", "Q3 (choice 1),Q3 (choice 2)"],
)
def test_columns_of_choices_are_known_by_their_names(read, header):
    found = read(f"age,{header}\n30,tea,ale\n40,milk,\n")
    assert (orders(found), found.X.columns) == ([["tea", "ale"], ["milk"]], ["age"])
    assert 'unlisted="last"' in said(found)


def test_a_pattern_puts_choices_in_their_order_and_a_list_is_taken_as_given(read):
    text = "c10,c9\nx,y\n"
    assert orders(read(text, choices="c*")) == [["y", "x"]]
    assert orders(read(text, choices="c10,c9")) == [["x", "y"]]


def test_numbers_that_could_be_positions_or_an_order_are_never_read_in_silence(read):
    rows = "0.5,3,1,2\n0.7,1,2,3\n"
    with pytest.raises(InputError, match=r'labels="p,q,r".*choices="p,q,r"'):
        read("x,p,q,r\n" + rows)
    assert read("x,p,q,r\n" + rows, choices="p,q,r").Y.row(0) == (2, 3, 1)
    assert "give them as `choices`" in said(read("x,O1,O2,O3\n" + rows, labels="O*"))
    assert "give them as `choices`" in said(read("choice 1,choice 2\n1,2\n"))
    assert "give them as `labels`" in said(read("A1,O1,O2,O3\n" + rows))
    assert read("first,second,third\n3,1,2\n").Y.row(0) == (2, 3, 1)


def test_a_zero_among_choices_is_never_a_silent_label(read):
    assert 'zero="unlisted"' in said(read("a,b,c\n2,1,0\n", choices="a,b,c"))
    with pytest.raises(InputError, match='zero="unlisted"'):
        read("a,b,c\n2,1,0\n2,0,0\n", choices="a,b,c")
    assert orders(read("a,b,c\n2,1,0\n2,0,0\n", choices="a,b,c", zero="unlisted")) == [
        ["2", "1"],
        ["2"],
    ]


def test_a_marker_is_no_choice_unless_it_leads_an_order(read):
    assert read("first,second\nEU,NA\nAS,EU\nAS,-\n").labels == ["AS", "EU"]
    assert read("first,second\nEU,NA\nNA,EU\n").labels == ["EU", "NA"]


LONG = "user,age,item,rank\nu2,30,b,1\nu1,40,a,1\nu2,,a,2\nu1,40,b,2\n"


def test_a_long_table_gives_one_row_for_each_of_its_rankings(read):
    found = read(LONG)
    assert (list(found.ids), found.X.rows()) == (["u2", "u1"], [(30,), (40,)])
    assert orders(found) == [["b", "a"], ["a", "b"]]
    assert "Empty cells in 'age'" in said(found)


def test_a_long_table_of_small_numbers_is_not_taken_for_positions(read):
    assert orders(read("row,label,rank\n1,1,2\n1,2,1\n2,1,1\n2,2,2\n")) == [["2", "1"], ["1", "2"]]


def test_a_repeated_line_counts_once(read):
    found = read(LONG + "u2,30,b,1\n")
    assert found.Y.equals(read(LONG).Y)
    assert "'b' for the user 'u2' in row 5" in said(found)


def test_a_column_that_varies_within_a_row_matters_only_as_a_feature(read):
    text = LONG + "u1,41,c,3\n"
    with pytest.raises(InputError, match=r"'u1' has two values of 'age': 40 in row 2 and 41 in"):
        read(text)
    assert read(text, exclude="age").Y.equals(read(text, features=False).Y)


def test_a_feature_that_gives_the_rankings_away_is_noted(read):
    text = "x,first,o\n" + "5,1,a>b\n7,2,b>a\n" * 11
    assert "'first' seems to hold rankings too" in said(read(text, ranking="o"))


def test_a_matrix_with_no_header_keeps_its_first_row(read):
    text = "0.5,2,2,1\n1.5,3,1,2\n"
    found = read(text, labels="column_3,column_4")
    assert (found.X.rows(), found.Y.rows()) == ([(0.5, 2), (1.5, 3)], [(2, 1), (1, 2)])
    assert len(found.notes) == 1
    assert read("1,2,3\n3,1,2\n").labels == ["1", "2", "3"]


def test_a_stray_angle_bracket_does_not_pass_for_the_rankings(read):
    assert read("note,first,second\nx>y,a,b\ny,b,a\nz,b,a\n").labels == ["a", "b"]
    assert "'note' is taken for" in said(read("note,p,q\nx>y,a,b\ny,b,a\nz,b,a\n"))


def test_an_accent_has_one_spelling_and_other_twins_are_noted(read):
    assert read("o\ncaf\u00e9>tea\ntea>cafe\u0301\n").labels == ["caf\u00e9", "tea"]
    assert "'tea', 'tea.' differ only" in said(read("first,second\ntea,ale\nale,tea.\n"))
    assert "'u1', 'u1.' differ only" in said(read(LONG + "u1.,40,c,3\n"))


def many(line, n):
    return "".join(line.format(i) + "\n" for i in range(n))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + "u2,30,b,3\n", {}, "'u2' gives 'b' two ranks: 1 in row 1 and 3 in row 5"),
        (LONG + ",30,c,3\n", {}, "'user' is empty in row 5"),
        (LONG + "u1,40,c,0\n", {}, "The user 'u1' has 0 for 'c'"),
        (LONG + "u1,40,c,x\n", {}, "'x' in row 5"),
        (LONG.replace("user", "who"), {}, "look like a long table"),
        (LONG, {"long": "user,item"}, "three columns"),
        (LONG, {"long": "user,item,item"}, "three different"),
        (LONG, {"labels": "a,b", "ranking": "c"}, "Give one"),
        (LONG, {"unlisted": "first"}, '"unknown" or "last"'),
        (LONG, {"joined": "tie"}, "`joined` is about"),
        ("first,second\n1,2\n1,1\n", {}, "Row 2 repeats the label '1' in 'second'"),
        ("p,q\na,b\n", {"labels": "p,q"}, "use `choices`"),
        ("o\n" + many("a{0}>b{0}", 6000), {}, "12,000 labels, and the limit"),
        ("o\n" + many("a{0}>b{0}", 200), {}, "none comes twice"),
        ("id,c\n" + many("p{},a", 200), {"choices": "id,c"}, "'id' holds identifiers"),
        ("r,id,k\n" + many("r,p{},1", 10_001), {"long": "r,id,k"}, "10,001 labels"),
        ("o\n" + many("a>b{}", 9000) * 2, {}, "162,018,000 cells"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_fault_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_few_voters_may_rank_thousands_of_alternatives(read):
    order = ",".join(map(str, range(3000, 0, -1)))
    found = read(f"# NUMBER ALTERNATIVES: 3000\n2: {order}\n")
    np.testing.assert_array_equal(found.Y, [np.arange(3000, 0, -1)])


def test_the_options_of_a_file_are_named_and_passed_on(read):
    found = read("x:o\n1,250:a>b\n2,500:b>a\n", separator=":", decimal=",", encoding="utf-8")
    assert found.X["x"].to_list() == [1.25, 2.5]
    with pytest.raises(TypeError, match=r"read_rankings\(\) got an unexpected keyword"):
        read("o\na>b\n", strict=["o"])
