import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, spearmanr
from sklearn.metrics import roc_auc_score, roc_curve

from rankwise import InputError, explain
from rankwise.explanation.ends.outcome import judge, outcome_warnings
from rankwise.explanation.inputs.target import Target


def explained(values, positive=None):
    """The rows are ranked in their order, and judged by these values."""
    places = np.arange(len(values))
    table = pl.DataFrame({"y": values, "x": places % 2})
    return explain(table, target="y", positive=positive, rank=places, top=1)


def on_the_target(ex):
    return [note for note in ex.notes if note.code in ("positive-assumed", "target-missing")]


def judged(values, merit, model=None, size=2):
    merit = np.asarray(merit, float)
    order = np.argsort(-merit)[: np.count_nonzero(~np.isnan(merit))]
    values = np.array(values, float)
    target = Target("y", None if np.nanmax(values) > 1 else "1", values, ())
    outcome = judge(target, merit, order[:size], order[-size:], model)
    return asdict(outcome), outcome_warnings(outcome)


@pytest.mark.parametrize(
    ("values", "positive", "guessed"),
    [
        ([True, True, False], "true", False),
        (["YES", "YES", "no"], "YES", False),
        ([1.0, 1.0, 0.0], "1", False),
        ([1, 1, -1], "1", False),
        ([2, 2, 1], "2", True),
        (["10", "10", "9"], "10", True),
        (["bad", "good", "good"], "bad", True),
        (["churn", "churn", "no"], "churn", True),
    ],
)
def test_the_positive_of_two_values_follows_convention_with_a_note_on_a_guess(
    values, positive, guessed
):
    ex = explained(values)
    assert f"y = {positive}" in " ".join(str(ex).split())
    assert (ex.auc, bool(on_the_target(ex))) == (1, guessed)


@pytest.mark.parametrize(
    ("values", "positive"),
    [
        ([1.0, 2.0, 3.0], "1"),
        ([" >50K", "<=50K", "other"], ">50k"),
        ([False, True, True], "FALSE"),
        (["1", "2", "2"], 1),
        (["a", "A", "A"], "a"),
    ],
)
def test_positive_is_matched_as_text_or_number_in_any_case(values, positive):
    ex = explained(values, positive)
    assert (ex.auc, on_the_target(ex)) == (1, [])


def test_many_numbers_are_a_numeric_target_and_gaps_are_noted():
    ex = explained([1.5, None, 3.0, float("nan"), 7.0])
    assert ex.auc is None
    assert "correlation -1.00" in " ".join(str(ex).split())
    assert "missing in 2 rows" in on_the_target(ex)[0]


@pytest.mark.parametrize(
    ("values", "positive", "message"),
    [
        (["a", "a", None], None, "only 'a'"),
        ([None, None], None, "no value"),
        (["a", "b", "c"], None, "'a', 'b', 'c'.*`positive`"),
        (["a", "b"], "c", "matches no value.*'a', 'b'"),
        ([1.0, 2.0, np.inf], None, "infinite in row 3"),
        ([[1], [2]], None, "plain value"),
    ],
)
def test_an_unusable_target_is_refused(values, positive, message):
    with pytest.raises(InputError, match=message):
        explained(values, positive)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=4, max_size=60))
def test_auc_curve_and_test_agree_with_the_libraries(rows):
    hits, merit = map(np.array, zip(*rows, strict=True))
    assume(0 < hits.sum() < len(hits) and np.ptp(merit))
    outcome, notes = judged(hits, merit)
    assert outcome["auc"] == pytest.approx(roc_auc_score(hits, merit))
    curve = np.column_stack(roc_curve(hits, merit, drop_intermediate=False)[:2])
    assert np.allclose(outcome["roc"], curve)
    p = mannwhitneyu(merit[hits], merit[~hits], use_continuity=False, method="asymptotic").pvalue
    assert any("chance" in note for note in notes) == (p > 0.05)


def test_rows_with_no_merit_or_no_outcome_are_left_out():
    outcome, _ = judged([1, None, 0, 1, 0, 0, 1], [6, 5, 4, 3, 2, 1, np.nan])
    assert (outcome["overall"], outcome["top"], outcome["bottom"]) == (0.4, 1, 0)
    assert outcome["top_point"] == [0, 0.5]
    assert outcome["bottom_point"] == pytest.approx([1 / 3, 1])
    outcome["curve"] = list(outcome["curve"])
    assert json.loads(json.dumps(outcome, allow_nan=False)) == outcome


def test_a_long_curve_is_thinned_and_keeps_its_area():
    rng = np.random.default_rng(0)
    merit = rng.normal(size=5000)
    outcome, notes = judged(merit + rng.normal(size=5000) > 1, merit)
    x, y = np.transpose(outcome["roc"])
    assert (outcome["roc"][0], outcome["roc"][-1], notes) == ([0, 0], [1, 1], [])
    assert len(x) <= 200
    assert np.trapezoid(y, x) == pytest.approx(outcome["auc"], abs=1e-3)


def test_a_numeric_target_is_judged_by_rank_correlation():
    values, merit = np.random.default_rng(0).integers(0, 9, (2, 50))
    outcome, _ = judged(values, merit)
    assert outcome["correlation"] == pytest.approx(spearmanr(values, merit).statistic)
    assert (outcome["auc"], outcome["roc"], outcome["top_point"]) == (None, [], None)


def test_a_reversed_ranking_is_flagged_unless_a_trained_model_made_it():
    hits, merit = np.arange(40) < 20, np.arange(40)
    assert "wrong way round" in judged(hits, merit)[1][0]
    assert "chance" in judged(hits, merit, "boosting")[1][0]


def test_a_target_that_is_constant_among_the_ranked_rows_is_refused():
    with pytest.raises(InputError, match="does not vary among the ranked rows"):
        judged([1, 1, 1, 0], [3, 2, 1, np.nan])


def test_judging_loads_no_heavy_library():
    program = (
        "import sys, polars as pl, rankwise;"
        "table = pl.DataFrame({'y': [1, 1, 0, 0], 's': [4, 3, 2, 1], 'x': [1, 0, 1, 0]});"
        "assert rankwise.explain(table, score='s', target='y').auc == 1;"
        "print([name for name in ('sklearn', 'scipy.stats') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
