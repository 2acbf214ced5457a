"""The oracle of every stream is the same table, held in memory."""

import gc
import os
import pickle
import re
import shutil
import tempfile

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError
from rankwise.explanation.ends.streaming import passes
from rankwise.explanation.inputs import settings as limits
from rankwise.reading import opening

SCORES = st.sampled_from([None, np.nan, -np.inf, -1.5, -0.0, 0.0, 1.0, 2.0, 3.0, 7.5, np.inf])
ON_CUTS = ("rows-unranked", "ties-", "group", "band-", "top-stops")
SIZES = st.sampled_from([None, 1, 2, 5, 0.1, 0.3, 0.5])


def outcome(data, **options):
    try:
        ex = rankwise.explain(data, **options)
    except InputError as error:
        return str(error)
    on_cuts = [note for note in ex.notes if note.code.startswith(ON_CUTS)]
    return ex.ends.rows(), ex.rules.rows(), ex.n_rows, on_cuts


@settings(max_examples=70, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(SCORES, st.sampled_from(["a", "b", "c", None])), max_size=40),
    starts=st.lists(st.integers(0, 40), max_size=5).map(sorted),
    by=st.sampled_from([{"score": "s"}, {"rank": "s"}, {}]),
    group=st.sampled_from([None, "g"]),
    top=SIZES,
    bottom=SIZES | st.sampled_from(["rest", (2, 2), (3, 7), (6, 9), (8, 20)]),
)
@example(  # Only the row with no score shows that `g` is an identifier.
    rows=[(None, "a"), (-np.inf, "b"), (-1.5, "c")],
    starts=[],
    by={"score": "s"},
    group=None,
    top=1,
    bottom=None,
)
@example(  # A group with no ranked row has no number.
    rows=[(None, "a"), (-np.inf, "b"), (-1.5, "b")],
    starts=[],
    by={"score": "s"},
    group="g",
    top=None,
    bottom=None,
)
@example(  # The gaps of `g` mark the top, and its one value is too rare for a set to name.
    rows=[(None, None), (None, "a")], starts=[], by={}, group=None, top=1, bottom=None
)
def test_cuts_are_exact_wherever_the_parts_begin(
    always_stream, split, tmp_path_factory, rows, starts, by, group, top, bottom
):
    frame = pl.DataFrame(rows, {"s": pl.Float64, "g": pl.String}, orient="row")
    frame = frame.with_columns(x=pl.int_range(pl.len()) % 3)
    files = split(frame, tmp_path_factory.mktemp("parts"), starts)
    options = by | {"group": group, "top": top, "bottom": bottom}
    assert outcome(files, **options) == outcome(frame, **options)


@pytest.fixture(scope="module")
def table(customers):
    return customers(3_000)


@pytest.fixture(params=["parquet", "csv", "ndjson", "list", "lazy", "duckdb", "dask"])
def streamed(request, table, split, tmp_path, always_stream):
    match request.param:
        case "list":
            split(table, tmp_path, [1_000])
            return sorted(tmp_path.iterdir())
        case "lazy":
            return table.lazy()
        case "duckdb":
            return duckdb.connect().from_arrow(table.to_arrow())
        case "dask":
            return dd.from_pandas(table.to_pandas(use_pyarrow_extension_array=True), npartitions=11)
    return split(
        table, tmp_path, [0, 700, 701, 2_000] if request.param != "ndjson" else [700], request.param
    )


@pytest.mark.parametrize(
    "options",
    [
        {"score": "risk"},
        {"rank": "risk", "id": "name", "group": "region", "target": "left", "bins": 4},
    ],
)
def test_every_source_tells_the_same_story(table, streamed, options, cut_of):
    ours, held = rankwise.explain(streamed, **options), rankwise.explain(table, **options)
    assert cut_of(ours).streamed is not None
    assert len(held.summary) > 1
    assert ours.to_dict() == held.to_dict()
    assert_frame_equal(ours.ends, held.ends)
    assert_frame_equal(ours.histograms, held.histograms)
    pages = [re.sub(r"Made from <b.*?</b>", "", one.to_html()) for one in (ours, held)]
    assert pages[0] == pages[1]


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MIDDLE", 2_000)
    monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)


@pytest.fixture(scope="module")
def long(customers):
    return customers(20_000).with_columns(pl.when(pl.col("index") % 50 > 0).then("risk"))


