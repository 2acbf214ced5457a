"""Each column is cut into bins, so that a condition is a range of adjacent bins.

Choose rules one at a time, for a logistic model with a ridge penalty.

A rule's *gain* is twice the penalised log-likelihood that it adds. Its *net gain* is that minus a
cost for each condition. More rules are added than wanted, and those with the lowest net gain are
then dropped, since later rules often make an early one unnecessary.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from rankwise.core.arrays import Floats, Int32s, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, warn
from rankwise.rules.conditions import Condition, Equals, Interval, Missing
from rankwise.rules.edges import quantile_edges
from rankwise.rules.matching import widened

Terms = tuple[int, ...]  # A rule: the sorted indices of its conditions in `Grid.conditions`.

_BINS = 24
_SLACK = 0.5  # The share of a bin by which an edge may move to become rounder.
_MAX_CATEGORIES = 64


@dataclass(frozen=True)
class Grid:
    """The distinct binned rows, in sorted order, and the conditions that rules are made of."""

    conditions: list[Condition]
    # For each condition: its column, its first bin, and the bin after its last.
    spans: NDArray[np.intp]
    bins: Int32s  # (columns, rows). Bins are numbered across the columns.
    one_hot: Any  # The same as a sparse (rows, bins) matrix.
    hits: Floats  # For each distinct row, the total weight of its copies in the positive class.
    weights: Floats  # The total weight of all its copies.

    def meets(self, terms: Terms) -> Mask:
        mask = np.ones(len(self.weights), bool)
        for column, first, stop in self.spans[list(terms)].tolist():
            mask &= (self.bins[column] >= first) & (self.bins[column] < stop)
        return mask

    def sums(self, values: Floats, terms: Terms) -> Floats:
        """(conditions, k): the sum of `values` (rows, k) where `terms` and that condition hold."""
        rows = np.flatnonzero(self.meets(terms))
        by_bin = (self.one_hot[rows] if terms else self.one_hot).T @ values[rows]
        below: Floats = np.vstack([np.zeros(values.shape[1]), by_bin.cumsum(axis=0)])
        return below[self.spans[:, 2]] - below[self.spans[:, 1]]

    def conditions_of(self, terms: Terms) -> tuple[Condition, ...]:
        """A rule's conditions, with two bounds on one column joined into one interval."""
        rule: list[Condition] = []
        for condition in (self.conditions[term] for term in terms):
            for k, earlier in enumerate(rule):
                if joined := earlier.joined(condition):
                    rule[k] = joined
                    break
            else:
                rule.append(condition)
        return tuple(rule)


@dataclass(frozen=True)
class _Binned:
    """One column in bins. The last bin holds its missing values."""

    bins: NDArray[Any]
    count: int
    spans: dict[Condition, tuple[int, int]]


def make_grid(
    frame: pl.DataFrame, hits: Mask, weights: Floats, categorical: Collection[str]
) -> Grid:
    """Bin the rows and merge equal ones, so that a weight of 2 is exactly the row given twice."""
    cuts = [_bin_column(column, weights, column.name in categorical) for column in frame]
    starts = np.cumsum([0] + [cut.count for cut in cuts])
    spans = [
        (column, starts[column] + first, starts[column] + stop)
        for column, cut in enumerate(cuts)
        for first, stop in cut.spans.values()
    ]
    codes = np.column_stack([cut.bins.astype(np.uint8) for cut in cuts])
    _, firsts, merged = np.unique(
        codes.view(f"V{len(cuts)}").ravel(), return_index=True, return_inverse=True
    )
    bins = (codes[firsts] + starts[:-1]).astype(np.int32)
    pointers = np.arange(0, bins.size + 1, len(cuts))
    return Grid(
        [condition for cut in cuts for condition in cut.spans],
        np.array(spans, np.intp).reshape(-1, 3),
        np.ascontiguousarray(bins.T),
        sparse.csr_array((np.ones(bins.size), bins.ravel(), pointers), (len(bins), starts[-1])),
        np.bincount(merged, weights * hits).astype(np.float64),
        np.bincount(merged, weights).astype(np.float64),
    )


