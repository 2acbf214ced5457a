"""Run the SQL on database servers and Spark. `make test-databases` installs and runs it all."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import polars as pl
import psycopg
import pymysql
import pytest
from pyspark.sql import SparkSession

from tests.rules import messy_files, word_cases
from tests.rules.sql_cases import STORED_TABLE, check_every_rule

AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}  # The servers refuse to run as root.
TYPES = {
    pl.String: "VARCHAR(200)",
    pl.List: "TEXT[]",
    pl.Int64: "INTEGER",
    pl.Boolean: "BOOLEAN",
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "FLOAT(24)",
    pl.Decimal: "DECIMAL(9, 2)",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP(6) NULL",
}


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as path:
        if AS_USER:
            shutil.chown(path, **AS_USER)
        yield path


@contextmanager
def serving(folder, create, start, connect):
    subprocess.run(create, check=True, cwd=folder, **AS_USER)
    with subprocess.Popen(start, cwd=folder, **AS_USER) as server:
        try:
            with closing(once_ready(server, connect)) as connection:
                yield connection.cursor()
        finally:
            server.terminate()


def once_ready(server, connect):
    for _ in range(300):
        assert server.poll() is None, "the server stopped"
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError):
            time.sleep(0.2)
    return connect()


def load_and_check(cursor, table, dialect, quote, check=check_every_rule):
    columns = [
        f"{quote}{name.replace(quote, quote * 2)}{quote} {TYPES[dtype.base_type()]}"
        for name, dtype in table.schema.items()
    ]
    cursor.execute(f"CREATE TABLE t ({', '.join(columns)})")
    cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * table.width)})", table.rows())

    def select(query):
        cursor.execute(query)
        return cursor.fetchall()

    check(dialect, select)
    cursor.execute("DROP TABLE t")


@pytest.mark.parametrize("dialect", ["postgres", "standard"])
def test_postgresql_selects_the_counted_rows(folder, dialect):
    create = ["initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
    start = ["postgres", "-D", "data", "-k", folder, "-c", "listen_addresses="]

    def connect():
        return psycopg.connect(host=folder, user="test", dbname="postgres")

    with serving(folder, create, start, connect) as cursor:
        load_and_check(cursor, STORED_TABLE, dialect, '"')
        load_and_check(cursor, word_cases.WITH_LISTS, dialect, '"', word_cases.check_every_word)


@pytest.mark.parametrize(
    ("server", "create"),
    [
        ("mysqld", ["mysqld", "--no-defaults", "--initialize-insecure"]),
        (
            "mariadbd",
            ["mariadb-install-db", "--no-defaults", "--auth-root-authentication-method=normal"],
        ),
    ],
)
def test_mysql_and_mariadb_select_the_counted_rows(folder, server, create):
    if server == "mariadbd" and not shutil.which(server):
        pytest.skip("found no mariadbd: install the package mariadb-server")
    data, socket = f"--datadir={folder}/data", f"{folder}/socket"
    start = [server, "--no-defaults", data, "--skip-networking", f"--socket={socket}"]
    start.append("--loose-mysqlx=OFF")

    def connect():
        if not Path(socket).exists():  # PyMySQL leaves its own socket open if it cannot connect.
            raise pymysql.OperationalError
        return pymysql.connect(unix_socket=socket, user="root")

    with serving(folder, [*create, data], start, connect) as cursor:
        cursor.execute("CREATE DATABASE shop CHARACTER SET utf8mb4")
        cursor.execute("USE shop")
        load_and_check(cursor, STORED_TABLE.fill_nan(None), "mysql", "`")  # They hold no NaN.
        load_and_check(cursor, word_cases.TABLE, "mysql", "`", word_cases.check_every_word)


@pytest.fixture(scope="module")
def spark_session(tmp_path_factory):
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.session.timeZone": "America/New_York",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture(params=["true", "false"], ids=["ansi", "legacy"])
def spark(request, spark_session):
    spark_session.conf.set("spark.sql.ansi.enabled", request.param)
    spark_session.conf.unset("spark.sql.timestampType")
    return spark_session


def test_spark_selects_the_counted_rows_of_a_parquet_file(spark, tmp_path):
    STORED_TABLE.write_parquet(path := tmp_path / "t.parquet")
    spark.read.parquet(str(path)).createOrReplaceTempView("t")
    check_every_rule("spark", lambda query: spark.sql(query).collect())


def test_spark_selects_the_rows_with_a_tag_or_a_word(spark, tmp_path):
    word_cases.WITH_LISTS.write_parquet(path := tmp_path / "t.parquet")
    spark.read.parquet(str(path)).createOrReplaceTempView("t")
    word_cases.check_every_word("spark", lambda query: spark.sql(query).collect())


@pytest.mark.parametrize("way", ["text", "inferred", "inferred-without-zone", "pandas"])
def test_spark_selects_the_counted_rows_of_a_messy_file(spark, tmp_path, way):
    path = messy_files.write(tmp_path, seed=0)
    if way == "inferred-without-zone":
        spark.conf.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
    if way == "pandas":  # It stores integers with gaps as DOUBLE.
        pd.read_csv(path).to_parquet(parquet := tmp_path / "t.parquet")
        table = spark.read.parquet(str(parquet))
    else:
        table = spark.read.csv(str(path), header=True, inferSchema=way != "text")
    table.createOrReplaceTempView("t")
    # Spark moves a time in the skipped hour as it infers the type, and no query can undo that.
    moved = ["skipped_hour"] if way == "inferred" else []
    messy_files.check(path, "spark", lambda query: spark.sql(query).collect(), moved)
