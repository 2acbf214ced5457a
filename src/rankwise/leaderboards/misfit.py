"""Notes for votes that one order describes badly: cycles, and a preference for one side."""

import numpy as np
from scipy.special import chdtrc, expit, fdtrc, ndtr, stdtr

from rankwise.core.arrays import Floats, Integers
from rankwise.core.notes import Note
from rankwise.core.wording import percent
from rankwise.leaderboards.intervals import Errors
from rankwise.rankings.plackett_luce.fitting import Fit, maximize
from rankwise.rankings.votes import Votes

ALPHA = 0.002  # Of each test, so that data that fits seldom gets a note.
MIN_GAP = 0.01  # With many votes, a smaller gap between two shares of wins is real but harmless.


def side_notes(votes: Votes, strengths: Floats, errors: Errors) -> list[Note]:
    """The score test for an advantage of the left side, given the labels' strengths."""
    met, expected = votes.by_side.sum(axis=2), expit(strengths[:, None] - strengths)
    won = votes.by_side[:, :, 2].sum() + votes.by_side[:, :, 1].sum() / 2
    excess = won - (met * expected).sum()
    spread = met * expected * (1 - expected)
    # A label that is mostly on one side takes up part of that side's advantage in its strength.
    imbalance = spread.sum(axis=1) - spread.sum(axis=0)
    absorbed = errors.inverse @ imbalance
    variance = spread.sum() - imbalance @ absorbed
    if variance < max(1.0, 1e-6 * spread.sum()):
        return []
    advantage = excess / variance  # In units of strength, by one step of Newton's method.
    if errors.squared:
        levers = (1 - absorbed[:, None] + absorbed) ** 2 * expected * (1 - expected)
        variance = (errors.squared.by_side.sum(axis=2) * levers).sum()
    p = 2 * ndtr(-abs(excess) / np.sqrt(variance))
    if errors.grouping:
        pairs = votes.pairs
        groups = np.arange(len(pairs.left)) if pairs.groups is None else pairs.groups
        surprise = pairs.weights * (pairs.outcomes - expected[pairs.left, pairs.right])
        scores = surprise * (1 - absorbed[pairs.left] + absorbed[pairs.right])
        sizes = np.bincount(groups, pairs.weights)
        sums = np.bincount(groups, scores) - excess * sizes / sizes.sum()
        n = max(sizes.sum() ** 2 / (sizes @ sizes), 2)
        variance = max(variance, sums @ sums * n / (n - 1))
        p = 2 * stdtr(n - 1, -abs(excess) / np.sqrt(variance))
    share = float(expit(abs(advantage)))
    if p >= ALPHA or share - 0.5 < MIN_GAP:
        return []
    text = (
        f"The votes favour the {'left' if excess > 0 else 'right'} side: between equal labels, it "
        f"wins about {percent(share)} of the time. The strengths do not correct for this, so a "
        "label that is often on that side looks better than it is. Choose the sides at random."
    )
    return [Note(text, "side-preferred", severity="warning")]


def cycle_notes(votes: Votes, labels: list[str], fit: Fit, errors: Errors) -> list[Note]:
    """Pearson's test of the table of wins against the shares that one set of strengths predicts.

    Pairs with too few votes for that test are left out. With groups, the statistic is divided by
    the factor by which they raise the strengths' variances (Rao and Scott, 1981). With survey
    weights, each pair counts as the number of equal votes that would say as much (Kish, 1965).
    """
    points, strengths, n_rankings = votes.points, fit.maximum.strengths, votes.n_rankings
    covariance, grouping = errors.covariance, errors.grouping
    design_effect, variances = 1.0, covariance.diagonal()
    if grouping:
        ratios = grouping.correction * grouping.covariance.diagonal() / variances
        design_effect = max(1.0, float(np.average(ratios, weights=n_rankings)))
    if errors.squared:
        squares = errors.squared.points + errors.squared.points.T
        points = points * (points + points.T) / np.where(squares > 0, squares, 1)
    if len(votes.orders.weights) or errors.squared:
        # Pairs from one ranking are dependent. What a fit to the pairs themselves leaves over is
        # the cyclic part of the table, which such dependence makes smaller and not larger.
        no_orders = votes.orders.where(np.zeros(len(votes.orders.weights), bool))
        on_pairs = maximize(points, no_orders, fit.prior)
        strengths, covariance = on_pairs.strengths, on_pairs.covariance()
        variances = covariance.diagonal()
    i, j = np.nonzero(np.triu(points + points.T >= 4))
    met, expected = points[i, j] + points[j, i], expit(strengths[i] - strengths[j])
    spread = met * expected * (1 - expected)
    i, j, met, expected, spread = (one[spread >= 1] for one in (i, j, met, expected, spread))
    excess = points[i, j] - met * expected
    leverage = spread * (variances[i] + variances[j] - 2 * covariance[i, j])
    freedom = float((1 - leverage).sum())
    if freedom < 0.5:
        return []
    statistic = float((excess**2 / spread).sum()) / design_effect
    # Few votes on a lopsided pair give the statistic more variance than chi-squared has.
    scale = max(1.0, 1 + float((1 / spread - 6 / met).mean()) / 2)
    p = chdtrc(freedom / scale, statistic / scale)
    if grouping:
        known_from = float((grouping.effective - 1).sum()) / 2
        p = fdtrc(freedom / scale, known_from, statistic / freedom)
    if p >= ALPHA or np.sqrt((excess**2 / met).sum() / met.sum()) < MIN_GAP:
        return []

    worst = np.argsort(-(excess**2) / spread, kind="stable")[:20]
    if cycle := _clearest_cycle(points, i[worst], j[worst]):
        a, b, c = (labels[k] for k in cycle)
        example = f"the votes form a cycle, in which {a!r} beats {b!r}, {b!r} beats {c!r}, and "
        example += f"{c!r} beats {a!r}"
    else:
        k = worst[0]
        example = (
            f"{labels[i[k]]!r} wins {percent(points[i[k], j[k]] / met[k])} against "
            f"{labels[j[k]]!r}, where their strengths predict {percent(expected[k])}"
        )
    text = (
        f"One order fits the votes badly. For example, {example}. A position then depends on "
        "which labels were compared, so read the table of wins too."
    )
    if votes.pairs.groups is None:
        text += " Votes that depend on each other can also cause this: if they do, give `group`."
    return [Note(text, "one-order-fits-badly", severity="warning")]


def _clearest_cycle(points: Floats, i: Integers, j: Integers) -> tuple[int, int, int] | None:
    """Among the cycles of three through these pairs, the one whose weakest majority is clearest."""
    leads = (points - points.T) / np.sqrt(np.maximum(points + points.T, 1))  # In standard errors.
    best, cycle = 2.0, None
    for a, b in zip(np.where(leads[i, j] > 0, i, j), np.where(leads[i, j] > 0, j, i), strict=True):
        weakest = np.minimum(np.minimum(leads[b], leads[:, a]), leads[a, b])
        if weakest.max() > best:
            best, cycle = weakest.max(), (int(a), int(b), int(weakest.argmax()))
    return cycle
