from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.explanation.drivers.model import phrases


def customers(n_rows=600):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "tenure": rng.integers(0, 70, n_rows),
            "plan": rng.choice(["basic", "gold", None], n_rows).tolist(),
            "joined": [date(2020, 1, 1) + timedelta(int(k)) for k in rng.integers(0, 900, n_rows)],
            "noise": rng.normal(size=n_rows),
        }
    )
    risk = -pl.col("tenure") / 20 + 2 * pl.col("plan").is_null() + pl.col("joined").dt.year() / 2
    return table.with_columns(risk=risk + rng.normal(0, 0.1, n_rows))


def queries():
    """Each document is in two queries. `fit` is on another level in each, and `length` constant."""
    rng = np.random.default_rng(0)
    query = np.repeat(np.arange(30), 20)
    fit, other = rng.normal(size=(2, len(query)))
    table = {
        "query": query,
        "doc": [f"d{(10 * q + k % 20) % 300}" for k, q in enumerate(query)],
        "fit": fit + query / 3,
        "other": other,
        "length": query % 7,
        "score": fit + 0.3 * other + query % 7,
    }
    return pl.DataFrame(table)


@pytest.fixture(scope="module")
def ex():
    return rankwise.explain(customers(), score="risk")


@pytest.fixture(scope="module", params=["memory", "stream"])
def by_query(request):
    table = queries() if request.param == "memory" else queries().lazy()
    return rankwise.explain(table, score="score", group="query", id="doc", top=3)


@pytest.mark.parametrize(("end", "sign"), [("top", 1), ("bottom", -1)])
def test_each_listed_row_names_the_values_that_push_it_towards_its_end(ex, end, sign):
    for row in ex.to_frame(end).head(5).iter_rows(named=True):
        drivers = ex.why(row["row"]).drivers
        column, value, contribution = drivers.row(0)
        assert row["driver_1"] == (f"{column} = {value}" if value else f"{column} is missing")
        assert sign * contribution == (sign * drivers["contribution"]).max() > 0
        assert column in ("tenure", "plan")


def test_the_parts_of_a_gap_are_the_differences_of_the_contributions(ex):
    first, second, gap = (
        dict(why.drivers.select("column", "contribution").rows())
        for why in (ex.why(3), ex.why(4), ex.why(3, than=4))
    )
    assert gap == pytest.approx({name: first[name] - second[name] for name in first})


def test_a_loaded_explanation_gives_a_record_the_same_drivers(ex, tmp_path):
    rankwise.save(ex, tmp_path / "ex.rankwise")
    record = {name: value and str(value) for name, value in customers().row(7, named=True).items()}
    assert rankwise.load(tmp_path / "ex.rankwise").why(record).drivers.equals(ex.why(7).drivers)


def test_a_new_category_is_average(ex):
    why = ex.why({"tenure": 1, "plan": "new", "joined": date(2021, 1, 1)})
    assert dict(why.drivers.select("column", "contribution").rows())["plan"] == 0
    assert "What lifts it most: tenure = 1 (+" in str(why)


def test_a_record_needs_only_the_columns_of_the_summary():
    noise = np.random.default_rng(0).random(400)
    table = pl.DataFrame({"plan": ["gold"] * 40 + ["basic"] * 360, "slight": noise})
    score = (table["plan"] == "gold").to_numpy() + noise / 2
    why = rankwise.explain(table, score=score, top=40, bottom="rest").why({"plan": "gold"})
    assert (why.drivers["column"].to_list(), why.not_given) == (["plan"], ["slight"])
    assert "Not counted" in str(why)


def test_an_exact_formula_gives_little_to_a_column_that_only_resembles_its_own():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 3000))
    table = pl.DataFrame({"a": a, "b": b, "alike": a + 0.3 * noise})
    found = rankwise.explain(table, score=a + 0.6 * b).differences
    assert dict(found.select("column", "importance").rows())["alike"] < 0.07


def test_a_random_ranking_of_a_wide_table_has_a_low_correlation_and_a_warning(ex):
    random = rankwise.explain(pl.DataFrame(np.random.default_rng(0).normal(size=(150, 40))))
    assert abs(random.why(0).correlation) < 0.25 < 0.95 < ex.why(0).correlation
    assert "weak-drivers" in [note.code for note in random.notes]
    assert "weak-drivers" not in [note.code for note in ex.notes]


def test_a_column_that_is_constant_in_each_group_drives_nothing(by_query):
    top = by_query.to_frame()
    assert top["driver_1"].str.starts_with("fit").mean() > 0.85
    assert "length" not in by_query.why("d15", group=1).drivers["column"]


def test_a_pair_that_shares_one_group_needs_no_group(by_query):
    why = by_query.why("d15", than="d25")
    assert why == by_query.why("d15", than="d25", group="1")
    scores = queries().filter(pl.col("query") == 1, pl.col("doc").is_in(["d15", "d25"]))["score"]
    assert why.than.scores == tuple(scores)


@pytest.mark.parametrize("than", [None, "d16"])
def test_an_id_in_several_groups_asks_for_the_group(by_query, than):
    with pytest.raises(InputError, match=r"in the groups '0', '1'.*group="):
        by_query.why("d15", than=than)


def test_a_wrong_group_is_an_error(ex, by_query):
    with pytest.raises(InputError, match="no row 'd15' whose 'query' is 9"):
        by_query.why("d15", group=9)
    with pytest.raises(InputError, match="has no groups"):
        ex.why(0, group=1)


def test_a_list_writes_each_number_as_the_answer_for_its_row_does():
    rng = np.random.default_rng(0)
    computed = rng.random(100) * 10.0 ** rng.integers(-12, 12, 100)
    typed = [float(f"{x:.{digits}g}") for x in computed for digits in (2, 6, 11)]
    numbers = np.append(computed, typed)
    table = pl.DataFrame({"x": numbers, "score": numbers.argsort().argsort()})
    ex = rankwise.explain(table, score="score")
    for end in "top", "bottom":
        rows = ex.to_frame(end, n=150)
        assert rows["driver_1"].to_list() == phrases("x", numbers[rows["row"]].tolist())
