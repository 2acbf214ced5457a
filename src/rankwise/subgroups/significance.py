"""Test whether some rows rank differently from the others.

Each contrast's sum over the rows gets a z-score. Its variance is a third of the observed squares
and two thirds of the expected ones, as in Delyon (2009), "Exponential inequalities for sums of
weakly dependent variables". That mix keeps the tail light for lopsided pairs and few rows, where
either part alone does not. The variance is never less than the observed one within the two sides.

Three tests share the level equally: the largest z of a pair, the largest z of a label, and the sum
of the labels' squared z.
"""

import math

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from rankwise.core.arrays import Floats, Integers, Mask, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.subgroups.contrasts import Contrasts, Singles

N_TESTS = 3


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