def test_only_the_ends_and_a_sample_are_kept(long, small_sample, cut_of):
    ours, held = (rankwise.explain(t, score="risk", target="left") for t in (long.lazy(), long))
    assert cut_of(ours).table.ranking.values.count() == ours.n_top + ours.n_bottom + 2_000
    assert cut_of(ours).table.frame.height < ours.n_top + ours.n_bottom + 2_800
    assert_frame_equal(ours.rules, held.rules)
    assert ours.auc == held.auc
    assert any("'name', 'index'" in note or "'name' and 'index'" in note for note in ours.notes)
    assert any("estimated" in note for note in ours.notes)
    truth = ours.apply(long.drop_nulls("risk")).mean().row(0)
    assert ours.summary["share_all"].to_list() == pytest.approx(truth, abs=0.025)
    assert ours.summary["rule"][0].startswith("plan = pro")


def test_the_sample_follows_the_seed_and_not_the_parts(long, small_sample, split, tmp_path):
    files = split(long, tmp_path, [5, 9_000])
    lazy, parts, reseeded = (
        rankwise.explain(data, score="risk", random_state=seed).summary
        for data, seed in [(long.lazy(), 0), (files, 0), (files, 1)]
    )
    assert_frame_equal(lazy, parts)
    assert not parts.equals(reseeded)


@pytest.mark.parametrize("options", [{}, {"id": "name", "group": "region"}])
def test_why_finds_any_row_and_its_place(long, small_sample, options):
    ours, held = (rankwise.explain(t, score="risk", **options) for t in (long.lazy(), long))
    ids = long["name"] if options else long["index"]
    for wanted in [held.ends["id"][3], held.ends["id"][-3], *ids[:6]]:
        assert ours.why(wanted).place == held.why(wanted).place
        meets = ours.apply(long.filter(ids == wanted)).row(0, named=True)
        assert [r["rule"] for r in ours.why(wanted).met] == [r for r in meets if meets[r]]
    with pytest.raises(InputError, match=r"(?i)no row"):
        ours.why(-1)


