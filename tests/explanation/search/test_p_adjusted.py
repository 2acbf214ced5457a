import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

import rankwise
from benchmarks.trust.small_groups import small_group_p_values
from rankwise.explanation.search import p_values
from rankwise.explanation.search.p_adjusted import Contrast
from rankwise.rules.conditions import Condition, Interval, Missing, meets_all


def exact_stratified(a, b, n_own, n_other):
    chances = [1.0]
    for k, own, other in zip(a + b, n_own, n_other, strict=True):
        ways = [math.comb(own, x) * math.comb(other, k - x) for x in range(min(own, k) + 1)]
        chances = np.convolve(chances, [n / math.comb(own + other, k) for n in ways])
    return chances[a.sum() :].sum()


@given(st.integers(1, 400), st.integers(1, 400), st.floats(0, 1), st.floats(0, 1))
def test_fisher_equals_the_hypergeometric_tail(n_own, n_other, own, other):
    a, b = round(own * n_own), round(other * n_other)
    p = p_values.fisher(a, b, n_own, n_other, p_values.log_factorials(800))
    exact = hypergeom(n_own + n_other, a + b, n_own).sf(a - 1)
    assert p == pytest.approx(exact if a * n_other > b * n_own else 1, rel=1e-3, abs=1e-300)
    assert p >= exact * (1 - 1e-9) - 1e-300


def stratified(a, b, n_own, n_other):
    return Contrast(np.array([n_own, n_other], np.int64)).p_value(np.array([a, b], np.int64))


@pytest.mark.parametrize(("n_other", "n_groups", "wins"), [(1, 20, 18), (15, 5, 5), (15, 30, 9)])
def test_groups_that_are_alike_get_their_exact_tail(n_other, n_groups, wins):
    a = (np.arange(n_groups) < wins).astype(int)
    given = a, 1 - a, np.ones(n_groups, int), np.full(n_groups, n_other)
    assert stratified(*given) == pytest.approx(exact_stratified(*given), rel=1e-6)


@pytest.mark.parametrize(("most", "n_groups"), [(2, 3), (3, 40), (6, 300), (20, 12), (400, 3)])
def test_mixed_groups_get_their_exact_tail_or_far_out_a_close_upper_bound(most, n_groups):
    rng = np.random.default_rng(most)
    for _ in range(25):
        n_own, n_other = rng.integers(1, most + 1, n_groups), rng.integers(1, 3 * most, n_groups)
        low, high = np.sort(rng.random(2))
        a, b = rng.binomial(n_own, high), rng.binomial(n_other, low)
        p, exact = stratified(a, b, n_own, n_other), exact_stratified(a, b, n_own, n_other)
        if (a - (a + b) * n_own / (n_own + n_other)).sum() < 0.501:
            assert p >= exact * (1 - 1e-6)
        elif exact > 1e-290:
            assert 1 - 1e-6 <= p / exact <= (1 + 1e-6 if exact > 1e-9 else 1.05)


def test_p_values_hold_their_level_in_groups_of_2_to_10_rows():
    p = small_group_p_values(range(2, 11), runs=4000)
    for level in (0.05, 0.01):
        assert level / 5 < (p <= level).mean() <= level


@pytest.mark.parametrize("n_cuts", [1, 3, 32])
def test_the_weights_of_a_numeric_column_sum_to_at_most_one(n_cuts):
    pairs = combinations([None, *range(n_cuts), None], 2)
    every = [Missing("x"), *(Interval("x", low, high) for low, high in pairs)]
    assert 0.3 < sum(1 / c.n_choices(n_cuts + 1, ordered=True) for c in every) <= 1 + 1e-12


def test_p_adjusted_is_fisher_times_the_size_of_the_search(wide):
    ex = rankwise.explain(wide, score="score", bins=3, top=40, bottom=50)
    for rule in ex.rules[::97].to_dicts():
        k = rule["count_top"] + rule["count_bottom"]
        p = hypergeom(90, k, 40 if rule["end"] == "top" else 50).sf(
            rule[f"count_{rule['end']}"] - 1
        )
        size = 4 * (2 * 30 * 3) ** rule["length"] / math.factorial(rule["length"])
        assert rule["p_adjusted"] == pytest.approx(min(1, p * size), rel=1e-3)


