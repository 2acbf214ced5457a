from unittest import mock

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from rankwise.reading.votes import codes


@given(
    st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=60),
    st.sampled_from([pl.String, pl.Categorical]),
)
def test_every_row_keeps_its_cell_when_hashes_collide_or_the_sample_misses_it(cells, dtype):
    with mock.patch.multiple(codes, _SAMPLE=5, _N_SLOTS=4):
        coded = codes.Coded.of(pl.Series("left", cells, dtype))
    assert [coded.at(row) for row in range(len(cells))] == cells
    assert sorted(coded.cells) == sorted(set(cells))
