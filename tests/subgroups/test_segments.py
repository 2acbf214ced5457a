import json
import re
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise
from benchmarks.segments import NOISE, PLANTED, Case, people, rank, repeated_answers, usual


def case(name, seed=0):
    return (PLANTED | NOISE)[name](np.random.default_rng(seed))


def rules(found):
    return found.summary["rule"].to_list()


def codes(found):
    return [note.code for note in found.notes]


@pytest.fixture(scope="module")
def three():
    made = case("The same, 40% of labels missing")
    return made, made.run()


@pytest.mark.parametrize("name", PLANTED)
def test_planted_rows_are_found_and_nothing_else(name):
    made = case(name, seed=2)
    found = made.run()
    assert min(made.jaccards(found)) >= 0.85
    assert found.summary.height == len(made.planted)


def test_noise_rarely_gives_a_finding():
    cheap = [name for name in NOISE if "200 columns" not in name]
    findings = [bool(rules(case(name, seed).run())) for name in cheap for seed in range(2)]
    assert np.mean(findings) <= 0.05


def test_one_persons_taste_is_a_segment_only_without_groups():
    made = repeated_answers(np.random.default_rng(0))
    assert rules(made.run()) == []
    assert rules(rankwise.segments(made.X, made.Y, max_segments=1))


def test_a_segment_of_many_groups_is_found():
    made = repeated_answers(np.random.default_rng(0), n_people=500, gap=1.5)
    rows = (made.X["region"] == "north").to_numpy()
    made.Y[rows] *= -1
    assert rules(made.run()) == ["region = north"]


def test_neither_row_order_nor_threads_change_the_result(three):
    made, _ = three
    rng = np.random.default_rng(1)
    weights, order = rng.uniform(0.5, 2, len(made.Y)), rng.permutation(len(made.Y))
    one = rankwise.segments(made.X, made.Y, sample_weight=weights, n_jobs=1)
    other = rankwise.segments(made.X[order], made.Y[order], sample_weight=weights[order], n_jobs=3)
    assert one.summary.height == 3
    assert one.to_dict() == other.to_dict()


def test_the_figures_are_those_of_the_rows_that_apply_marks(three):
    made, found = three
    marks = found.apply(made.X).to_numpy()
    rest = ~marks.any(axis=1)
    assert found.summary["p_adjusted"].is_sorted()
    for row, inside in zip(found.summary.iter_rows(named=True), marks.T, strict=True):
        a, b = (made.Y[:, int(row[key].removeprefix("L")) - 1] for key in ("label", "other_label"))
        assert row["n_rows"] == inside.sum()
        for prefix, rows in [("", inside), ("other_", rest)]:
            wins, losses = (a < b)[rows].sum(), (a > b)[rows].sum()
            assert row[prefix + "share"] == pytest.approx(wins / (wins + losses))
            order = rankwise.consensus(made.Y[rows]).ranking.argsort()
            assert row[prefix + "order"] == ">".join(f"L{j + 1}" for j in order)


def test_the_sql_selects_the_same_rows(three):
    made, found = three
    database = sqlite3.connect(":memory:")
    made.X.to_pandas().to_sql("t", database)
    tests = [found.to_sql(k, "sqlite") for k in range(3)] + [found.to_sql()]
    counts = [database.execute(f"SELECT COUNT(*) FROM t WHERE {t}").fetchone()[0] for t in tests]
    database.close()
    assert counts == [*found.summary["n_rows"], found.n_rows - found.to_dict()["others"]["n_rows"]]
    with pytest.raises(rankwise.InputError, match="has 3 rows"):
        found.to_sql(3)


