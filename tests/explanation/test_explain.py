import math
import re
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise
from rankwise import InputError


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    score = np.linspace(1, -1, 120)
    return pl.DataFrame(
        {
            "name": [f"p{k}" for k in range(120)],
            "city": np.where(score + rng.normal(0, 0.5, 120) > 0, "Oslo", "Rome"),
            "member": score + rng.normal(0, 0.8, 120) > 0,
            "code": rng.integers(1, 4, 120),
            "price": rng.choice(100_000, 120, replace=False),
            "joined": [date(2020 + int(s > 0), 1 + k % 12, 1 + k % 5) for k, s in enumerate(score)],
            "weight": [None if k % 7 == 0 else 70 + 9 * s for k, s in enumerate(score)],
            "score": score,
        }
    )


def attributes(ex):
    return ex.histograms["column"].unique(maintain_order=True).to_list()


@pytest.mark.parametrize(
    "kind", ["pandas", "arrow", "batch", "lazy", "csv", "pandas csv", "parquet"]
)
def test_every_source_gives_the_same_rules(people, kind, tmp_path):
    people.write_csv(tmp_path / "t.csv")
    people.write_parquet(tmp_path / "t.parquet")
    source = {
        "pandas": people.to_pandas(),
        "arrow": people.to_arrow(),
        "batch": people.to_arrow().to_batches()[0],
        "pandas csv": pd.read_csv(tmp_path / "t.csv"),
        "lazy": people.lazy(),
        "csv": tmp_path / "t.csv",
        "parquet": str(tmp_path / "t.parquet"),
    }[kind]
    expected = rankwise.explain(people, score="score").rules
    assert expected.height > 20
    assert rankwise.explain(source, score="score").rules.equals(expected)


def test_the_frame_and_the_dict_tell_the_same(people):
    ex = rankwise.explain(people, score="score", top=20, bottom=50)
    plain = ex.to_dict()
    assert set(plain) == {
        *("format_version", "n_rows", "n_top", "n_bottom", "complete", "notes"),
        *("auc", "summary", "together", "portraits", "rules", "note_records"),
        *("differences", "drivers", "gains", "audit"),
    }
    for row, rule in zip(ex.rules.to_dicts(), plain["rules"], strict=True):
        assert row.pop("length") == len(rule["conditions"]) == row["rule"].count(" and ") + 1
        assert row.items() <= rule.items()
        a, b = row["count_top"], row["count_bottom"]
        assert (row["coverage_top"], row["coverage_bottom"]) == (a / 20, b / 50)
        assert row["leverage_top"] == pytest.approx(a / 70 - (a + b) / 70 * 20 / 70)
        assert row["leverage_bottom"] == -row["leverage_top"]
    values = {c["column"]: c.get("value") for r in plain["rules"] for c in r["conditions"]}
    assert (type(values["member"]), type(values["city"])) == (bool, str)


def information(a, b, n_own, n_other):
    def entropy(x, y):
        return -sum(k * math.log(k / (x + y)) for k in (x, y) if k)

    return -entropy(a, b) - entropy(n_own - a, n_other - b)


@pytest.mark.parametrize(
    ("measure", "formula"),
    [
        ("leverage", lambda a, b, n_own, n_other: a * n_other - b * n_own),
        ("purity", lambda a, b, *_: a / (a + b)),
        ("laplace", lambda a, b, *_: (a + 1) / (a + b + 2)),
        ("entropy", information),
    ],
)
def test_a_measure_orders_the_same_rules(wide, measure, formula):
    given = {"score": "score", "top": 100, "bottom": 151, "max_length": 2}
    rules = rankwise.explain(wide, measure=measure, **given).rules
    by_leverage = rankwise.explain(wide, **given).rules
    strength = [
        formula(a, b, 100, 151) if end == "top" else formula(b, a, 151, 100)
        for end, a, b in rules.select("end", "count_top", "count_bottom").rows()
    ]
    assert np.diff(strength).max() < 1e-9
    assert rules.sort("end", "rule").equals(by_leverage.sort("end", "rule"))
    assert rules.equals(by_leverage) == (measure == "leverage")


def test_identifiers_are_skipped_but_prices_and_floats_are_not(people):
    more = people.with_columns(
        customerId=pl.col("price") * 3, line=pl.int_range(120), last_rank=pl.int_range(120)
    )
    ex = rankwise.explain(more, score="score")
    assert attributes(ex) == ["city", "member", "code", "price", "joined", "weight", "last_rank"]
    assert "identifiers: 'name', 'customerId', 'line'" in ex.notes[0]


