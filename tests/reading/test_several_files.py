"""Whatever takes a file takes a glob, a list of paths, and the result of `scan_table`."""

import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError
from tests.reading.books import xlsx

HEADER = "name;size;day;order;left;right;winner\n"
LINES = [
    f"n{k};{k // 10 + 1},{k:03};{k % 12 + 1}/{k // 12 + 1}/2024;"
    f"{'ab'[k // 30]}>c;x;y;{'xxy'[k % 3]}\n"
    for k in range(60)
]
OPTIONS = {"decimal": ",", "date_order": "mdy"}
PREFLIB = "# DATA TYPE: soc\n# ALTERNATIVE NAME 1: a\n# ALTERNATIVE NAME 2: {}\n{}\n"


@pytest.fixture(autouse=True)
def _files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, lines in (("all", LINES), ("part-2", LINES[:25]), ("part-10", LINES[25:])):
        Path(f"{name}.csv").write_text(HEADER + "".join(lines))


@pytest.fixture(params=["all.csv", "part-*.csv", ["part-2.csv", Path("part-10.csv")]], ids=str)
def files(request):
    return request.param


def test_files_are_one_table(files):
    expected = rankwise.read_table("all.csv", **OPTIONS).frame
    assert_frame_equal(rankwise.read_table(files, **OPTIONS).frame, expected)
    assert_frame_equal(rankwise.read_table(rankwise.scan_table(files, **OPTIONS)).frame, expected)


def test_an_option_that_is_given_later_wins(files):
    scan = rankwise.scan_table(files, **OPTIONS)
    assert rankwise.read_table(scan, decimal=".").frame["size"][-1] == 6059


def test_rankings_and_votes_are_read_from_them(files):
    data = rankwise.read_rankings(rankwise.scan_table(files, **OPTIONS), ranking="order")
    assert (data.Y.shape, data.X["size"][-1]) == ((60, 3), 6.059)
    ours, one = (rankwise.leaderboard(f, pairs="left,right,winner") for f in (files, "all.csv"))
    assert_frame_equal(ours.table, one.table)


def test_new_rows_are_read_with_the_options_of_their_scan(files):
    frame = rankwise.read_table("all.csv", **OPTIONS).frame.select("size", "day")
    ex = rankwise.explain(frame, score=range(60), top=20)
    applied = ex.apply(rankwise.scan_table(files, **OPTIONS))
    assert_frame_equal(applied, ex.apply(frame))


def test_the_numbers_of_several_sheets_keep_their_value_for_a_model_of_decimal_commas():
    table = rankwise.read_table("all.csv", **OPTIONS)
    ex = rankwise.explain(table, score=range(60), columns=["size"], top=20)
    for k, size in enumerate([1.001, 6.059]):
        Path(f"{k}.xlsx").write_bytes(xlsx({"S": [["name", "size"], ["n", size]]}))
    expected = ex.apply(pl.DataFrame({"name": "n", "size": [1.001, 6.059]}))
    assert_frame_equal(ex.apply("*.xlsx"), expected)


def test_a_scanned_pipe_is_read_as_often_as_needed(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("all.csv").read_bytes())))
    scan = rankwise.scan_table("-", decimal=",")
    assert rankwise.read_rankings(scan, ranking="order", features=False).Y.height == 60


def test_files_of_ballots_keep_their_counts_and_must_name_the_same_labels():
    Path("1.soc").write_text(PREFLIB.format("b", "3: 1,2"))
    Path("2.soc").write_text(PREFLIB.format("b", "5: 2,1"))
    data = rankwise.read_rankings("*.soc")
    assert (data.Y.rows(), data.weights.tolist()) == ([(1, 2), (2, 1)], [3, 5])
    for k, labels in enumerate(["a;b", "a;b;c"]):
        Path(f"{k}.cvotes").write_text(f"#/Candidates: {labels}\na > b * 2\n")
    with pytest.raises(InputError, match=r"labels and weights of the first, but 1\.cvotes"):
        rankwise.read_rankings("*.cvotes")


def test_a_name_with_a_comma_is_excluded_whole():
    frame = pl.DataFrame({"a,b": [1, 2], "a": [1, 2], "b": [3, 4], "order": ["x>y", "y>x"]})
    left = [rankwise.read_rankings(t, exclude="a,b").X.columns for t in (frame, frame.drop("a,b"))]
    assert left == [["a", "b"], []]
