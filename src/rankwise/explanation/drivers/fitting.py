"""Fit the additive model to the normal scores of the positions, and test it on other rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtri

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.explanation.drivers.bins import BinnedColumn
from rankwise.explanation.drivers.model import Drivers
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.rules.grid import Codes

N_ROUNDS = 40
DECAY = 0.8  # Of the penalty, in each round,
LEAST_PENALTY = 1.5  # down to this many standard errors.

_MOST_ROWS = (5_000, 5_000, 15_000)  # Of the top, the bottom and the middle.
_N_FOLDS = 5
_ENOUGH_HELD_OUT = 1_000


def fit_drivers(summary: Summary, columns: Sequence[BinnedColumn]) -> Drivers:
    """`columns` is what `bin_sample` gives."""
    whole, table = summary.sampled.sample, summary.findings.cut.table
    rng = np.random.default_rng(table.settings.random_state)
    depths = tied_depths(summary)
    sample = replace(whole, rows=np.arange(len(depths))).thinned(_MOST_ROWS, rng)
    order = np.argsort(sample.groups, kind="stable")
    rows, weights = sample.rows[order], sample.weights[order]
    groups = np.unique_inverse(sample.groups[order]).inverse_indices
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
        replace(one.effect, contributions=tuple(found[:size].round(6).tolist()))
        for one, found, size in zip(columns, fit(weights), n_bins, strict=True)
    ]
    used = tuple(one for one in effects if any(one.contributions))
    return Drivers(used, _correlation(predicted, heights, weights))


def tied_depths(summary: Summary) -> Floats:
    """The `depths` of the sample's rows, where tied rows share their mean."""
    sample = summary.sampled.sample
    scores = summary.findings.cut.table.ranking.values.gather(sample.rows)
    places = pl.DataFrame({"depth": sample.depths, "group": sample.groups, "score": scores})
    return places.select(pl.col("depth").mean().over("group", "score")).to_series().to_numpy()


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

    `codes` is (columns, rows). A column's effect is a sum of steps: one for each of its first
    `n_ordered` bins, which lasts to the last of those, and one for each other bin alone. A round
    refits each column's steps to the residuals. It damps them as the lasso does, by a penalty in
    standard errors of the residuals. The penalty falls from round to round, so of two correlated
    columns the better one enters first, and noise hardly enters at all.

    Invariant: the residuals sum to 0 in each group, and each column's effect has a mean of 0.
    """
    n_columns, n_rows = codes.shape
    width = n_bins.max() if n_columns else 0
    effects, steps = np.zeros((n_columns, width)), np.zeros((n_columns, width))
    masses, sizes = np.zeros((n_columns, width)), np.zeros(groups.max() + 1)
    for r in range(n_rows):
        sizes[groups[r]] += weights[r]
        for column in range(n_columns):
            masses[column, codes[column, r]] += weights[r]
    total, residuals = sizes.sum(), target.copy()
    _center(residuals, weights, groups, sizes)
    for turn in range(N_ROUNDS):
        noise = np.sqrt((weights * residuals**2).sum() / total)
        penalty = noise * max(LEAST_PENALTY, np.sqrt(total) * DECAY ** (turn + 1))
        for column in range(n_columns):
            own, mass = codes[column], masses[column]
            sums, change = np.zeros(width), np.zeros(width)
            for r in range(n_rows):
                sums[own[r]] += weights[r] * residuals[r]
            for first in range(n_bins[column]):
                stop = max(first + 1, n_ordered[column])
                share = mass[first:stop].sum() / total
                spread = total * share * (1 - share)
                if spread < 1e-9:
                    continue
                pull = sums[first:stop].sum() + steps[column, first] * spread
                step = np.sign(pull) * max(abs(pull) - penalty * np.sqrt(spread), 0.0) / spread
                by, steps[column, first] = step - steps[column, first], step
                for b in range(n_bins[column] if by else 0):
                    moved = by * ((first <= b < stop) - share)
                    change[b] += moved
                    sums[b] -= moved * mass[b]
            if change.any():
                for b in range(width):
                    effects[column, b] += change[b] if mass[b] else 0.0
                for r in range(n_rows):
                    residuals[r] -= change[own[r]]
                if len(sizes) > 1:
                    _center(residuals, weights, groups, sizes)
    return effects


@inner_kernel
def _center(values: Floats, weights: Floats, groups: Integers, sizes: Floats) -> None:
    """Take each group's weighted mean from its `values`."""
    means = np.zeros(len(sizes))
    for r in range(len(values)):
        means[groups[r]] += weights[r] * values[r]
    for group in range(len(sizes)):
        means[group] /= max(sizes[group], 1e-300)
    for r in range(len(values)):
        values[r] -= means[groups[r]]
