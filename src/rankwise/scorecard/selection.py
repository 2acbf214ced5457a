"""Choose rules one at a time, for a logistic model with a ridge penalty.

A rule's *gain* is twice the penalised log-likelihood that it adds. Its *net gain* is that minus a
cost for each condition. More rules are added than wanted, and those with the lowest net gain are
then dropped, since later rules often make an early one unnecessary.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, warn
from rankwise.rules.beam import Indices, beam_search
from rankwise.rules.conditions import Condition
from rankwise.rules.edges import quantile_edges
from rankwise.rules.grid import Column, Grid, ranked

_BINS = 24
_SLACK = 0.5  # The share of a bin by which an edge may move to become rounder.
_MAX_CATEGORIES = 64

MAX_CONDITIONS = 3
RIDGE = 4.0
_RULE_COST = 1.0
_EXTRA_RULES = 1.5  # Up to this many times `max_rules` are added before any is dropped.
_BEAM = 6
_SHORTLIST = 12


@dataclass(frozen=True)
class Examples:
    """The distinct binned rows, in sorted order. A weight of 2 is exactly the row given twice."""

    grid: Grid
    hits: Floats  # For each row, the total weight of its copies in the positive class.
    weights: Floats  # The total weight of all its copies.

    @classmethod
    def of(
        cls, frame: pl.DataFrame, hits: Mask, weights: Floats, categorical: Collection[str]
    ) -> "Examples":
        columns = [_binned(cells, weights, cells.name in categorical) for cells in frame]
        listing = [(j, *one) for j, column in enumerate(columns) for one in _ranges(column)]
        ranges = np.array(listing, np.int64).reshape(-1, 3)
        codes = np.column_stack([column.bins.codes(column.ranks) for column in columns])
        _, firsts, merged = np.unique(
            codes.view(f"V{len(columns)}").ravel(), return_index=True, return_inverse=True
        )
        return cls(
            Grid([column.take(firsts) for column in columns], len(firsts), ranges),
            np.bincount(merged, weights * hits).astype(np.float64),
            np.bincount(merged, weights).astype(np.float64),
        )

    def meets(self, rule: Indices) -> Mask:
        return self.grid.meets(map(self.grid.term, rule))

    def conditions_of(self, rule: Indices) -> tuple[Condition, ...]:
        """A rule's conditions, with two bounds on one column joined into one interval."""
        found: list[Condition] = []
        for condition in map(self.grid.condition, rule):
            for k, earlier in enumerate(found):
                if joined := earlier.joined(condition):
                    found[k] = joined
                    break
            else:
                found.append(condition)
        return tuple(found)


@dataclass(frozen=True)
class Fit:
    """A logistic model on some rules."""

    rules: list[Indices]
    design: Floats  # (1 + rules, rows): ones for the intercept, then which rows meet each rule.
    log_odds: Floats  # Of the intercept, then of each rule.
    residuals: Floats  # (rows, 2): the log-likelihood's slope, and its curvature negated.
    covariance: Floats  # The inverse of the penalised Hessian.


def select_rules(rows: Examples, max_rules: int) -> Fit:
    """Return at most `max_rules` rules, each with a positive net gain."""
    fit = refit(rows, [], np.zeros(1))
    while len(fit.rules) < _EXTRA_RULES * max_rules and (proposed := propose(rows, fit)):
        net_gain = gains(rows, fit, proposed) - _costs(rows, proposed)
        if net_gain.max() <= 0:
            break
        fit = refit(rows, [*fit.rules, proposed[_best(net_gain)]], np.append(fit.log_odds, 0))

    while fit.rules:
        losses = (fit.log_odds**2 / fit.covariance.diagonal())[1:]  # Wald's estimate.
        net_gain = losses - _costs(rows, fit.rules)
        if len(fit.rules) <= max_rules and net_gain.min() > 0:
            break
        weakest = _best(-net_gain)
        rules = fit.rules[:weakest] + fit.rules[weakest + 1 :]
        fit = refit(rows, rules, np.delete(fit.log_odds, weakest + 1))
    return fit


def propose(rows: Examples, fit: Fit) -> list[Indices]:
    """The new rules of each length that best fit the residuals. Shortest first."""
    total = fit.residuals[:, 1].sum()

    def additions(parent: Indices) -> dict[int, float]:
        among = rows.meets(parent)
        slope, curvature = rows.grid.sums(fit.residuals, among).T
        rough = slope**2 / (curvature * (1 - curvature / total) + RIDGE)
        whole = fit.residuals[among, 1].sum()
        rough[(curvature < 1e-9 * total) | (curvature > whole - 1e-9 * total)] = 0
        best = np.argsort(-rough, kind="stable")[:_SHORTLIST].tolist()
        return {k: rough[k] for k in best if rough[k] > 0}

    proposed: list[Indices] = []
    for rules in beam_search(additions, MAX_CONDITIONS, _BEAM):
        proposed += [rule for rule in rules if rule not in fit.rules][:_SHORTLIST]
    return proposed


