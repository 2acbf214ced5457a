"""Fit the additive model to the normal scores of the positions, and test it on other rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy import uint64

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import kernel, thread_map
from rankwise.explanation.drivers.bins import BinnedColumn
from rankwise.explanation.drivers.model import Drivers, Effect
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.rules.grid import Codes

N_ROUNDS = 40
DECAY = 0.8  # Of the penalty, in each round,
LEAST_PENALTY = 1.5  # down to this many standard errors.
MOST_RIDGE = 0.1

_MOST_ROWS = (5_000, 5_000, 15_000)  # Of the top, the bottom and the middle.
_N_FOLDS = 5
_ENOUGH_HELD_OUT = 1_000
_LANES = 4  # Rows add to these sums in turn, so that none waits for the row before it.


def fit_drivers(summary: Summary, columns: Sequence[BinnedColumn]) -> Drivers:
    """`columns` is what `bin_sample` gives."""
    from scipy.special import ndtri  # Slow to import, and `rules` never needs it.

    whole, table = summary.sampled.sample, summary.findings.cut.table
    rng = np.random.default_rng(table.settings.random_state)
    depths = tied_depths(summary)
    sample = replace(whole, rows=np.arange(len(depths))).thinned(_MOST_ROWS, rng)
    order = np.argsort(sample.groups, kind="stable")
    rows, weights = sample.rows[order], sample.weights[order]
    groups = sample.groups[order]
    weights = weights * weights.sum() / (weights**2).sum()  # They sum to the effective size.
    codes = np.array([one.codes.take(rows) for one in columns], np.uint8).reshape(-1, len(rows))
    n_ordered = np.array([one.bins.n_bins * bool(one.bins.bounds) for one in columns], np.int64)
    n_bins = np.array([len(one.effect.contributions) for one in columns], np.int64)
    heights = 1 - depths[rows]

    def fit(weights: Floats) -> Floats:
        return backfit(codes, n_bins, n_ordered, ndtri(heights), weights, groups)

    folds, predicted = rng.permutation(len(rows)) % _N_FOLDS, np.full(len(rows), np.nan)
    n_folds = min(_N_FOLDS, -(-_ENOUGH_HELD_OUT * _N_FOLDS // len(rows)))
    with thread_map(table.settings.n_threads) as each:
        on_all, *on_folds = each(fit, [weights, *(weights * (folds != k) for k in range(n_folds))])
    for fold, found in enumerate(on_folds):
        totals = sum(map(np.take, found, codes), np.zeros(len(rows)))
        predicted[folds == fold] = _heights(totals, weights, groups)[folds == fold]
    effects = [
        _from_average(one.effect, found[:size], np.bincount(own, weights, size).astype(float))
        for one, own, found, size in zip(columns, codes, on_all, n_bins, strict=True)
    ]
    used = tuple(one for one in effects if any(one.contributions))
    return Drivers(used, _correlation(predicted, heights, weights))


def tied_depths(summary: Summary) -> Floats:
    """The `depths` of the sample's rows, where tied rows share their mean."""
    sample = summary.sampled.sample
    scores = summary.findings.cut.table.ranking.values.gather(sample.rows)
    places = pl.DataFrame({"depth": sample.depths, "group": sample.groups, "score": scores})
    return places.select(pl.col("depth").mean().over("group", "score")).to_series().to_numpy()


def _from_average(effect: Effect, found: Floats, masses: Floats) -> Effect:
    """Measure it from the average row. A bin with no rows, such as for new values, is average."""
    centered = (found - np.average(found, weights=masses)) * (masses > 0)
    return replace(effect, contributions=tuple((centered.round(6) + 0.0).tolist()))


def _heights(values: Floats, weights: Floats, groups: Integers) -> Floats:
    """The share of each row's group that has a lower value, where a tie counts as half."""
    rows = pl.DataFrame({"value": values.round(9), "weight": weights, "group": groups})
    weight = pl.col("weight")
    below = (weight.cum_sum() / weight.sum()).over("group", order_by="value")
    above = (weight.cum_sum(reverse=True) / weight.sum()).over("group", order_by="value")
    shares = rows.with_columns(below=below, above=above)
    middle = (pl.col("below").max() + 1 - pl.col("above").max()) / 2
    return shares.select(middle.over("group", "value")).to_series().to_numpy()


def _correlation(predicted: Floats, actual: Floats, weights: Floats) -> float:
    """On the rows that have a prediction. It is 0 if either does not vary."""
    known = ~np.isnan(predicted)
    (first, both), (_, second) = np.cov(
        predicted[known], actual[known], aweights=weights[known], ddof=0
    )
    return round(float(both / np.sqrt(first * second)), 4) if min(first, second) > 1e-12 else 0.0


