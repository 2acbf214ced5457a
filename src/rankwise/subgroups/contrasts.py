"""Test whether some rows rank differently from the others.

A row's vote on a pair is +1 or -1, less the mean vote on that pair. A pair that it ties or leaves
out gives 0, so it does not matter which labels a kind of row tends to rank. A *contrast* is the
vote on one pair, or the sum of the votes on all the pairs of one label. The labels come first.
Its mean is 0 in every kind of row, unless the kinds differ.

Each contrast's sum over the rows gets a z-score. Its variance is a third of the observed squares
and two thirds of the expected ones, as in Delyon (2009), "Exponential inequalities for sums of
weakly dependent variables". That mix keeps the tail light for lopsided pairs and few rows, where
either part alone does not. The variance is never less than the observed one within the two sides.

Three tests share the level equally: the largest z of a pair, the largest z of a label, and the sum
of the labels' squared z.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from rankwise.core.arrays import Floats, Integers, Mask, Singles, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.limits import check_array
from rankwise.rankings.matrix import preference_counts
from rankwise.subgroups.inputs import WeightedRankings

MAX_PAIRS = 190


N_TESTS = 3


@dataclass(frozen=True)
class Contrasts:
    """The rows of a group are adjacent. Without groups, each row is a unit of its own."""

    n_labels: int
    values: Singles  # (rows, contrasts)
    variances: Singles  # What each value's variance would be, given the labels that its row holds.
    weights: Floats
    squared_weights: Floats  # What a row's variance is multiplied by in a weighted sum.
    unit_starts: Integers  # The first row of each independent unit, and then the number of rows.
    correlations: Floats | None  # Of each contrast, between two rows of a group.
    inflation: float  # How much the groups multiply the variance of a label's sum.

    @property
    def n_pairs(self) -> int:
        return int(self.values.shape[1]) - self.n_labels


def contrasts_of(votes: WeightedRankings) -> Contrasts:
    n_rows, m = votes.Y.shape
    weights, squared = votes.weights, votes.weights**2 / votes.copies
    wins = preference_counts(votes.Y, weights)
    met = wins + wins.T
    means = np.divide(wins - wins.T, met, out=np.zeros((m, m)), where=met > 0)
    slots = _pair_slots(met * (1 - means**2))
    shape = n_rows, max(m, int(slots.max()) + 1)
    check_array("The votes of the rows", shape, "Give a sample of the rows, or fewer labels.")
    values, variances = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    both = _both_known(votes.Y, weights)
    deviations = np.sqrt((1 - means**2) * np.divide(met, both, out=np.zeros((m, m)), where=met > 0))
    _fill(votes.Y, weights, means, deviations, slots, values, variances)
    if votes.groups is None:
        # A heavy survey weight pulls the mean vote towards its row, which then seems to vary less.
        pull = np.maximum(weights / votes.copies - weights.mean(), 0) / weights.sum()
        squared = squared / (1 - pull) ** 2
        return Contrasts(m, values, variances, weights, squared, np.arange(n_rows + 1), None, 1.0)

    starts = np.flatnonzero(np.diff(votes.groups, prepend=-1))

    def between_rows(terms: Singles) -> Floats:
        """The sum of the products of two different observations in one group."""
        sums = np.add.reduceat(terms * weights[:, None], starts)
        own = np.einsum("r,rc,rc->c", squared, terms, terms)
        return np.maximum((sums**2).sum(axis=0) - own, 0)  # type: ignore[no-any-return]

    seen, most = between_rows(values), between_rows(np.sqrt(variances))
    correlations = np.divide(seen, most, out=np.zeros(len(seen)), where=most > 0).clip(0, 1)
    alone = np.einsum("r,rc->", squared, variances[:, :m])
    inflation = 1 + float((correlations * most)[:m].sum() / alone) if alone else 1.0
    units = np.append(starts, n_rows)
    return Contrasts(m, values, variances, weights, squared, units, correlations, inflation)


def log_p_value(contrasts: Contrasts, inside: Mask) -> float:
    """Corrected for the choice of contrast, but not for the choice of rows. It may be over 0."""
    m = contrasts.n_labels
    z, products = z_scores(contrasts, inside)
    tests = [
        math.log(2 * len(some)) + log_ndtr(-np.abs(some).max())
        for some in (z[:m], z[m:])
        if len(some)
    ]
    # The sum of squares has a lighter tail than scale * chi-squared(labels / scale).
    scale = _largest_eigenvalue(products)
    x, freedom = float((z[:m] ** 2).sum()) / scale, m / scale
    tail = chdtrc(freedom, x)
    tests.append(math.log(tail) if tail else (freedom - x + freedom * math.log(x / freedom)) / 2)
    return float(min(tests)) + math.log(N_TESTS)


def z_needed(n_contrasts: int, log_level: float) -> float:
    """The z at which the largest of this many contrasts has that `log_p_value`."""
    return float(-ndtri_exp(log_level - math.log(2 * n_contrasts * N_TESTS)))


def labels_scale(contrasts: Contrasts) -> float:
    """The scale of the labels' sum of squares, for rows that are like all the others."""
    return _largest_eigenvalue(z_scores(contrasts, np.arange(len(contrasts.weights)) % 2 == 0)[1])


