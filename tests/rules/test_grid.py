import numpy as np
import polars as pl
import pytest

from rankwise.rules.edges import place_edges
from rankwise.rules.grid import Column, Grid, ranked


def grid_of(frame):
    """Every range of each ordered column, the first three values of the others, and the gaps."""
    columns, ranges = [], []
    for j, cells in enumerate(frame):
        levels, ranks = ranked(cells)
        if cells.dtype in (pl.String, pl.Boolean):
            n_named = min(3, len(levels))
            column = Column.of_values(levels, ranks, np.arange(len(levels))[::-1], n_named)
            ranges += [(j, k, k + 1) for k in range(n_named)]
        else:
            below = np.append(0, np.bincount(ranks)[: len(levels)].cumsum())
            column = Column.between(levels, ranks, place_edges(levels.to_numpy(), below, 4))
            ranges += [(j, a, b) for b in range(column.bins.n_bins + 1) for a in range(b)]
        ranges.append((j, column.bins.n_bins, column.bins.n_bins + 1))
        columns.append(column)
    return Grid(columns, frame.height, np.array(ranges))


@pytest.mark.parametrize("seed", range(3))
def test_a_range_of_bins_holds_and_sums_the_rows_of_its_condition(seed):
    rng, n = np.random.default_rng(seed), 120
    frame = pl.DataFrame(
        {
            "odd": rng.choice([-np.inf, -0.0, 0.0, 1.5, 7, 9, np.inf, np.nan], n),
            "narrow": pl.Series(rng.integers(0, 9, n) / 10, dtype=pl.Float32),
            "huge": 2**60 + rng.integers(0, 50, n),
            "day": pl.Series(rng.integers(0, 900, n)).cast(pl.Date),
            "text": [[None, *"abcde"][k] for k in rng.integers(0, 6, n)],
            "flag": [True, False, None] * (n // 3),
        }
    )
    grid, values, among = grid_of(frame), rng.normal(size=(n, 2)), rng.random(n) < 0.7
    for k, sums in enumerate(grid.sums(values, among)):
        rows = grid.condition(k).select(frame)
        assert (grid.meets([grid.term(k)]) == rows).all()
        assert sums == pytest.approx(values[rows & among].sum(axis=0), abs=1e-9)
