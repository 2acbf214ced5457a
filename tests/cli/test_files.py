import csv
import gzip
import io
import json
import os
import re
import shlex
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.reading.books import README, xlsx

FRAME = pl.DataFrame(
    {
        "code": [f"{i:03}" for i in range(90)],
        "kind": ["a"] * 30 + ["b", "c"] * 30,
        "size": [i % 7 + 0.125 for i in range(90)],
        "score": range(90, 0, -1),
    }
)
CSV = FRAME.write_csv().encode()
SHEET = [FRAME.columns, *FRAME.rows()]
SPELLINGS = {
    "t.tsv.gz": lambda: gzip.compress(FRAME.write_csv(separator="\t").encode()),
    "t.jsonl": lambda: FRAME.write_ndjson().encode(),
    "t.xlsx": lambda: xlsx({"About": README, "Data": SHEET}),
}
ACTIVE = "\x1b[2J\x9b\x07\u202e[/b][red]"

# A file, its flags, a condition in the summary of its top, and a part of its notes.
PUBLIC = [
    ("adult.csv", "--target income", "capital-gain >=", "income = >50K"),
    ("australian.csv", "--target class", "A14 >=", ""),
    ("bank.csv", "--target y", "poutcome = success", ""),
    ("credit_g.csv", "--target class", "duration >=", "class = bad"),
    ("heart.csv", "--target Class", "major_vessels >=", "Class = 2"),
    ("letor_mq2008.txt", "--score label --group qid", "f37 >=", "'f1' to 'f46'"),
    ("qs_2024.csv", "--rank '2024 rank'", "Overall SCORE >=", "almost a copy of the score"),
    ("stulong.csv", "--rank Rank", "RSK_HYPE = 1", ""),
    ("telco_churn.csv", "--target Churn", "PaymentMethod = Electronic check", "'customerID'"),
    (
        "world_happiness_2021.csv",
        "--score Ladder_score",
        "whisker >=",
        "almost a copy of the score",
    ),
]


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "flags", "condition", "note"), PUBLIC)
def test_each_public_table_is_explained_as_it_stands(run, data, name, flags, condition, note):
    result = run("explain", data / "tables" / name, *shlex.split(flags), "--format", "json")
    summary = json.loads(result.out)["summary"]
    assert {rule["end"] for rule in summary} == {"top", "bottom"}
    assert any(condition in rule["rule"] for rule in summary if rule["end"] == "top")
    assert note in result.err


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_format_gives_the_explanation_of_the_csv(run, monkeypatch, name):
    Path("t.csv").write_bytes(CSV)
    Path(name).write_bytes(SPELLINGS[name]())
    pipe_in(monkeypatch, SPELLINGS[name]())
    flags = ("--score", "score", "--format", "csv")
    clean, saved, piped = (run("explain", file, *flags).out for file in ("t.csv", name, "-"))
    assert "kind = a" in clean
    assert saved == piped == clean


def test_the_flag_that_an_error_names_chooses_the_sheet(run):
    Path("t.xlsx").write_bytes(xlsx({"Old": SHEET[:50], "New": SHEET}))
    refused = run("explain", "t.xlsx")
    assert (refused.status, "Choose one with --sheet" in refused.err) == (2, True)
    assert "of 90 rows" in run("explain", "t.xlsx", "--sheet", "new").out


def test_a_pipe_serves_a_command_that_reads_twice(run, monkeypatch):
    Path("t.csv").write_bytes(CSV)
    run("explain", "t.csv", "--score", "score", "--save", "saved")
    expected = run("apply", "saved", "t.csv").out
    assert expected.splitlines()[1].startswith("000,a,0.125,90,true")
    pipe_in(monkeypatch, CSV)
    assert run("apply", "saved", "-").out == expected
    reader, writer = os.pipe()
    os.write(writer, CSV)
    os.close(writer)
    assert run("apply", "saved", f"/dev/fd/{reader}").out == expected
    os.close(reader)


def test_no_csv_of_explain_or_apply_holds_a_formula(run):
    frame = FRAME.with_columns(kind="=" + pl.col("kind"), code="=" + pl.col("code"))
    Path("t.csv").write_text(frame.rename({"kind": "@kind", "code": "+code"}).write_csv())
    outputs = ("--out", "a.csv", "--ends", "b.csv", "--histograms", "c.csv", "--save", "saved")
    run("explain", "t.csv", "--score", "score", "--id", "+code", *outputs)
    run("apply", "saved", "t.csv", "--out", "d.csv")
    for name in "abcd":
        rows = csv.reader(io.StringIO(Path(f"{name}.csv").read_text()))
        cells = [cell for row in rows for cell in row]
        assert any(cell.startswith("'") for cell in cells)
        assert not any(re.match(r"[=+@]", cell) for cell in cells)


@pytest.mark.parametrize(
    "flags", [(), ("--format", "csv"), ("--format", "json"), ("--why", "000"), ("--group", ACTIVE)]
)
def test_nothing_in_a_file_or_its_name_acts_on_the_terminal(run, monkeypatch, flags):
    name = ACTIVE.replace("/", "") + ".csv"
    frame = FRAME.with_columns(pl.col("kind") + ACTIVE).rename({"kind": f"k{ACTIVE}"})
    Path(name).write_text(f"{ACTIVE}\n\n{frame.write_csv()}", encoding="utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: "--format" in flags)
    result = run("explain", name, "--score", "score", "--id", "code", *flags)
    shown = result.out + result.err + run("explain", f"no{name}").err
    assert "[/b][red]" in (result.out or result.err)
    assert not set(shown) & set("\x1b\x9b\x07\u202e")


@pytest.mark.parametrize(
    "odd", [pl.concat_list(pl.col("score") / 2), pl.struct("score"), pl.col("code").cast(pl.Binary)]
)
def test_a_column_that_csv_cannot_hold_is_refused_before_any_output(run, odd):
    FRAME.with_columns(odd=odd).write_parquet("t.parquet")
    explain = "explain", "t.parquet", "--score", "score"
    assert run(*explain, "--save", "saved").status == 0
    with_ends = *explain, "--id", "odd", "--ends", "ends.csv", "--report", "page.html"
    for done in run("apply", "saved", "t.parquet"), run(*with_ends):
        assert done.status == 2
        assert "CSV cannot hold" in done.err
    assert not Path("page.html").exists()
    assert run(*explain, "--id", "odd", "--why", "nobody").status == 2


@pytest.mark.parametrize(
    ("name", "score", "advice"),
    [("qs_2024.csv", "2024 RANK", "--rank"), ("telco_churn.csv", "Churn", "--target")],
)
def test_a_column_given_as_the_score_by_mistake_is_sent_to_its_flag(run, data, name, score, advice):
    assert advice in run("explain", data / "tables" / name, "--score", score).err
