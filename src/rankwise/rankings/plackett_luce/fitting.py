"""The most likely strengths, by Newton's method. The log-likelihood is concave.

They are finite if a chain of wins leads from every label to every other (Ford, 1957; Hunter, 2004).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from threadpoolctl import ThreadpoolController

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.options import is_number
from rankwise.core.wording import listed
from rankwise.rankings.plackett_luce.likelihood import order_terms
from rankwise.rankings.votes import Orders, Votes

MAX_LABELS = 5_000  # A fit holds about a dozen tables of all pairs, and inverts one.
AUTO_PRIOR = 0.5
_MAX_STEPS = 200


@dataclass(frozen=True)
class Maximum:
    strengths: Floats  # With mean 0.
    information: Floats  # Minus the Hessian. Without a prior, a constant makes it invertible.

    def covariance(self, of_gradient: Floats | None = None) -> Floats:
        """The covariance of the strengths, for independent votes.

        That of the likelihood's gradient is the information, unless `of_gradient` gives another.
        """
        inverse: Floats = np.linalg.inv(self.information).astype(np.float64, copy=False)
        if of_gradient is not None:
            inverse = inverse @ of_gradient @ inverse
        inverse -= inverse.mean(axis=0)
        inverse -= inverse.mean(axis=1, keepdims=True)
        return inverse


@dataclass(frozen=True)
class Fit:
    maximum: Maximum
    prior: float
    islands: Integers  # Labels have the same number if a chain of votes joins them.
    notes: tuple[Note, ...]


@cache
def thread_pools() -> Any:
    """A fit limits BLAS to one thread, or its last bits would depend on their number.

    Finding the libraries takes longer than a small fit, so it is done once.
    """
    return ThreadpoolController().select(user_api="blas")


def check_prior(prior: Any) -> None:
    is_auto = isinstance(prior, str) and prior == "auto"
    if not is_auto and not (is_number(prior, Real) and 0 <= prior < math.inf):
        raise InputError(f'`prior` takes "auto", or a number of 0 or more, not {prior!r}.')


def fit_votes(votes: Votes, names: Sequence[object], prior: float | str) -> Fit:
    """Fit the strengths, with a note for each reason that they need a prior to be finite."""
    if votes.n_labels > MAX_LABELS:
        raise InputError(
            f"There are {votes.n_labels:,} labels, and strengths can be fitted for at most "
            f"{MAX_LABELS:,}. Check that they are not identifiers, or keep those with most votes."
        )
    if not 1e-100 < votes.total < 1e100 and votes.total:
        raise InputError(
            f"The weights sum to {votes.total:g}. A weight is a number of votes: rescale them."
        )
    points = votes.points
    if not points.any():
        raise InputError(
            "No vote or ranking compares two labels. Give at least one that does, with a weight "
            "above 0."
        )
    connections = find_connections(points, names)
    if isinstance(prior, str):
        prior = AUTO_PRIOR if connections.faults else 0.0
    if connections.faults and not prior:
        raise InputError(
            f"The strengths have no finite estimate. {' '.join(connections.faults)} "
            f"Give `prior={AUTO_PRIOR}`, or leave those labels out."
        )
    reason = f" Their strengths depend on `prior={prior:g}`, which keeps them finite."
    notes = tuple(Note(f + reason, f.code, severity=f.severity) for f in connections.faults)
    maximum = maximize(votes.pair_points, votes.orders, float(prior))
    return Fit(maximum, float(prior), connections.islands, notes)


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


def maximize(points: Floats, orders: Orders, prior: float) -> Maximum:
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
            return Maximum(strengths - strengths.mean(), information)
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


_MOST_NAMED = 10
_MOST_SETS = 4


@dataclass(frozen=True)
class Connections:
    islands: Integers  # Labels have the same number if a chain of votes joins them.
    faults: tuple[Note, ...]  # Why the likelihood has no finite maximum. Empty if it has one.


def find_connections(points: Floats, names: Sequence[object]) -> Connections:
    """`points[i, j]` is above 0 if label `i` has beaten `j`, or drawn with it."""
    beats = points > 0
    if _first_reaches_all(beats) and _first_reaches_all(beats.T):
        return Connections(np.zeros(len(beats), np.int64), ())
    from scipy.sparse import csr_array  # Importing these takes longer than most fits.
    from scipy.sparse.csgraph import connected_components

    graph = csr_array(beats)
    parts = connected_components(graph, connection="strong")[1]
    islands = connected_components(graph, connection="weak")[1]
    across = beats & (parts[:, None] != parts)
    wins = np.bincount(parts, across.any(axis=1))[parts] > 0
    loses = np.bincount(parts, across.any(axis=0))[parts] > 0
    is_alone = np.bincount(parts)[parts] == 1
    is_unused = is_alone & ~wins & ~loses

    def named(chosen: Mask) -> str:
        return listed([names[i] for i in np.flatnonzero(chosen).tolist()], _MOST_NAMED)

    def sets(numbers: Integers, chosen: Mask) -> str:
        """Each set of labels in brackets, the smallest first."""
        found, sizes = np.unique(numbers[chosen], return_counts=True)
        shown = found[sizes.argsort(kind="stable")][:_MOST_SETS]
        more = f" and {len(found) - len(shown):,} more sets" if len(found) > len(shown) else ""
        return ", ".join(f"({named(numbers == number)})" for number in shown) + more

    faults = []
    if is_unused.any():
        text = f"No vote puts these labels before or after another: {named(is_unused)}."
        faults.append(Note(text, "labels-without-votes", severity="warning"))
    if len(np.unique(islands[~is_unused])) > 1:
        text = (
            "These sets of labels never meet, so the votes say nothing about their order: "
            f"{sets(islands, ~is_unused)}."
        )
        faults.append(Note(text, "labels-never-meet", severity="warning"))
    if (unbeaten := is_alone & wins & ~loses).any():
        text = f"These labels never lose: {named(unbeaten)}."
        faults.append(Note(text, "labels-never-lose", severity="warning"))
    if (winless := is_alone & loses & ~wins).any():
        text = f"These labels never win: {named(winless)}."
        faults.append(Note(text, "labels-never-win", severity="warning"))
    # The bulk of the labels always stands opposite to some other set, and need not be named.
    is_set = ~is_alone & (2 * np.bincount(parts)[parts] <= np.bincount(islands)[islands])
    if (above := is_set & wins & ~loses).any():
        text = f"These sets of labels never lose to a label outside the set: {sets(parts, above)}."
        faults.append(Note(text, "labels-never-lose", severity="warning"))
    if (below := is_set & loses & ~wins).any():
        text = f"These sets of labels never beat a label outside the set: {sets(parts, below)}."
        faults.append(Note(text, "labels-never-win", severity="warning"))
    return Connections(islands, tuple(faults))


def _first_reaches_all(beats: Mask) -> bool:
    """Whether a chain of wins leads from the first label to every other."""
    reached = newest = np.arange(len(beats)) == 0
    while newest.any():
        newest = beats[newest].any(axis=0) & ~reached
        reached = reached | newest
    return bool(reached.all())
