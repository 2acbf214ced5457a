import io
import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    score = rng.normal(size=200)
    frame = pl.DataFrame(
        {
            "name": [f"{k:04}" for k in range(200)],
            "size": (10 * score + rng.normal(0, 8, 200)).round(),
            "a,b": np.digitize(score + rng.normal(size=200), [-1, 1]),
            "kind": np.where(score + rng.normal(size=200) > 0, "x", "y"),
            "year": rng.choice([2020, 2021], 200),
            "score": score,
        }
    )
    frame.write_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        (["--top", "29%", "--bottom", "20"], {"top": 0.29, "bottom": 20}),
        (["--top", "0.1", "--group", "year"], {"top": 0.1, "group": "year"}),
        (["--min-coverage", "80%"], {"min_coverage": 0.8}),
        (["--min-leverage", "0.2"], {"min_leverage": 0.2}),
        (["--max-length", "none"], {"max_length": None}),
        (["--max-rules", "2", "--n-jobs", "1"], {"max_rules": 2}),
        (["--top", "auto"], {"top": "auto"}),
        (["--alpha", "1e-9"], {"alpha": 1e-9}),
        (["--target", "kind", "--positive", "y"], {"target": "kind", "positive": "y"}),
        (["--measure", "Purity"], {"measure": "purity"}),
        (["--bins", "3"], {"bins": 3}),
        (["--bins", "size=-5,5", "--bins", "a,b=3"], {"bins": {"size": [-5, 5], "a,b": 3}}),
        (["--bins", "size=4,"], {"bins": {"size": [4]}}),
        (["--columns", '"a,b", kind'], {"columns": ["a,b", "kind"]}),
        (["--exclude", "size", "--exclude", "kind"], {"exclude": ["size", "kind"]}),
        (["--categorical", '"a,b"', "--id", "name"], {"categorical": ["a,b"], "id": "name"}),
    ],
)
def test_each_flag_is_the_keyword_of_its_name(run, table, flags, keywords):
    result = run("explain", table, "--score", "score", "--format", "json", *flags)
    expected = rankwise.explain(table, score="score", **keywords).to_dict()
    assert json.loads(result.out) == expected
    assert expected != rankwise.explain(table, score="score").to_dict()


def test_results_go_to_standard_output_and_notes_to_standard_error(run, table):
    result = run("explain", table, "--rank", "score", "--format", "csv")
    assert pl.read_csv(io.StringIO(result.out)).equals(rankwise.explain(table, rank="score").rules)
    assert "Note: Skipped as identifiers: 'name'" in result.err
    assert "--categorical" in result.err


def test_files_hold_the_rules_the_ends_and_the_histograms(run, table):
    outputs = ["--out", "r.json", "--ends", "e.csv", "--histograms", "h.csv"]
    result = run("explain", table, "--score", "score", "--id", "name", *outputs)
    ex = rankwise.explain(table, score="score", id="name")
    assert (result.status, result.out) == (0, "")
    assert json.loads(Path("r.json").read_text()) == ex.to_dict()
    assert pl.read_csv("e.csv", schema=ex.ends.schema).equals(ex.ends)
    assert pl.read_csv("h.csv").equals(ex.histograms)
    assert ex.ends["id"].str.len_chars().unique().to_list() == [4]


def test_why_accounts_for_one_row(run, table):
    ex = rankwise.explain(table, score="score", id="name")
    first = ex.ends["id"][0]
    result = run("explain", table, "--score", "score", "--id", "name", "--why", first)
    assert result.out.startswith(f"Row {first} is number 1 of 200, in the top.")
    assert result.out == f"{ex.why(first)}\n"


def test_saved_rules_mark_the_rows_of_another_file(run, table):
    run("explain", table, "--score", "score", "--save", "rules.zip", "--report", "r.html")
    marked = pl.read_csv(io.StringIO(run("apply", "rules.zip", table).out), infer_schema=False)
    expected = rankwise.explain(table, score="score").apply(table)
    assert marked[:, :6].equals(pl.read_csv(table, infer_schema=False))
    assert (marked[:, 6:] == "true").rows() == expected.rows()
    assert marked.columns[6] == f"top: {expected.columns[0]}"
    assert expected.columns[0].split()[0] in Path("r.html").read_text()


