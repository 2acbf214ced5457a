"""Marked values are planted in a table, and every kind of output is searched for them."""

import base64
import io
import json
import re
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import cli

N_ROWS = 400
FORMAT_2 = Path(__file__).parent / "storage" / "format_2"


def patients(seed):
    """Each cell that holds QZ is one row's own, and so is each score and each date of birth."""
    rng = np.random.default_rng(seed)
    days = rng.choice(np.arange(25_000), N_ROWS, replace=False)
    born = [date(1935, 1, 1) + timedelta(int(day)) for day in days]
    ward, fee = rng.choice(["Ash", "Birch", "Cedar"], N_ROWS), rng.integers(100, 900, N_ROWS)
    risk = (fee / 200 - days / 6_000 + (ward == "Ash") + rng.normal(0, 0.3, N_ROWS)).round(7)
    order = np.argsort(-risk)

    def marked(name, cells, rows):
        cells = list(map(str, cells))
        for row in rows:
            cells[row] = f"QZ{name}{row}x"
        return cells

    return pl.DataFrame(
        {
            "id": marked("id", range(N_ROWS), range(N_ROWS)),
            "born": [f"{day:%d/%m/%Y}" for day in born],
            "fee": marked("remark", fee, order[[1, 200, -2]]),
            "ward": marked("ward", ward, order[[0, 2, 3, 150, -1, -3]]),
            "doctor": marked("doctor", ["Kim"] * N_ROWS, rng.choice(N_ROWS, 250, replace=False)),
            "risk": risk,
            "later": (risk + 2 * (ward == "Birch") + rng.normal(0, 0.1, N_ROWS)).round(7),
            "tea": np.where((days < 9_000) & (fee > 300), 1, 2),
            "ale": np.where((days < 9_000) & (fee > 300), 2, 1),
        }
    )


def all_text(content):
    """With what is packed inside: the parts of an archive, their frames, and a page's downloads."""
    if isinstance(content, Path):
        content = content.read_bytes()
    if isinstance(content, dict):
        content = json.dumps(content)
    if isinstance(content, bytes) and content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return " ".join(all_text(archive.read(name)) for name in archive.namelist())
    if isinstance(content, bytes) and content.startswith(b"\x93NUMPY"):
        return str(np.load(io.BytesIO(content)).tolist())
    if isinstance(content, bytes) and content.startswith(b"PAR1"):
        return str(pl.read_parquet(content).rows())
    text = content.decode() if isinstance(content, bytes) else content
    downloads = re.findall(r"base64,([\w+/=]+)", text)
    return " ".join([text, *(base64.b64decode(one).decode() for one in downloads)])


def rows_in(content, table):
    """The rows of which the content holds a cell."""
    text = all_text(content)
    found = {int(row) for row in re.findall(r"QZ[a-z]+(\d+)x", text)}
    for row, (born, *scores) in enumerate(table.select("born", "risk", "later").rows()):
        if born in text or any(str(score) in text for score in scores):
            found.add(row)
    return found


