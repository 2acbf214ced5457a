import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise

N = 200
rng = np.random.default_rng(0)
NUMBERS = np.sort(rng.integers(0, 3000, N))


def with_gaps(cells, *gaps):
    return [gaps[k % len(gaps)] if k >= 150 and k % 3 else cell for k, cell in enumerate(cells)]


COLUMNS = {
    "*": NUMBERS,
    "^x.*$": with_gaps(["a"] * 80 + ["b"] * 120, "", " ", "\t", None),
    " padded ": [" a", "a ", "a", "O'B"] * 25 + ["b"] * 100,
    "whole": with_gaps(map(str, NUMBERS), "NA", " ", "?", "\u00a0"),
    "decimal": with_gaps([f" {n / 7:.2f} " for n in NUMBERS], "n/a", "", None),
    "money": with_gaps([f"${n * 1.5:,.2f}" for n in NUMBERS], "-"),
    "share": [f"{n / 10}%" for n in NUMBERS],
    "flag": with_gaps(["True"] * 80 + ["FALSE"] * 120, "?"),
    "day": with_gaps(map(str, NUMBERS.astype("datetime64[D]")), " "),
    "time": list(map(str, (NUMBERS * 60).astype("datetime64[s]"))),
}


def selected(engine, table, sql):
    query = f"SELECT place FROM t WHERE {sql}"
    if engine == "duckdb":
        return [row[0] for row in duckdb.from_df(table).query("t", query).fetchall()]
    database = sqlite3.connect(":memory:")
    table.to_sql("t", database, index=False)
    rows = database.execute(query).fetchall()
    database.close()
    return [row[0] for row in rows]


@pytest.mark.parametrize("way", ["pandas", "polars", "lazy", "parquet", "csv"])
def test_sql_selects_the_counted_rows_of_the_users_own_table(tmp_path, way):
    frame = pl.DataFrame({"place": range(N), **COLUMNS})
    data = own = pd.DataFrame({"place": range(N), **COLUMNS})
    if way == "csv":
        own.to_csv(data := tmp_path / "t.csv", index=False)
        own = pd.read_csv(data)
    elif way == "parquet":
        own.to_parquet(data := tmp_path / "t.parquet")
    elif way != "pandas":
        data = frame.lazy() if way == "lazy" else frame
    ex = rankwise.explain(
        data, rank="place", top=0.5, max_length=1, min_coverage=0.05, min_leverage=0.01
    )
    rankwise.save(ex, tmp_path / "saved")
    plain = ex.to_dict()
    assert rankwise.load(tmp_path / "saved").to_dict() == plain
    assert "sql-inexact" not in [note.code for note in ex.notes]
    assert {"*", "^x.*$", " padded ", "whole"} <= {
        r["conditions"][0]["column"] for r in plain["rules"]
    }
    for rule in plain["rules"] + plain["summary"]:
        for engine in ("duckdb", "sqlite"):
            rows = np.array(selected(engine, own, rule["sql"]))
            counts = (rows < N / 2).sum(), (rows >= N / 2).sum()
            assert counts == (rule["count_top"], rule["count_bottom"]), rule["sql"]
    marks = ex.apply(data)
    for rule in plain["summary"]:
        assert marks[rule["rule"]].sum() == rule["count_top"] + rule["count_bottom"]


def test_options_take_a_reserved_name():
    frame = pl.DataFrame({"*": NUMBERS, "^x.*$": NUMBERS // 500, "^y$": NUMBERS % 2})
    ex = rankwise.explain(frame, score="*", categorical=["^x.*$"], exclude=["^y$"])
    assert ex.to_dict()["summary"][0]["sql"] == '"^x.*$" = 5'
    assert ex.why({"^x.*$": 5}).met[0]["sql"] == '"^x.*$" = 5'


def test_a_note_says_when_sql_cannot_repeat_the_reading(tmp_path):
    laps = [f"{k // 10 + 1}h 30m" for k in range(400)]
    pl.DataFrame({"lap": laps, "s": range(400)}).write_csv(path := tmp_path / "t.csv")
    ex = rankwise.explain(path, score="s")
    assert [list(note.columns) for note in ex.notes if note.code == "sql-inexact"] == [["lap"]]
    assert all("/* inexact" in ex.to_sql(dialect=name) for name in ("standard", "spark"))


@pytest.mark.parametrize("gap", [" ", "NA"])
def test_sql_knows_a_gap_that_first_appears_late_in_a_file(tmp_path, gap):
    fees = [f"{k}.25" if k < 2900 else gap for k in range(3000)]
    own = pd.DataFrame({"place": range(3000), "fee": fees})
    own.to_csv(path := tmp_path / "t.csv", index=False)
    rules = rankwise.explain(path, rank="place", top=0.5, min_coverage=0.05, min_leverage=0.01)
    assert "fee is missing" in rules.rules["rule"]
    for rule in rules.to_dict()["rules"]:
        for engine in ("duckdb", "sqlite"):
            n_rows = len(selected(engine, own, rule["sql"]))
            assert n_rows == rule["count_top"] + rule["count_bottom"]