def test_a_loaded_result_is_whole(three, tmp_path):
    made, found = three
    rankwise.save(found, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(found.to_dict())
    assert (loaded.to_html(), str(loaded), codes(loaded)) == (
        found.to_html(),
        str(found),
        codes(found),
    )
    assert loaded.apply(made.X).equals(found.apply(made.X))
    for key in (state := found._to_state()):
        with pytest.raises(ValueError, match="not valid"):
            rankwise.Segments._from_state(state | {key: "damaged"})


def test_counts_are_the_same_as_repeated_rows():
    X = pl.DataFrame({"region": ["north", "north", "south", "south"]})
    Y, counts = np.array([[1, 2, 3], [2, 1, 3]] * 2), np.array([15, 45, 90, 30])
    rows = np.repeat(np.arange(4), counts)
    short = rankwise.segments(X, Y, sample_weight=counts, weight_kind="counts").summary.row(
        0, named=True
    )
    long = rankwise.segments(X[rows], Y[rows]).summary.row(0, named=True)
    assert np.log(short.pop("p_adjusted") / long.pop("p_adjusted")) == pytest.approx(0, abs=0.05)
    assert short == long | {"n_rows": 2}
    assert rules(rankwise.segments(X, Y, sample_weight=counts / 180, min_rows=1)) == []


def test_steps_of_one_column_do_not_overlap():
    rng = np.random.default_rng(0)
    X, worths = pl.DataFrame({"age": rng.integers(10, 90, 4000)}), usual(4000)
    worths[:, 4] += np.array([0, 2, 6])[np.digitize(X["age"], [60, 75])]
    Y = rank(rng, worths)
    assert sorted(rules(rankwise.segments(X, Y))) == ["60 <= age < 75", "age >= 75"]


def test_segments_past_the_limit_are_noted(three):
    found = rankwise.segments(three[0].X, three[0].Y, max_segments=1)
    assert (found.summary.height, codes(found)[-1]) == (1, "more-segments")


def test_dates_gaps_and_identifiers_in_pandas():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, 1500), "D")
    size = np.where(rng.random(1500) < 0.15, np.nan, rng.random(1500))
    X = pd.DataFrame({"id": [f"p{k}" for k in range(1500)], "day": days, "size": size, "one": 1})
    worths = usual(1500, gap=1.5)
    worths[days >= "2024-10-01", 4] = 5
    worths[np.isnan(size), 0] = -9
    found = rankwise.segments(X, pd.DataFrame(rank(rng, worths), columns=list("abcde")))
    assert sorted(rules(found)) == ["day >= 2024-10-01", "size is missing"]
    assert codes(found) == ["identifiers-skipped", "constant-columns-skipped"]


def test_an_array_is_applied_by_position():
    X, Y = (
        np.tile([[0.0, 5], [0, 6], [1, 5], [0, 7]], (40, 1)),
        [[1, 2], [1, 2], [2, 1], [1, 2]] * 40,
    )
    found = rankwise.segments(X, Y)
    assert found.apply([[1, 0], [0, 0]]).to_dict(as_series=False) == {"x0 = 1": [True, False]}
    with pytest.raises(rankwise.InputError, match="has 1 column"):
        found.apply([[1]])


def test_an_empty_result_says_what_was_searched_and_what_it_could_have_seen():
    rng = np.random.default_rng(0)
    small, large = (Case(people(rng, n), rank(rng, usual(n))).run() for n in (500, 2000))
    assert small.summary.is_empty()
    assert "Searched 500 rankings of 5 labels" in str(small)
    assert re.search(r"20% of the rows +\d+ points +\d+ points", str(small))
    changes = [one.to_dict()["searched"]["sensitivity"][1]["pair"] for one in (small, large)]
    assert changes[0] == pytest.approx(2 * changes[1], rel=0.05)
    assert small.apply(people(rng, 3)).width == 0


def test_bean_farmers_do_not_differ(data):
    beans = rankwise.read_rankings(data / "votes/beans.csv", ranking="ranking")
    assert str(rankwise.segments(beans.X, beans.Y)).startswith("No kind of row ranks differently")


@pytest.mark.parametrize(
    ("X", "Y"),
    [
        ([[1]], [[1, 2]]),
        ([[1], [2]], [[1, 2, None], [2, 1, None]]),
        ([[k % 7] for k in range(99)], [[1, 2, 3]] * 99),
        ([["a"]] * 50, [[1, 2], [2, 1]] * 25),
    ],
)
def test_degenerate_input_gives_an_empty_result(X, Y):
    found = rankwise.segments(X, Y)
    assert found.summary.is_empty()
    assert "No kind of row" in str(found)
    assert "No kind of row" in found.to_html()
    assert json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1}, "`alpha=1`"),
        ({"max_length": None}, "`max_length` takes a whole number from 1 to 4"),
        ({"min_rows": 0}, "`min_rows`"),
        ({"groups": [1]}, "`groups` needs one value"),
        ({"sample_weight": [1, -1]}, "in row 2"),
        ({"exclude": "b"}, "'b'"),
        ({"exclude": "a"}, "No column is left"),
        ({"Y": [[1, 2]]}, "`X` has 2 rows, but `Y` has 1"),
        ({"Y": [[1, 1], [1, None]]}, "puts one label before another"),
        ({"Y": np.ones((2, 501))}, "limit for segments is 500"),
        ({"Y": pd.DataFrame([[1, 2], [2, 1]], index=[1, 0])}, "in another order"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(rankwise.InputError, match=re.escape(message)):
        rankwise.segments(**{"X": pd.DataFrame({"a": [1, 2]}), "Y": [[1, 2], [2, 1]]} | options)


def test_a_few_heavy_survey_weights_make_no_segment():
    make = NOISE["A few rows hold most of the weight"]
    assert not any(rules(make(np.random.default_rng(seed)).run()) for seed in range(40))
