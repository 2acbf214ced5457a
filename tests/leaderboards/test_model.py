"""The model and its errors, against a conditional logit that is written out with dense tables."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import norm, t

import rankwise


def contests(rng, n, m, are_choices):
    """A long table in which each row holds some of the labels, with a price and two groups."""
    lines = []
    for row in range(n):
        labels = rng.permutation(m)[: rng.integers(2, m + 1)]
        price = rng.normal(size=len(labels))
        utility = labels / m - price / 2 + rng.gumbel(size=len(labels))
        points = utility == utility.max() if are_choices else utility.round()
        groups = int(rng.integers(12)), int(rng.integers(20))
        lines += [(row, *one, *groups) for one in zip(labels, 1.0 * points, price, strict=True)]
    return pl.DataFrame(lines, ["row", "label", "points", "price", "g", "h"], orient="row")


def oracle(table, m, are_choices):
    """The estimates, the inverse of the information, and each row's gradient."""
    sets = []
    for (row,), lines in table.group_by("row", maintain_order=True):
        Z, y = np.c_[np.eye(m)[lines["label"]], lines["price"]], lines["points"].to_numpy()
        for pair in [] if are_choices else map(list, combinations(range(len(y)), 2)):
            sets.append((row, Z[pair], (1 + np.sign(y[pair] - y[pair[::-1]])) / 2))
        sets += [(row, Z, y)] * are_choices
    estimates = np.zeros(m + 1)
    for _ in range(8):
        scores, information = np.zeros((table["row"].max() + 1, m + 1)), 0
        for row, Z, y in sets:
            p = softmax(Z @ estimates)
            scores[row] += (y - p) @ Z
            information += Z.T @ (np.diag(p) - np.outer(p, p)) @ Z
        bread = np.linalg.pinv(information, rcond=1e-9)
        estimates += bread @ scores.sum(axis=0)
    return estimates, bread, scores


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(3, 5), st.booleans(), st.sampled_from(["", "g", "gh"]))
def test_strengths_and_effects_are_those_of_the_written_out_model(seed, m, are_choices, kinds):
    table = contests(np.random.default_rng(seed), 120, m, are_choices)
    options = {"long": "row,label,points", "best": "high", "adjust": ["price"]}
    board = rankwise.leaderboard(table, group=list(kinds) or False, **options)
    estimates, bread, scores = oracle(table, m, are_choices)
    assert board.table.sort("label")["strength"].to_numpy() == pytest.approx(
        estimates[:m], abs=1e-6
    )

    def sandwich(groups):
        members = np.unique(groups) == groups[:, None]
        sizes = members.sum(axis=0)
        return np.square(members.T @ scores @ bread[m]).sum(), sizes.sum() ** 2 / (sizes @ sizes)

    rows = table.unique("row").sort("row")
    found = [sandwich(rows[k].to_numpy()) for k in [*kinds, *["row"] * (not are_choices)]]
    variances = [bread[m, m], *(v * n / (n - 1) for v, n in found)]
    if len(kinds) == 2:
        both = sandwich((100 * rows["g"] + rows["h"]).to_numpy())[0]
        variances.append(variances[1] + variances[2] - both)
    half = t.ppf(0.975, min((n - 1 for _, n in found), default=np.inf)) * max(variances) ** 0.5
    effect = estimates[m]
    assert board.effects.row(0)[1:] == pytest.approx(
        (effect, effect - half, effect + half), abs=1e-6
    )


def test_counts_are_the_same_as_repeated_rankings():
    Y = rankwise.PlackettLuce(np.linspace(1, -1, 5)).sample(40, 0)
    counts = np.arange(40) % 4 + 1
    one = rankwise.leaderboard(Y, weight=counts, weight_kind="counts").table.drop("label")
    other = rankwise.leaderboard(Y.repeat(counts, axis=0)).table.drop("label")
    assert one.to_numpy() == pytest.approx(other.to_numpy())


def test_complete_rankings_stand_in_the_order_of_their_mean_positions():
    scores = np.random.default_rng(0).normal(0, np.arange(1, 9), (50, 8)).round()
    table = rankwise.leaderboard(scores, best="high").table
    beaten = scores[:, :, None] < scores[:, None]
    positions = 0.5 + beaten.sum(axis=2) + (scores[:, :, None] == scores[:, None]).sum(axis=2) / 2
    assert table["mean_position"].to_numpy() == pytest.approx(np.sort(positions.mean(axis=0)))


