import pytest

import rankwise
from rankwise import InputError
from rankwise.reading import limits
from rankwise.reading.file_options import FileOptions
from rankwise.reading.stream import csv_blocks

RUN = [(7, "Q0", "d-1", 1, 2.5, "bm25"), (7, "Q0", "d,2", 2, -1.5, "bm25")]
JUDGEMENTS = [(7, 0, "d-1", 1), (8, 0, "d-2", 0)]


def written(rows, gap=" "):
    return "".join(gap.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("gap", [" ", "\t", "   ", " \t"])
@pytest.mark.parametrize("rows", [RUN, RUN[:1], JUDGEMENTS])
def test_search_runs_and_judgements_keep_their_first_line(read, rows, gap):
    table = read(written(rows, gap))
    assert (table.frame.rows(), table.frame.columns[0]) == (rows, "column_1")
    assert table.notes[0].code == "first-row-is-data"


@pytest.mark.parametrize("content", ["5.1,3.5,oak\n4.9,3.0,oak\n", "104858\t71\t1\n104858\t9\t2\n"])
def test_a_first_row_that_shares_a_value_with_its_column_is_data(read, content):
    assert read(content).frame.height == 2
    assert read(content, header=True).frame.height == 1


@pytest.mark.parametrize(
    "content", ["land,2019,2020\nland,1,2\nsea,3,4\n", "a,b,7\nc,d,8\ne,f,9\n"]
)
def test_a_doubtful_header_is_kept_until_the_option_settles_it(read, content):
    table = read(content)
    assert (table.frame.height, table.notes[0].code) == (2, "header-looks-like-data")
    assert "give `header=False`, and otherwise `header=True`." in table.notes[0]
    for header, height in ((True, 2), (False, 3)):
        table = read(content, header=header)
        assert (table.frame.height, table.notes) == (height, ())


def test_without_a_header_no_row_counts_as_a_title_or_a_repeat(read):
    assert read("a,,\na,b,c\na,b,c\n", header=False).frame.height == 3


def test_the_first_row_can_be_made_the_header(read):
    content = "name,,\nx,y,z\na,1,2\nb,3,4\n"
    assert read(content, header=True).frame.columns == ["x", "y", "z"]
    assert read(content, header=True, all_rows=True).frame.height == 3


def test_aligned_columns_are_split_at_spaces(read):
    table = read(' name    n   x\n "a  b"  1   2.5 \n c      10  12.5\n')
    assert table.frame.rows() == [("a  b", 1, 2.5), ("c", 10, 12.5)]
    assert read("a  b\nx\ty\n", separator="whitespace").frame.rows() == [("x", "y")]


@pytest.mark.parametrize("cell", ["12 Jan 2020", "1 200 300", "1 > 2", "12 Main Street"])
def test_one_column_with_spaces_is_not_split(read, cell):
    assert read(f"the only column\n{cell}\n{cell}\n").frame.width == 1


@pytest.mark.parametrize("header", [None, False])
def test_no_block_of_a_headerless_file_loses_a_row(tmp_path, monkeypatch, header):
    monkeypatch.setattr(limits, "CSV_BLOCK_BYTES", 100)
    rows = [(i // 9, "Q0", f"d{i}", i % 9, i + 0.5, "run") for i in range(30)]
    (path := tmp_path / "run.txt").write_text(written(rows, "  "))
    tables = list(csv_blocks.read_in_blocks(path, FileOptions(header=header)))
    assert len(tables) > 3
    assert [row for table in tables for row in table.frame.rows()] == rows


def test_ballots_may_have_no_header(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,c\nb,a,c\na,b,c\n")
    assert rankwise.read_rankings(path, choices="column*", header=False).Y.height == 3


def test_a_header_that_was_declared_is_no_ballot(tmp_path):
    (path := tmp_path / "t.csv").write_text("a>b\nb>a\nb>a\n")
    assert [rankwise.read_rankings(path, header=h).Y.height for h in (None, True)] == [3, 2]


def test_a_run_may_mix_lines_with_tabs_and_lines_with_spaces(read):
    assert read(written(RUN[:1], "\t") + written(RUN[1:])).frame.rows() == RUN


def test_the_header_is_not_a_row_number(read):
    with pytest.raises(InputError, match="True or False"):
        read("a\n1\n", header=0)