def backfit(
    codes: Codes,
    n_bins: Integers,
    n_ordered: Integers,
    target: Floats,
    weights: Floats,
    groups: Integers,
) -> Floats:
    """(columns, bins): each bin's contribution to the `target`, beside a mean for each group.

    `codes` is (columns, rows), and the rows come group by group. A column's effect is a sum of
    steps: one for each of its first `n_ordered` bins, which lasts to the last of those, and one for
    each other bin alone. A round refits each column's steps to the residuals, and damps them twice.
    A lasso penalty keeps noise out. It falls from round to round, so the best columns enter first.
    A ridge penalty on each effect's variance makes correlated columns share what they explain.
    It is at most the share of the variance that is left, so an exact formula keeps its own columns.

    Invariant: the residuals sum to 0 in each group.
    """
    steps = np.zeros((len(codes), n_bins.max(initial=0)))
    fitted = np.zeros_like(steps)  # Each effect, centred in the groups and summed by bin.
    masses, shapes = np.zeros_like(steps), np.zeros((n_bins.sum(), steps.shape[1]))
    starts = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
    columns, scratch = (codes, n_bins, n_ordered, weights, starts), np.zeros((_LANES + 1, 256))
    _step_shapes(*columns, masses, shapes, scratch[0])
    total, sizes = weights.sum(), np.add.reduceat(weights, starts[:-1])
    means = np.add.reduceat(weights * target, starts[:-1]) / sizes.clip(min=1e-300)
    residuals = target - means.repeat(np.diff(starts))
    variance = max((weights * residuals**2).sum() / total, 1e-12)
    for turn in range(N_ROUNDS):
        noise = np.sqrt((weights * residuals**2).sum() / total)
        ridge = min(MOST_RIDGE, noise**2 / variance)
        penalty = noise * max(LEAST_PENALTY, np.sqrt(total) * DECAY ** (turn + 1))
        _refit(*columns, sizes, masses, shapes, ridge, penalty, steps, fitted, residuals, scratch)
    for own, n in zip(steps, n_ordered, strict=True):
        own[:n] = own[:n].cumsum()
    return steps


@kernel
def _step_shapes(
    codes: TwoD[Codes],
    n_bins: Integers,
    n_ordered: Integers,
    weights: Floats,
    starts: Integers,
    masses: TwoD[Floats],
    shapes: TwoD[Floats],
    in_group: Floats,
) -> None:
    """Fill in each bin's weight, and a row of `shapes` for each step, column after column.

    A shape is a step of height 1, centred in each group, and summed over each bin. A group has the
    rows from one of the `starts` to the next. `in_group` is scratch space, and 0.
    """
    at = 0
    for column in range(len(codes)):
        n = n_bins[column]
        for group in range(len(starts) - 1):
            size = 0.0
            for r in range(starts[group], starts[group + 1]):
                in_group[codes[column, r]] += weights[r]
                size += weights[r]
            for a in range(n):
                for b in range(n if in_group[a] else 0):
                    shapes[at + a, b] += in_group[a] * ((a == b) - in_group[b] / size)
            for a in range(n):
                masses[column, a] += in_group[a]
                in_group[a] = 0
        for a in range(1, n_ordered[column]):
            step = at + n_ordered[column] - a
            for b in range(n):
                shapes[step - 1, b] += shapes[step, b]
        at += n


@kernel
def _refit(
    codes: TwoD[Codes],
    n_bins: Integers,
    n_ordered: Integers,
    weights: Floats,
    starts: Integers,
    sizes: Floats,
    masses: TwoD[Floats],
    shapes: TwoD[Floats],
    ridge: float,
    penalty: float,
    steps: TwoD[Floats],
    fitted: TwoD[Floats],
    residuals: Floats,
    scratch: TwoD[Floats],
) -> None:
    """One round of `backfit`, which changes the last four arrays."""
    at, sums, change = 0, scratch[0], scratch[_LANES]
    for column in range(len(codes)):
        own, n, has_moved = codes[column], n_bins[column], False
        for b in range(n):
            for lane in range(_LANES + 1):
                scratch[lane, b] = 0
        for r in range(len(own)):
            scratch[r & (_LANES - 1), own[r]] += weights[r] * residuals[r]
        for b in range(n):
            for lane in range(1, _LANES):
                sums[b] += scratch[lane, b]
            sums[b] -= ridge * fitted[column, b]
        for first in range(n):
            stop = n_ordered[column] if first < n_ordered[column] else first + 1
            spread = pull = 0.0
            for b in range(first, stop):
                spread += shapes[at + first, b]
                pull += sums[b]
            if spread < 1e-6:  # The step is constant in each group.
                continue
            pull += steps[column, first] * spread * (1 + ridge)
            excess = (abs(pull) - penalty * math.sqrt(spread)) / spread / (1 + ridge)
            by = (math.copysign(excess, pull) if excess > 0 else 0.0) - steps[column, first]
            steps[column, first] += by
            for b in range(n if by else 0):
                has_moved = True
                change[b] += by if first <= b < stop else 0.0
                fitted[column, b] += by * shapes[at + first, b]
                sums[b] -= by * shapes[at + first, b] * (1 + ridge)
        for group in range(len(sizes) if has_moved else 0):
            rows, total = range(uint64(starts[group]), uint64(starts[group + 1])), 0.0
            if len(sizes) == 1:
                for b in range(n):
                    total += masses[column, b] * change[b]
            else:
                for row in rows:
                    total += weights[row] * change[own[row]]
            mean = total / sizes[group] if sizes[group] else 0.0
            for row in rows:
                residuals[row] -= change[own[row]] - mean
        at += n
