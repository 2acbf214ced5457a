"""Stored types and folders give the same values, whether they are read whole or streamed."""

import json
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError, cli, read_table
from rankwise.reading.opening import open_table

N = 40


@pytest.fixture(autouse=True)
def _in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def in_batches(data):
    return open_table(data, text=[], strict=[], scheduler=None, few_rows=10**6, whole_for=None)


def with_scores(**columns):
    return pa.table({"s": range(N), "x": [k // 10 for k in range(N)], **columns})


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.decimal128(38, 4), pa.decimal256(60, 0)])
@pytest.mark.parametrize("first", [2**60, 2**63 - 20, 10**30])
def test_wide_identifiers_are_exact(kind, first, request):
    table = with_scores(key=pa.array([Decimal(first + k) for k in range(N)], kind))
    pq.write_table(table, "t.parquet")
    sources = ["t.parquet", table, table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype)]
    if kind.precision <= 38:
        sources.append(duckdb.connect().from_arrow(table))
    for source in sources:
        assert list(map(int, read_table(source).frame["key"])) == list(range(first, first + N))
    request.getfixturevalue("always_stream")
    for source in (sources[0], sources[-1]):
        ex = rankwise.explain(source, score="s", id="key", top=2)
        assert [int(key) - first for key in ex.ends["id"]] == [39, 38, 1, 0]
        place = json.loads(json.dumps(ex.why(first + 7).to_dict()))["place"]
        assert (int(place["id"]), place["position"]) == (first + 7, 33)


def test_wide_groups_stay_apart_in_a_stream(always_stream):
    table = with_scores(g=pa.array([Decimal(2**63 - 1 + k // 20) for k in range(N)]))
    pq.write_table(table[:20], "1.parquet")
    pq.write_table(table[20:], "2.parquet")
    ours, held = (rankwise.explain(t, score="s", group="g", top=2) for t in ("*.parquet", table))
    assert ours.ends["group"].n_unique() == 2
    assert_frame_equal(ours.ends, held.ends)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 5]),
        pd.Index(["p", "q", "r"], name="key"),
        pd.Index([7, 3, 5], name="x"),
        pd.RangeIndex(5, 11, 2),
        pd.RangeIndex(5, 11, 2, name="key"),
        pd.CategoricalIndex([1, 1, 2], name="key"),
        pd.period_range("1969-12", periods=3, freq="M", name="month"),
        pd.date_range("2024-01-01", periods=3, tz="+05:30", name="day"),
        pd.MultiIndex.from_arrays([[1, 1, 2], list("aba"), [4, 5, 6]], names=["k", None, "m"]),
    ],
)
def test_what_pandas_stored_is_read_as_its_frame(index):
    columns = {
        "x": [1.5, None, 2],
        "code": pd.Categorical([10, None, 20]),
        "digits": pd.Categorical(["1", "2", "1"]),
        "n": pd.array([1, None, 3], "Int64"),
    }
    frame = pd.DataFrame(columns, index=index)
    frame.to_parquet("t.parquet")
    sources = ["t.parquet", pa.Table.from_pandas(frame)]
    if index.nlevels == 1:
        sources.append(dd.from_pandas(frame, npartitions=2, sort=False))
    for source in sources:
        for read in (read_table, in_batches):
            assert_frame_equal(read(source).frame, read_table(frame).frame)


def test_a_streamed_dask_frame_keeps_its_index_and_categories(always_stream):
    frame = with_scores().to_pandas().astype({"x": "category"}).rename_axis("key").rename(str)
    lazy = dd.from_pandas(frame, npartitions=3, sort=False)
    ours, held = (rankwise.explain(t, score="s", id="key", top=10) for t in (lazy, frame))
    assert ours.to_dict() == held.to_dict()
    assert_frame_equal(ours.ends, held.ends)


FAR = [datetime(9999, 12, 31), datetime(1, 1, 1)]
SPARK = {"use_deprecated_int96_timestamps": True, "store_schema": False}


