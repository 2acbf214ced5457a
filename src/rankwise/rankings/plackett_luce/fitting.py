"""The most likely strengths, by Newton's method. The log-likelihood is concave."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, log_expit

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.rankings.connections import check_total, choose_prior
from rankwise.rankings.contests import Contests
from rankwise.rankings.plackett_luce.likelihood import Orders, order_terms

MAX_LABELS = 5_000  # A fit holds about a dozen tables of all pairs.
_MAX_STEPS = 200


def fit_strengths(
    Y: Floats, weights: Floats, names: Sequence[object], prior: float | str
) -> tuple[Floats, tuple[Note, ...]]:
    """The strengths, and a note for each reason that they need a prior to be finite.

    A row of two labels is a vote, in which a tie is half a win for each.
    """
    m = len(names)
    if m > MAX_LABELS:
        raise InputError(
            f"There are {m:,} labels, and this model can be fitted for at most {MAX_LABELS:,}. "
            "Check that they are not identifiers, or use `leaderboard`."
        )
    n_held = np.count_nonzero(~np.isnan(Y), axis=1)
    is_pair, is_longer = n_held == 2, (n_held > 2) & (weights > 0)
    check_total(weights[is_pair | is_longer].sum())
    pairs, longer = (
        Contests.of_positions(m, Y[rows], weights[rows]) for rows in (is_pair, is_longer)
    )
    points = pairs.points_table()
    found = choose_prior(points + longer.points_table(tie=0), names, prior)
    orders = Orders.of(Y[is_longer], weights[is_longer])
    return maximize(points.toarray(), orders, found.prior), found.notes


def log_likelihood(
    points: Floats, orders: Orders, prior: float
) -> Callable[[Floats], tuple[float, Floats, Floats]]:
    """A function from strengths to the log-likelihood, its gradient and the information.

    The data are `points[i, j]` wins of `i` over `j`, and the `orders`. Each label also has `prior`
    wins and `prior` losses against an imaginary label of strength 0.
    """
    m = len(points)
    winners, losers = np.nonzero(points)
    counts = points[winners, losers]
    entry_weights = np.repeat(orders.weights, orders.lengths)

    def evaluate(strengths: Floats) -> tuple[float, Floats, Floats]:
        gaps = strengths[winners] - strengths[losers]
        upsets = counts * expit(-gaps)
        links = np.zeros((m, m))
        links[winners, losers] = upsets * expit(gaps)
        terms = order_terms(orders, strengths, links)
        value = counts @ log_expit(gaps) + orders.weights @ terms.logs
        value += prior * (log_expit(strengths) + log_expit(-strengths)).sum()
        gradient = -prior * np.tanh(strengths / 2)
        gradient += np.bincount(winners, upsets, m) - np.bincount(losers, upsets, m)
        gradient += np.bincount(orders.labels, entry_weights * terms.scores, m)
        information = -(links + links.T)
        diagonal = 2 * prior * expit(strengths) * expit(-strengths) - information.sum(axis=1)
        np.fill_diagonal(information, diagonal * (1 + 1e-13))  # Rounding must not make it singular.
        if not prior:
            information += np.median(diagonal) / m
        return float(value), gradient, information

    return evaluate


def maximize(points: Floats, orders: Orders, prior: float) -> Floats:
    """Maximise `log_likelihood`."""
    evaluate = log_likelihood(points, orders, prior)
    total = points.sum() + orders.weights @ orders.lengths
    strengths = np.zeros(len(points))
    value, gradient, information = evaluate(strengths)
    for _ in range(_MAX_STEPS):
        try:
            step = np.linalg.solve(information, gradient)
        except np.linalg.LinAlgError:
            break
        size = np.ptp(step)  # Adding a constant to all strengths changes no result.
        if size < 1e-8 or (size < 0.01 and step @ gradient < 1e-20 * total):
            strengths += step
            return np.asarray(strengths - strengths.mean())
        # Far from the maximum, a long step can reach strengths at which the likelihood is flat.
        step /= max(1.0, abs(step).max() / max(5.0, abs(strengths).max()))
        floor = value - 1e-12 * abs(value)
        for _ in range(50):
            value, gradient, information = evaluate(strengths + step)
            if value >= floor:
                break
            step /= 2
        strengths += step
    raise InputError(
        "The strengths are too far apart to compute. Give a larger `prior`, or weights that "
        "differ less."
    )
