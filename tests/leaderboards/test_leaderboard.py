import json
import tracemalloc

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import norm, t

import rankwise
from benchmarks.leaderboard.coverage import SETTINGS, TARGET, WIDEST, measure
from benchmarks.leaderboard.simulation import Votes

MISFIT_CODES = {"one-order-fits-badly", "side-preferred"}


def codes(board):
    return {note.code for note in board.notes}


def duels(chance, n=3000, m=6, seed=0):
    """Votes in which the left label wins with the probability `chance(left, right)`."""
    rng = np.random.default_rng(seed)
    left = rng.integers(m, size=n)
    right = (left + rng.integers(1, m, size=n)) % m
    winner = np.where(rng.random(n) < chance(left, right), "left", "right")
    return pl.DataFrame({"left": left, "right": right, "winner": winner, "g": np.arange(n) % 20})


@pytest.mark.parametrize("setting", [s for s in SETTINGS if s.n_labels < 100], ids=lambda s: s.name)
def test_ranges_and_intervals_cover_and_misfit_is_seldom_noted(setting):
    """These few runs catch only a gross fault. `make coverage` holds the targets."""
    found = measure(setting, runs=10)
    assert found.worst_label >= 0.8
    assert found.strengths >= 0.8
    assert found.noted <= 0.1
    assert found.width <= WIDEST or setting is not SETTINGS[0]


@pytest.mark.slow
@pytest.mark.parametrize("setting", [s for s in SETTINGS if s.n_labels < 10], ids=lambda s: s.name)
def test_the_range_of_every_label_holds(setting):
    assert measure(setting, runs=200).worst_label >= TARGET


def test_dependent_votes_need_their_group():
    votes, options = Votes("", 0, groups=(4,)).sample(np.random.default_rng(0))
    alone, grouped = (rankwise.leaderboard(votes, **o).table for o in ({"group": False}, options))
    assert alone["position_low"].max() > 1 == grouped["position_low"].max()


@pytest.mark.parametrize("group", [None, "g"])
def test_the_intervals_are_those_of_a_logistic_regression(group):
    votes = duels(lambda i, j: expit((j - i) / 3), n=600).with_columns(
        g=pl.col("left") + pl.col("right")
    )
    table = rankwise.leaderboard(votes, group=group, confidence=0.9).table.sort("label")
    X = np.eye(6)[votes["left"]] - np.eye(6)[votes["right"]]
    p = expit(X @ table["strength"].to_numpy())
    scores = X * ((votes["winner"] == "left").to_numpy() - p)[:, None]
    assert scores.sum(axis=0) == pytest.approx(0, abs=1e-8)
    bread = np.linalg.pinv(X.T @ (X * (p * (1 - p))[:, None]), rcond=1e-9)
    margins = norm.ppf(0.95) * np.sqrt(bread.diagonal())
    if group:
        members = np.eye(10)[votes["g"]].T
        sums, sizes = members @ scores, members @ abs(X)
        n = sizes.sum(axis=0) ** 2 / (sizes**2).sum(axis=0)
        sandwich = (bread @ sums.T @ sums @ bread).diagonal() * n / (n - 1)
        margins = t.ppf(0.95, n - 1) * np.sqrt(np.maximum(sandwich, bread.diagonal()))
    assert (table["strength_high"] - table["strength"]).to_numpy() == pytest.approx(margins)
    assert table["n_rankings"].to_list() == abs(X).sum(axis=0).tolist()


