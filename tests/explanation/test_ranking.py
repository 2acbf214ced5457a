import numpy as np
import polars as pl
import pytest

from rankwise.explanation.inputs.ranking import Ranking


@pytest.mark.parametrize(("kind", "sign"), [("score", -1), ("rank", 1)])
@pytest.mark.parametrize("n_values", [1, 7, 10**9])
def test_rows_are_ordered_by_value_and_ties_by_row(kind, sign, n_values):
    rng = np.random.default_rng(n_values)
    values = [None if rng.random() < 0.1 else int(rng.integers(n_values)) for _ in range(500)]
    ranked = [row for row, value in enumerate(values) if value is not None]
    rows, ordered = Ranking(pl.Series(values), kind).order()
    assert rows.tolist() == sorted(ranked, key=lambda row: sign * values[row])
    assert ordered.tolist() == [values[row] for row in rows]