def test_columns_exclude_and_categorical_choose_the_attributes(people):
    def explain(**options):
        return rankwise.explain(people, score="SCORE ", min_leverage=0, **options)

    assert attributes(explain(columns=["name", "Code"])) == ["name", "code"]
    assert attributes(explain(columns=["city", "code"], exclude="code")) == ["city"]
    assert "code = 2" in explain(categorical="code").rules["rule"]
    assert "code = 2" not in explain().rules["rule"]


def test_a_column_of_lists_is_skipped_with_a_note(people):
    ex = rankwise.explain(people.with_columns(tags=pl.concat_list("code")), score="score")
    assert "tags" not in attributes(ex)
    assert "'tags'" in ex.notes[1]


def test_telco_has_an_identifier_and_a_number_with_blanks(data):
    ex = rankwise.explain(data / "tables/telco_churn.csv", score="MonthlyCharges")
    assert "identifiers: 'customerID'" in " ".join(ex.notes)
    assert ex.rules["rule"].str.starts_with("TotalCharges >=").any()


@pytest.mark.parametrize(
    "options", [{"min_leverage": 0.24}, {"min_coverage": 1, "min_leverage": 0.245}]
)
def test_no_rule_is_no_error_and_the_note_names_thresholds_that_admit_one(people, options):
    given = {"score": "score", "top": 60, "columns": ["city", "member", "code"]}
    ex = rankwise.explain(people, **given, **options)
    assert ex.rules.is_empty()
    assert ex.rules.schema == rankwise.explain(people, **given).rules.schema
    assert "No rule" not in str(ex)  # It would stand under the summary's rules.
    assert "Nearest misses" in str(rankwise.explain(people, **given, **options, alpha=1e-30))
    advice = {k: float(v) for k, v in re.findall(r"`(\w+)=([\d.]+)`", ex.notes[0])}
    assert advice.keys() == options.keys()
    admitted = rankwise.explain(people, **given, **advice).rules.filter(end="top")
    assert f"The nearest miss is {admitted['rule'][0]} (" in ex.notes[0]


def test_a_leverage_past_the_cap_gets_a_note(people):
    ex = rankwise.explain(people, score="score", top=5, bottom=95, min_leverage=0.08)
    assert any(note.code == "leverage-unreachable" and "0.0475" in note for note in ex.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "scroe"}, "'score'"),
        ({"score": "city"}, "'city'"),
        ({"score": [1, 2]}, "120 rows"),
        ({"score": "score", "rank": "code"}, "not both"),
        ({"min_coverage": 20}, "`min_coverage=0.2`"),
        ({"min_coverage": math.nan}, "out of range"),
        ({"min_leverage": 0.3}, "0 to 0.25"),
        ({"top": 0}, "`top=0`"),
        ({"top": True}, "`top=True`"),
        ({"bottom": 2.5}, "`bottom=2.5`"),
        ({"alpha": 5}, "`alpha=5`"),
        ({"random_state": -1}, "`random_state=-1`"),
        ({"positive": 1}, "name that column in `target`"),
        ({"score": "score", "model": "svm"}, "`model` or `score`, not both"),
        ({"target": "membr"}, "'member'"),
        ({"max_length": 0}, "`max_length=0`"),
        ({"max_rules": 1.5}, "`max_rules=1.5`"),
        ({"measure": "lift"}, "leverage, entropy, purity, laplace"),
        ({"n_jobs": 0}, "`n_jobs=0`"),
        ({"bins": 1}, "from 2"),
        ({"bins": [1, 2]}, "for each column"),
        ({"bins": {"city": 3}}, "'city' holds categories"),
        ({"bins": {"price": [3, 3]}}, "'price' must be finite numbers, in rising order"),
        ({"bins": {"joined": [1, 2]}}, "'joined' must be dates"),
        ({"score": "score", "bins": {"score": 3}}, "not used to describe"),
        ({"exclude": ["town"]}, "`exclude`"),
        ({"score": "score", "columns": ["score"]}, "No column is left"),
    ],
)
def test_bad_input_names_the_cause(people, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        rankwise.explain(people, **options)


def test_explaining_prints_nothing_and_loads_no_estimator_library():
    code = (
        "import sys, polars, rankwise;"
        "rankwise.explain(polars.DataFrame({'x': [1, 1, 0, 0]})).to_dict();"
        "sys.exit(len({'sklearn', 'scipy.stats', 'pandas'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_several_columns_may_be_named_in_one_text():
    rows = np.arange(90)
    table = pl.DataFrame({"a": rows < 30, "b": rows < 31, "c": rows < 32, "d": rows % 9, "e": rows})
    ex = rankwise.explain(table, exclude="a, b", id="d,e")
    assert set(ex.histograms["column"]) == {"c"}
    assert ex.why("1, 10").place.position == 11
    whole = rankwise.explain(table.rename({"c": "a,b"}), columns="a,b")
    assert set(whole.histograms["column"]) == {"a,b"}