@pytest.mark.parametrize(
    ("cells", "kind", "options", "values"),
    [
        ([0, None], pa.timestamp("us", "+05:30"), {}, [datetime(1970, 1, 1, 5, 30), None]),
        ([0, None], pa.timestamp("s", "-03:30"), {}, [datetime(1969, 12, 31, 20, 30), None]),
        (FAR, pa.timestamp("us"), SPARK, FAR),
        ([2**31 - 1, 0], pa.date32(), {}, [None, date(1970, 1, 1)]),
        ([1 - 2**63, 0], pa.timestamp("us", "Asia/Tokyo"), {}, [None, datetime(1970, 1, 1, 9)]),
        ([2**63 - 1, 0], pa.timestamp("ns"), {}, [None, datetime(1970, 1, 1)]),
        ([Decimal("-1.5"), None], pa.decimal256(76, 38), {}, [-1.5, None]),
        ([Decimal("-1.5"), None], pa.decimal256(50, 2), {"store_schema": False}, [-1.5, None]),
        ([Decimal("-1.5"), None], pa.decimal256(20, 2), {}, [-1.5, None]),
    ],
)
def test_rare_types_keep_their_values(cells, kind, options, values, capfd):
    others = {}
    if not options:
        others["span"] = pa.array([timedelta(seconds=3)] * N, pa.duration("s"))
        others["code"] = pa.array(["1"] * N).dictionary_encode()
    table = with_scores(a=pa.array([cell for cell in cells for _ in range(N // 2)], kind), **others)
    pq.write_table(table, "t.parquet", **options)
    for read in (read_table("t.parquet"), in_batches("t.parquet"), read_table(table)):
        assert read.frame["a"].gather([0, -1]).to_list() == values
        assert read.frame.row(0)[3:] == (3.0, "1")[: len(others)]
    assert "<html" in rankwise.explain("t.parquet", score="s", top=15).to_html()
    assert "panic" not in capfd.readouterr().err


@pytest.mark.parametrize("kind", [pa.timestamp("us", "+05:30"), pa.decimal256(50, 0)])
def test_a_type_that_polars_refuses_needs_pyarrow_even_inside_a_list(kind, monkeypatch, capfd):
    for cells in (pa.array([1], kind), pa.array([[1]], pa.list_(kind))):
        pq.write_table(pa.table({"a": cells, "b": [7]}), "t.parquet")
        assert read_table("t.parquet").frame["b"].to_list() == [7]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"'a',? needs pyarrow\. Run `pip install pyarrow`, or"):
        read_table("t.parquet")
    assert "panic" not in capfd.readouterr().err


def test_an_unknown_zone_is_named(capfd):
    pq.write_table(pa.table({"a": pa.array([0], pa.timestamp("us", "Mars/Base"))}), "t.parquet")
    with pytest.raises(InputError, match="'a' has the unknown time zone 'Mars/Base'"):
        read_table("t.parquet")
    assert "panic" not in capfd.readouterr().err


@pytest.fixture
def spark_table():
    frames = []
    for k, (year, folder, town) in enumerate(
        [(9, "S%2FN", "S/N"), (10, "__HIVE_DEFAULT_PARTITION__", None), (10, "x", "x")]
    ):
        (place := Path(f"out/year={year}/town={folder}")).mkdir(parents=True)
        part = pl.DataFrame({"s": range(20 * k, 20 * k + 20)})
        part.write_parquet(place / "part-00000-c000.snappy.parquet")
        (place / ".part-00000-c000.snappy.parquet.crc").write_bytes(b"crc\0")
        frames.append(part.with_columns(year=pl.lit(year, pl.Int64), town=pl.lit(town, pl.String)))
    Path("out/_SUCCESS").touch()
    Path("out/_temporary").mkdir()
    part.write_parquet("out/_temporary/part-1.parquet")
    return pl.concat(frames)


def test_a_folder_of_parts_is_one_table(spark_table, always_stream, capsys):
    assert_frame_equal(read_table("out").frame, spark_table)
    held = rankwise.explain(spark_table, score="s", top=15)
    for source in ("out", "out/year=*/*/*", "out/*"):
        assert rankwise.explain(source, score="s", top=15).to_dict() == held.to_dict()
    assert cli.run(["explain", "out/", "--score", "s", "--top", "15", "--save", "saved"]) == 0
    capsys.readouterr()
    assert cli.run(["apply", "saved", "out"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 61


@pytest.mark.parametrize(
    ("stray", "message"), [("_delta_log/0.json", "Delta Lake"), ("a.csv", r"a\.csv is not Parquet")]
)
def test_a_folder_that_is_not_only_parts_is_refused(spark_table, stray, message):
    Path("out", stray).parent.mkdir(exist_ok=True)
    Path("out", stray).write_text("{}")
    with pytest.raises(InputError, match=message):
        read_table("out")