@pytest.mark.parametrize("size", [7, 64, 150])
def test_with_groups_each_rule_is_counted_within_them(wide, size):
    frame = wide.with_columns(g=pl.int_range(600) // size).with_row_index("row")
    ex = rankwise.explain(frame, score="score", group="g", id="row", top=0.3, bottom=0.45, bins=3)
    ends = frame[ex.ends["id"]].with_columns(end=ex.ends["end"])
    for rule in ex.to_dict()["rules"][::211]:
        met = ends.with_columns(met=meets_all(map(Condition.from_state, rule["conditions"]), ends))
        own, hit = pl.col("end") == rule["end"], pl.col("met")
        columns = {"a": own & hit, "b": ~own & hit, "own": own, "other": ~own}
        counts = met.group_by("g").agg(**{k: v.sum() for k, v in columns.items()}).drop("g")
        length = len(rule["conditions"])
        correction = 4 * 180**length / math.factorial(length)
        p = stratified(*counts.to_numpy().T)
        assert rule["p_adjusted"] == pytest.approx(min(1, p * correction))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"group": "g"}, {"top": "auto"}])
def test_random_rankings_rarely_give_a_significant_rule(options):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 8, 200)
    frame = pl.DataFrame(rng.normal(size=(200, 8)) + groups[:, None]).with_columns(g=groups)
    alarms = passed = 0
    for _ in range(15 if "top" in options else 60):
        ex = rankwise.explain(frame, score=rng.random(200), n_jobs=1, **options)
        alarms += ex.summary.height > 0 or (ex.rules["p_adjusted"] <= 0.05).any()
        passed += ex.rules.height > 0
    assert alarms <= 2
    assert passed >= 4


def test_a_difference_between_groups_is_no_rule_within_them():
    rng = np.random.default_rng(0)
    kind = np.repeat(np.arange(100) % 2, 10)
    relevant = np.tile(np.arange(10), 100) < np.where(kind, 9, 1)
    frame = pl.DataFrame(
        {"query": np.repeat(np.arange(100), 10), "kind": kind, "x": rng.random(1000)}
    )
    ex = rankwise.explain(frame, score=relevant, group="query")
    assert ex.rules.filter(rule="kind = 1")["p_adjusted"].to_list() == [1]
    assert ex.summary.is_empty()


def test_the_synthetic_attributes_are_significant():
    found = []
    for seed in range(5):
        X = np.random.default_rng(seed).choice([-1, 1], (1000, 50))
        frame = pl.DataFrame(X).with_columns(y=np.sign(X[:, :11].sum(axis=1)))
        rules = rankwise.explain(frame, target="y").rules.filter(pl.col("p_adjusted") <= 0.05)
        found.append(sum(f"column_{k} = 1" in rules["rule"] for k in range(11)))
    assert np.mean(found) >= 10


def test_auto_finds_the_size_at_which_the_ends_differ_and_corrects_for_the_sizes_tried():
    rng = np.random.default_rng(0)
    place = np.arange(3000)
    values = (
        rng.random((3000, 6)) < np.select([place < 60, place >= 2400], [0.95, 0.05], 0.5)[:, None]
    )
    auto = rankwise.explain(pl.DataFrame(values), top="auto")
    fixed = rankwise.explain(pl.DataFrame(values), top=auto.n_top, bottom=auto.n_bottom)
    assert auto.n_top <= 150 or auto.n_bottom == 600
    paid = (36 * fixed.rules["p_adjusted"]).clip(0, 1)
    assert auto.rules["p_adjusted"].to_list() == pytest.approx(paid.to_list(), abs=0, rel=1e-9)
    assert "36 pairs of sizes" in " ".join(auto.notes)
