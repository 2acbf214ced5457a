import numpy as np
import polars as pl
import pytest

from rankwise.reading.votes.outcomes import Coded


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("n_labels", [1, 7, 20_000])
def test_every_row_keeps_its_cell_when_hashes_collide_or_the_sample_misses_it(n_labels, dtype):
    cells = [f"label {k}" for k in np.random.default_rng(0).integers(n_labels, size=30_000)]
    coded = Coded.of(pl.Series("left", cells, dtype))
    assert [coded.at(row) for row in range(len(cells))] == cells
    assert sorted(coded.cells) == sorted(set(cells))
