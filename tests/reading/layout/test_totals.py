import pytest

HEADER = "shop,region,sales,staff\n"
NORTH, SOUTH = "a,North,10.5,1\nb,North,20,4\n", "c,South,7,2\nd,South,2.5,5\n"


@pytest.mark.parametrize(
    "body",
    [
        f"{NORTH}North Total,,30.5,5\n{SOUTH}South Total,,9.5,7\nGrand Total,,40,12\n",
        f"{NORTH},North Total,30.5,5\n{SOUTH},South Total,9.5,7\n",
        f"Subtotal,North,30.5,5\n{NORTH}Subtotal,South,9.5,7\n{SOUTH}",
        f"{NORTH},North Total,30.5,5\n{SOUTH},South Total,9.5,7\nUK Total,,40,12\n",
        f"Total,,40,12\n{NORTH}{SOUTH}",
        f"{NORTH}{SOUTH}Total,,40,12\nAverage,,10,3\n",
        f"{NORTH}{SOUTH}Average,all,10,3\nTotal,all,40,12\n",
    ],
)
def test_totals_that_their_sums_prove_are_skipped_wherever_they_stand(read, body):
    table = read(HEADER + body)
    assert table.frame.equals(read(HEADER + NORTH + SOUTH).frame)
    assert ["skipped" in note and "otal'" in note for note in table.notes] == [True]


def test_a_total_that_sums_nothing_is_kept_and_named(read):
    table = read(f"{HEADER}{NORTH}North Total,,99,99\n{SOUTH}")
    assert table.frame.height == 5
    assert "since it is not the sum of other rows (1 row): 'North Total'" in table.notes[0]


def test_a_firm_called_total_may_come_third(read):
    assert read("rank,firm,sales\n1,a,90\n2,b,80\n3,Total,70\n4,c,60\n").frame.height == 4


def test_a_category_called_total_loses_no_row_to_chance(read):
    assert read("kind,n\npart,1\ntotal,1\npart,2\ntotal,7\npart,3\n").frame.height == 5


def test_titles_and_grades_are_data_and_get_no_note(read):
    table = read("film,grade,n\na,good,1\nTotal Recall,average,5\nb,average,2\nc,poor,9\n")
    assert (table.frame.height, table.notes) == (4, ())


def test_a_middle_grade_is_no_average(read):
    assert read("grade,n,m\npoor,1,2\nfair,2,3\nAverage,3,4\ngood,4,5\ntop,5,6\n").frame.height == 5
