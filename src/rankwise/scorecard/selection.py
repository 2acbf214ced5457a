"""Choose rules one at a time, for a logistic model with a ridge penalty.

A rule's *gain* is twice the penalised log-likelihood that it adds. Its *net gain* is that minus a
cost for each condition. More rules are added than wanted, and those with the lowest net gain are
then dropped, since later rules often make an early one unnecessary.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats
from rankwise.scorecard.grid import Grid, Terms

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
