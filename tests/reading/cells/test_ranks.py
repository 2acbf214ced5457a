import polars as pl
import pytest

from rankwise import InputError
from rankwise.reading.cells.numbers import as_ranks


def test_ranks_are_read_as_published():
    ranks = {"=17": 17, "17=": 17, "T17": 17, "#3": 3, "3rd": 3, "601-610": 601, "1401+": 1401}
    ranks |= {"601 \u2013 610": 601, "1,401": 1401, "1,201-1,400": 1201, "2.5": 2.5, "-": None}
    assert as_ranks(pl.Series(list(ranks))).to_list() == list(ranks.values())


def test_what_is_no_rank_is_named():
    with pytest.raises(InputError, match=r"'place'.*'DNF' in row 2"):
        as_ranks(pl.Series("place", ["1", "DNF"]))
