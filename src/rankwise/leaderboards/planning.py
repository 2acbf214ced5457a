"""Which pairs to vote on next.

Each label gets a weight, for how much its place is in doubt. Votes then go, a few at a time, to the
pair that most reduces the weighted variance of the gaps.
"""

from collections import Counter

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logsumexp, softmax

from rankwise.core.arrays import Floats, Integers
from rankwise.leaderboards.ranges import Margins

_MOST_TOGETHER = 300  # If more labels matter, they are dealt into pools,
_POOL = 30  # of this size, which share the votes equally.
_STEPS = 600  # With more votes than this, a step gives several.
_NEGLIGIBLE = 1e-3  # Of the largest weight.
# The log odds for each standard error. 1.7 would follow the normal curve, but in simulations a
# steeper curve finds the best label more often.
_LOGISTIC = 2.8


def plan_votes(
    strengths: Floats, margins: Margins, n: int, top: int | None
) -> list[tuple[int, int, int]]:
    """Left label, right label and votes, for labels that are numbered from the best."""
    deviations = np.maximum(margins.deviations, 1e-9)
    weights = np.ones(len(strengths)) if top is None else _doubts(strengths, deviations, top)
    n_matter = min(2 * n, np.count_nonzero(weights > _NEGLIGIBLE * weights.max()))
    chosen = np.argsort(-weights * deviations**2, kind="stable")[: max(n_matter, _POOL)]
    n_pools = 1 if len(chosen) <= _MOST_TOGETHER else len(chosen) // _POOL
    pools = np.array_split(np.random.default_rng(0).permutation(chosen), n_pools)
    votes: Counter[tuple[int, int]] = Counter()
    for pool, n_votes in zip(map(np.sort, pools), _split(n, n_pools), strict=True):
        steps = _split(n_votes, min(n_votes, max(_STEPS // n_pools, len(pool))))
        pairs = _greedy(strengths[pool], _covariance(margins, pool), weights[pool], steps)
        for (first, second), step in zip(pool[pairs].tolist(), steps, strict=True):
            votes[first, second] += step
    return _on_both_sides(votes)


def _doubts(strengths: Floats, deviations: Floats, top: int) -> Floats:
    """In proportion to p * (1 - p), where p is a label's chance of being in the top.

    That is its chance of lying above a cut, which is placed so that the chances sum to `top`.
    Logarithms keep the weights apart when the top is all but certain.
    """

    def log_odds(cut: float) -> Floats:
        return _LOGISTIC * (strengths - cut) / deviations

    def leaving_less_entering(cut: float) -> float:
        odds = log_odds(cut)
        return float(logsumexp(log_expit(-odds[:top])) - logsumexp(log_expit(odds[top:])))

    reach = 50 * deviations.max()
    odds = log_odds(brentq(leaving_less_entering, strengths.min() - reach, strengths.max() + reach))
    return np.asarray(softmax(log_expit(odds) + log_expit(-odds)))


def _covariance(margins: Margins, pool: Integers) -> Floats:
    """One that gives the variances of the gaps. Labels that no votes join are further in doubt."""
    if margins.gap_deviations.size:
        gaps = np.square(margins.gap_deviations[np.ix_(pool, pool)], dtype=float)
        centred = gaps - gaps.mean(axis=0) - gaps.mean(axis=1)[:, None] + gaps.mean()
        values, vectors = np.linalg.eigh(-centred / 2)
        covariance = vectors * np.maximum(values, 0) @ vectors.T
    else:
        covariance = np.diag(margins.deviations[pool] ** 2)
    islands = margins.islands[pool]
    return np.asarray(covariance - (islands[:, None] != islands))


def _greedy(strengths: Floats, covariance: Floats, weights: Floats, steps: list[int]) -> Integers:
    """The best pair for each step's votes.

    The aim is a small trace(W C), the weighted variance of all gaps. Votes on the gap d reduce it
    by d'CWCd / (noise + d'Cd), and change C by a matrix of rank one.
    """
    weights = weights / weights.sum()
    aim = np.diag(weights) - np.outer(weights, weights)
    first, second = pairs = np.array(np.triu_indices(len(weights), 1))
    chances = expit(strengths[first] - strengths[second])
    noise = 1 / np.maximum(chances * (1 - chances), 1e-12)

    def of_gaps(matrix: Floats) -> Floats:
        return np.asarray(matrix[first, first] + matrix[second, second] - 2 * matrix[first, second])

    variances, gains, chosen = of_gaps(covariance), of_gaps(covariance @ aim @ covariance), []
    for step in steps:
        totals = noise / step + np.maximum(variances, 0)
        chosen.append(best := np.argmax(gains / totals))
        change = (covariance[first[best]] - covariance[second[best]]) / np.sqrt(totals[best])
        aimed = aim @ change
        pull = 2 * covariance @ aimed - change * (change @ aimed)
        on_gaps = change[first] - change[second]
        gains -= on_gaps * (pull[first] - pull[second])
        variances -= on_gaps**2
        covariance = covariance - np.outer(change, change)
    return np.asarray(pairs.T[chosen])


def _split(total: int, n_parts: int) -> list[int]:
    return [(total + part) // n_parts for part in range(n_parts)]


def _on_both_sides(votes: Counter[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """Half of a pair's votes go each way. An odd one puts left the label that was there less."""
    rows: list[tuple[int, int, int]] = []
    lefts: Counter[int] = Counter()
    for pair, n in votes.most_common():
        left, right = sorted(pair, key=lefts.__getitem__)
        lefts[left] += n % 2
        lefts[right] -= n % 2
        rows += [(left, right, n - n // 2), (right, left, n // 2)]
    return [row for row in rows if row[2]]