def test_copies_of_rankings_in_one_group_add_no_certainty():
    Y = rankwise.PlackettLuce(np.linspace(1, -1, 5)).sample(300, 0)
    once = rankwise.leaderboard(Y).table
    copied = rankwise.leaderboard(np.tile(Y, (9, 1)), group=np.tile(np.arange(300), 9)).table
    widths = [(x["strength_high"] - x["strength"]).to_numpy() for x in (once, copied)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_labels_that_never_meet_are_not_told_apart():
    votes = pl.DataFrame({"winner": list("abcd"), "loser": list("badc"), "n": [900, 9, 900, 9]})
    board = rankwise.leaderboard(votes, weight="n")
    ranges = board.table.select("label", "position_low", "position_high").rows()
    assert ranges == [("a", 1, 3), ("c", 1, 3), ("b", 2, 4), ("d", 2, 4)]
    assert (board.prior, "labels-never-meet" in codes(board)) == (0.5, True)


@pytest.mark.parametrize("group", [None, "g"])
def test_a_cycle_and_a_favoured_side_are_each_noted(group):
    cyclic = duels(lambda i, j: np.where((j - i) % 3 == 1, 0.7, 0.3), n=600, m=3)
    board = rankwise.leaderboard(cyclic, group=group)
    assert codes(board) & MISFIT_CODES == {"one-order-fits-badly"}
    assert all(f"'{j}' beats '{(j + 1) % 3}'" in board.notes[-1] for j in range(3))
    board = rankwise.leaderboard(duels(lambda i, j: expit((j - i) / 3 - 0.4)), group=group)
    assert codes(board) & MISFIT_CODES == {"side-preferred"}
    assert "right side" in board.notes[-1]


def test_a_strong_label_that_is_always_on_the_left_is_no_preference_for_that_side():
    votes = duels(lambda i, j: expit((j - i) / 2)).filter(pl.col("left") < pl.col("right"))
    assert not codes(rankwise.leaderboard(votes)) & MISFIT_CODES


def test_longer_rankings_are_noted_only_if_they_form_a_cycle():
    for seed in range(10):
        Y = rankwise.PlackettLuce(np.linspace(1, -1, 10)).sample(200, seed)
        assert not rankwise.leaderboard(np.minimum(Y, 2 + seed)).notes
    board = rankwise.leaderboard([[1, 2, 3], [3, 1, 2], [2, 3, 1]], weight=pl.Series("n", [50] * 3))
    assert codes(board) == {"weights-as-counts", "one-order-fits-badly"}


def test_doubtful_groups_and_weights_are_noted():
    votes = pl.DataFrame({"winner": list("abac"), "loser": list("baca")})
    board = rankwise.leaderboard(votes, group=[1, 2, 2, 2], weight=[0.5, 1, 1, 1])
    assert codes(board) >= {"few-vote-groups", "labels-in-one-group", "weights-as-survey-weights"}
    assert np.isfinite(board.table.drop("label").to_numpy()).all()


@pytest.mark.parametrize("weight", [None, np.linspace(0.5, 2, 300)])
def test_a_saved_leaderboard_says_all_that_it_did(tmp_path, weight):
    votes, options = Votes("", n_rows=300, groups=(5,)).sample(np.random.default_rng(0))
    board = rankwise.leaderboard(votes, weight=weight, **options)
    rankwise.save(board, tmp_path / "board")
    loaded = rankwise.load(tmp_path / "board")
    assert_frame_equal(loaded.table, board.table, check_exact=True)
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(board.to_dict())
    assert (loaded.to_html(), str(loaded), codes(loaded)) == (
        board.to_html(),
        str(board),
        codes(board),
    )
    assert (np.triu(loaded.pairwise() - 0.5) >= -1e-9).all()


def test_a_damaged_table_of_wins_is_refused():
    state = rankwise.leaderboard([[1, 2], [2, 1]])._to_state()
    with pytest.raises(ValueError, match="table of wins"):
        rankwise.Leaderboard._from_state(state | {"pairs": state["pairs"] + 1})


@pytest.mark.parametrize("seed", range(5))
def test_a_long_table_of_uneven_rankings_gives_the_board_of_its_wide_form(seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-np.inf, -0.0, 0.0, 0.5, 2.5], (60, 7))
    scores[rng.random(scores.shape) > rng.random((60, 1))] = np.nan
    wide = pl.DataFrame(scores, list("abcdefg"), nan_to_null=True)
    long = wide.with_row_index("race").unpivot(index="race").drop_nulls()
    long = long.sample(fraction=1, shuffle=True, seed=seed)

    found = rankwise.leaderboard(long, long=long.columns, best="low")
    expected = rankwise.leaderboard(wide, labels=wide.columns, best="low")

    assert_frame_equal(found.table, expected.table)
    assert_frame_equal(found.wins, expected.wins)


def test_one_long_ranking_does_not_widen_all_the_others():
    n_pairs, longest = 20_000, 200
    races = np.append(np.arange(n_pairs).repeat(2), np.full(longest, n_pairs))
    times = np.random.default_rng(0).random(len(races))
    table = pl.DataFrame({"race": races, "runner": np.arange(len(races)) % longest, "time": times})
    rankwise.leaderboard(table[-400:], long=table.columns, best="low")  # It loads the libraries.

    tracemalloc.start()
    rankwise.leaderboard(table, long=table.columns, best="low")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 8 * n_pairs * longest