def test_csv_text_is_never_a_formula(run):
    pl.DataFrame({"=cmd": ["a"] * 5 + ["b"] * 5}).write_csv("t.csv")
    assert "top,'=cmd = a,1," in run("explain", "t.csv", "--format", "csv").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--score", "nope"], "'nope'"),
        (["--score", "kind"], "'kind'"),
        (["--top", "60%"], "The ends overlap"),
        (["--top", "many"], "--top many is neither a whole number"),
        (["--min-coverage", "20"], "--min-coverage 0.2"),
        (["--bins", "3", "--bins", "size=4"], "cannot mix"),
        (["--format", "xml"], "--format"),
        (["--nope"], "--nope"),
        (["--out", "r.parquet"], "cannot write .parquet"),
        (["--out", "r.xlsx"], "For a workbook of the top rows, give --list"),
        (["--report", "r.xlsx"], "Name a .html file"),
        (["--traget", "x"], "(did you mean --target?). See rankwise explain --help"),
        (["--out", "t.csv"], "--out would write over"),
        (["--out", "a.csv", "--ends", "./a.csv"], "--ends would write over"),
        (["--out", "nowhere/a.csv"], "folder that exists"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, table, flags, message):
    before = table.read_bytes()
    result = run("explain", table, *flags)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("Error: ")
    assert message in result.err
    assert "\n" not in result.err
    assert (list(table.parent.iterdir()), table.read_bytes()) == ([table], before)


def test_one_mistyped_score_is_an_error_not_a_row_left_out(run):
    Path("t.csv").write_text("x,s\n" + "".join(f"a,{k}.5\n" for k in range(99)) + "b,1O0\n")
    result = run("explain", "t.csv", "--score", "s")
    assert result.status == 2
    assert "'1O0'" in result.err
    assert "row 100" in result.err


def test_a_missing_file_is_named(run):
    result = run("explain", "absent.csv")
    assert result.status == 2
    assert "absent.csv" in result.err


def test_a_failed_write_keeps_the_old_file(run, table, monkeypatch):
    Path("out.csv").write_text("old")

    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    result = run("explain", table, "--out", "out.csv")
    assert (result.status, Path("out.csv").read_text()) == (2, "old")
    assert sorted(path.name for path in Path().iterdir()) == ["out.csv", "t.csv"]


def test_stulong_shows_the_findings_of_the_paper(run, data):
    out = run("explain", data / "tables/stulong.csv", "--rank", "Rank", "--differences").out
    top = out.split("could be chance")[0]
    for finding in ["RSK_TOBA >= 1", "TOBA_DURA >= 20", "EDUCATION = 0", "RSK_HYPE", "BIRTH_YEAR"]:
        assert finding in top


@pytest.mark.slow
def test_a_long_first_run_says_it_compiles_shows_progress_and_stops_on_ctrl_c(tmp_path):
    base = np.linspace(1, -1, 4000) + np.random.default_rng(0).normal(size=4000) > 0
    flips = np.random.default_rng(1).random((4000, 80)) < 0.002
    pl.DataFrame(base[:, None] ^ flips).write_parquet(tmp_path / "t.parquet")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "rankwise", "explain", "t.parquet", "--max-length", "none"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=theirs) as process:
        screen = b""

        def read_until(text):
            nonlocal screen
            while text not in screen and select.select([ours], [], [], 60)[0]:
                screen += os.read(ours, 4096)

        read_until(b"Searching rules of")
        process.send_signal(signal.SIGINT)
        read_until(b"Stopped.")
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 130
    assert b"Compiling once for this machine: search (step " in screen
    assert b"Later runs reuse the code" not in screen
    assert b"Traceback" not in screen