def z_scores(contrasts: Contrasts, inside: Mask) -> tuple[Floats, Floats]:
    """Each contrast's z, and the labels' sums of products over the independent units."""
    c = contrasts
    z, products = np.zeros(c.values.shape[1]), np.zeros((c.n_labels, c.n_labels))
    correlations = np.empty(0) if c.correlations is None else c.correlations
    weights = c.weights, c.squared_weights
    _z_scores(c.values, c.variances, *weights, c.unit_starts, correlations, inside, z, products)
    return z, products


def _pair_slots(information: Floats) -> Integers:
    """The contrast of each pair i < j, or -1. The pairs whose votes vary most get one."""
    m = len(information)
    first, second = np.triu_indices(m, 1)
    order = np.argsort(-information[first, second], kind="stable")[:MAX_PAIRS]
    kept = np.sort(order[information[first[order], second[order]] > 0])
    slots = np.full((m, m), -1, np.int64)
    slots[first[kept], second[kept]] = m + np.arange(len(kept))
    return slots


@kernel
def _both_known(Y: TwoD[Floats], weights: Floats) -> Floats:
    """(m, m): the weight of the rows that hold both labels, tied or not."""
    n_rows, m = Y.shape
    both = np.zeros((m, m))
    for r in range(n_rows):
        for i in range(m):
            if Y[r, i] == Y[r, i]:
                for j in range(m):
                    both[i, j] += weights[r] if Y[r, j] == Y[r, j] else 0.0
    return both


@kernel
def _fill(
    Y: TwoD[Floats],
    weights: Floats,
    means: TwoD[Floats],
    deviations: TwoD[Floats],
    slots: TwoD[Integers],
    values: TwoD[Singles],
    variances: TwoD[Singles],
) -> None:
    """A label's variance assumes one correlation between any two of its votes in a row.

    That is sum(d²) + correlation * (sum(d)² - sum(d²)), for the votes' standard deviations d.
    A tie counts there as a vote of 0, because in a top-k ranking the ties are part of the outcome.
    """
    n_rows, m = Y.shape
    known = np.empty(m, np.int64)
    products = np.zeros((n_rows, m), np.float32)
    seen, most = np.zeros(m), np.zeros(m)
    total, squares, spread = np.empty(m), np.empty(m), np.empty(m)
    for r in range(n_rows):
        if r % 256 == 255:
            check_interrupt()
        n_known = 0
        for i in range(m):
            total[i] = squares[i] = spread[i] = 0.0
            if Y[r, i] == Y[r, i]:
                known[n_known] = i
                n_known += 1
        for a in range(n_known):
            for b in range(a + 1, n_known):
                i, j = known[a], known[b]
                d = deviations[i, j]
                squares[i] += d * d
                squares[j] += d * d
                spread[i] += d
                spread[j] += d
                if Y[r, i] != Y[r, j]:
                    vote = (1.0 if Y[r, i] < Y[r, j] else -1.0) - means[i, j]
                    total[i] += vote
                    total[j] -= vote
                    if slots[i, j] >= 0:
                        values[r, slots[i, j]] = vote
                        variances[r, slots[i, j]] = 1 - means[i, j] * means[i, j]
        for i in range(m):
            values[r, i], variances[r, i] = total[i], squares[i]
            products[r, i] = max(spread[i] ** 2 - squares[i], 0.0)
            seen[i] += weights[r] * (total[i] ** 2 - squares[i])
            most[i] += weights[r] * products[r, i]
    for r in range(n_rows):
        for i in range(m):
            if most[i] > 0:
                variances[r, i] += max(seen[i] / most[i], 0.0) * products[r, i]


