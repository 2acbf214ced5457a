import json
import sqlite3
from datetime import date, datetime, timedelta, timezone
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.explanation.binning.tally import tally
from rankwise.rules.edges import quantile_edges
from tests.explanation import oracle

ANYTHING = {"min_coverage": 0, "min_leverage": 0}


def halves(values, **options):
    frame = pl.DataFrame({"x": values})
    return rankwise.explain(frame, top=0.5, columns=["x"], **options)


@pytest.mark.parametrize("seed", range(20))
def test_the_default_interval_is_the_best_on_the_grid(seed):
    rng = np.random.default_rng(seed)
    top = rng.normal(rng.uniform(-1, 1), rng.uniform(0.3, 2), 150).round(seed % 3)
    bottom = rng.normal(0, 1, 90).round(seed % 3)
    frame = pl.DataFrame({"x": np.r_[top, bottom]})
    rules = rankwise.explain(frame, top=150, bottom=90, **ANYTHING).rules
    levels, below = tally(np.r_[top, bottom], 150)
    marks = [-np.inf, *quantile_edges(levels, below.sum(axis=0), 33, 0.5), np.inf]
    leverages = [
        float(
            oracle.leverage(*(int(((low <= v) & (v < high)).sum()) for v in (top, bottom)), 150, 90)
        )
        for low, high in combinations(marks, 2)
    ]
    assert rules.filter(end="top")["leverage_top"].to_list() == [max(leverages)]
    assert rules.filter(end="bottom")["leverage_top"].to_list() == [min(leverages)]


def test_best_intervals_find_all_eleven_terms_of_a_sum():
    values = np.random.default_rng(0).standard_normal((20_000, 30))
    ex = rankwise.explain(pl.DataFrame(values), score=values[:, :11].sum(axis=1), max_length=1)
    top = [r["conditions"][0] for r in ex.to_dict()["rules"] if r["end"] == "top"]
    assert {c["column"] for c in top} == {f"column_{k}" for k in range(11)}
    assert all(c["high"] is None for c in top)


def test_a_value_that_most_rows_hold_gets_a_bin_of_its_own():
    gains = np.r_[np.arange(1, 401) * 7.5, np.zeros(1600)]
    rule = halves(gains, min_leverage=0.05).rules
    assert rule.filter(end="top")["count_top"].to_list() == [400]


@pytest.mark.parametrize("bins", [None, 6])
@pytest.mark.parametrize(
    "values",
    [
        np.linspace(2e-6, 1e-6, 60),
        1e9 + np.arange(60.0),
        2**62 + np.arange(60),
        2**63 + np.arange(60, dtype=np.uint64),
        np.r_[[np.inf] * 25, np.arange(10.0), [-np.inf] * 25],
        np.r_[[np.inf] * 30, [1.0] * 30],
        np.linspace(-128, 127, 60).astype(np.int8),
    ],
)
def test_printed_bounds_select_the_counted_rows(values, bins):
    ex = halves(values, bins=bins, **ANYTHING)
    rules = json.loads(json.dumps(ex.to_dict(), allow_nan=False))["rules"]
    rows = [{"x": value} for value in values.tolist()]
    assert len(rules) >= 2
    assert len({(r["end"], r["rule"]) for r in rules}) == len(rules)
    for rule in rules:
        (condition,) = rule["conditions"]
        counts = oracle.count(rows[:30], [condition]), oracle.count(rows[30:], [condition])
        assert counts == (rule["count_top"], rule["count_bottom"])
        assert all(str(v) in rule["rule"] for v in condition.values() if v is not None)


def test_a_narrow_float_keeps_the_digits_that_it_shows():
    values = np.array([0.7] * 5 + [0.1] * 5, np.float32)
    assert halves(values).rules["rule"].to_list() == ["x = 0.7", "x = 0.1"]


def test_few_values_a_constant_and_an_empty_column_leave_no_empty_bin():
    frame = pl.DataFrame({"three": [1, 2, 3] * 4, "constant": [5.5] * 12, "gone": [None] * 12})
    histograms = rankwise.explain(frame, top=6, bins=4).histograms
    assert histograms.rows() == [
        ("three", "1", 1 / 3, 1 / 3),
        ("three", "2", 1 / 3, 1 / 3),
        ("three", "3", 1 / 3, 1 / 3),
    ]


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int32, pl.Date, pl.Datetime, pl.Boolean])
@pytest.mark.parametrize("bins", [None, 3])
def test_an_empty_column_of_any_type_is_just_missing(dtype, bins):
    ex = halves(pl.Series([None] * 6, dtype=dtype), bins=bins)
    assert ex.histograms.rows() == [("x", "(missing)", 1, 1)]


def test_given_edges_are_never_moved_or_merged():
    histograms = halves([9, 8, 2, 1], bins={"x": [1.5, 3.25, 4, 100]}).histograms
    assert histograms.drop("column").rows() == [
        ("< 1.5", 0, 0.5),
        ("[1.5, 3.25)", 0, 0.5),
        ("[3.25, 4)", 0, 0),
        ("[4, 100)", 1, 0),
        (">= 100", 0, 0),
    ]


def test_a_count_of_bins_gives_round_edges_near_the_quantiles():
    values = np.random.default_rng(0).uniform(0, 1000, 4000)
    assert halves(values, bins=4).histograms["value"].to_list() == [
        "< 250",
        "[250, 500)",
        "[500, 750)",
        ">= 750",
    ]


def test_each_histogram_adds_up_to_its_end(wide):
    frame = wide.with_columns(gaps=pl.when(pl.col("column_0") > 0).then(pl.col("score") ** 2))
    totals = (
        rankwise.explain(frame, score="score").histograms.drop("value").group_by("column").sum()
    )
    assert totals.height == 31
    assert np.allclose(totals.select("coverage_top", "coverage_bottom"), 1)


@pytest.mark.parametrize("start", [date(2020, 1, 1), datetime(2020, 1, 1)])
def test_dates_get_round_bounds(start):
    days = [start + timedelta(days=3 * k + 2) for k in range(-50, 50)][::-1]
    zoned = datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    for bins in [None, {"x": ["2020-01-01"]}, {"x": [start]}, {"x": [zoned]}]:
        ex = halves(days, bins=bins)
        assert ex.rules["rule"].to_list() == ["x >= 2020-01-01", "x < 2020-01-01"]
        assert ex.to_dict()["rules"][0]["conditions"][0]["low"].startswith("2020-01-01")


def test_awkward_names_and_values_select_the_same_rows_in_sql():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "len (cm)": rng.normal(size=40),
            "a=False": rng.random(40) < 0.5,
            'DEATH? "x"': [["0<=X<200", "O'Brien", "é", None][k] for k in rng.integers(0, 4, 40)],
        }
    )
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE t ("len (cm)", "a=False", "DEATH? ""x""")')
    database.executemany("INSERT INTO t VALUES (?, ?, ?)", frame.rows())
    rules = rankwise.explain(frame, top=20, **ANYTHING).to_dict()["rules"]
    assert len(rules) > 20
    for rule in rules:
        query = f"SELECT SUM(rowid <= 20), SUM(rowid > 20) FROM t WHERE {rule['sql']}"
        assert database.execute(query).fetchone() == (rule["count_top"], rule["count_bottom"])
    database.close()
