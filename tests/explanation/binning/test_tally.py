"""Ends with many rows use faster code. The code for small ends is its oracle."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rankwise
from rankwise.explanation.binning import attributes, tally
from rankwise.rules.conditions import Interval
from rankwise.rules.matching import widened

N = 24_000


def columns_of_every_kind(rng, x):
    def where(share, value, others):
        return np.where(rng.random(N) < share, value, others)

    return {
        "normal": x,
        "narrow": x.astype(np.float32),
        "narrow steps": x.round(1).astype(np.float32),
        "cents": (30 * x).round(2),
        "zeros": where(0.4, 0.0, np.exp(5 * x)),
        "signed zeros": where(0.3, -0.0, where(0.3, 0.0, x)),
        "spikes": where(0.03, 1.0, where(0.04, 1.0001, x)),
        "wild": where(0.05, np.inf, where(0.02, -np.inf, where(0.1, np.nan, x))),
        "close": 10**18 + (5_000 * x).astype(np.int64),
        "unsigned": (np.abs(x) * 1e17).astype(np.uint64) + np.uint64(2**63),
        "short": (3_000 * x).astype(np.int16),
        "few": x.round().astype(np.int8),
        "day": (3_000 * x).astype("datetime64[D]"),
        "month": (30 * x.round()).astype("datetime64[D]"),
        "time": (1e14 * x).astype("datetime64[us]"),
        "text": np.char.add("k", x.round().astype(str)),
        "flag": x > 0.5,
        "absent": np.full(N, np.nan),
    }


@pytest.mark.parametrize(
    ("seed", "bins"),
    [(0, None), (1, None), (2, 2), (3, 7), (4, 1_000), (5, {"narrow": [0.1, 0.7]})],
)
def test_the_tally_by_buckets_gives_the_same_edges_and_counts(seed, bins, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(N)
    frame = pl.DataFrame(columns_of_every_kind(rng, x) | {"s": x + rng.standard_normal(N)})
    options = {"score": "s", "top": 0.3, "bottom": 0.45, "bins": bins}
    options["max_length"] = 1 if bins == 1_000 else 2  # So many edges make too many pairs.
    options |= {"min_coverage": 0, "min_leverage": 0, "max_rules": 20_000}
    full = rankwise.explain(frame, **options)
    monkeypatch.setattr(attributes, "LONG", 15_000)
    thinned = rankwise.explain(frame, **options)
    assert sum(bool(a.long.edges) for a in thinned._findings.binned.attributes) >= 8
    assert_frame_equal(thinned.rules, full.rules, check_exact=True)
    assert_frame_equal(thinned.histograms, full.histograms, check_exact=True)


@given(st.lists(st.floats(width=32), min_size=1), st.data())
def test_narrow_floats_meet_a_bound_as_their_digits_would(values, data):
    column = pl.Series("x", values, pl.Float32)
    near = [*filter(np.isfinite, [*values, *widened(column)]), 0.7, 3]
    bound = data.draw(st.sampled_from(near))
    for condition in (Interval("x", bound, None), Interval("x", None, bound)):
        expected = condition.select(widened(column).to_frame())
        assert condition.select(column.to_frame()).tolist() == expected.tolist()


def test_a_summary_chosen_on_part_of_the_ends_is_counted_on_all():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.random((320_000, 4)), list("abcd"))
    cause = (pl.col("a") >= 0.7) & (pl.col("b") < 0.4)
    ex = rankwise.explain(
        frame.with_columns(s=3 * cause + pl.col("d")), score="s", top=0.1, exclude="d"
    )
    [rule] = ex.summary.filter(end="top").to_dicts()
    assert rule["rule"] == "a >= 0.7 and b < 0.4"
    assert (rule["count_top"], rule["count_bottom"]) == (ex.n_top, 0)
    assert rule["share_all"] == pytest.approx(frame.select(cause).to_series().mean(), rel=0.01)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (3, 9), (0, 64), (0, 65), (-1, 4), (256, 259)])
def test_small_numbers_are_tallied_in_place_as_sorting_tallies_them(low, high):
    rng = np.random.default_rng(high)
    column, rows = rng.integers(low, high, 2_000), rng.permutation(2_000)[:900]
    small = tally.tally_small(column, rows, 400)
    assert (small is not None) == (low >= 0 and high <= 64)
    expected = column[rows], *tally.tally(column[rows].astype(float), 400)
    assert small is None or all(map(np.array_equal, small, expected))


@pytest.mark.parametrize("bins", [None, 3, {"small": [2.5, 300], "two": [-1, 1]}], ids=str)
def test_a_table_in_one_piece_gives_the_rules_of_a_table_in_chunks(bins):
    x = np.random.default_rng(0).normal(size=(300, 5)) + np.linspace(1, -1, 300)[:, None]
    whole = (4 * x + 20).astype(int).T
    columns = {"small": whole[0], "two": whole[1] // 21, "signed": whole[2] - 20, "real": x[:, 3]}
    frame = pl.DataFrame(columns | {"code": whole[4] // 8})
    chunked = pl.concat([frame[:100], frame[100:]], rechunk=False)
    options = {"top": 60, "bins": bins, "categorical": ["code"], "min_leverage": 0.02}
    one, other = (rankwise.explain(table, **options) for table in (frame, chunked))
    assert one.rules.height > 5
    assert one.to_dict() == other.to_dict()
    assert one.histograms.equals(other.histograms)
