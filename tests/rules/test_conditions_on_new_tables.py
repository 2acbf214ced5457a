"""Rules and rankers on a later table, whose categories are spelled in another way."""

import numpy as np
import polars as pl
import pytest

import rankwise

LINES = pl.DataFrame({"line": ["Fiber optic", "DSL", "None at all"] * 40})
IS_FIBER = (LINES["line"] == "Fiber optic").to_numpy()


def scorecard(table, y):
    return rankwise.ScorecardClassifier().fit(table, y)


def ranker(table, y):
    return rankwise.PairwiseRanker().fit(table, np.column_stack([2 - y, 1 + y]))


@pytest.mark.parametrize("fit", [scorecard, ranker])
@pytest.mark.parametrize("spelling", ["Fiber Optic", "FIBER  optic ", "Fiber\u00a0optic"])
@pytest.mark.parametrize("n_rows", [1, 120])
def test_another_spelling_matches_the_same_rows(fit, spelling, n_rows, tmp_path):
    rankwise.save(fit(LINES, IS_FIBER), tmp_path / "model")
    model, rows = rankwise.load(tmp_path / "model"), LINES.head(n_rows)
    with pytest.warns(rankwise.RankwiseWarning, match="is read as 'Fiber optic'"):
        found = model.predict(rows.select(pl.col("line").replace("Fiber optic", spelling)))
    assert found.tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("fit", [scorecard, ranker])
def test_spellings_that_were_distinct_stay_distinct(fit):
    table = LINES.select(pl.col("line").replace("DSL", "Fiber Optic"))
    first, second, third = fit(table, IS_FIBER).predict(table.head(3)).tolist()
    assert first != second == third


def test_an_absent_category_is_a_warning_unless_the_table_is_tiny():
    model = scorecard(LINES, IS_FIBER)
    renamed = LINES.select(pl.col("line").replace("Fiber optic", "Fibre"))
    model.predict(renamed.head(10))
    with pytest.warns(rankwise.RankwiseWarning, match="No row has 'Fiber optic'"):
        model.predict(renamed)


def test_segments_mark_the_same_rows_under_another_spelling():
    found = rankwise.segments(LINES, np.column_stack([2 - IS_FIBER, 1 + IS_FIBER]))
    with pytest.warns(rankwise.RankwiseWarning, match="is read as"):
        marks = found.apply(LINES.select(pl.col("line").str.to_uppercase()))
    assert marks.equals(found.apply(LINES))
    assert marks.to_numpy().any()
