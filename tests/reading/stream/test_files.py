"""A table in several files, or in blocks of one, is the table that one reading gives."""

import gzip
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError, cli
from rankwise.reading import limits, opening
from rankwise.reading.stream.folders import find_files


@pytest.fixture(autouse=True)
def _in_small_blocks(monkeypatch, tmp_path, always_stream):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "CSV_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(opening, "MAX_WHOLE_BYTES", 0)


@pytest.fixture(scope="module")
def table(customers):
    return customers(1_500).with_columns(pl.col("region").replace("west", 'Süd "2",\nor so'))


def as_in_memory(path, group=None, **spelling):
    ours = rankwise.explain(rankwise.scan_table(path, **spelling), score="risk", group=group)
    held = rankwise.explain(rankwise.read_table(path, **spelling), score="risk", group=group)
    assert ours._findings.cut.streamed is not None
    assert_frame_equal(ours.rules, held.rules)
    assert_frame_equal(ours.histograms, held.histograms)
    assert_frame_equal(ours.ends, held.ends)
    return ours.notes


SAVED = {
    "plain": lambda t: t.write_csv().encode(),
    "gzip": lambda t: gzip.compress(t.write_csv().encode()),
    "windows": lambda t: t.write_csv(line_terminator="\r\n").encode("cp1252"),
    "old mac": lambda t: t.write_csv(line_terminator="\r").encode(),
    "marked": lambda t: t.write_csv().encode("utf-8-sig"),
    "utf-16": lambda t: t.write_csv(separator="\t").encode("utf-16"),
    "german": lambda t: t.write_csv(
        separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    ).encode(),
    "titled": lambda t: f"Customers\nas of May\n\n{t.write_csv(null_value='?')}\n\n".encode(),
    "declared": lambda t: f"sep=|\n{t.write_csv(separator='|', quote_style='always')}".encode(),
    "json": lambda t: t.write_ndjson().encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_long_file_is_read_as_a_short_one(table, way):
    Path("t.csv").write_bytes(SAVED[way](table))
    notes = as_in_memory("t.csv")
    assert len(notes) == len(set(notes))


@pytest.mark.parametrize(
    ("column", "late_cell"),
    [("age", "007"), ("age", "1.5"), ("paper", "maybe"), ("spend", "n/a"), ("since", "soon")],
)
def test_a_late_cell_changes_the_type_of_the_whole_column(table, column, late_cell):
    table.with_columns(table[column].cast(pl.String).scatter(1_400, late_cell)).write_csv("t.csv")
    as_in_memory("t.csv")


@pytest.mark.parametrize("filler", [None, "NA"])
def test_a_column_may_be_empty_for_whole_blocks(table, filler):
    late = pl.when(pl.col("index") > 900).then(pl.col("spend", "since").cast(pl.String))
    table.with_columns(late.otherwise(pl.lit(filler))).write_csv("t.csv")
    as_in_memory("t.csv")


def test_messages_give_the_lines_and_rows_of_the_file(table):
    plain = table.drop("region")
    plain.with_columns(plain["spend"].cast(pl.String).scatter(1_199, "lots")).write_csv("t.csv")
    assert any("'lots' in row 1,200" in note for note in as_in_memory("t.csv"))
    lines = Path("t.csv").read_text().splitlines()
    lines[1_299] += ",extra"
    Path("t.csv").write_text("\n".join(["Title", *lines]))
    with pytest.raises(InputError, match="Line 1,301 has 10 fields"):
        rankwise.explain("t.csv", score="risk")


def test_dates_that_no_block_can_settle_ask_for_their_order(table):
    table.with_columns(since=pl.format("0{}/02/2024", pl.col("age") % 9 + 1)).write_csv("t.csv")
    with pytest.raises(InputError, match="date_order"):
        rankwise.explain("t.csv", score="risk")
    as_in_memory("t.csv", date_order="dmy")


@pytest.mark.parametrize(
    "spelling", [{"separator": ","}, {"separator": ";", "decimal_comma": True}]
)
def test_later_blocks_settle_what_the_first_cannot(table, spelling):
    days = pl.lit(date(2024, 2, 1)) + pl.duration(days=pl.col("index") // 60)
    table.with_columns(since=days).write_csv("t.csv", date_format="%d/%m/%Y", **spelling)
    as_in_memory("t.csv")


@pytest.mark.slow
@pytest.mark.parametrize("cells", [["True", "False"], ["1.50", "2.00"], ["$12", "$9"]])
@pytest.mark.parametrize("group", [None, "code"])
def test_a_late_word_keeps_the_spelling_of_the_cells_before_it(table, cells, group):
    codes = pl.Series(cells).gather(table["age"] % 2).scatter(range(1_400, 1_500), "maybe")
    table.with_columns(code=codes).write_csv("t.csv")
    as_in_memory("t.csv", group=group)


def test_a_total_under_many_blocks_is_skipped(table):
    numbers = table.select("name", "age", "spend", risk=pl.col("risk") + 100)
    pl.concat([numbers, numbers.sum().with_columns(name=pl.lit("Total"))]).write_csv("t.csv")
    assert any(note.startswith("A total") for note in as_in_memory("t.csv"))


def test_notes_keep_the_names_of_columns_and_name_their_file(table, split, tmp_path):
    slip = table["spend"].cast(pl.String).scatter([100, 1_199], "lots")
    odd = table.with_columns(slip.alias(name) for name in ["Line 2 (usd)", "Line 2 (eur)"])
    notes = rankwise.explain(split(odd, tmp_path, [50], "csv"), score="risk").notes
    slips = [note for note in notes if "'lots' in row 51" in note]
    assert [note.split("'")[1] for note in slips] == ["Line 2 (usd)", "Line 2 (eur)"]
    assert all(note.endswith("part-1.csv.") for note in slips)


def test_parquet_is_refused_as_by_the_reader(table):
    pl.DataFrame().write_parquet("none.parquet")
    table.write_parquet("t.parquet")
    with pytest.raises(InputError, match="There are no ends"):
        rankwise.explain("none.parquet")
    with pytest.raises(InputError, match="Only a workbook has sheets"):
        rankwise.explain(rankwise.scan_table("t.parquet", sheet=1))
    with pytest.raises(InputError, match="`decimal` must be"):
        rankwise.scan_table("t.parquet", decimal="x")


def test_a_gzip_that_is_cut_short_is_refused(table):
    Path("t.gz").write_bytes(SAVED["gzip"](table)[:-2_000])
    with pytest.raises(InputError, match="cut short"):
        rankwise.explain("t.gz", score="risk")


def test_files_may_order_spell_and_type_their_columns_differently(table):
    table[:500].write_parquet("a1.parquet")
    table[500:900].select(reversed(table.columns)).rename(str.upper).write_csv("a2.csv")
    table[900:].cast({"age": pl.Float64, "risk": pl.Int16}).write_parquet("a10.parquet")
    ours = rankwise.explain("a*", score="risk")
    held = rankwise.explain(table.cast({"age": pl.Float64}), score="risk")
    assert_frame_equal(ours.rules, held.rules)
    assert_frame_equal(ours.ends, held.ends)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("age"), r"b\.parquet lacks 'age'"),
        (lambda t: t.with_columns(more=1), r"b\.parquet also has 'more'"),
        (lambda t: t.with_columns(age=pl.concat_list("age")), "'age' has no one type"),
        (lambda t: t.with_columns(risk="since"), "'risk' must hold numbers"),
    ],
)
def test_files_that_do_not_fit_together_are_named(table, change, message):
    table[:700].write_parquet("a.parquet")
    change(table[700:]).write_parquet("b.parquet")
    with pytest.raises(InputError, match=message):
        rankwise.explain("*.parquet", score="risk")


