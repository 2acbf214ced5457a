"""The summary's options, its wording and its stability."""

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError, cli
from rankwise.explanation.summary.sampled_table import simplest
from rankwise.explanation.summary.tuning import kind_of
from rankwise.rules.conditions import Interval, PartInterval

N = 4000
COUNTRIES = ["c01", "c05", "c11", "c17", "c23", "c38"]
CAUSES = {
    "sets": (
        pl.col("country").is_in(COUNTRIES) & (pl.col("amount") >= 150),
        f"country in ({', '.join(COUNTRIES)}) and amount >= 150",
    ),
    "dates": (
        (pl.col("at").dt.weekday() > 5) & (pl.col("at").dt.hour() >= 20),
        "weekday of at in (Sat, Sun) and hour of at >= 20",
    ),
    "pairs": (pl.col("hot") - pl.col("cold") < 8.35, "hot - cold < 8.35"),
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    cold, hours = rng.normal(300, 10, N).round(1), rng.integers(0, 3 * 365 * 24, N)
    whole = pl.DataFrame(
        {
            "country": [f"c{k:02}" for k in rng.integers(0, 40, N)],
            "amount": rng.exponential(130, N).round(),
            "at": np.datetime64("2021-01-01", "us") + hours * np.timedelta64(1, "h"),
            "cold": cold,
            "hot": (cold + rng.normal(10, 1, N)).round(1),
        }
    )
    return whole.select(
        pl.when(pl.Series(rng.random(N) > 0.02)).then(c).alias(c) for c in whole.columns
    )


def caused(frame, cause):
    rows = frame.select(cause.fill_null(False)).to_series().to_numpy()
    return frame.with_columns(score=rows * 5 + np.random.default_rng(1).random(N)), int(rows.sum())


def top_rules(ex):
    return ex.summary.filter(end="top")["rule"].to_list()


def hints(ex):
    return [note for note in ex.notes if note.code == "better-conditions"]


@pytest.mark.parametrize("kind", CAUSES)
def test_an_extra_kind_is_suggested_and_then_finds_its_cause(frame, kind, tmp_path):
    cause, text = CAUSES[kind]
    table, n_top = caused(frame, cause)
    basic = rankwise.explain(table, score="score", top=n_top)
    assert not any(kind_of(c) for rule in basic._parts.content.summary for c in rule.conditions)
    assert f'`conditions="{kind}"`' in hints(basic)[0]

    ex = rankwise.explain(table, score="score", top=n_top, conditions=[kind])
    assert (top_rules(ex), hints(ex)) == ([text], [])
    assert ex.summary.row(0, named=True)["stability"] >= 0.9
    rankwise.save(ex, tmp_path / "saved")
    table.write_csv(tmp_path / "new.csv")
    marks = rankwise.load(tmp_path / "saved").apply(tmp_path / "new.csv")
    assert marks[text].equals(table["score"] >= 5)
    assert ex.why(table["score"].arg_max()).met[0]["rule"] == text
    assert text.replace("<", "&lt;").replace(">", "&gt;").split(" and ")[0] in ex.to_html()


def test_streaming_row_order_and_threads_do_not_change_the_rules(frame):
    table, n_top = caused(frame, pl.any_horizontal(cause for cause, _ in CAUSES.values()))
    options = {"score": "score", "top": n_top, "conditions": "all"}
    ex = rankwise.explain(table, n_jobs=1, **options)
    assert len(top_rules(ex)) == 3
    shuffled = table.sample(fraction=1, shuffle=True, seed=0).lazy()
    assert rankwise.explain(shuffled, n_jobs=2, **options).summary.equals(ex.summary)


def test_the_command_advises_and_takes_the_flag(frame, tmp_path, capsys):
    table, n_top = caused(frame, CAUSES["pairs"][0])
    table.write_csv(tmp_path / "rows.csv")
    command = ["explain", str(tmp_path / "rows.csv"), "--score", "score", "--top", str(n_top)]
    assert not cli.run(command)
    assert "--conditions pairs" in " ".join("".join(capsys.readouterr()).split())
    assert not cli.run([*command, "--conditions", "sets,pairs", "--precision-weight", "2"])
    assert "hot - cold < 8.35" in capsys.readouterr().out


@pytest.mark.parametrize("group", [None, "country"])
def test_random_rankings_give_no_rule_of_any_kind_and_no_hint(frame, group):
    rng, few = np.random.default_rng(0), frame.head(1000).drop_nulls("country")
    for conditions in ["basic", "all"] * 4:
        score = rng.random(len(few))
        ex = rankwise.explain(few, score=score, top=0.1, group=group, conditions=conditions)
        assert (len(ex.summary), hints(ex)) == (0, [])


def test_a_plain_cause_stays_plain_with_every_kind_allowed(frame):
    table, n_top = caused(frame, (pl.col("amount") >= 200) & (pl.col("cold") < 295))
    ex = rankwise.explain(table, score="score", top=n_top, conditions="all")
    assert top_rules(ex) == ["amount >= 200 and cold < 295"]


def test_a_difference_is_found_in_a_wide_table():
    values = np.random.default_rng(0).normal(size=(1500, 120))
    values[:, 77] = values[:, 31] + 0.05 * values[:, 77]
    score = values[:, 77] - values[:, 31]
    ex = rankwise.explain(pl.DataFrame(values), score=score, conditions="pairs")
    (rule,) = top_rules(ex)
    assert {"column_31", "-", "column_77"} < set(rule.split())


def test_precision_weight_trades_coverage_for_precision():
    values = np.random.default_rng(0).normal(size=(3000, 3))
    wide, even, narrow = (
        rankwise.explain(
            pl.DataFrame(values[:, :2]), score=values.sum(axis=1), top=0.1, precision_weight=weight
        ).to_dict()["together"]["top"]
        for weight in (0.5, 1, 3)
    )
    assert wide["coverage"] > even["coverage"] > narrow["coverage"]
    assert wide["precision"] < even["precision"] < narrow["precision"]


def test_one_of_many_equal_descriptions_is_short_and_unstable():
    values = np.random.default_rng(0).normal(size=(3000, 8))
    summary = rankwise.explain(pl.DataFrame(values), score=values.sum(axis=1), top=0.1).summary
    for end in summary.partition_by("end"):
        assert end["length"].sum() <= 8
        assert end["p_adjusted"].max() < 1e-3
        assert end["stability"].mean() < 0.7


def test_the_rest_gets_one_rule_that_leaves_out_the_top():
    values = np.random.default_rng(0).normal(size=(2000, 3))
    ex = rankwise.explain(pl.DataFrame(values), score=values @ [3, 1, 1], bottom="rest")
    (rule,) = ex.summary.filter(end="bottom").to_dicts()
    assert rule["coverage_top"] < 0.2 < 0.7 < rule["coverage_bottom"]


@pytest.mark.parametrize(
    ("values", "low", "high", "text"),
    [
        ([0, 1, 2, None], None, 1, "x = 0"),
        ([4.0, 5.0, 6.0, np.nan], 5.0, 6.0, "x = 5"),
        ([1, 2, 3], None, 2, "x = 1"),
        ([0.0, 12.5, 80.0], None, 10.0, "x = 0"),
        ([4.5, 5.0, 6.0], 5.0, 6.0, "5 <= x < 6"),
        ([0.0, 0.5, 1.0], None, 1.0, "x < 1"),
        ([-1, 0, 1], None, 1, "x < 1"),
        ([-np.inf, 0, 1], None, 0.0, "x < 0"),
        ([1, 2, 3], 3, None, "x >= 3"),
        ([0, 1, 6], 1, 5, "x = 1"),
        ([0, 1, 2, 6], 1, 5, "1 <= x < 5"),
    ],
)
def test_an_interval_of_one_whole_number_is_written_as_that_number(values, low, high, text):
    table, interval = pl.DataFrame({"x": values}, strict=False), Interval("x", low, high)
    assert str(simplest(interval, table)) == text
    assert np.array_equal(simplest(interval, table).select(table), interval.select(table))


def test_one_hour_is_written_as_that_hour(frame):
    assert str(simplest(PartInterval("at", 23, None), frame)) == "hour of at = 23"


def test_columns_that_copy_each_other_state_their_fact_once():
    rng = np.random.default_rng(0)
    fires, age = rng.integers(0, 4, 2000).astype(float), rng.random(2000)
    copies = {name: np.where(fires, rng.choice(["a", "b"], 2000), "none") for name in "xyz"}
    table = pl.DataFrame({"fires": fires, **copies, "age": age})
    ex = rankwise.explain(table, score=(fires == 0) + age, top=0.1)
    for rule in (*top_rules(ex), ex.portrait("top")["rule"]):
        assert rule.startswith("fires = 0 and age >= 0.")
        assert rule.count(" and ") == 1


@pytest.mark.parametrize(
    "option",
    [{"conditions": bad} for bad in ("pair", "", 3, None, ["sets", 1])]
    + [{"precision_weight": bad} for bad in (0, 11, np.nan, "2", True, None)],
    ids=str,
)
def test_a_bad_option_is_named(frame, option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}="):
        rankwise.explain(frame, **option)
