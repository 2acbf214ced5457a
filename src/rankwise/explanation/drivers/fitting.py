"""Fit the additive model to the normal scores of the positions, and test it on other rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import inner_kernel, kernel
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
    codes = np.array([one.codes[rows] for one in columns], np.uint8).reshape(-1, len(rows))
    n_ordered = np.array([one.bins.n_bins * bool(one.bins.bounds) for one in columns], np.int64)
    n_bins = np.array([len(one.effect.contributions) for one in columns], np.int64)
    heights = 1 - depths[rows]

    def fit(weights: Floats) -> Floats:
        return backfit(codes, n_bins, n_ordered, ndtri(heights), weights, groups)

    folds, predicted = rng.permutation(len(rows)) % _N_FOLDS, np.full(len(rows), np.nan)
    for fold in range(min(_N_FOLDS, -(-_ENOUGH_HELD_OUT * _N_FOLDS // len(rows)))):
        is_out = folds == fold
        totals = np.take_along_axis(fit(weights * ~is_out), codes, axis=1).sum(axis=0)
        predicted[is_out] = _heights(totals, weights, groups)[is_out]
    effects = [
        _from_average(one.effect, found[:size], np.bincount(own, weights, size).astype(float))
        for one, own, found, size in zip(columns, codes, fit(weights), n_bins, strict=True)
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


@kernel
def backfit(
    codes: TwoD[Codes],
    n_bins: Integers,
    n_ordered: Integers,
    target: Floats,
    weights: Floats,
    groups: Integers,
) -> TwoD[Floats]:
    """(columns, bins): each bin's contribution to the `target`, beside a mean for each group.

    `codes` is (columns, rows), and the rows come group by group. A column's effect is a sum of
    steps: one for each of its first `n_ordered` bins, which lasts to the last of those, and one for
    each other bin alone. A round refits each column's steps to the residuals, and damps them twice.
    A lasso penalty keeps noise out. It falls from round to round, so the best columns enter first.
    A ridge penalty on each effect's variance makes correlated columns share what they explain.
    It is at most the share of the variance that is left, so an exact formula keeps its own columns.

    Invariant: the residuals sum to 0 in each group.
    """
    n_columns, n_rows = codes.shape
    width = n_bins.max() if n_columns else 0
    effects, steps = np.zeros((n_columns, width)), np.zeros((n_columns, width))
    fitted = np.zeros((n_columns, width))  # Each effect, centred in the groups and summed by bin.
    shapes = [
        _step_shapes(codes[k], n_bins[k], n_ordered[k], weights, groups) for k in range(n_columns)
    ]
    masses = np.zeros((n_columns, width))
    for column in range(n_columns):
        for r in range(n_rows):
            masses[column, codes[column, r]] += weights[r]
    total, residuals = weights.sum(), target.copy()
    _center(residuals, weights, groups)
    variance = max((weights * residuals**2).sum() / total, 1e-12)
    for turn in range(N_ROUNDS):
        noise = np.sqrt((weights * residuals**2).sum() / total)
        ridge = min(MOST_RIDGE, noise**2 / variance)
        penalty = noise * max(LEAST_PENALTY, np.sqrt(total) * DECAY ** (turn + 1))
        for column in range(n_columns):
            own, sums, change = codes[column], -ridge * fitted[column], np.zeros(width)
            for r in range(n_rows):
                sums[own[r]] += weights[r] * residuals[r]
            for first in range(n_bins[column]):
                stop, shape = max(first + 1, n_ordered[column]), shapes[column][first]
                spread = shape[first:stop].sum()
                if spread < 1e-6:  # The step is constant in each group.
                    continue
                pull = sums[first:stop].sum() + steps[column, first] * spread * (1 + ridge)
                size = max(abs(pull) - penalty * np.sqrt(spread), 0.0) / spread / (1 + ridge)
                by = np.sign(pull) * size - steps[column, first]
                steps[column, first] += by
                for b in range(len(shape) if by else 0):
                    change[b] += by * (first <= b < stop)
                    fitted[column, b] += by * shape[b]
                    sums[b] -= by * shape[b] * (1 + ridge)
            if change.any():
                change -= (change * masses[column]).sum() / total  # This centres a single group.
                for r in range(n_rows):
                    residuals[r] -= change[own[r]]
                if groups[0] != groups[-1]:
                    _center(residuals, weights, groups)
    for column in range(n_columns):
        for first in range(n_bins[column]):
            for b in range(first, max(first + 1, n_ordered[column])):
                effects[column, b] += steps[column, first]
    return effects


@inner_kernel
def _step_shapes(
    codes: Codes, n_bins: int, n_ordered: int, weights: Floats, groups: Integers
) -> Floats:
    """(steps, bins): a step of height 1, centred in each group, and summed over each bin."""
    shapes, mass = np.zeros((n_bins, n_bins)), np.zeros(n_bins)
    for r in range(len(codes)):
        mass[codes[r]] += weights[r]
        if r + 1 == len(codes) or groups[r + 1] != groups[r]:
            size = mass.sum()
            for a in range(n_bins):
                for b in range(n_bins if mass[a] else 0):
                    shapes[a, b] += mass[a] * ((a == b) - mass[b] / size)
            mass[:] = 0
    for a in range(n_ordered - 2, -1, -1):
        for b in range(n_bins):
            shapes[a, b] += shapes[a + 1, b]
    return shapes


@inner_kernel
def _center(values: Floats, weights: Floats, groups: Integers) -> None:
    """Take each group's weighted mean from its `values`."""
    start, total, size = 0, 0.0, 0.0
    for r in range(len(values)):
        total, size = total + weights[r] * values[r], size + weights[r]
        if r + 1 == len(values) or groups[r + 1] != groups[r]:
            values[start : r + 1] -= total / size if size else 0.0
            start, total, size = r + 1, 0.0, 0.0