def _bin_column(column: pl.Series, weights: Floats, categorical: bool) -> _Binned:
    name, column = column.name, _as_feature(column)
    known = column.is_not_null().to_numpy()
    cells = column.drop_nulls()
    levels = cells.unique().sort()
    level = (cells.rank("dense") - 1).to_numpy()
    mass = np.bincount(level, weights[known], len(levels))
    all_finite = not levels.dtype.is_float() or levels.is_finite().all()
    if levels.dtype == pl.String or (all_finite and (categorical or len(levels) <= 2)):
        cut = _by_value(name, levels, mass)
    else:
        cut = _by_edges(name, levels, mass)

    bins = np.full(len(column), cut.count)
    bins[known] = cut.bins[level]
    spans = dict(cut.spans)
    if not known.all():
        spans[Missing(name)] = cut.count, cut.count + 1
    return _Binned(bins, cut.count + 1, spans)


def _by_value(name: str, levels: pl.Series, mass: NDArray[Any]) -> _Binned:
    """A bin for each of the most common values, and one for the rest."""
    kept = np.sort(np.argsort(-mass, kind="stable")[:_MAX_CATEGORIES])
    if np.delete(mass, kept).max(initial=0) > 1:  # An identifier loses nothing.
        text = (
            f"Column {name!r} has {len(levels):,} categories, and a scorecard tells only the "
            f"{_MAX_CATEGORIES} most common apart. Merge the rare ones."
        )
        warn(Note(text, "categories-left-out", severity="warning", columns=[name]))
    bins = np.full(len(levels), len(kept))
    bins[kept] = np.arange(len(kept))
    values = enumerate(levels[kept])
    return _Binned(bins, len(kept) + 1, {Equals(name, value): (k, k + 1) for k, value in values})


def _by_edges(name: str, levels: pl.Series, mass: NDArray[Any]) -> _Binned:
    """Bins between round edges, with a condition for each side of each edge."""
    values = levels.to_numpy()
    edges = quantile_edges(values, np.append(0, mass.cumsum()), _BINS, _SLACK)
    spans: dict[Condition, tuple[int, int]] = {}
    for k, edge in enumerate(edges.tolist(), 1):
        spans[Interval(name, edge, None)] = k, len(edges) + 1
        spans[Interval(name, None, edge)] = 0, k
    return _Binned(np.searchsorted(edges, values, side="right"), len(edges) + 1, spans)


