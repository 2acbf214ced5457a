from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise
from rankwise.explanation.search import findings, strongest
from tests.explanation import oracle

EDGES = [-0.5, 0.75]
SIZES = st.sampled_from([1, 2, 5, 25, 63, 64, 65, 127, 128, 129, 511, 512, 513, 1025])


def random_rows(seed, n):
    """Rows in ranked order, with a column of each kind, all with gaps."""
    rng = np.random.default_rng(seed)

    def column(convert):
        values = np.linspace(1, -1, n) * rng.uniform(-1.5, 1.5) + rng.standard_normal(n)
        gaps = rng.random(n) < rng.choice([0, 0.1, 0.5])
        return [None if gap else convert(v) for v, gap in zip(values, gaps, strict=True)]

    return pl.DataFrame(
        {
            "text": pl.Series(column(lambda v: "abc"[np.digitize(v, EDGES)]), dtype=pl.String),
            "flag": pl.Series(column(lambda v: bool(v > 0)), dtype=pl.Boolean),
            "two": pl.Series(column(lambda v: 7 if v > 0.5 else -3), dtype=pl.Int8),
            "small": pl.Series(column(lambda v: int(v > -1)), dtype=pl.Int64),
            "real": pl.Series(column(lambda v: round(v * 4) / 4), dtype=pl.Float64),
            "rank": np.arange(n),
        }
    )


def paper_conditions(rows):
    found = [{"column": name, "missing": True} for name in rows[0] if name != "rank"]
    for name in ["text", "flag", "two", "small"]:
        found += [{"column": name, "value": v} for v in {row[name] for row in rows} - {None}]
    bounds = zip([None, *EDGES], [*EDGES, None], strict=True)
    return found + [{"column": "real", "low": low, "high": high} for low, high in bounds]


@settings(max_examples=70)
@given(
    seed=st.integers(0, 10**6),
    top=SIZES,
    bottom=SIZES,
    min_coverage=st.sampled_from(["0", "0.04", "0.2", "0.28", "0.5", "1"]),
    min_leverage=st.sampled_from([None, None, "0", "0.001", "0.02", "0.08"]),
    max_length=st.sampled_from([1, 2, 3, 4, None]),
    n_jobs=st.integers(1, 4),
)
def test_rules_equal_brute_force(seed, top, bottom, min_coverage, min_leverage, max_length, n_jobs):
    frame = random_rows(seed, top + bottom + 7)
    ex = rankwise.explain(
        frame.sample(fraction=1, shuffle=True, seed=seed),
        rank="rank",
        top=top,
        bottom=bottom,
        bins={"real": EDGES},
        categorical=["text"],
        min_coverage=float(min_coverage),
        min_leverage=min_leverage and float(min_leverage),
        max_length=max_length,
        n_jobs=n_jobs,
    )
    rows = frame.to_dicts()
    conditions = paper_conditions(rows[:top] + rows[-bottom:])
    conditions = [one for one in conditions if frame[one["column"]].n_unique() > 1]
    default = Fraction(32, 100) * Fraction(top * bottom, (top + bottom) ** 2)
    assert ex.complete
    assert oracle.found_by(ex) == oracle.all_rules(
        rows[:top],
        rows[-bottom:],
        {"top": conditions, "bottom": conditions},
        Fraction(min_coverage),
        Fraction(min_leverage or default),
        max_length or 5,
    )