@pytest.fixture(params=[0, 1, 2])
def table(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = patients(request.param)
    Path("patients.csv").write_text(f"Made for QZtitle0x\n{table.write_csv()}")
    return table


def saved(result, **options):
    rankwise.save(result, "saved", **options)
    rankwise.load("saved")
    return Path("saved")


def explained(**options):
    columns = ["born", "fee", "ward", "doctor"]
    return rankwise.explain("patients.csv", score="risk", id="id", columns=columns, **options)


@pytest.mark.parametrize(
    "options", [{}, {"top": 4}, {"top": 60, "conditions": "all"}, {"min_coverage": 1}], ids=str
)
def test_an_explanation_holds_no_cell_unless_it_lists_the_row(table, options):
    ex = explained(**options)
    assert rows_in(" ".join(ex.notes), table)  # Its owner is told which cells were not read.
    for content in (saved(ex), ex.to_dict() | {"rules": "are exact"}, ex.to_html(rows=0)):
        assert rows_in(content, table) == set()
    assert rows_in(ex.to_dict(), table) <= rows_in(" ".join(ex.rules["rule"]), table)
    assert rows_in(saved(ex, rows=False), table) == set()

    listed = [int(id[4:-1]) for id in ex.to_frame()["id"]]
    assert rows_in(saved(ex, rows=True), table) >= set(listed)
    with_rows = rankwise.load("saved")
    assert with_rows.histograms.equals(ex.histograms)
    assert rows_in(with_rows.to_html(rows=0), table) == set()
    assert rows_in(saved(with_rows), table) == set()

    # A report that lists rows also gives the first and the last score of each end.
    edges = {int(ex.to_frame(end)["id"][k][4:-1]) for end in ("top", "bottom") for k in (0, -1)}
    assert rows_in(ex.to_html(), table) - edges == set(listed) - edges
    assert rows_in(ex._repr_html_(), table) == set()


@pytest.mark.filterwarnings("ignore:What cannot be read")
@pytest.mark.parametrize(("audit", "top"), [("ward", 30), ("doctor", 60), ("born", 60)])
def test_the_differences_the_gains_and_the_audit_hold_no_cell(table, audit, top):
    ex = explained(target="later", audit=audit, top=top)
    tables = ex.differences, ex.gains(value=2, cost=1), ex.audit, ex.proxies, ex.check(table)
    shown = ex.to_dict() | {"rules": "are exact"}, ex.to_html(rows=0), saved(ex)
    for content in (*shown, *(one.write_csv() for one in tables)):
        assert rows_in(content, table) == set()
    loaded = rankwise.load("saved")
    kept = loaded.differences, loaded.gains(value=2, cost=1), loaded.audit, loaded.proxies
    assert all(map(pl.DataFrame.equals, (*kept, loaded.check(table)), tables))


def test_a_file_without_rows_still_marks_the_same_rows(table):
    ex = explained(top=60)
    loaded = rankwise.load(saved(ex))
    assert ex.summary.height
    assert loaded.apply("patients.csv").equals(ex.apply("patients.csv"))
    assert loaded.to_dict() == ex.to_dict()
    assert loaded.to_sql() == ex.to_sql()
    shares = loaded.histograms.group_by("column").agg(pl.col("coverage_top").sum())
    assert shares["coverage_top"].to_list() == pytest.approx([1] * 4)
    with pytest.raises(rankwise.InputError, match="rows=True"):
        loaded.to_frame()


@pytest.mark.parametrize(
    ("name", "cells", "code", "secret"),
    [
        ("pay", [f"${76_543 + 7 * k:,}.25" for k in range(N_ROWS)], "unit-dropped", "76,?543"),
        ("date", list(range(41_234, 41_234 + N_ROWS)), "possible-day-numbers", "41234|2012-11-21"),
        ("day", [f"25/03/{k % 60:02}" for k in range(N_ROWS)], "two-digit-years", "in 2059"),
    ],
)
def test_a_note_leaves_without_the_cell_that_was_its_example(tmp_path, name, cells, code, secret):
    path, risk = tmp_path / "table.csv", np.random.default_rng(0).permutation(N_ROWS)
    pl.DataFrame({name: cells, "risk": risk, "level": risk // 100}).write_csv(path)
    ex = rankwise.explain(path, score="risk")
    rankwise.save(ex, tmp_path / "saved")
    for notes, is_own in [(ex.notes, True), (rankwise.load(tmp_path / "saved").notes, False)]:
        (note,) = (one for one in notes if one.code == code)
        assert bool(re.search(secret, note)) == is_own
    assert not re.search(secret, " ".join([*ex.to_dict()["notes"], ex.to_html(rows=0)]))


def test_categories_with_stray_spaces_are_not_kept(table):
    frame = table.select("risk", ward=pl.col("ward") + " ")
    ex = rankwise.explain(frame, score="risk", top=100)
    assert rows_in(saved(ex), table) == set()
    assert rankwise.load("saved").apply(frame).equals(ex.apply(frame))


def test_a_comparison_holds_no_cell_unless_it_lists_the_row(table):
    options = {"id": "id", "score": ("risk", "later"), "exclude": ["tea", "ale"]}
    change = rankwise.compare("patients.csv", "patients.csv", **options)
    assert rows_in(saved(change), table) == set()
    assert rows_in(change.to_html(rows=0), table) == set()
    for content in (change.to_html(), change.to_dict()):  # Ids are listed, but no other cell.
        assert not re.search(r"QZ(?!id)[a-z]+\d+x", all_text(content))
    assert len(rows_in(saved(change, rows=True), table)) == N_ROWS


@pytest.mark.parametrize(
    "command",
    [
        "explain --score risk --id id --exclude later,tea,ale --no-rows",
        "segments --labels tea,ale --exclude risk,later",
        "leaderboard --labels tea,ale",
    ],
)
def test_the_files_of_a_command_hold_no_cell(table, command):
    name, *flags = command.split()
    outputs = ["--report", "page.html", "--save", "saved", "--out", "data.json"]
    assert cli.run([name, "patients.csv", *flags, *outputs]) == 0
    for path in outputs[1::2]:
        assert rows_in(Path(path), table) == set(), path


def test_an_evaluation_holds_no_cell(table):
    flags = "--labels tea,ale --exclude risk,later --id id --method pairwise --report page.html"
    assert cli.run(["evaluate", "patients.csv", *flags.split(), "--out", "data.json"]) == 0
    for path in ("page.html", "data.json"):
        assert rows_in(Path(path), table) == set(), path


def test_the_command_saves_rows_only_when_it_is_asked(table):
    command = ["explain", "patients.csv", "--score", "risk", "--id", "id", "--save", "saved"]
    assert cli.run(command) == 0
    assert rows_in(Path("saved"), table) == set()
    assert cli.run([*command, "--save-rows"]) == 0
    assert rankwise.load("saved").to_frame().height == 30


def test_a_file_of_an_earlier_release_loses_its_cells_when_it_is_saved_again(tmp_path):
    old = FORMAT_2 / "explanation_messy.rankwise"
    rankwise.save(rankwise.load(old), tmp_path / "new")
    assert "21/01/2005" in all_text(old)
    assert "21/01/2005" not in all_text(tmp_path / "new")
    assert "inexact" in rankwise.load(tmp_path / "new").to_sql()
