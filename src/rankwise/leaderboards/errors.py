"""How far the strengths and the effects would vary from one sample of votes to another.

There are several estimates: the model's own, and a sandwich (Liang and Zeger, 1986) for each way in
which the votes may depend on each other. Each variance is the largest of them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.leaderboards.model import MAX_DENSE, Point, evaluate
from rankwise.rankings.contests import Contests

_N_PROBES = 32
_ROWS_AT_ONCE = 8_192  # The random signs are drawn for this many rows at a time.
_KEPT = 0.9  # So that sides which are unbalanced only by chance leave a variance as it is.


@dataclass(frozen=True)
class Variances:
    """Of the strengths less their mean, of their gaps, and of the effects."""

    strengths: Floats
    gaps: Floats  # (labels, labels), but empty if there are too many for that.
    effects: Floats

    def parts(self) -> tuple[Floats, Floats, Floats]:
        return self.strengths, self.gaps, self.effects

    def of_ranked(self, order: Integers, doubts: Floats) -> "Variances":
        """Those of the labels in `order`, widened by the `doubts` about an undetected side."""
        own, gaps, doubts = self.strengths[order], self.gaps, doubts[order] - doubts[order].mean()
        if gaps.size:
            gaps = gaps[np.ix_(order, order)] + np.subtract.outer(doubts, doubts) ** 2
        return Variances(np.maximum(own, _KEPT * own + doubts**2), gaps, self.effects)


@dataclass(frozen=True)
class Grouping:
    """How many independent groups speak about each label."""

    n_groups: int
    held_by: Integers  # The groups that hold each label.
    effective: Floats  # The same, but lower if a few groups hold most of its votes. At least 2.
    overall: float  # That figure for all the votes.


@dataclass(frozen=True)
class Errors:
    variances: Variances
    freedom: Floats  # The degrees of freedom of each strength's variance, which may be infinite,
    effects_freedom: float  # and those of the effects'.
    independent: Variances  # The model's own estimate.
    groupings: list[Grouping]  # One for each kind of group that was given.

    @property
    def design_effects(self) -> Floats:
        """The factor by which each strength varies more than with independent votes."""
        return self.variances.strengths / np.maximum(self.independent.strengths, 1e-300)

    @property
    def gap_freedom(self) -> Floats:
        """Only the part of a variance that groups add is estimated from them (Satterthwaite).

        That matters in the far tails where the gaps are tested. A label's part is taken to be at
        least the usual one and at least a half, since few groups may understate it. With few
        labels the usual one is not known either, so their part is taken to be nearly all.
        """
        if not self.groupings:
            return self.freedom
        least = max(self.design_effects.mean(), 2, 40 / len(self.freedom))
        effects = np.maximum(self.design_effects, least)
        return np.asarray(self.freedom / (1 - 1 / effects) ** 2)


def find_errors(
    point: Point, contests: Contests, priors: Floats, is_survey: bool, ranked: Mask
) -> Errors:
    """`point` is the maximum, perhaps of the summed `contests`.

    The strengths are centred on the `ranked` labels. The pairs of one ranking depend on each other,
    and survey weights may depend on the answers, so in both cases each contest is a group too.
    """
    m, estimate = len(ranked), _Estimator(point, ranked)
    independent = estimate.of_model(
        with_squared_weights(point, contests, priors) if is_survey else point
    )
    by_rows = contests.are_rankings or is_survey
    if not (by_rows or contests.groups):
        return Errors(independent, np.full(m, np.inf), np.inf, independent, [])

    scores = np.zeros(len(contests.labels))
    evaluate(contests, priors, point.strengths, point.effects, scores)
    rows, weights = contests.rows, contests.weights

    def sandwich(groups: Integers, sizes: Floats, copies: Floats) -> tuple[Variances, Grouping]:
        """A contest weighs its `sizes` in its group, and a group stands for its `copies`."""
        of_entries, shape = groups[rows], (len(copies), m)
        weighted = scores * (sizes * np.sqrt(copies[groups]))[rows]
        on_labels = csr_array((weighted, (of_entries, contests.labels)), shape)
        owners, pulls = (np.delete(one, contests.starts[1:] - 1) for one in (of_entries, weighted))
        on_effects = [np.bincount(owners, pulls * x, len(copies)) for x in contests.covariates.T]
        sums = hstack([on_labels, csr_array(np.reshape(on_effects, (-1, len(copies))).T)], "csr")
        held = csr_array((sizes[rows], (of_entries, contests.labels)), shape)
        totals = np.bincount(groups, sizes, len(copies))
        grouping = Grouping(
            int(np.count_nonzero(totals)),
            np.asarray((held > 0).sum(axis=0)),
            _effective(copies @ held, copies @ held.power(2)),
            float(_effective(copies @ totals, copies @ totals**2)),
        )
        return estimate.of_sums(sums), grouping

    def by_group(groups: Integers) -> tuple[Variances, Grouping]:
        return sandwich(groups, weights, np.ones(groups.max() + 1))

    found = [by_group(groups) for groups in contests.groups]
    groupings = [grouping for _, grouping in found]
    if any(grouping.n_groups < 2 for grouping in groupings):
        raise InputError(
            "All votes are in one `group`, so the differences between groups cannot be measured. "
            "Name another column, or give `group=False`."
        )
    if by_rows:
        each, ones = np.arange(len(weights)), np.ones(len(weights))
        found.append(sandwich(each, weights, ones) if is_survey else sandwich(each, ones, weights))
    estimates = [_corrected(*one).parts() for one in found]
    if len(contests.groups) == 2:  # Votes that share both groups must count once and not twice.
        first, second = contests.groups
        both = by_group(np.unique(first * (second.max() + 1) + second, return_inverse=True)[1])[0]
        estimates.append(tuple(map(lambda a, b, c: a + b - c, *estimates[:2], both.parts())))
    largest = map(np.maximum.reduce, zip(independent.parts(), *estimates, strict=True))
    return Errors(
        Variances(*largest),
        np.min([grouping.effective for _, grouping in found], axis=0) - 1,
        min(grouping.overall for _, grouping in found) - 1,
        independent,
        groupings,
    )


def with_squared_weights(point: Point, contests: Contests, priors: Floats) -> Point:
    """Its information is the variance of the gradient, if the weights are survey weights."""
    squared = replace(contests, weights=contests.weights**2)
    return evaluate(squared, priors, point.strengths, point.effects)


def effect_variances(point: Point, meat: Point) -> Floats:
    """Those of the effects, if the gradient's variance is the information of `meat`."""
    absorbed, bread = point.absorbed, np.linalg.inv(point.on_effects)
    mixed = absorbed.T @ meat.cross
    left = meat.inner - mixed - mixed.T + absorbed.T @ (meat.laplacian @ absorbed)
    return np.asarray((bread @ left @ bread).diagonal())


