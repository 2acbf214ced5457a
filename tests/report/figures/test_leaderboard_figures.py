from itertools import combinations

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import rankwise
from tests.report.figures.checks import assert_fits, axes, words

KINDS = ["ranges", "wins", "critical-difference"]


def uneven_board(seed, names=tuple("abcdefghijkl"), n_votes=1500, **options):
    """Some labels have far fewer votes than others, and the left side is favoured."""
    rng, m = np.random.default_rng(seed), len(names)
    strengths, shares = rng.normal(size=m), rng.choice([1, 30], m)
    left = rng.choice(m, n_votes, p=shares / shares.sum())
    right = rng.choice(m, n_votes, p=shares / shares.sum())
    left, right = np.r_[left[left != right], range(m)], np.r_[right[left != right], 1:m, 0]
    lead = strengths[left] - strengths[right] + 0.5 + rng.logistic(size=len(left))
    winner = np.select([lead > 0.2, lead < -0.2], ["left", "right"], "tie")
    votes = {"left": np.array(names)[left], "right": np.array(names)[right], "winner": winner}
    return rankwise.leaderboard(pl.DataFrame(votes), side=True, **options)


def names_in(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_default_shows_each_position_with_its_range_and_who_moved():
    board = uneven_board(1)
    ax, table = board.plot(ax=axes(8, 8)), board.table
    assert names_in(ax) == board.labels
    spans = [(low, high) for (low, _), (high, _) in ax.collections[0].get_segments()]
    assert spans == table["position_low", "position_high"].rows()
    dots, rings = (line.get_xydata().tolist() for line in ax.lines)
    assert dots == [[row + 1, row] for row in range(12)]
    moved = table.filter(pl.col("position") != pl.col("position_unadjusted"))
    assert rings == [[was, now - 1] for was, now in moved["position_unadjusted", "position"].rows()]
    assert rings
    assert "Adjusted for: the side" in ax.get_xlabel()


def test_wins_are_the_chances_of_the_model_and_clear_gaps_are_bold():
    board = uneven_board(0)
    ax, chances = board.plot("wins", axes(8, 8)), board.pairwise()
    assert len(ax.texts) == 12 * 11
    for text in ax.texts:
        row, other = text.xy[1], text.xy[0] - 1
        assert int(text.get_text()) == round(100 * chances[row, other])
        verdict = board.versus(board.labels[row]).filter(other=board.labels[other])["verdict"][0]
        assert (text.get_fontweight() == "bold") == (verdict != "unclear")


@pytest.mark.parametrize(("seed", "skips"), [(0, True), (1, False), (2, True), (3, True)])
def test_bars_join_exactly_the_labels_that_cannot_be_told_apart(seed, skips):
    board = uneven_board(seed)
    ax, labels = board.plot("critical-difference", axes(8, 8)), board.labels
    dots, *lines = ax.lines
    assert dots.get_xdata().tolist() == board.table["strength"].to_list()
    bars = [[labels[int(y)] for y in line.get_ydata() if not np.isnan(y)] for line in lines]
    joined = {frozenset(pair) for bar in bars for pair in combinations(bar, 2)}
    level = {one: board.versus(one).filter(verdict="unclear")["other"] for one in labels}
    assert joined == {frozenset((one, other)) for one in labels for other in level[one]}
    assert any(np.isnan(line.get_ydata()).any() for line in lines) == skips
    assert ("Dotted parts skip labels" in words(ax)) == skips


def test_labels_that_all_differ_have_no_bar():
    options = {"labels": ["a", "b"], "weight": [90, 10], "weight_kind": "counts"}
    ax = rankwise.leaderboard([[1, 2], [2, 1]], **options).plot("critical-difference", axes(8, 8))
    assert len(ax.lines) == 1
    assert "all differ" in ax.get_xlabel()


def test_it_says_when_no_votes_join_some_labels():
    votes = pl.DataFrame({"winner": list("abcd"), "loser": list("badc")})
    board = rankwise.leaderboard(votes, pairs=("winner", "loser"))
    assert "No votes join some labels" in words(board.plot("wins", axes()))
    assert "No votes join some labels" in board.to_latex()


@pytest.fixture(scope="module", params=[3, 300])
def loaded(request, tmp_path_factory):
    names = [f"_{i} $\\no_such$ with a name that is much too long" for i in range(request.param)]
    path = tmp_path_factory.mktemp("board") / "board"
    rankwise.save(uneven_board(0, names, 100 * len(names), elo=1000), path)
    return rankwise.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_board_fits_a_column_and_says_what_is_left_out(loaded, kind):
    ax = loaded.plot(kind, axes(3.3, 4))
    assert_fits(ax)
    shown, m = len(names_in(ax)), len(loaded.labels)
    assert shown == m or f"{shown} of {m} labels" in words(ax)
    assert shown >= 3
    assert ax.figure.axes == [ax]


@pytest.mark.parametrize("kind", ["ranges", "wins", "critical-difference"])
def test_a_board_fits_a_figure_without_a_layout_engine(loaded, kind):
    assert_fits(loaded.plot(kind, Figure((3.3, 3)).add_subplot()))
