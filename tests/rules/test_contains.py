"""`make test-databases` also runs these cases on PostgreSQL, MySQL and Spark."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot

from rankwise import InputError
from rankwise.rules.conditions import Condition, Contains
from rankwise.rules.sql import where_clause
from tests.rules.word_cases import CASES, STORED, TABLE, WITH_LISTS, check_every_word


@pytest.mark.parametrize("table", [TABLE, WITH_LISTS], ids=["json", "lists"])
def test_only_whole_tags_and_words_are_selected(table):
    for condition, rows in CASES.items():
        assert np.flatnonzero(condition.select(table)).tolist() == rows, condition


@pytest.mark.parametrize(
    ("dialect", "table"), [("standard", WITH_LISTS), ("duckdb", WITH_LISTS), ("duckdb", TABLE)]
)
def test_duckdb_selects_the_counted_rows(dialect, table):
    with duckdb.connect() as database:
        database.register("arrow", table.to_arrow())
        database.execute("CREATE TABLE t AS FROM arrow")
        check_every_word(dialect, lambda query: database.execute(query).fetchall())


def test_sqlite_selects_the_counted_rows():
    with closing(sqlite3.connect(":memory:")) as database:
        TABLE.to_pandas().to_sql("t", database, index=False)
        check_every_word("sqlite", lambda query: database.execute(query).fetchall())


def test_standard_sql_knows_the_usual_punctuation_on_sqlite_too():
    clause = where_clause([[Contains("x", "café", "words")]])
    with closing(sqlite3.connect(":memory:")) as database:
        for cell, meets in [("A (CAFÉ).", 1), ("caféine", 0)]:
            query = f"SELECT {clause} FROM (SELECT ? AS x)"
            assert database.execute(query, [cell]).fetchone() == (meets,)


@pytest.mark.parametrize(("dialect", "read"), [("sqlserver", "tsql"), ("bigquery", "bigquery")])
def test_the_sql_of_the_databases_that_we_cannot_run_is_well_formed(dialect, read):
    for condition in list(CASES)[::3]:
        query = f"SELECT 1 FROM t WHERE {where_clause([[condition]], STORED, dialect)}"
        tree = sqlglot.parse_one(query, read=read)
        assert condition.column in {one.name for one in tree.find_all(sqlglot.exp.Column)}


def test_the_state_keeps_how_cells_are_split():
    condition = Contains("genre", "Drama", ";")
    assert condition.to_dict() == {"column": "genre", "contains": "Drama"}
    assert Condition.from_state(json.loads(json.dumps(condition.to_state()))) == condition


@pytest.mark.parametrize("cells", [[None, None], [[], None], [float("nan")] * 2, [" ", ""]])
@pytest.mark.parametrize("split", ["list", ",", "words"])
def test_empty_cells_contain_nothing(cells, split):
    assert not Contains("x", "nan", split).select(pl.DataFrame({"x": cells})).any()


@pytest.mark.parametrize("cells", [["a, b"], [{"a": 1}]])
def test_cells_that_are_not_lists_are_refused_by_a_rule_on_lists(cells):
    with pytest.raises(InputError, match="'x' must hold"):
        Contains("x", "a", "list").select(pl.DataFrame({"x": cells}))