def _effective(total: Any, squares: Any) -> Any:
    """The number of equal groups that would say as much (Kish, 1965)."""
    return np.maximum(total**2 / np.where(squares > 0, squares, 1), 2)


def _corrected(variances: Variances, grouping: Grouping) -> Variances:
    """A sandwich is too small by n / (n - 1), as a variance around a sample's own mean is."""
    factors = grouping.effective / (grouping.effective - 1)
    gaps = variances.gaps * np.maximum.outer(factors, factors) if variances.gaps.size else None
    return Variances(
        variances.strengths * factors,
        variances.gaps if gaps is None else gaps,
        variances.effects * grouping.overall / (grouping.overall - 1),
    )


class _Estimator:
    """Turns the variance of the likelihood's gradient into the variances of the estimates."""

    def __init__(self, point: Point, ranked: Mask) -> None:
        self.point, self.ranked = point, ranked
        m = len(ranked)
        # Times the gradient, these give the change of the effects and of the centred strengths.
        self.to_effects = np.linalg.solve(
            point.on_effects, np.hstack([-point.absorbed.T, np.eye(len(point.effects))])
        )
        if m <= MAX_DENSE:
            self.to_strengths = -point.absorbed @ self.to_effects
            self.to_strengths[:, :m] += point.solve(np.eye(m))
            self.to_strengths -= self.to_strengths[ranked].mean(axis=0)

    def of_model(self, meat: Point) -> Variances:
        effects, m = effect_variances(self.point, meat), len(self.ranked)
        if m <= MAX_DENSE:
            return self._exact(meat.information, effects)
        first, second, _ = meat.contests.pairing
        roots, slots = np.sqrt(meat.links), np.arange(len(first))
        ends = [csr_array((roots, (slots, one)), (len(slots), m)) for one in (first, second)]
        return self._probed([ends[0] - ends[1], diags_array(np.sqrt(meat.anchors))], effects)

    def of_sums(self, sums: Any) -> Variances:
        """`sums` has a row for each group, with its sum of the gradient."""
        effects, m = np.square(sums @ self.to_effects.T).sum(axis=0), len(self.ranked)
        if m > MAX_DENSE:
            return self._probed([sums[:, :m]], effects)
        is_full = 10 * sums.nnz > sums.shape[0] * sums.shape[1]
        return self._exact((full := sums.toarray()).T @ full if is_full else sums.T @ sums, effects)

    def _exact(self, meat: Any, effects: Floats) -> Variances:
        covariance = self.to_strengths @ (meat @ self.to_strengths.T)
        own = np.maximum(covariance.diagonal(), 0)
        return Variances(
            own, np.maximum(own[:, None] + own - covariance - covariance.T, 0), effects
        )

    def _probed(self, roots: list[Any], effects: Floats) -> Variances:
        """Solve for random gradients, which are sums of the rows of the `roots` with random signs.

        A strength's error is that of its own votes, which is known exactly, plus that of its
        opponents, for which a few probes suffice. The second is large if the votes form clusters.
        """
        rng, point = np.random.default_rng(0), self.point
        diagonal = point.laplacian.diagonal()
        probes = np.zeros((len(diagonal), _N_PROBES))
        for root in map(csr_array, roots):
            step = max(_ROWS_AT_ONCE, len(diagonal))
            for start in range(0, root.shape[0], step):
                some = root[start : start + step]
                signs = 2 * rng.integers(2, size=(some.shape[0], _N_PROBES), dtype=np.int8) - 1
                probes += some.T @ signs
        solved = point.solve(probes, 1e-3)
        inherited = solved - solved[self.ranked].mean(axis=0) - probes / diagonal[:, None]
        own = sum(root.power(2).sum(axis=0) for root in roots) / diagonal**2
        absorbed = point.absorbed - point.absorbed[self.ranked].mean(axis=0)
        variances = own + np.square(inherited).mean(axis=1) + absorbed**2 @ effects
        return Variances(variances, np.empty((0, 0)), effects)
