from datetime import date, datetime, timedelta

import pytest

from rankwise import InputError
from rankwise.reading import limits
from rankwise.reading.new_rows import read_new_rows
from rankwise.reading.readings import ColumnReading
from tests.reading.books import (
    HEADER,
    README,
    ROWS,
    TABLE,
    Percent,
    merged,
    ods,
    xls,
    xlsb,
    xlsx,
    zipped,
)


@pytest.fixture(params=[xlsx, xls, ods, xlsb])
def save(request):
    return request.param


def test_a_sheet_gives_what_its_csv_gives(read):
    rows = [
        ["id", "n", "x", "ok", "day", "at", "typed"],
        ["007", 1, 1e-7, True, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), " 1,200.5"],
        ["8", 10**15, "n/a", False, date(2024, 2, 1), datetime(2024, 1, 2), 3.125],
    ]
    clean = read("\n".join(";".join(map(str, row)) for row in rows), decimal=".")
    table = read(xlsx({"S": rows}))
    assert (table.frame.schema, table.notes) == (clean.frame.schema, clean.notes)
    assert table.frame.rows() == clean.frame.rows()


def test_titles_units_totals_and_margins_are_skipped(read, save):
    rows = [[], ["Sales"], [], HEADER, [None, "kg", "points"], *ROWS, [], ["Total", 60, 8.234]]
    table = read(save({"S": [[None, None, *row] for row in rows]}))
    assert (table.frame.columns, table.frame.rows()) == (HEADER, ROWS)
    assert all(word in " ".join(table.notes) for word in ("on row 4", "units", "total"))


def test_data_is_found_behind_an_empty_sheet_and_notes(read, save):
    table = read(save({"Empty": [], "About": README, "Data": TABLE}))
    assert table.frame.rows() == ROWS
    assert "sheet 'Data', and not from 'About'" in table.notes[0]


def test_several_tables_need_a_choice_by_name_or_number(read, save):
    book = save({"Old": TABLE[:3], "1": TABLE[:2], "New": TABLE})
    with pytest.raises(InputError, match=r"'Old', '1', 'New'\. Choose one with `sheet`"):
        read(book)
    heights = [read(book, sheet=sheet).frame.height for sheet in (" new", "3", 3, "1", 1)]
    assert heights == [3, 3, 3, 1, 2]
    for sheet in ("Other", 0, 4):
        with pytest.raises(InputError, match="the sheets are 'Old', '1', 'New'"):
            read(book, sheet=sheet)


def test_a_hidden_sheet_is_read_only_by_name(read):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    book = xlsx({"New": TABLE, "Old": TABLE[:2]}, hide)
    assert "not from 'Old'" in read(book).notes[0]
    assert read(book, sheet="old").frame.rows() == ROWS[:1]


def test_errors_formulas_percentages_and_durations_are_noted(read, monkeypatch):
    def as_percent(book):
        book.active["C2"].number_format = "0.0%"

    monkeypatch.setattr(limits, "XML_BLOCK_BYTES", 50)
    rows = [["a", "b", "c", "d"], ["#DIV/0!", "=1+1", 0.25, timedelta(hours=30)], [1, 2, 0.5]]
    table = read(xlsx({"S": rows}, as_percent))
    assert table.frame.row(0) == (None, None, 25, 108_000)
    causes = ("seconds", "25% is 25", "'25%' is 25", "#N/A", "without their result")
    assert all(cause in note for cause, note in zip(causes, table.notes, strict=True))


def test_a_header_of_two_rows_with_merged_cells_gives_one_name_each(read):
    rows = [["name", "city", "Old", None, "New"], [None, None, "Q1", "Q2", "Q1", "Q3"]]
    book = xlsx({"S": [*rows, ["a", "b", 1, 2, 3, 4]]}, merged("A1:A2", "B1:B2", "C1:D1", "E1:F1"))
    assert read(book).frame.columns == ["name", "city", "Old Q1", "Q2", "New Q1", "Q3"]


def test_a_cell_merged_over_rows_fills_them(read):
    book = xlsx({"S": [["Sales"], *TABLE]}, merged("A1:C1", "A3:A4"))
    assert read(book).frame["name"].to_list() == ["a", "a", "c"]


