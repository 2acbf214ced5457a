import pytest

from rankwise import InputError
from rankwise.reading.layout.names import find_column


@pytest.mark.parametrize(
    ("name", "found"), [("age", "age"), ("Age", "Age"), (" NET  pay", "Net pay"), (0, "0")]
)
def test_an_exact_name_wins_and_case_and_spaces_are_forgiven(name, found):
    assert find_column(name, ["age", "Age", "Net pay", "0"], option="score") == found


def test_a_name_that_fits_two_columns_is_refused():
    with pytest.raises(InputError, match="any of 'age', 'Age'"):
        find_column("AGE", ["age", "Age"], option="score")


def test_an_unknown_name_gets_a_suggestion_and_a_short_list():
    with pytest.raises(InputError, match=r"`score`.*Did you mean 'Price'.*'c18' and 81 more"):
        find_column("prise", ["Price", *(f"c{i}" for i in range(100))], option="score")


def test_repeated_and_empty_names_are_replaced_with_a_note(read):
    table = read(",a, a ,a_2\n1,2,3,4\n")
    assert table.frame.to_dicts() == [{"column_1": 1, "a": 2, "a_3": 3, "a_2": 4}]
    assert len(table.notes) == 2
