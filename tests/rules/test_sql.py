"""`make test-databases` also runs these cases on PostgreSQL, MySQL and Spark."""

import csv
import json
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pytest
import sqlglot

from rankwise import InputError
from rankwise.rules.conditions import Equals, Interval, Pair, PartOneOf
from rankwise.rules.sql import DIALECTS, where_clause
from rankwise.rules.stored_columns import StoredColumn, StoredColumns
from tests.rules import messy_files
from tests.rules.sql_cases import RULES, STORED, STORED_TABLE, check_every_rule


@pytest.mark.parametrize("dialect", ["standard", "duckdb"])
def test_duckdb_selects_the_counted_rows(dialect):
    with duckdb.connect() as database:
        database.register("arrow", STORED_TABLE.to_arrow())
        database.execute("CREATE TABLE t AS FROM arrow")
        check_every_rule(dialect, lambda query: database.execute(query).fetchall())


@pytest.mark.parametrize("time_format", ["%F %T%.f", "%FT%T%.6f"])
def test_sqlite_selects_the_counted_rows_however_times_are_written(time_format):
    table = STORED_TABLE.with_columns(
        pl.col("day", "time").cast(pl.Datetime).dt.strftime(time_format),
        pl.col("price").cast(pl.Float64),
    )
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_pandas().astype({"flag": "boolean"}).to_sql("t", database, index=False)
        check_every_rule("sqlite", lambda query: database.execute(query).fetchall())


def import_as_text(path, database):
    """As `.import --csv` does in SQLite's shell."""
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    database.execute(f"CREATE TABLE t ({', '.join(f'[{name}] TEXT' for name in header)})")
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(header))})", rows)


def import_with_pandas(path, database):
    pd.read_csv(path).to_sql("t", database, index=False)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("load", [import_as_text, import_with_pandas])
def test_sqlite_selects_the_counted_rows_of_a_messy_file(tmp_path, load, seed):
    path = messy_files.write(tmp_path, seed)
    with closing(sqlite3.connect(":memory:")) as database:
        load(path, database)
        messy_files.check(path, "sqlite", lambda query: database.execute(query).fetchall())


@pytest.mark.parametrize(("dialect", "seed"), [("standard", 0), ("duckdb", 1)])
def test_duckdb_selects_the_counted_rows_of_a_messy_file(tmp_path, dialect, seed):
    path = messy_files.write(tmp_path, seed)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE t AS FROM read_csv(?)", [str(path)])
        messy_files.check(path, dialect, lambda query: database.execute(query).fetchall())


def test_dates_and_remarks_are_read_without_listing_a_cell(tmp_path):
    _, stored = messy_files.read(messy_files.write(tmp_path, seed=0))
    assert stored.without_cells() == stored
    assert "Anna" not in json.dumps(stored.to_state())
    assert StoredColumns.from_state(json.loads(json.dumps(stored.to_state()))) == stored


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_that_needed_a_cell_says_that_it_is_inexact_without_it(dialect):
    spellings = (("601-610", "601"), ("NA", None))
    stored = StoredColumns(rank=StoredColumn("rank", "integer", spellings=spellings))
    shared = StoredColumns.from_state(stored.without_cells().to_state())
    whole, bare = (
        where_clause([[Interval("rank", 5, None)]], s, dialect) for s in (stored, shared)
    )
    assert ("601" in whole, "/* inexact" in whole) == (True, False)
    assert ("601" in bare, "/* inexact" in bare, "'NA'" in bare) == (False, True, True)


def test_sql_server_keeps_every_digit_of_a_float():
    stored = StoredColumns(fee=StoredColumn("fee", "number", spellings=(("NA", None),)))
    clause = where_clause([[Interval("fee", 0.1234567, None)]], stored, "sqlserver")
    assert "CONVERT(NVARCHAR(MAX), [fee], 3)" in clause
    assert clause.endswith("ELSE CAST([fee] AS FLOAT) END >= 0.1234567")


@pytest.mark.parametrize("dialect", DIALECTS[1:])
def test_each_dialect_reads_back_with_the_same_columns(dialect):
    for rules in RULES:
        clause = where_clause(rules, STORED, dialect)
        tree = sqlglot.parse_one(clause, dialect=dialect.replace("sqlserver", "tsql"))
        names = {name for rule in rules for one in rule for name in one.columns}
        if dialect == "spark" and "IDENTIFIER(" in clause:
            assert "${" not in clause
            continue
        assert {column.name for column in tree.find_all(sqlglot.exp.Column)} == names, clause


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("postgres", r""""my plan" = 'a\''b'"""),
        ("mysql", r"HEX(CAST(`my plan` AS CHAR)) = HEX('a\\''b')"),
        ("bigquery", r"`my plan` = 'a\\\'b'"),
        ("spark", r"`my plan` = 'a\\\'b'"),
        (
            "sqlserver",
            r"CAST(CAST([my plan] AS NVARCHAR(MAX)) AS VARBINARY(MAX)) = "
            r"CAST(N'a\''b' AS VARBINARY(MAX))",
        ),
    ],
)
def test_names_and_text_are_quoted_for_the_database(dialect, expected):
    assert where_clause([[Equals("my plan", "a\\'b")]], dialect=dialect) == expected


def test_sql_server_gets_no_boolean_and_no_weekday_that_depends_on_settings():
    rule = [Equals("flag", True), PartOneOf("day", ("Sun",), False, "weekday")]
    clause = where_clause([rule], dialect="sqlserver")
    assert clause.startswith("[flag] = 1 AND (DATEDIFF(DAY, ")
    assert clause.endswith("% 7 + 1) = 7")


def test_a_pair_of_float32_columns_is_computed_from_their_digits():
    table = pl.DataFrame({"a": [0.7, 0.6], "b": [0.2, 0.2]}).cast(pl.Float32)
    pair = Pair("a", 0.7 - 0.2, None, "-", "b")
    stored = StoredColumns({name: StoredColumn(name, is_float32=True) for name in "ab"})
    found = duckdb.from_arrow(table.to_arrow()).filter(where_clause([[pair]], stored, "duckdb"))
    assert len(found) == pair.select(table).sum() == 1


def test_an_unknown_dialect_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"oracle.*sqlserver"):
        where_clause([], dialect="oracle")