def test_a_far_off_cell_is_refused_but_a_far_off_style_is_not(read):
    def stray(book):
        book["S"]["XFD1048576"] = 1

    def styled(book):
        book["S"]["XFD1048576"].number_format = "0.00"

    book = xlsx({"S": TABLE, "T": TABLE}, stray)
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        read(book)
    assert read(book, sheet="T").frame.rows() == ROWS
    assert read(xlsx({"S": TABLE}, styled)).frame.rows() == ROWS


def test_a_sheet_that_is_nearly_all_empty_has_a_lower_limit(read):
    with pytest.raises(InputError, match="limit is 10,000,000 cells"):
        read(xlsx({"S": TABLE}, lambda book: book.active.cell(1_000_000, 26, "x")))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a workbook is 1,000"):
        read(xlsx({"S": TABLE}))


def test_a_part_that_understates_its_size_is_refused(read):
    book = bytearray(zipped({"xl/workbook.xml": " " * 100_000}))
    at = book.index(b"PK\x01\x02") + 24
    book[at : at + 4] = (10).to_bytes(4, "little")
    with pytest.raises(InputError, match="corrupt"):
        read(bytes(book))


def test_what_holds_no_table_is_refused_with_the_cause(read, save):
    causes = {
        save({"S": []}): "sheets are empty",
        save({"S": TABLE})[:600]: "damaged",
        zipped({"table.csv": "a,b"}): "zip archive",
        zipped({"xl/workbook.bin": ""}): "damaged",
        zipped({"content.xml": ""}): "damaged",
    }
    for content, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(content)


@pytest.mark.parametrize("save", [xlsx, ods, xlsb])
def test_a_cell_shown_as_a_percentage_equals_its_text(read, save):
    shares = [Percent(0.25), Percent(0.07), "12.5%", Percent(0.01234), Percent(1)]
    table = read(save({"S": [[None, "x", "share"], *([None, 0.5, share] for share in shares)]}))
    text = read("x,share\n0.5,25%\n0.5,7%\n0.5,12.5%\n0.5,1.234%\n0.5,100%\n")
    assert table.frame.equals(text.frame)
    assert table.frame["share"].to_list() == [25, 7, 12.5, 1.234, 100]
    assert table.notes[0].code == "percent-cells"


def test_a_quoted_percent_sign_in_a_format_multiplies_nothing(read):
    def with_sign(book):
        book.active["A2"].number_format = '0"%"'

    assert read(xlsx({"S": [["x"], [25]]}, with_sign)).frame.rows() == [(25,)]


@pytest.mark.parametrize("save", [xlsx, xls])
def test_percentages_that_are_read_as_stored_get_a_note(read, save):
    table = read(save({"S": [["x"], [0.5], [0.75], [Percent(0.25)]]}))
    assert table.frame["x"].to_list() == [0.5, 0.75, 0.25]
    assert [note.code for note in table.notes] == ["percent-cells-as-stored"]


def test_the_size_of_ods_and_xlsb_is_checked_before_they_are_loaded(read):
    rows = (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell {} '
        'table:number-columns-repeated="16000"/></table:table-row>'
    )
    assert read(ods({"S": TABLE}, rows.format(""))).frame.rows() == ROWS
    filled = ods({"S": TABLE}, rows.format('office:value-type="float" office:value="1"'))
    for book in (filled, xlsb({"S": TABLE}, (1_000_003, [None] * 15_999 + [1]))):
        with pytest.raises(InputError, match="1,000,004 rows by 16,000 columns"):
            read(book)


def test_a_sheet_may_have_no_header(read, save):
    table = read(save({"S": ROWS}), header=False)
    assert (table.frame.columns[-1], table.frame.rows(), table.notes) == ("column_3", ROWS, ())


def test_a_model_that_learned_shares_gets_percent_cells_as_they_are_stored(tmp_path):
    (path := tmp_path / "t.xlsx").write_bytes(xlsx({"S": [["old", "new"], [Percent(0.07)] * 2]}))
    readings = {"old": ColumnReading(percents_are_shares=True), "new": ColumnReading(unit="%")}
    assert read_new_rows(path, readings).frame.rows() == [(0.07, 7)]


def test_the_stored_names_are_kept_for_sql(read):
    assert read(xlsx({"S": [[" a ", "b"], [1, 2]]}))._originals.names == {"a": " a "}