@pytest.mark.parametrize("n_bridges", [10, 20_000])
def test_very_many_labels_get_nearly_exact_errors_also_in_two_clusters(n_bridges):
    rng, half, n = np.random.default_rng(0), 550, 60_000
    left = rng.integers(2 * half, size=n)
    right = (left + rng.integers(1, half, n)) % half + half * (
        (left >= half) ^ (np.arange(n) < n_bridges)
    )
    truth = np.tile(np.linspace(-1.5, 1.5, half), 2)
    won = np.where(rng.random(n) < expit(truth[left] - truth[right]), "left", "right")
    board = rankwise.leaderboard(
        pl.DataFrame({"left": left, "right": right, "winner": won}), side=False
    )
    table = board.table.sort(pl.col("label").cast(int))
    strengths = table["strength"].to_numpy()
    p, links = expit(strengths[left] - strengths[right]), np.zeros((2 * half, 2 * half))
    surprises = (won == "left") - p
    assert np.bincount(left, surprises) - np.bincount(right, surprises) == pytest.approx(
        0, abs=1e-4
    )
    np.add.at(links, (left, right), p * (1 - p))
    links += links.T
    exact = np.linalg.inv(np.diag(links.sum(axis=0)) - links + 1).diagonal() ** 0.5
    stated = (table["strength_high"].to_numpy() - strengths) / norm.ppf(0.975)
    assert stated == pytest.approx(exact, rel=0.2)
    for label, low, high in board.table["label", "position_low", "position_high"][::100].rows():
        verdicts = board.versus(label)["verdict"].to_list()
        assert (low, high) == (1 + verdicts.count("worse"), 2 * half - verdicts.count("better"))


def duels(**more):
    rng = np.random.default_rng(0)
    left = rng.integers(4, size=400)
    right = (left + rng.integers(1, 4, 400)) % 4
    won = rng.random(400) < expit((left - right) / 3)
    columns = {"left": left, "right": right, "winner": np.where(won, "left", "right")}
    return pl.DataFrame(columns | {"x": rng.normal(size=400)}).with_columns(**more)


@pytest.mark.parametrize("prior", ["auto", 0.5])
@pytest.mark.parametrize(
    ("values", "words"),
    [
        (pl.col("left") ** 2 - pl.col("right") ** 2, "cannot be told"),
        (3 * pl.col("x"), "cannot be told"),
        (pl.lit(0.0), "cannot be told"),
        (pl.when(pl.col("winner") == "left").then(1).otherwise(-1), "no finite estimate"),
        ((pl.col("winner") == "left") * (pl.col("x") > 1).cast(int), "no finite estimate"),
    ],
)
def test_an_effect_without_an_estimate_is_an_error_that_names_it(values, words, prior):
    votes = duels(y=values, zero=0)
    with pytest.raises(rankwise.InputError, match=f"'size' .*{words}"):
        rankwise.leaderboard(votes, adjust={"x": ("x", "zero"), "size": ("y", "zero")}, prior=prior)


def test_a_side_that_each_label_always_takes_is_an_error_only_if_it_is_asked_for():
    votes = duels().filter(pl.col("left") < 2, pl.col("right") >= 2)
    assert rankwise.leaderboard(votes).effects.is_empty()
    with pytest.raises(rankwise.InputError, match="'side' cannot be told"):
        rankwise.leaderboard(votes, side=True)


def test_labels_with_few_votes_inform_the_fit_but_are_not_ranked():
    votes = pl.concat([duels(), duels().head(3).with_columns(left=pl.lit(9, pl.Int64))])
    every, some = (rankwise.leaderboard(votes, min_votes=n) for n in (0, 10))
    kept = every.table.filter(pl.col("label") != "9")
    assert some.labels == kept["label"].to_list()
    assert np.diff(some.table["strength"]) == pytest.approx(np.diff(kept["strength"]))
    assert some.table["position_high"].max() == 4
    assert "labels-not-ranked" in {note.code for note in some.notes}