@pytest.mark.parametrize("cut", [slice(-20), slice(2_000)])
def test_a_damaged_file_is_named(table, cut):
    table.write_parquet("a.parquet")
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes()[cut])
    with pytest.raises(InputError, match=r"b\.parquet\. It seems damaged"):
        rankwise.explain("*.parquet", score="risk")


def test_a_name_that_exists_is_no_pattern():
    for name in ["t[1].csv", "t1.csv", "t10.csv", "t2.csv"]:
        Path(name).touch()
    assert find_files(["t[1].csv"]) == [Path("t[1].csv")]
    assert [path.stem for path in find_files(["t[0-9]*"])] == ["t1", "t2", "t10"]
    with pytest.raises(InputError, match="nor any that matches"):
        find_files(["*.parquet"])


def test_the_command_takes_a_glob_or_what_a_shell_makes_of_it(table, split, tmp_path, capsys):
    pattern = split(table, tmp_path, [600], "csv")
    outputs = set()
    for files in ([pattern], ["part-0.csv", "part-1.csv"]):
        assert cli.run(["explain", *files, "--score", "risk"]) == 0
        outputs.add(capsys.readouterr().out)
    assert outputs == {f"{rankwise.explain(table, score='risk')}\n"}
    assert cli.run(["explain", pattern, "--score", "risk", "--out", "part-1.csv"]) == 2
    assert "would write over" in capsys.readouterr().err
