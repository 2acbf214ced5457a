"""What comes out of a leaderboard: comparisons, ratings, the next votes, and a saved copy."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from rich.console import Console
from scipy.special import expit

import rankwise
from rankwise.leaderboards.planning import _greedy
from rankwise.report.views.leaderboard import next_votes_to_terminal, versus_to_terminal
from rankwise.storage.archive import read_archive, write_archive
from tests.storage.released_files import FORMAT_1


def votes(m=8, n=2000, seed=0, ties=0.0, left_gains=0.0):
    """Label m0 is the strongest."""
    rng, strengths = np.random.default_rng(seed), np.linspace(1, -1, m)
    left = rng.integers(m, size=n)
    right = (left + rng.integers(1, m, size=n)) % m
    lead = strengths[left] - strengths[right] + left_gains + rng.logistic(size=n)
    winner = np.select([lead > ties, lead < -ties], ["left", "right"], "tie")
    table = pl.DataFrame({"left": left, "right": right, "winner": winner})
    return table.with_columns(pl.format("m{}", name).alias(name) for name in ("left", "right"))


def two_islands():
    others = votes(4, 300, seed=1).with_columns(pl.col("left", "right").str.replace("m", "x"))
    return pl.concat([votes(4, 300), others])


def scores():
    table = np.random.default_rng(0).normal([1, 0.8, 0, 0], size=(60, 4)).round()
    return pl.DataFrame(table + 0.25, list("abcd"))


BOARDS = {
    "ties": lambda: rankwise.leaderboard(votes(ties=0.5)),
    "side": lambda: rankwise.leaderboard(votes(left_gains=0.6), elo=1000),
    "groups": lambda: rankwise.leaderboard(votes(ties=0.3), group=np.arange(2000) % 12),
    "islands": lambda: rankwise.leaderboard(two_islands(), elo={"m1": 1200}),
    "scores": lambda: rankwise.leaderboard(scores(), labels=list("abcd"), best="high"),
    "many": lambda: rankwise.leaderboard(votes(1100, 40_000)),
}


@pytest.fixture(scope="module", params=BOARDS)
def board(request):
    return BOARDS[request.param]()


def test_verdicts_agree_with_intervals_and_ranges(board):
    for row in board.table.gather_every(1 + len(board.table) // 10).to_dicts():
        found = board.versus(row["label"])
        assert (found["verdict"] == "better").equals(found["low"] > 0)
        assert (found["verdict"] == "worse").equals(found["high"] < 0)
        assert 1 + (found["verdict"] == "worse").sum() == row["position_low"]
        assert len(board.table) - (found["verdict"] == "better").sum() == row["position_high"]


def test_a_comparison_is_the_mirror_of_its_opposite(board):
    first, *others = board.labels[:8]
    for ours, other in zip(board.versus(first).rows(), others, strict=False):
        _, win, tie, loss, difference, low, high, _ = board.versus(other).row(0)
        assert ours[:-1] == pytest.approx((other, loss, tie, win, -difference, -high, -low))


def test_the_chances_sum_to_one_and_give_the_share_of_points(board):
    chances = board.versus(board.labels[1]).select("p_win", "p_tie", "p_loss").to_numpy()
    assert chances.min() >= 0
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances @ [1, 0.5, 0] == pytest.approx(np.delete(board.pairwise()[1], 1))


def test_the_chance_of_a_tie_matches_new_votes():
    found = rankwise.leaderboard(votes(n=8000, ties=0.8)).versus("m0").sort("other")
    gaps = 1 - np.linspace(1, -1, 8)[1:]
    assert found["p_tie"].to_numpy() == pytest.approx(
        expit(gaps + 0.8) - expit(gaps - 0.8), abs=0.04
    )


def test_two_labels_that_fail_together_keep_their_own_ties():
    table = scores().with_columns(c=pl.col("c") + 0.1, e=pl.col("c") + 0.1)
    found = rankwise.leaderboard(table, labels=list("abcde"), best="high").versus("c")
    ties = dict(found.select("other", "p_tie").rows())
    assert ties["e"] > 0.85
    assert ties["d"] < 0.1


def test_rankings_that_go_round_in_a_circle_are_compared_pair_by_pair():
    board = rankwise.leaderboard([[1, 2, 3], [3, 1, 2], [2, 3, 1]] * 100, labels=list("abc"))
    shares = dict(board.versus("a").select("other", "p_win").rows())
    assert shares == pytest.approx({"b": 2 / 3, "c": 1 / 3}, abs=0.01)


def test_votes_that_are_all_ties_predict_ties():
    board = rankwise.leaderboard(votes(3, 30, ties=99), pairs=("left", "right", "winner"))
    assert board.versus("m0")["p_tie"].to_list() == pytest.approx([1, 1])


def test_an_unknown_label_gets_the_nearest_names():
    with pytest.raises(rankwise.InputError, match=r"`versus` names 'M3x'.* nearest are 'm3'"):
        BOARDS["ties"]().versus("M3x")


def test_elo_gives_400_points_for_tenfold_odds():
    options = {"labels": ["a", "b"], "weight": [100, 10], "weight_kind": "counts"}
    mean, pinned = (
        rankwise.leaderboard([[1, 2], [2, 1]], elo=elo, **options).table for elo in (1000, {"b": 0})
    )
    assert mean["elo"].to_list() == pytest.approx([1200, 800])
    half = 1.959964 * 400 / np.log(10) * np.sqrt(1 / 100 + 1 / 10)
    ratings = pinned.select("elo_low", "elo", "elo_high").to_numpy()
    assert ratings == pytest.approx(np.array([[400 - half, 400, 400 + half], [0, 0, 0]]), rel=1e-5)


@pytest.mark.parametrize(("n", "top"), [(1, 1), (201, 1), (77, 3), (10**9, None)])
def test_the_next_votes_sum_to_n_and_are_even_on_both_sides(board, n, top):
    plan = board.next_votes(n, top=top)
    counts = {(left, right): votes for left, right, votes in plan.rows()}
    assert sum(counts.values()) == n
    assert all(a != b and abs(v - counts.get((b, a), 0)) <= 1 for (a, b), v in counts.items())


@pytest.mark.parametrize(("top", "expected"), [(1, {"m0", "m1"}), (4, {"m3", "m4"})])
@pytest.mark.parametrize("n", [5000, 200_000])
def test_the_next_votes_go_to_the_edge_of_the_top(top, expected, n):
    plan = rankwise.leaderboard(votes(n=n)).next_votes(100, top=top)
    assert set(plan.row(0)[:2]) == expected


def test_the_next_votes_join_labels_that_never_met():
    left, right, _ = BOARDS["islands"]().next_votes(10).row(0)
    assert left[0] != right[0]


def test_sharpening_a_long_order_reaches_nearly_every_label():
    assert BOARDS["many"]().next_votes(20_000, top=None)["left"].n_unique() > 1000


@pytest.mark.parametrize("seed", range(5))
def test_each_step_of_a_plan_reduces_the_variance_the_most(seed):
    rng, steps = np.random.default_rng(seed), [1, 5, 2, 9, 1, 30]
    strengths, weights, root = rng.normal(size=6), rng.random(6), rng.normal(size=(6, 9))
    precision = root @ root.T
    chosen = _greedy(strengths, np.linalg.inv(precision), weights, steps)

    def after(pair, step):
        gap = np.eye(6)[pair[0]] - np.eye(6)[pair[1]]
        return precision + step * expit(gap @ strengths) * expit(-gap @ strengths) * np.outer(
            gap, gap
        )

    def doubt(precision):
        covariance = np.linalg.inv(precision)
        own = covariance.diagonal()
        return weights @ (own[:, None] + own - 2 * covariance) @ weights

    for pair, step in zip(chosen, steps, strict=True):
        doubts = {(i, j): doubt(after((i, j), step)) for j in range(6) for i in range(j)}
        assert tuple(pair) == min(doubts, key=doubts.get)
        precision = after(pair, step)


@pytest.mark.parametrize(("n", "top"), [(0, 1), (2.5, 1), (True, 1), (5, 0), (5, 8), (5, "all")])
def test_a_plan_needs_whole_numbers_in_range(n, top):
    with pytest.raises(rankwise.InputError, match="takes a whole number"):
        BOARDS["ties"]().next_votes(n, top=top)


def test_a_saved_board_gives_exactly_the_same(board, tmp_path):
    rankwise.save(board, tmp_path / "board")
    copy = rankwise.load(tmp_path / "board")
    for read in (
        lambda one: one.table,
        lambda one: one.effects,
        lambda one: one.versus(board.labels[1]),
        lambda one: one.next_votes(50),
    ):
        assert_frame_equal(read(copy), read(board), check_exact=True)
    assert copy.to_html() == board.to_html()
    assert json.loads(json.dumps(copy.to_dict(), allow_nan=False)) == board.to_dict()


@pytest.mark.parametrize(
    "damage",
    [
        {"gap_deviations": np.ones((3, 3))},
        {"margins": -np.ones((8, 4))},
        {"effect_names": []},
        {"columns": {}},
        {"columns": {"position_unadjusted": [1]}},
        {"columns": {"position_unadjusted": [1] * 8, "elo": [1.0] * 8}},
    ],
)
def test_a_damaged_board_is_refused(damage, tmp_path):
    rankwise.save(BOARDS["side"](), path := tmp_path / "board")
    write_archive(path, "Leaderboard", read_archive(path).content | damage)
    with pytest.raises(rankwise.InputError, match="damaged"):
        rankwise.load(path)


def test_a_board_of_format_2_can_be_compared_and_keeps_its_method():
    old = rankwise.load(FORMAT_1.parent / "format_2" / "leaderboard.rankwise")
    strengths = old.table["strength"].to_numpy()
    assert old.pairwise() == pytest.approx(expit(strengths[:, None] - strengths))
    assert old.versus(old.labels[0])["high"].is_finite().all()
    assert old.next_votes(9)["votes"].sum() == 9
    assert "Each gap was tested alone" in old.to_html()
    assert "Plackett-Luce" in old.to_html()


def test_a_label_that_only_ever_meets_others_from_the_left_is_not_clearly_first():
    table = pl.DataFrame(
        {"right": list("abc") * 1000, "winner": ["left"] * 1800 + ["right"] * 1200}
    )
    table = table.with_columns(left=pl.lit("new"))
    board, trusting = rankwise.leaderboard(table), rankwise.leaderboard(table, side=False)
    assert "side-unknown" in [note.code for note in board.notes]
    assert set(board.versus("new")["verdict"]) == {"unclear"}
    assert trusting.table.row(0)[:4] == ("new", 1, 1, 1)


def test_scores_with_one_winner_in_each_row_have_mean_positions_with_shared_ties():
    table = pl.DataFrame({"a": [0.9, 0.9, 0.2], "b": [0.1, 0.3, 0.7], "c": [0.1, 0.3, 0.2]})
    board = rankwise.leaderboard(table, labels=list("abc"), best="high")
    assert board.table["mean_position"].to_list() == pytest.approx([1.5, 2, 2.5])


def test_a_number_too_large_to_adjust_for_is_named():
    with pytest.raises(rankwise.InputError, match="'gap' is too large for `adjust` in row 1"):
        rankwise.leaderboard(votes().with_columns(gap=1e300), adjust=["gap"])


def test_pairwise_refuses_too_many_labels_and_points_to_versus(monkeypatch):
    monkeypatch.setattr("rankwise.leaderboards.result._MAX_PAIRWISE", 7)
    with pytest.raises(rankwise.InputError, match=r"8 labels is too large.*`versus`"):
        rankwise.leaderboard(votes()).pairwise()


def test_the_terminal_shows_versus_and_the_next_votes():
    board, console = rankwise.leaderboard(two_islands()), Console(width=120)
    with console.capture() as captured:
        console.print(versus_to_terminal("m0", board.versus("m0"), board.confidence))
        console.print(next_votes_to_terminal(board.next_votes(10)))
    text = captured.get()
    assert "of 7 other labels, and clearly worse than 0." in text
    assert text.count("anything") == 4
    assert "The next 10 votes would tell the most" in text
