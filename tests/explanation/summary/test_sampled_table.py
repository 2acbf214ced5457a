import numpy as np
import polars as pl
import pytest

from rankwise.explanation.summary.sampled_table import SampleColumns
from rankwise.rules.conditions import Missing


@pytest.mark.parametrize(
    "cells",
    [[3, 1, 3], [2, None, None], [0.0, -0.0, np.nan, np.inf, np.nan, None], [np.nan], ["a", None]],
    ids=repr,
)
def test_distinct_values_are_counted_as_polars_counts_them(cells):
    table = pl.DataFrame({"x": cells})
    columns = SampleColumns(table, np.arange(len(cells)))
    assert columns.n_values(Missing("x")) == table["x"].n_unique()
