"""Score many conditions at once, from the sums of the contrasts in each bin of each column.

A score approximates -2 log p. It only chooses rules: `significance.py` then tests them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.subgroups.contrasts import Contrasts, Singles
from rankwise.subgroups.significance import labels_scale

Bins = NDArray[np.uint8]

BLOCK = 8  # The columns that are summed in one pass over the rows. Their sums stay in the cache.


@dataclass(frozen=True)
class Summands:
    """What a row adds to a bin: its contrasts, their variances, its count, and that if avoided."""

    table: Singles  # (rows, 2 * contrasts + 2)
    totals: Floats
    n_labels: int
    scale: float
    min_rows: float
    max_avoided: float = 0.1  # The share of a rule's rows that may be among those to avoid.

    @classmethod
    def of(cls, c: Contrasts, copies: Floats, avoided: Mask, min_rows: int) -> "Summands":
        n = c.values.shape[1]
        table = np.empty((len(copies), 2 * n + 2), np.float32)
        np.multiply(c.values, c.weights.astype(np.float32)[:, None], out=table[:, :n])
        squared = (c.squared_weights / 3).astype(np.float32)[:, None]
        np.multiply(c.values**2 + 2 * c.variances, squared, out=table[:, n:-2])
        table[:, -2], table[:, -1] = copies, copies * avoided
        totals = table.sum(axis=0, dtype=np.float64)
        return cls(table, totals, c.n_labels, labels_scale(c), float(min_rows))

    def scores(self, rows: Integers, bins: Bins, ranges: Integers) -> Floats:
        """Score those of the `rows` that are in each range, against all other rows.

        `bins` is (columns, rows), with at most `BLOCK` columns. A range is (column, first bin, stop
        bin). Return (2, ranges): the scores, and the shares of all rows. A range that leaves too
        few rows on either side, or has too many avoided ones, scores -inf.
        """
        found = np.empty((2, len(ranges)))
        limits = self.n_labels, self.scale, self.min_rows, self.max_avoided
        _scan(self.table, self.totals, rows, bins, ranges, *limits, found)
        return found


@kernel
def _scan(
    table: TwoD[Singles],
    totals: Floats,
    rows: Integers,
    bins: TwoD[Bins],
    ranges: TwoD[Integers],
    n_labels: int,
    scale: float,
    min_rows: float,
    max_avoided: float,
    found: TwoD[Floats],
) -> None:
    """A contrast's squared z is sum² / (V * (1 - V / all V)), for the variance V of the range."""
    check_interrupt()
    width, n_columns = table.shape[1], len(bins)
    n, n_bins = width // 2 - 1, int(bins.max()) + 1
    below = np.zeros((n_columns, n_bins + 1, width))
    for r in rows:
        row = table[r]
        for column in range(n_columns):
            sums = below[column, bins[column, r] + 1]
            for c in range(width):
                sums[c] += row[c]
    for column in range(n_columns):
        for b in range(n_bins):
            for c in range(width):
                below[column, b + 1, c] += below[column, b, c]

    freedom, squares = n_labels / scale, np.empty(n)
    label_cost, pair_cost = 2 * math.log(n_labels), 2 * math.log(max(n - n_labels, 1))
    for k in range(len(ranges)):
        low = below[ranges[k, 0], min(ranges[k, 1], n_bins)]
        high = below[ranges[k, 0], min(ranges[k, 2], n_bins)]
        count, avoided = high[2 * n] - low[2 * n], high[2 * n + 1] - low[2 * n + 1]
        found[0, k], found[1, k] = -np.inf, count / totals[2 * n]
        if min(count, totals[2 * n] - count) < min_rows or avoided > max_avoided * count:
            continue
        for c in range(n):
            variance, whole = high[n + c] - low[n + c], totals[n + c] + 1e-300
            variance = abs(variance * (1 - variance / whole)) + 1e-9 * whole
            squares[c] = (high[c] - low[c]) ** 2 / variance
        label = pair = x = 0.0
        for c in range(n_labels):
            label = max(label, squares[c])
            x += squares[c] / scale
        for c in range(n_labels, n):
            pair = max(pair, squares[c])
        found[0, k] = max(label - label_cost, pair - pair_cost)
        if x > freedom:
            found[0, k] = max(found[0, k], x - freedom - (freedom - 1) * math.log(x / freedom))