def _largest_eigenvalue(products: Floats) -> float:
    """Of the correlation matrix. It is rounded up, so that BLAS's threads cannot change it."""
    norms = np.sqrt(np.diag(products))
    norms[norms == 0] = 1
    largest = np.linalg.eigvalsh(products / np.outer(norms, norms))[-1]
    return max(1.0, math.ceil(1000 * largest + 1e-6) / 1000)


@kernel
def _z_scores(
    values: TwoD[Singles],
    variances: TwoD[Singles],
    weights: Floats,
    squared_weights: Floats,
    unit_starts: Integers,
    correlations: Floats,
    inside: Mask,
    z: Floats,
    products: TwoD[Floats],
) -> None:
    """The sum is of (inside - share) * weight * value, where share is the inside's of the variance.

    With groups, `correlations` is not empty, and squares are taken of each group's sum. That sum is
    divided by 1 - the group's own share, because the group pulled the mean towards itself.
    """
    n_rows, n = values.shape
    m, is_grouped = len(products), len(correlations) > 0
    sums, sizes = np.zeros((2, n)), np.zeros((2, n))
    for r in range(n_rows):
        side = int(inside[r])
        for c in range(n):
            sums[side, c] += weights[r] * values[r, c]
            sizes[side, c] += weights[r] * variances[r, c]
    whole = sizes[0] + sizes[1] + 1e-300
    factors, slopes = np.empty((2, n)), sums / (sizes + 1e-300)
    for c in range(n):
        factors[0, c], factors[1, c] = -sizes[1, c] / whole[c], sizes[0, c] / whole[c]

    observed, expected, within = np.zeros(n), np.zeros(n), np.zeros(n)
    total, spread, alone, size = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    for unit in range(len(unit_starts) - 1):
        if unit % 256 == 255:
            check_interrupt()
        for r in range(unit_starts[unit], unit_starts[unit + 1]):
            side, weight, squared = int(inside[r]), weights[r], squared_weights[r]
            if is_grouped:
                for c in range(n):
                    a, variance = factors[side, c], variances[r, c]
                    total[c] += weight * a * values[r, c]
                    spread[c] += weight * a * math.sqrt(variance)
                    alone[c] += squared * a * a * variance
                    size[c] += weight * variance
            else:
                for c in range(n):
                    a, value, variance = factors[side, c], values[r, c], variances[r, c]
                    total[c] = math.sqrt(squared) * a * value
                    observed[c] += total[c] ** 2
                    expected[c] += squared * a * a * variance
                    within[c] += squared * (a * (value - slopes[side, c] * variance)) ** 2
        for i in range(m):
            if total[i] != 0:
                for j in range(m):
                    products[i, j] += total[i] * total[j]
        if is_grouped:
            for c in range(n):
                square = (total[c] / max(1 - size[c] / whole[c], 1e-9)) ** 2
                observed[c] += square
                within[c] += square
                expected[c] += alone[c] + correlations[c] * (spread[c] ** 2 - alone[c])
                total[c] = spread[c] = alone[c] = size[c] = 0.0
    for c in range(n):
        variance = max((observed[c] + 2 * expected[c]) / 3, within[c])
        if variance > 0:
            z[c] = (factors[0, c] * sums[0, c] + factors[1, c] * sums[1, c]) / math.sqrt(variance)
