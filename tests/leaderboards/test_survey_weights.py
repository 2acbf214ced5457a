"""Counts add observations, and survey weights do not."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import t

import rankwise
from benchmarks.leaderboard.simulation import Votes
from rankwise import InputError

ORDERS = pl.DataFrame({"order": ["a>b", "b>a"]})


@pytest.mark.parametrize(
    ("name", "weights", "kind", "n_votes"),
    [
        ("Votes", [30, 10], None, 40),
        ("n", [2.5, 1.5], None, 4),
        ("w", [30, 10], "counts", 40),
        ("votes", [30, 10], "survey", 2),
        ("w", [30.5, 10], None, 2),
        ("w", [30, 30], None, 2),
    ],
)
def test_the_kind_is_given_or_told_by_the_name_or_by_fractions(name, weights, kind, n_votes):
    data = ORDERS.with_columns(pl.Series(name, weights, pl.Float64))
    for source in (data, rankwise.read_rankings(data, ranking="order")):
        options = {"ranking": "order"} if source is data else {}
        board = rankwise.leaderboard(source, weight=name, weight_kind=kind, **options)
        assert board.n_rankings == n_votes
        code = "weights-as-survey-weights" if n_votes == 2 else "weights-as-counts"
        assert code in {note.code for note in board.notes}


def test_other_whole_weights_are_asked_about():
    with pytest.raises(InputError, match="weight_kind"):
        rankwise.leaderboard(ORDERS, weight=[30, 10])
    with pytest.raises(InputError, match="weight_kind"):
        rankwise.segments(ORDERS, [[1, 2], [2, 1]], sample_weight=[30, 10])
    with pytest.raises(InputError, match="Give those as `weight`"):
        rankwise.leaderboard(ORDERS, weight_kind="survey")


def test_counted_ballots_are_counts(tmp_path):
    (tmp_path / "ballots.txt").write_text("a > b * 30\nb > a * 10\n")
    assert rankwise.leaderboard(tmp_path / "ballots.txt").n_rankings == 40
    assert rankwise.leaderboard(rankwise.read_rankings(tmp_path / "ballots.txt")).n_rankings == 40


@pytest.mark.parametrize("options", [{}, {"group": "g0"}, {"prior": 2}])
def test_the_scale_of_survey_weights_changes_nothing(options):
    votes, _ = Votes("", n_rows=400, groups=(20,)).sample(np.random.default_rng(0))
    weights = np.random.default_rng(0).integers(20, 200, 400)
    one, other = (
        rankwise.leaderboard(votes, weight=weights * scale, weight_kind="survey", **options)
        for scale in (1, 1e-200)
    )
    assert_frame_equal(one.table, other.table)
    assert (one.notes, one.n_rankings) == (other.notes, 400)


def test_the_intervals_are_the_sandwich_of_a_weighted_logistic_regression():
    votes, _ = Votes("", n_rows=2000).sample(np.random.default_rng(0))
    w = np.random.default_rng(1).lognormal(size=2000)
    table = rankwise.leaderboard(votes, weight=w).table.sort(pl.col("label").cast(int))
    X = np.eye(30)[votes["left"]] - np.eye(30)[votes["right"]]
    p, won = expit(X @ table["strength"].to_numpy()), (votes["winner"] == "left").to_numpy()
    bread = np.linalg.pinv(X.T * w * p * (1 - p) @ X, rcond=1e-9)
    expected, observed = (
        (bread @ (X.T * w**2 * squares @ X) @ bread).diagonal()
        for squares in (p * (1 - p), (won - p) ** 2)
    )
    n = (w @ abs(X)) ** 2 / (w**2 @ abs(X))
    margins = t.ppf(0.975, n - 1) * np.sqrt(np.maximum(expected, observed * n / (n - 1)))
    assert (table["strength_high"] - table["strength"]).to_numpy() == pytest.approx(margins)


@pytest.mark.parametrize("gap", [0, 0.5])
def test_survey_weights_find_a_winner_only_if_there_is_one(gap):
    for seed in range(10):
        Y = rankwise.PlackettLuce([gap, 0, 0, 0, 0]).sample(1000, seed)
        weights = np.random.default_rng([seed, 1]).integers(20, 200, 1000)
        board = rankwise.leaderboard(Y, weight=weights, weight_kind="survey")
        assert ((board.table["position_low"] == 1).sum() == 1) == bool(gap)
        assert [note.code for note in board.notes] == ["weights-as-survey-weights"]


def test_a_cycle_and_a_favoured_side_are_found_with_survey_weights():
    rng = np.random.default_rng(0)
    left, step = rng.integers(3, size=3000), rng.integers(1, 3, 3000)
    won = rng.random(3000) < np.where(step == 1, 0.8, 0.4)
    votes = pl.DataFrame({"a": left, "b": (left + step) % 3, "winner": np.where(won, "a", "b")})
    board = rankwise.leaderboard(votes, weight=rng.lognormal(size=3000))
    assert {"side-preferred", "one-order-fits-badly"} <= {note.code for note in board.notes}