@pytest.mark.parametrize("seed", range(8))
def test_best_intervals_combine_as_brute_force_does(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((300, 6)) + np.linspace(1, -1, 300)[:, None]
    frame = pl.DataFrame(np.where(rng.random(values.shape) < 0.1, np.nan, values))
    loosest = {"min_coverage": 0, "min_leverage": 0, "max_length": 1}
    singles = rankwise.explain(frame, top=70, bottom=130, **loosest).to_dict()["rules"]
    conditions = {
        end: [r["conditions"][0] for r in singles if r["end"] == end] for end in ("top", "bottom")
    }
    ex = rankwise.explain(frame, top=70, bottom=130, min_leverage=0.05)
    rows = frame.to_dicts()
    expected = oracle.all_rules(
        rows[:70], rows[-130:], conditions, Fraction(1, 5), Fraction(1, 20), 3
    )
    assert len(expected) > 20
    assert oracle.found_by(ex) == expected


@pytest.mark.parametrize(("matches", "size", "threshold"), [(7, 25, 0.28), (5, 6, 5 / 6)])
def test_a_rule_exactly_on_the_coverage_threshold_is_in(matches, size, threshold):
    frame = pl.DataFrame({"x": ["a"] * matches + ["b"] * (2 * size - matches)})

    def top_rules(min_coverage):
        ex = rankwise.explain(frame, top=size, min_coverage=min_coverage, min_leverage=0.01)
        return ex.rules.filter(end="top")["rule"].to_list()

    assert top_rules(threshold) == ["x = a"]
    assert top_rules(np.nextafter(threshold, 1)) == []


def test_each_printed_leverage_is_a_threshold_that_admits_its_rule(wide):
    given = {"score": "score", "top": 37, "bottom": 53, "bins": 3, "max_length": 2}
    rules = rankwise.explain(wide, **given).rules
    strength = rules["leverage_top"].abs()
    for threshold in strength.unique().sort()[::12]:
        stricter = rankwise.explain(wide, min_leverage=threshold, **given).rules
        assert stricter.equals(rules.filter(strength >= threshold))


@pytest.mark.parametrize("max_rules", [1, 7, 100, 1234])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_max_rules_keeps_the_head_of_the_complete_list(wide, max_rules, n_jobs, monkeypatch):
    given = {"score": "score", "bins": 3, "max_length": 4, "bottom": 41}
    everything = rankwise.explain(wide, max_rules=None, n_jobs=1, **given)
    monkeypatch.setattr(strongest, "STEPS_PER_ROUND", 500)  # So that every walk pauses often.
    some = rankwise.explain(wide, max_rules=max_rules, n_jobs=n_jobs, **given)
    assert everything.complete
    assert not some.complete
    assert some.rules.equals(everything.rules.head(max_rules))
    assert any("max_rules=None" in note for note in some.notes)


def test_exactly_max_rules_is_complete(wide):
    n = rankwise.explain(wide, score="score", bins=3).rules.height
    assert rankwise.explain(wide, score="score", bins=3, max_rules=n).complete
    assert not rankwise.explain(wide, score="score", bins=3, max_rules=n - 1).complete


def test_threads_and_row_order_change_nothing(wide):
    tied = wide.with_columns(pl.col("score").round(1))
    first = rankwise.explain(tied, score="score", n_jobs=1)
    shuffled = tied.sample(fraction=1, shuffle=True, seed=1)
    assert rankwise.explain(shuffled, score="score", n_jobs=5).to_dict() == first.to_dict()


def copies(n_copies, noise, strength):
    rng = np.random.default_rng(0)
    base = np.linspace(strength, -strength, 2000) + rng.standard_normal(2000) > 0
    return pl.DataFrame(base[:, None] ^ (rng.random((2000, n_copies)) < noise))


def test_near_copies_with_no_length_limit_give_the_strongest_rules():
    ex = rankwise.explain(copies(60, 0.02, 4), max_length=None, max_rules=1000)
    assert not ex.complete
    assert ex.rules.height == 1000
    assert ex.rules["leverage_top"].abs().min() > 0.23


def test_exact_copies_with_no_length_limit_give_the_shortest_rules():
    ex = rankwise.explain(copies(60, 0, 1), max_length=None, max_rules=500)
    assert ex.rules["length"].value_counts(sort=True)["length"].to_list() == [2, 1]


def test_leverage_is_exact_where_its_numerator_passes_32_bits():
    frame = pl.DataFrame({"a": np.arange(140_000) < 90_000, "b": np.arange(140_000) < 60_000})
    rule = rankwise.explain(frame, top=70_000).rules.filter(rule="a = true and b = true")
    assert rule["leverage_top"].item() == float(oracle.leverage(60_000, 0, 70_000, 70_000))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_work_limit_names_a_length_that_finishes(monkeypatch, n_jobs):
    monkeypatch.setattr(strongest, "MAX_STEPS", 0)
    monkeypatch.setattr(strongest, "MIN_TESTS", 3_000_000)
    frame = copies(60, 0.001, 1)
    with pytest.raises(rankwise.InputError, match=r"limit of 3,000,000 .*`max_length=4`.*exclude"):
        rankwise.explain(frame, max_length=None, n_jobs=n_jobs)
    assert rankwise.explain(frame, max_length=4).rules.height == 100_000


def test_keeping_every_rule_has_a_limit_too(monkeypatch):
    monkeypatch.setattr(strongest, "MAX_RULES", 10_000)
    with pytest.raises(rankwise.InputError, match=r"More than 10,000 rules.*`max_rules"):
        rankwise.explain(copies(60, 0, 1), max_length=None, max_rules=None)


@pytest.mark.slow
@pytest.mark.parametrize("max_rules", [None, 5, 400])
def test_only_a_search_that_would_be_stopped_is_refused_in_advance(monkeypatch, max_rules):
    for name, value in {"MAX_STEPS": 0, "MIN_TESTS": 2_000, "STEPS_PER_ROUND": 500}.items():
        monkeypatch.setattr(strongest, name, value)
    rows = np.random.default_rng(0).random((100, 400))

    def outcome(width):
        try:
            return len(
                rankwise.explain(
                    pl.DataFrame(rows[:, :width]), max_length=2, max_rules=max_rules
                ).rules
            )
        except rankwise.InputError as error:
            return "ahead" if "pairs alone" in str(error) else "stopped"

    widths = [20, 40, 50, 60, 70, 100, 400]
    checked_first = list(map(outcome, widths))
    monkeypatch.setattr(findings, "expected_limit", lambda *_: None)
    assert ["stopped" if one == "ahead" else one for one in checked_first] == list(
        map(outcome, widths)
    )
    assert checked_first[0] not in ("ahead", "stopped")
    assert checked_first[-1] == "ahead"


def test_trying_some_columns_first_changes_no_rule(monkeypatch):
    frame = pl.DataFrame(np.random.default_rng(0).random((100, 40)))
    expected = rankwise.explain(frame).rules
    monkeypatch.setattr(findings, "WIDE", 20)
    monkeypatch.setattr(findings, "SAMPLED_COLUMNS", 10)
    assert rankwise.explain(frame).rules.equals(expected)
