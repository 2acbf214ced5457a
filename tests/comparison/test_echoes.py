"""Columns that restate the rankings are left out, and those that only resemble them are kept."""

import numpy as np
import polars as pl
import pytest

import rankwise

N_ROWS = 600


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def old(rng):
    towns = rng.choice([*"abcdef"], N_ROWS)
    return pl.DataFrame({"id": range(N_ROWS), "score": rng.normal(50, 10, N_ROWS), "town": towns})


def named(old, new, *codes):
    notes = rankwise.compare(old, new, id="id", score="score").notes
    return {name for note in notes if note.code in codes for name in note.columns}


def test_any_words_for_ranges_of_the_move_are_left_out(old, rng):
    move = rng.normal(0, 5, N_ROWS)
    verdict = np.select([move > 1, move < -1], ["better", "worse"], "flat")
    new = old.with_columns(pl.col("score") + move, gained=move > 0, verdict=verdict)
    assert named(old, new, "move-column-skipped") == {"gained", "verdict"}


@pytest.mark.parametrize("noise", [0, 1])
def test_a_cause_that_marks_all_the_risers_is_kept(old, rng, noise):
    treated = rng.random(N_ROWS) < 0.3
    move = treated * rng.uniform(7 * noise, 12, N_ROWS) + rng.normal(0, noise, N_ROWS)
    new = old.with_columns(pl.col("score") + move, treated=treated)
    assert named(old, new, "move-column-skipped") == set()


def test_a_count_that_feeds_the_score_is_not_a_rank_within_groups(old, rng):
    old = old.with_columns(months=rng.integers(0, 72, N_ROWS), fee=rng.integers(0, 150, N_ROWS))
    old = old.with_columns(score=pl.col("fee") / 50 - pl.col("months") / 30)
    old = old.with_columns(local=pl.col("score").rank("min", descending=True).over("town"))
    new = old.with_columns(pl.col("score") - (pl.col("town") == "c"))
    assert named(old, new, "ranking-column-skipped") == {"local"}


def test_a_name_that_only_contains_the_word_place_does_not_mean_positions(old):
    new = old.with_columns(pl.col("score") + 15 * (pl.col("town") == "c"))
    pair = (one.rename({"score": "replacement_cost"}) for one in (old, new))
    change = rankwise.compare(*pair, id="id", rank="replacement_cost")
    assert change.explanation.summary["rule"].to_list() == ["town = c"]


def test_a_category_that_is_spelled_in_another_way_has_not_changed(old, rng):
    new = old.with_columns(pl.col("score") + rng.random(N_ROWS), pl.col("town").replace("c", "C"))
    assert named(old, new, "columns-changed") == set()