def _as_feature(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        return widened(column).fill_nan(None)
    if isinstance(dtype, pl.Datetime):
        return column.dt.cast_time_unit("us")
    if dtype.is_integer() or dtype in (pl.String, pl.Boolean, pl.Date):
        return column
    raise InputError(
        f"Column {column.name!r} holds {dtype} values, which cannot be features. "
        "Drop it, or turn it into numbers or text."
    )


MAX_CONDITIONS = 3
_RIDGE = 4.0
_RULE_COST = 1.0
_EXTRA_RULES = 1.5  # Up to this many times `max_rules` are added before any is dropped.
_BEAM = 6
_SHORTLIST = 12


@dataclass(frozen=True)
class Fit:
    """A logistic model on some rules."""

    rules: list[Terms]
    design: Floats  # (1 + rules, rows): ones for the intercept, then which rows meet each rule.
    log_odds: Floats  # Of the intercept, then of each rule.
    residuals: Floats  # (rows, 2): the log-likelihood's slope, and its curvature negated.
    covariance: Floats  # The inverse of the penalised Hessian.


def select_rules(grid: Grid, max_rules: int) -> Fit:
    """Return at most `max_rules` rules, each with a positive net gain."""
    fit = refit(grid, [], np.zeros(1))
    while len(fit.rules) < _EXTRA_RULES * max_rules and (proposed := propose(grid, fit)):
        net_gain = gains(grid, fit, proposed) - _costs(grid, proposed)
        if net_gain.max() <= 0:
            break
        fit = refit(grid, [*fit.rules, proposed[_best(net_gain)]], np.append(fit.log_odds, 0))

    while fit.rules:
        losses = (fit.log_odds**2 / fit.covariance.diagonal())[1:]  # Wald's estimate.
        net_gain = losses - _costs(grid, fit.rules)
        if len(fit.rules) <= max_rules and net_gain.min() > 0:
            break
        weakest = _best(-net_gain)
        rules = fit.rules[:weakest] + fit.rules[weakest + 1 :]
        fit = refit(grid, rules, np.delete(fit.log_odds, weakest + 1))
    return fit


def propose(grid: Grid, fit: Fit) -> list[Terms]:
    """A beam search for the rules of each length that best fit the residuals. Shortest first."""
    total = fit.residuals[:, 1].sum()
    proposed: list[Terms] = []
    beam: list[Terms] = [()] if grid.conditions else []
    for _ in range(MAX_CONDITIONS):
        found: dict[Terms, float] = {}
        for parent in beam:
            slope, curvature = grid.sums(fit.residuals, parent).T
            rough = slope**2 / (curvature * (1 - curvature / total) + _RIDGE)
            whole = fit.residuals[grid.meets(parent), 1].sum()
            rough[(curvature < 1e-9 * total) | (curvature > whole - 1e-9 * total)] = 0
            for term in np.argsort(-rough, kind="stable")[:_SHORTLIST].tolist():
                if rough[term] > 0:
                    found[tuple(sorted((*parent, term)))] = rough[term]
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        proposed += [terms for terms in ranked if terms not in fit.rules][:_SHORTLIST]
        beam = ranked[:_BEAM]
    return proposed


def gains(grid: Grid, fit: Fit, rules: list[Terms]) -> Floats:
    """The score test of what is new in each rule: (g.r)^2 / (r H r + ridge).

    g holds the slopes and H the curvatures. r is what is left of the rule after regressing it on
    the chosen ones, unpenalised, or the ridge would reward a near-copy of a strong rule.
    """
    masks = np.array([grid.meets(terms) for terms in rules], np.float64)
    weighted = fit.design * fit.residuals[:, 1]
    shared = weighted @ masks.T
    shares = np.linalg.lstsq(weighted @ fit.design.T, shared, rcond=1e-10)[0]
    slope, curvature = (masks @ fit.residuals).T
    slope = slope - fit.design @ fit.residuals[:, 0] @ shares
    curvature = curvature - (shared * shares).sum(axis=0)
    result: Floats = slope**2 / (curvature + _RIDGE)
    return result


def refit(grid: Grid, rules: list[Terms], start: Floats) -> Fit:
    """Newton's method, in steps short enough to be safe. The intercept is not penalised."""
    design = np.array([grid.meets(terms) for terms in [(), *rules]], np.float64)
    ridge = np.append(0, np.full(len(rules), _RIDGE))
    log_odds = start
    for _ in range(100):
        chance = expit(log_odds @ design).clip(1e-12, 1 - 1e-12)
        slope, curvature = grid.hits - grid.weights * chance, grid.weights * chance * (1 - chance)
        covariance = np.linalg.inv((design * curvature) @ design.T + np.diag(ridge))
        step = covariance @ (design @ slope - ridge * log_odds)
        if (longest := np.abs(step).max()) < 1e-4:
            break
        log_odds = log_odds + step / max(1, longest)
    return Fit(rules, design, log_odds, np.column_stack([slope, curvature]), covariance)


def _costs(grid: Grid, rules: list[Terms]) -> Floats:
    """A small cost for a rule, and log(rows), as in the BIC, for each further condition."""
    per_condition = math.log1p(grid.weights.sum())
    return np.array([_RULE_COST + per_condition * (len(terms) - 1) for terms in rules])


def _best(net_gain: Floats) -> int:
    """The index of the first highest value, ignoring rounding error."""
    return int(np.argmax(net_gain >= net_gain.max() - 1e-9))
