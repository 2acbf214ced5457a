"""Intervals for the strengths and the positions, from the covariance of the strengths."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, stdtrit

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.rankings.plackett_luce.fitting import Fit, log_likelihood
from rankwise.rankings.plackett_luce.likelihood import order_terms
from rankwise.rankings.votes import Votes


@dataclass(frozen=True)
class Grouping:
    """What the differences between groups of votes say about the strengths' errors."""

    n_groups: int
    covariance: Floats  # The sandwich estimate (Liang and Zeger, 1986), not yet corrected.
    held_by: Integers  # The number of groups that hold each label.
    effective: Floats  # The same, but lower if a few groups hold most of its votes. At least 2.

    @property
    def correction(self) -> Floats:
        """The sandwich is too small by this factor, as a variance around a sample's mean is."""
        return self.effective / (self.effective - 1)


@dataclass(frozen=True)
class Errors:
    """How the strengths would vary from one sample of votes to another."""

    inverse: Floats  # Of the information.
    covariance: Floats  # If the model holds, and the rows are independent.
    grouping: Grouping | None
    squared: Votes | None  # With survey weights, the votes with the squares of those.


@dataclass(frozen=True)
class Intervals:
    margins: Floats  # Half the width of each strength's interval.
    position_low: Integers
    position_high: Integers


def find_errors(votes: Votes, fit: Fit, is_survey: bool) -> Errors:
    """A row adds its count to the variance of the gradient, but the square of its survey weight.

    Survey weights may also depend on the answers, so the rows then serve as groups if none do.
    """
    strengths, inverse = fit.maximum.strengths, fit.maximum.covariance()
    if not is_survey:
        return Errors(inverse, inverse, _find_grouping(votes, strengths, inverse), None)
    squared = votes.reweighted(np.square)
    of_gradient = log_likelihood(squared.pair_points, squared.orders, fit.prior)(strengths)[2]
    grouped = votes.each_in_a_group() if votes.pairs.groups is None else votes
    grouping = _find_grouping(grouped, strengths, inverse)
    return Errors(inverse, fit.maximum.covariance(of_gradient), grouping, squared)


def _find_grouping(votes: Votes, strengths: Floats, covariance: Floats) -> Grouping | None:
    """Sum the likelihood's gradient within each group. None if the votes have no groups."""
    pairs, orders = votes.pairs, votes.orders
    if pairs.groups is None or orders.groups is None:
        return None
    groups = np.concatenate([pairs.groups, pairs.groups, np.repeat(orders.groups, orders.lengths)])
    labels = np.concatenate([pairs.left, pairs.right, orders.labels])
    weights = np.concatenate(
        [pairs.weights, pairs.weights, np.repeat(orders.weights, orders.lengths)]
    )
    n_groups = int(np.count_nonzero(np.bincount(groups, weights)))
    if n_groups < 2:
        raise InputError(
            "All votes are in one `group`, so the differences between groups cannot be measured. "
            "Name another column, or drop the option."
        )
    from scipy.sparse import csr_array

    surprise = pairs.outcomes - expit(strengths[pairs.left] - strengths[pairs.right])
    scores = np.concatenate([surprise, -surprise, order_terms(orders, strengths).scores])
    shape = int(groups.max()) + 1, votes.n_labels
    sums = csr_array((weights * scores, (groups, labels)), shape)
    sizes = csr_array((weights, (groups, labels)), shape)
    sizes.eliminate_zeros()
    squares = sizes.power(2).sum(axis=0)
    effective = sizes.sum(axis=0) ** 2 / np.where(squares > 0, squares, 1)  # Kish (1965).
    return Grouping(
        n_groups,
        covariance @ (sums.T @ sums).toarray() @ covariance,
        np.bincount(sizes.indices, minlength=votes.n_labels),
        np.maximum(effective, 2),
    )


def find_intervals(
    strengths: Floats, errors: Errors, islands: Integers, confidence: float
) -> Intervals:
    """A label's position lies between the labels that are clearly better and those clearly worse.

    With groups, a variance is the larger of the sandwich's and that of independent votes, and the
    quantile is Student's. A pair of labels goes by the one that fewer groups hold.
    """
    tail, covariance, grouping = (1 - confidence) / 2, errors.covariance, errors.grouping
    variances, gap_variances = covariance.diagonal(), _of_gaps(covariance)
    quantiles = np.full(len(strengths), -ndtri(tail))
    if grouping:
        factors = grouping.correction
        variances = np.maximum(variances, factors * grouping.covariance.diagonal())
        grouped = np.maximum.outer(factors, factors) * _of_gaps(grouping.covariance)
        gap_variances = np.maximum(gap_variances, grouped)
        quantiles = -stdtrit(grouping.effective - 1, tail)
    gap_margins = np.maximum.outer(quantiles, quantiles) * np.sqrt(gap_variances)
    is_better = (strengths[:, None] - strengths > gap_margins) & (islands[:, None] == islands)
    return Intervals(
        quantiles * np.sqrt(np.maximum(variances, 0)),
        1 + is_better.sum(axis=0),
        len(strengths) - is_better.sum(axis=1),
    )


def _of_gaps(covariance: Floats) -> Floats:
    """The variance of the difference between each two strengths."""
    variances = covariance.diagonal()
    gaps: Floats = np.maximum(variances[:, None] + variances - 2 * covariance, 0)
    return gaps