def test_the_source_is_not_needed_again(long, small_sample, split, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    ex = rankwise.explain(split(long, folder, [9_000]), score="risk")
    shutil.rmtree(folder)
    rankwise.save(ex, tmp_path / "saved", rows=True)
    assert rankwise.load(tmp_path / "saved").to_html() == ex.to_html()
    assert ex.why(ex.ends["id"][-1]).place.end == "bottom"
    with pytest.raises(InputError, match="no such file"):
        ex.why(0)


@pytest.mark.parametrize(
    "options", [{"score": np.arange(3_000)}, {"score": "risk", "top": "auto"}, {"target": "left"}]
)
def test_options_that_need_every_row_get_them(table, small_sample, options):
    options |= {"columns": ["plan", "age"]}
    ours, held = (rankwise.explain(t, **options) for t in (table.lazy(), table))
    assert ours.to_dict() == held.to_dict()


def test_they_are_refused_if_the_files_cannot_fit(table, split, tmp_path, monkeypatch):
    sysconf = os.sysconf  # The machine has one page of memory.
    monkeypatch.setattr(os, "sysconf", lambda name: 1 if name == "SC_PHYS_PAGES" else sysconf(name))
    files = split(table, tmp_path, [1_000])
    with pytest.raises(InputError, match="Ranking by a model needs every row in memory"):
        rankwise.explain(files, target="left")
    assert rankwise.explain(files, score="risk").n_rows == 3_000


@pytest.mark.parametrize("engine", ["polars", "dask"])
def test_a_query_that_differs_from_run_to_run_is_run_once(
    long, small_sample, engine, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if engine == "polars":
        query = long.lazy().sort(pl.col("index").shuffle())
    else:
        query = dd.from_pandas(long.drop("since").to_pandas(), 3).map_partitions(
            lambda p: p.sample(frac=1)
        )
        long = long.drop("since")
    ex = rankwise.explain(query, score="risk")
    assert ex.rules["count_top"].equals(rankwise.explain(long, score="risk").rules["count_top"])
    assert [ex.why(row) for row in range(4)] == [ex.why(row) for row in range(4)]
    assert len(list(tmp_path.glob("rankwise-*"))) == (engine == "polars")
    del ex
    gc.collect()
    assert list(tmp_path.glob("rankwise-*")) == []


def test_files_that_change_between_passes_are_named(
    table, split, tmp_path, always_stream, monkeypatch
):
    files, find_bounds = split(table, tmp_path, [1_000]), passes.find_bounds

    def then_overwrite(*given):
        bounds = find_bounds(*given)
        split(table.with_columns(pl.col("risk") + 5), tmp_path, [1_000])
        return bounds

    monkeypatch.setattr(passes, "find_bounds", then_overwrite)
    with pytest.raises(InputError, match="changed between two readings"):
        rankwise.explain(files, score="risk")


def test_a_result_outlives_its_connection_and_can_be_pickled(long, small_sample, split, tmp_path):
    with duckdb.connect() as connection:
        ex = rankwise.explain(connection.from_arrow(long.to_arrow()), score="risk")
    copy = pickle.loads(pickle.dumps(ex))
    assert copy.to_dict() == ex.to_dict()
    for result, message in [(ex, "cannot be read"), (copy, "as a record")]:
        with pytest.raises(InputError, match=message):
            result.why(0)
    ex = rankwise.explain(split(long, tmp_path, [9_000]), score="risk")
    assert pickle.loads(pickle.dumps(ex)).why(0) == ex.why(0)


def test_dask_may_not_fuse_the_files_of_a_pass(table, split, tmp_path, always_stream):
    table = table.drop("since")
    split(table, tmp_path, range(100, 3_000, 300))
    options = {"score": "risk", "group": "region", "target": "left", "columns": ["plan"]}
    ours = rankwise.explain(dd.read_parquet(tmp_path), **options)
    assert ours.to_dict() == rankwise.explain(table, **options).to_dict()


@pytest.mark.parametrize(
    "dtype", [pl.Duration("ms"), pl.Int128, pl.Decimal(9, 2), pl.Float16, pl.Float32, pl.String]
)
def test_scores_groups_and_ids_are_typed_as_in_memory(long, small_sample, dtype):
    odd = long.with_columns(
        pl.col("risk", "age").cast(dtype), key=pl.col("index").cast(pl.Decimal(9, 2)), none=None
    )
    for group in ("age", "none"):
        options = {"score": "risk", "group": group, "id": "key", "columns": ["plan", "spend"]}
        ours, held = (rankwise.explain(t, **options) for t in (odd.lazy(), odd))
        assert_frame_equal(ours.ends, held.ends)
        assert ours.why(7).place == held.why(7).place


def test_a_failing_query_is_an_input_error(always_stream):
    relation = duckdb.connect().sql("select range s, ('x' || range)::int x from range(9)")
    with pytest.raises(InputError, match=r"cannot be read.*convert"):
        rankwise.explain(relation, score="s")


def test_an_interval_of_duckdb_is_named():
    relation = duckdb.connect().sql("select range s, to_days(range::int) gap from range(9)")
    with pytest.raises(InputError, match="intervals in 'gap'"):
        rankwise.explain(relation, score="s")


def test_a_bad_score_is_named_by_its_row_in_the_table(table, split, tmp_path, always_stream):
    spoiled = table.with_columns(table["risk"].cast(pl.String).scatter(2_499, "high"))
    with pytest.raises(InputError, match="'high' in row 2,500"):
        rankwise.explain(split(spoiled, tmp_path, [1_000, 2_000]), score="risk")


def test_text_in_a_frame_is_typed_as_in_memory(table, always_stream):
    odd = table.with_columns(
        pl.col("age", "since").cast(pl.String),
        pl.col("spend").cast(pl.Float32),
        code=(pl.col("age") + pl.col("risk")).cast(pl.String).cast(pl.Categorical),
        blank=pl.lit(" "),
        tags=pl.concat_list("age"),
        seen=pl.col("since").cast(pl.Datetime("ms", "Asia/Tokyo")),
    ).rename({"paper": "*"})
    ours, held = (rankwise.explain(t, score="risk") for t in (odd.lazy(), odd))
    notes = [{note for note in ex.notes if note.code != "sql-inexact"} for ex in (ours, held)]
    assert notes[0] == notes[1]
    # A stream has not seen every spelling of a number in text, so it cannot vouch for that SQL.
    inexact = [[n.columns for n in ex.notes if n.code == "sql-inexact"] for ex in (ours, held)]
    assert inexact == [[("age", "seen")], [("seen",)]]
    assert_frame_equal(ours.rules, held.rules)
    assert_frame_equal(ours.histograms, held.histograms)
