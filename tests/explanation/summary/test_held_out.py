"""The figures to expect on new rows, and the choice of stable rules."""

import numpy as np
import polars as pl
import pytest

import rankwise
from benchmarks.trust.tables import on_new_rows, with_hidden_factors
from rankwise.explanation.summary import stability
from rankwise.explanation.summary.held_out import optimism


def test_the_expected_figures_are_those_of_new_rows_in_a_small_wide_table():
    found, rows = [], np.arange(3_300)
    for seed in range(15):
        frame, score = with_hidden_factors(seed, len(rows), 40)
        is_top = score >= np.quantile(score, 0.9)
        found.append(on_new_rows(frame, score, is_top, rows[:300], rows[300:]))
    seen, expected, new = np.mean([one for one in found if one], axis=0)
    assert (seen - new > 0.12).all()
    assert expected == pytest.approx(new, abs=0.06)


@pytest.mark.parametrize("bottom", [None, "rest", (1_001, 2_000)])
def test_an_exact_rule_loses_nothing(bottom):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"kind": ["a"] * 200 + ["b"] * 2_800, "noise": rng.random(3_000)})
    together = rankwise.explain(frame, top=200, bottom=bottom).to_dict()["together"]["top"]
    assert (together["expected_precision"], together["expected_coverage"]) == (1, 1)


def test_rules_that_only_recall_their_rows_lose_nearly_everything():
    is_own, groups = np.arange(600) < 60, np.zeros(600, int)
    lost = optimism(is_own, lambda kept: kept == is_own, is_own, groups, np.random.default_rng(0))
    assert (lost.missed, lost.added) == pytest.approx((0.8**0.5, 0.8**0.5))


def test_groups_are_held_out_whole():
    groups, is_own, kept = np.arange(600) % 12, np.arange(600) < 60, []

    def choose(rows):
        kept.append(rows)
        return is_own

    optimism(is_own, choose, is_own, groups, np.random.default_rng(0))
    assert all(set(groups[rows]).isdisjoint(groups[~rows]) for rows in kept)
    assert (np.sum(np.logical_not(kept), axis=0) == 1).all()


def test_a_price_on_instability_gives_fewer_and_stabler_rules(monkeypatch):
    def stabilities():
        tables = (with_hidden_factors(seed, 1_000, 30) for seed in range(6))
        summaries = (rankwise.explain(frame, score=s, top=0.1).summary for frame, s in tables)
        return pl.concat(summaries)["stability"]

    priced = stabilities()
    monkeypatch.setattr(stability, "_SURCHARGE", 0)
    free = stabilities()
    assert len(priced) < len(free)
    assert priced.mean() > free.mean()
