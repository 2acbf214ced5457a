"""`make test-databases` also runs these cases on PostgreSQL and MariaDB."""

import sqlite3
from contextlib import closing

import duckdb
import polars as pl
import pytest
import sqlglot

from rankwise import InputError
from rankwise.rules.conditions import Equals, Pair, PartOneOf
from rankwise.rules.sql import DIALECTS, where_clause
from rankwise.rules.stored import StoredColumn, StoredColumns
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


@pytest.mark.parametrize("dialect", DIALECTS[1:])
def test_each_dialect_reads_back_with_the_same_columns(dialect):
    for rules in RULES:
        clause = where_clause(rules, STORED, dialect)
        tree = sqlglot.parse_one(clause, dialect=dialect.replace("sqlserver", "tsql"))
        names = {name for rule in rules for one in rule for name in one.columns}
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