def gains(rows: Examples, fit: Fit, rules: list[Indices]) -> Floats:
    """The score test of what is new in each rule: (g.r)^2 / (r H r + ridge).

    g holds the slopes and H the curvatures. r is what is left of the rule after regressing it on
    the chosen ones, unpenalised, or the ridge would reward a near-copy of a strong rule.
    """
    masks = np.array([rows.meets(rule) for rule in rules], np.float64)
    weighted = fit.design * fit.residuals[:, 1]
    shared = weighted @ masks.T
    shares = np.linalg.lstsq(weighted @ fit.design.T, shared, rcond=1e-10)[0]
    slope, curvature = (masks @ fit.residuals).T
    slope = slope - fit.design @ fit.residuals[:, 0] @ shares
    curvature = curvature - (shared * shares).sum(axis=0)
    result: Floats = slope**2 / (curvature + RIDGE)
    return result


def refit(rows: Examples, rules: list[Indices], start: Floats) -> Fit:
    """Newton's method, in steps short enough to be safe. The intercept is not penalised."""
    design = np.array([rows.meets(rule) for rule in [(), *rules]], np.float64)
    ridge = np.append(0, np.full(len(rules), RIDGE))
    log_odds = start
    for _ in range(100):
        chance = expit(log_odds @ design).clip(1e-12, 1 - 1e-12)
        slope, curvature = rows.hits - rows.weights * chance, rows.weights * chance * (1 - chance)
        covariance = np.linalg.inv((design * curvature) @ design.T + np.diag(ridge))
        step = covariance @ (design @ slope - ridge * log_odds)
        if (longest := np.abs(step).max()) < 1e-4:
            break
        log_odds = log_odds + step / max(1, longest)
    return Fit(rules, design, log_odds, np.column_stack([slope, curvature]), covariance)


def _costs(rows: Examples, rules: list[Indices]) -> Floats:
    """A small cost for a rule, and log(rows), as in the BIC, for each further condition."""
    per_condition = math.log1p(rows.weights.sum())
    return np.array([_RULE_COST + per_condition * (len(rule) - 1) for rule in rules])


def _best(net_gain: Floats) -> int:
    """The index of the first highest value, ignoring rounding error."""
    return int(np.argmax(net_gain >= net_gain.max() - 1e-9))


def _binned(cells: pl.Series, weights: Floats, categorical: bool) -> Column:
    """Bins between round edges, or else one for each common value and one for the rest."""
    name, dtype = cells.name, cells.dtype
    is_number = dtype.is_float() or dtype.is_integer()
    if not is_number and dtype not in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
        raise InputError(
            f"Column {name!r} holds {dtype} values, which cannot be features. "
            "Drop it, or turn it into numbers or text."
        )
    levels, ranks = ranked(cells)
    mass = np.bincount(ranks, weights)[: len(levels)]
    all_finite = not dtype.is_float() or levels.is_finite().all()
    if dtype != pl.String and not (all_finite and (categorical or len(levels) <= 2)):
        edges = quantile_edges(levels.to_numpy(), np.append(0, mass.cumsum()), _BINS, _SLACK)
        return Column.between(levels, ranks, edges)
    common, rare = np.split(np.argsort(-mass, kind="stable"), [_MAX_CATEGORIES])
    if mass[rare].max(initial=0) > 1:  # An identifier loses nothing.
        text = (
            f"Column {name!r} has {len(levels):,} categories, and a scorecard tells only the "
            f"{_MAX_CATEGORIES} most common apart. Merge the rare ones."
        )
        warn(Note(text, "categories-left-out", severity="warning", columns=[name]))
    return Column.of_values(levels, ranks, np.append(np.sort(common), rare), len(common))


def _ranges(column: Column) -> list[tuple[int, int]]:
    """The bins of each condition: each side of each edge, or each value, and the missing values."""
    n_bins = column.bins.n_bins
    if column.is_ordered:
        found = [side for edge in range(1, n_bins) for side in ((edge, n_bins), (0, edge))]
    else:
        found = [(k, k + 1) for k in range(len(column.bins.values))]
    return [*found, (n_bins, n_bins + 1)] if column.has_missing else found
