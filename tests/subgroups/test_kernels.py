"""Each kernel against a slow, obvious twin, and the search against trying every rule."""

import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from benchmarks.segments import hide, people, rank, usual
from rankwise.subgroups.contrasts import contrasts_of, z_scores
from rankwise.subgroups.inputs import Settings, read_weighted_rankings
from rankwise.subgroups.search import Search
from rankwise.subgroups.space import Space, condition_of, read_columns


def make_space(seed, n=150, columns=("region", "plan", "age", "income"), grouped=False):
    rng = np.random.default_rng(seed)
    X, worths = people(rng, n).select(columns), usual(n, 4)
    worths[
        X.select((pl.col("plan") == "basic") & (pl.col("age") > 45)).to_series().to_numpy()
    ] *= -3
    Y = hide(rng, np.minimum(rank(rng, worths), 3), 0.2)
    groups = rng.integers(0, 50, n) if grouped else None
    votes, _ = read_weighted_rankings(Y, rng.integers(1, 3, n), "counts", groups, n)
    used = votes.are_informative
    return X.filter(used), Space.of(read_columns(X, used, (), 1)[0], votes.take(used))


def search_in(space):
    everything = space.meets([])
    return Search(space, everything, ~everything, Settings(2, 0.05, 10, 10), map)


def score_of(search, inside):
    c, copies = search.contrasts, search.space.votes.copies
    if min(copies[inside].sum(), copies[~inside].sum()) < 10:
        return -np.inf
    spread = c.squared_weights[:, None] * (c.values.astype(float) ** 2 + 2 * c.variances) / 3
    own, other = spread[inside].sum(axis=0), spread[~inside].sum(axis=0)
    squares = (c.weights[inside] @ c.values[inside]) ** 2 / (own * other / (own + other) + 1e-9)
    m, scale = c.n_labels, search.summands.scale
    x, freedom = squares[:m].sum() / scale, m / scale
    return max(
        squares[:m].max() - 2 * math.log(m),
        squares[m:].max() - 2 * math.log(c.n_pairs),
        x - freedom - (freedom - 1) * math.log(x / freedom) if x > freedom else -np.inf,
    )


def test_contrasts_are_centred_votes_with_the_variance_that_their_labels_give():
    votes = make_space(0)[1].votes
    c, w = contrasts_of(votes), votes.weights
    signs = np.sign(votes.Y[:, None, :] - votes.Y[:, :, None])
    known, ordered = ~np.isnan(signs), np.abs(signs) == 1
    means = np.tensordot(w, np.nan_to_num(signs), 1) / np.maximum(np.tensordot(w, ordered, 1), 1)
    centred = np.where(ordered, signs - means, 0)
    i, j = np.triu_indices(4, 1)
    assert np.allclose(c.values, np.hstack([centred.sum(axis=2), centred[:, i, j]]), atol=1e-6)
    assert np.allclose(c.variances[:, 4:], (ordered * (1 - means**2))[:, i, j], atol=1e-6)
    d = known * np.sqrt(np.tensordot(w, centred**2, 1) / np.tensordot(w, known, 1))
    squares = (d**2).sum(axis=2)
    products = d.sum(axis=2) ** 2 - squares
    correlations = (w @ (centred.sum(axis=2) ** 2 - squares) / (w @ products)).clip(0)
    assert np.allclose(c.variances[:, :4], squares + correlations * products, atol=1e-5)


@pytest.mark.parametrize("grouped", [False, True])
def test_z_scores_follow_their_formula(grouped):
    space = make_space(1, grouped=grouped)[1]
    c, inside = contrasts_of(space.votes), space.meets([space.term(0)])
    w, values, variances = c.weights[:, None], c.values.astype(float), c.variances.astype(float)
    a = inside[:, None] - (w * variances)[inside].sum(axis=0) / (w * variances).sum(axis=0)
    expected = (w * a**2 * variances).sum(axis=0)
    if grouped:
        member = (space.votes.groups == np.unique(space.votes.groups)[:, None]).astype(float)
        own_share = member @ (w * variances) / (w * variances).sum(axis=0)
        observed = within = ((member @ (w * a * values) / (1 - own_share)) ** 2).sum(axis=0)
        fully = ((member @ (w * a * np.sqrt(variances))) ** 2).sum(axis=0)
        expected += c.correlations * (fully - expected)
    else:
        observed, left = (w * (a * values) ** 2).sum(axis=0), values.copy()
        for side in (inside, ~inside):
            slopes = (w * values)[side].sum(axis=0) / (w * variances)[side].sum(axis=0)
            left[side] -= slopes * variances[side]
        within = (w * (a * left) ** 2).sum(axis=0)
    z = (w * a * values).sum(axis=0) / np.sqrt(np.maximum((observed + 2 * expected) / 3, within))
    assert np.allclose(z_scores(c, inside)[0], z, atol=1e-5)


def test_the_scan_scores_each_condition_as_its_own_rows_do():
    space = make_space(2)[1]
    search, parent = search_in(space), space.meets([space.term(5)])
    found = search.summands.scores(np.flatnonzero(parent), space.codes, space.ranges)[0]
    slow = [score_of(search, parent & space.meets([space.term(k)])) for k in range(len(found))]
    assert np.isfinite(slow).sum() > 100
    assert np.allclose(found, slow, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_best_of_all_rules(seed):
    space = make_space(seed, columns=("region", "plan", "age"))[1]
    search, copies = search_in(space), space.votes.copies
    search.best()
    masks = [space.meets([space.term(k)]) for k in range(len(space.ranges))]
    pairs = combinations(range(len(masks)), 2)
    rules = [(k,) for k in range(len(masks))]
    rules += [(a, b) for a, b in pairs if space.ranges[a, 0] != space.ranges[b, 0]]

    def score(rule):
        inside = masks[rule[0]] & masks[rule[-1]]
        cost = space.costs[list(rule)].sum() + math.log(2 * 3)
        return score_of(search, inside) - 2 * cost - 6 * (copies[inside].sum() > copies.sum() / 2)

    assert max(search.scores.values()) == pytest.approx(max(map(score, rules)), abs=0.01)


def test_the_correction_shares_out_no_more_than_the_level():
    space = make_space(3)[1]
    shares = np.bincount(space.ranges[:, 0], np.exp(-space.costs))
    total = sum(
        math.prod(some) * math.exp(-space.length_cost(length, 3))
        for length in (1, 2, 3)
        for some in combinations(shares, length)
    )
    assert 0.8 < total <= 1 + 1e-9


def test_each_condition_selects_the_rows_that_were_counted():
    rng = np.random.default_rng(4)
    X = people(rng, 200, 6).with_columns(
        day=pl.Series(rng.integers(0, 900, 200)).cast(pl.Date),
        time=pl.Series(rng.integers(0, 10**14, 200)).cast(pl.Datetime("us")),
        narrow=pl.Series(rng.integers(0, 9, 200) / 10, dtype=pl.Float32),
        odd=rng.choice([-np.inf, -0.0, 0.0, 1.5, np.inf, np.nan], 200),
        flag=pl.Series([True, False, None, True] * 50),
    )
    columns = read_columns(X, np.ones(200, bool), (), 5)[0]
    space = Space.of(
        columns, read_weighted_rankings(rank(rng, usual(200)), None, None, None, 200)[0]
    )
    assert len(columns) == X.width
    for term in map(space.term, range(len(space.ranges))):
        column = columns[term.column]
        assert (condition_of(column, term).select(X) == column.meets(term)).all()
