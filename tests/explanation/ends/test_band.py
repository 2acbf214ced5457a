import re

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import InputError
from rankwise.explanation.inputs import settings as limits
from rankwise.reading import opening


@pytest.fixture(scope="module")
def shops():
    """Only large shops reach the first 200. Among those, the online ones are the first 50."""
    rng, n = np.random.default_rng(0), 4_000
    position = np.arange(1, n + 1)
    return pl.DataFrame(
        {
            "position": position,
            "size": np.where(position <= 200, "large", "small"),
            "online": (position <= 50) | ((position > 200) & (rng.random(n) < 0.5)),
            "noise": rng.random(n),
            "won": rng.random(n) < 1 - position / n,
        }
    )


def explained(data, **options):
    return rankwise.explain(data, **{"rank": "position", "top": 50} | options)


def second_end(ex):
    return ex.ends.filter(end="bottom")["score"].to_list()


def test_a_band_includes_both_its_positions(shops):
    assert second_end(explained(shops, bottom=(61, 200))) == list(range(61, 201))
    assert second_end(explained(shops, bottom=[4_000, 4_000])) == [4_000]
    assert second_end(explained(shops, bottom="rest")) == list(range(51, 4_001))


def test_the_summary_tells_the_top_from_the_band_and_is_measured_on_all_rows(shops, content_of):
    ex = explained(shops, bottom=(51, 200), target="won")
    rule = ex.summary.row(0, named=True)
    assert (rule["rule"], rule["coverage_top"], rule["coverage_bottom"]) == ("online = true", 1, 0)
    assert rule["share_all"] == pytest.approx(shops["online"].mean())
    assert rule["precision"] == pytest.approx(50 / shops["online"].sum())
    outcome = content_of(ex).content.outcome
    assert outcome.bottom == pytest.approx(shops["won"][50:200].mean())
    assert outcome.bottom_point is None


def test_a_stream_places_its_sample_on_both_sides_of_a_band(shops, monkeypatch, cut_of, content_of):
    monkeypatch.setattr(limits, "MAX_MIDDLE", 1_000)
    monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
    table = shops.with_columns(inside=pl.col("position").is_between(2_001, 2_200))
    ex = explained(table.lazy(), bottom=(2_001, 2_200), columns=["inside"])
    assert cut_of(ex).streamed
    assert content_of(ex).details.profiles[-1] == [0] * 10 + [1] + [0] * 9
    for row in (3, 70, 2_000, 2_199, 3_000):
        assert ex.why(row).place == explained(table, bottom=(2_001, 2_200)).why(row).place


def test_a_streamed_rest_is_refused_past_its_limit(shops, always_stream, monkeypatch):
    assert explained(shops.lazy(), bottom="rest").n_bottom == 3_950
    monkeypatch.setattr(limits, "MAX_REST_CELLS", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 cells"):
        explained(shops.lazy(), bottom="rest")


def test_each_cut_goes_to_the_nearest_change_of_score():
    rng = np.random.default_rng(0)
    for _ in range(150):
        ranks = np.sort(rng.integers(8, size=20))
        top, first, last = sorted(rng.choice(np.arange(1, 21), 3, replace=False).tolist())
        changes = [k for k in range(21) if k in (0, 20) or ranks[k - 1] != ranks[k]]
        n_top = min(changes[1:-1], key=lambda k: abs(k - top))
        start, stop = (min(changes, key=lambda k: abs(k - cut)) for cut in (first - 1, last))
        band = list(range(max(start, n_top), stop))
        band = band or np.flatnonzero(ranks == ranks[last - 1]).tolist()
        table = pl.DataFrame({"position": ranks, "x": np.arange(20) % 2})
        if band[0] < n_top:
            with pytest.raises(InputError, match="Tied rows stay together"):
                explained(table, top=top, bottom=(first, last))
        else:
            ex = explained(table, top=top, bottom=(first, last))
            assert (ex.n_top, sorted(ex.ends.filter(end="bottom")["id"])) == (n_top, band)
            assert re.search(rf"positions? {band[0] + 1} ", repr(ex))


def test_a_band_is_cut_inside_each_group():
    table = pl.DataFrame(
        {"g": [*"aaaaaa", *"bbbb", *"cc"], "position": [*range(1, 7), 1, 2, 3, 4, 1, 2]}
    ).with_columns(x=pl.col("position") % 2)
    ex = explained(table, group="g", top=1, bottom=(3, 5))
    assert second_end(ex) == [3, 4, 5, 3, 4]
    assert {"groups-skipped", "band-cut-short"} <= {note.code for note in ex.notes}
    assert explained(table, group="g", top=2, bottom="rest").n_bottom == 6


@pytest.mark.parametrize("top", [None, "auto"])
def test_a_top_that_is_not_given_stays_above_the_band(shops, top):
    ex = explained(shops, top=top, bottom=(51, 200))
    assert (ex.n_top <= 50, ex.n_bottom) == (True, 150)
    assert ex.summary["rule"][0] == "online = true"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bottom": (50, 200)}, "overlap.*top=49"),
        ({"bottom": (51, 4_001)}, "only 4,000 ranked rows"),
        ({"bottom": (200, 51)}, "smaller position first"),
        ({"bottom": (0, 5)}, "positions count from 1"),
        ({"bottom": (0.1, 0.2)}, "two whole numbers"),
        ({"bottom": (51,)}, "two whole numbers"),
        ({"bottom": "others"}, '"rest"'),
        ({"bottom": "rest", "top": 4_000}, "leaves none"),
        ({"top": "rest"}, "`top='rest'` is neither"),
    ],
)
def test_a_band_that_cannot_be_cut_is_refused(shops, options, message):
    with pytest.raises(InputError, match=message):
        explained(shops, **options)


@pytest.mark.parametrize(
    ("bottom", "label"), [((51, 200), "positions 51 to 200"), ("rest", "rest")]
)
def test_no_view_calls_a_band_the_bottom(shops, bottom, label, tmp_path):
    ex = explained(shops, bottom=bottom, target="won")
    rankwise.save(ex, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    for view in (str(loaded), repr(loaded), loaded.to_html(), str(ex.why(60))):
        assert label in view
        assert "the bottom" not in view.lower()
    assert ex.to_frame("bottom")["position"].to_list() == second_end(ex)
