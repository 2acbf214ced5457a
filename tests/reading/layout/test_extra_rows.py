import pytest

HEADER, BODY = "name,size,score\n", "a,10,1.5\nb,20,2.5\nc,30,4.5\n"
ROWS = [("a", 10, 1.5), ("b", 20, 2.5), ("c", 30, 4.5)]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales\n\n" + HEADER + BODY, "header is on line 3"),
        ("Sales,,\n,,\n" + HEADER + BODY, "header is on line 3"),
        ("Exported,2024-01-31\nBy,Jo\n" + HEADER + BODY, "header is on line 3"),
        ("# Made by Jo, Al, and Bo\n" + HEADER + BODY, "header is on line 2"),
        ("Sales, net, by firm\n\n" + HEADER + BODY, "header is on line 3"),
        (HEADER + ",kg,points\n" + BODY, "units"),
        (HEADER + ",-,$\n" + BODY, "units"),
        (HEADER + BODY + "Total,60,8.5\n", "A total"),
        (HEADER + BODY + "Average,,2.8\n", "A total"),
        (HEADER + BODY + "\nSource: our survey\n", "A footnote"),
        (HEADER + BODY.replace("b,", HEADER + "b,"), "repeat the header"),
    ],
)
def test_rows_that_are_no_data_are_skipped_with_a_note(read, content, note):
    table = read(content)
    assert (table.frame.columns, table.frame.rows()) == (["name", "size", "score"], ROWS)
    assert note in " ".join(table.notes)


def test_empty_rows_and_margins_are_skipped_in_silence(read):
    table = read("\nname,size,score,\na,10,1.5,\n\n  \nb,20,2.5,\nc,30,4.5,\n,,,\n")
    assert (table.frame.rows(), table.notes) == (ROWS, ())


def test_details_above_two_columns_end_at_the_empty_row(read):
    table = read("Exported,2024-01-31\nBy,Jo\n\nname,score\na,1\nb,2\n")
    assert table.frame.to_dict(as_series=False) == {"name": ["a", "b"], "score": [1, 2]}


def test_a_row_after_an_empty_row_is_no_second_header(read):
    assert read("name,score\nz,NA\n\ny,?\na,1\nb,2\n").frame["name"].to_list() == [*"zyab"]


def test_a_firm_called_total_is_kept(read):
    table = read(HEADER + BODY + "Total,7,0.5\n")
    assert table.frame.row(-1) == ("Total", 7, 0.5)
    assert "may be a total" in table.notes[0]


def test_a_first_row_of_missing_values_is_data(read):
    assert read(HEADER + "z,NA,n/a\n" + BODY).frame.rows() == [("z", None, None), *ROWS]


def test_a_header_may_start_with_a_hash(read):
    assert read("# of rooms,price\n1,10\n2,20\n").frame.columns == ["# of rooms", "price"]


def test_a_header_that_looks_like_data_is_noted(read):
    assert "looks like data" in read(BODY).notes[0]


@pytest.mark.parametrize("label", ["Summe", "Gesamt", "All", "TOTAL:", "Total sales", "合计"])
def test_a_total_has_many_labels(read, label):
    table = read(HEADER + BODY * 4 + f"{label},240,34\n")
    assert table.frame.rows() == ROWS * 4
    assert "A total" in table.notes[0]


def test_sums_without_a_label_are_kept_with_a_warning(read):
    table = read("a,b\n" + "1,0.5\n" * 12 + "12,6\n")
    assert table.frame.height == 13
    assert [note.code for note in table.notes] == ["possible-last-total"]


def test_one_sum_alone_only_gets_a_note(read):
    table = read(HEADER + BODY * 4 + "z,240,1\n")
    assert table.frame.height == 13
    assert "may be a total" in table.notes[0]


def test_a_row_of_dashes_under_the_header_is_skipped(read):
    table = read(HEADER + ",-,-\n" + BODY)
    assert (table.frame.rows(), len(table.notes)) == (ROWS, 1)


@pytest.mark.parametrize(
    "last",
    [
        "Mean Girls,20,",
        "Sum of Us,60,",
        "Total Recall,60,",
        "Total,61,",
        "Average,7,",
        ",60,8.5",
        "Alien: Covenant,,",
        "The Way We Were,,",
    ],
)
def test_a_last_row_is_data_unless_its_label_and_its_numbers_agree(read, last):
    assert read(f"{HEADER}{BODY}{last}\n").frame.height == 4


def test_words_in_place_of_numbers_are_no_units(read):
    assert read(HEADER + "z,absent,ill\n" + BODY).frame.height == 4


@pytest.mark.parametrize(
    "content",
    [
        HEADER + ",kg,points\n" + BODY,
        HEADER + BODY + HEADER,
        HEADER + BODY + "Total,60,8.5\n",
        HEADER + BODY + "Source: us,,\n",
        HEADER + BODY + "\nAll figures are in euros,,\n",
    ],
)
def test_each_skipped_row_has_a_note_that_names_the_option_to_keep_it(read, content):
    table = read(content)
    assert table.frame.rows() == ROWS
    assert "`all_rows=True`" in table.notes[0]
    assert read(content, all_rows=True).frame.height == 4
