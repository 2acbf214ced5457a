from datetime import date, datetime

import pytest

from rankwise import InputError


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-24",
        "31 January 2024",
        "Wednesday, Jan 31st, 2024",
    ],
)
def test_dates_are_read_in_common_spellings(read_column, cell):
    assert read_column([cell, "NA"])[0] == [date(2024, 1, 31), None]


@pytest.mark.parametrize("spelling", ["{}-01-31", "31 January {}"])
def test_the_year_zero_is_no_date(read_column, spelling):
    years = range(1900, 2100)
    cells = [spelling.format(year) for year in (*years, "0000")]
    assert read_column(cells)[0] == [*(date(year, 1, 31) for year in years), None]


def test_times_are_read_on_the_wall_clock(read_column):
    values, notes = read_column(["2024-01-31T13:05:09.5+02:00", "1/31/2024 12:05 AM", "2024-01-31"])
    day = datetime(2024, 1, 31)
    assert values == [datetime(2024, 1, 31, 13, 5, 9, 500_000), day.replace(minute=5), day]
    assert "time zone" in notes


def test_a_doubtful_order_needs_the_option(read_column):
    with pytest.raises(InputError, match=r'01/02/2024. in row 2.*`date_order="dmy"`'):
        read_column(["01/01/2024", "01/02/2024"])
    assert read_column(["01/02/2024"], date_order="dmy")[0] == [date(2024, 2, 1)]
    assert read_column(["01/02/2024"], date_order="mdy")[0] == [date(2024, 1, 2)]


def test_a_doubtful_column_follows_the_others(read):
    assert read("a,b\n01/02/2024,01/13/2024\n").frame["a"][0] == date(2024, 1, 2)


def test_a_column_in_both_orders_is_refused(read_column):
    with pytest.raises(InputError, match="date_order"):
        read_column(["13/01/2024", "01/13/2024"])


@pytest.mark.parametrize("cells", [["1.2.10", "1.3.11"], ["12-34-56", "40-47-84"]])
def test_versions_and_codes_are_no_dates(read_column, cells):
    assert read_column(cells)[0] == cells


def test_day_numbers_under_the_name_of_a_date_get_a_note(read):
    table = read("Order date,salary,update,due\n45292,45292,45292,3\n45300,45300,45300,4\n")
    assert table.frame.row(0) == (45292, 45292, 45292, 3)
    (note,) = table.notes
    assert "'Order date'" in note
    assert "45292 is 2024-01-01" in note


def test_years_of_two_digits_get_a_note_with_their_century(read_column):
    values, notes = read_column(["31/01/70", "31/01/69", "28/02/24"])
    assert [value.year for value in values] == [1970, 2069, 2024]
    assert "1970 to 2069: '31/01/69' is in 2069" in notes
    assert read_column(["31/01/1965", "2024-02-28"])[1] == ""


def test_mixed_offsets_keep_their_local_times_with_a_warning(read_column):
    zones = ["+01:00", "Z", "-0530", " UTC+2"]
    values, notes = read_column([f"2024-01-31 10:00:00{zone}" for zone in zones])
    assert values == [datetime(2024, 1, 31, 10)] * 4
    assert "several offsets" in notes
