"""Expected costs from a forest that splits on regret.

A cost is its row's *level*, the lowest cost in that row, plus its label's *regret*. Only the
regrets decide the choice, so the two are averaged separately, each over leaves of its own size.

The regrets are a blend of the forest, each label's mean and, if there is free text, the costs that
a linear model expects from it. Held-out rows set the weights: see `blending`.

The trees see each feature twice: as it is, and as its rank among the training values. A random cut
of a feature that spans orders of magnitude only ever splits off its largest values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import ClassVar, Self

import numpy as np
from scipy.stats import rankdata

from rankwise.core.arrays import Floats, Integers, Mask, Rows, Singles
from rankwise.core.shapes import count
from rankwise.core.state import Array, Part, Sizes, State
from rankwise.rankers.training.holdout import TrainingRows
from rankwise.rankers.training.pooling import sorted_and_pooled
from rankwise.rankers.trees.blending import blend_weights, means_of_others
from rankwise.rankers.trees.grown_forest import Bags, Forest
from rankwise.rankers.trees.missing_scores import fill_untried
from rankwise.rankings.metrics import regrets

Average = Callable[[Floats, int], Floats]  # `ScoreForest.means` for some queries.

_BLEND_ROWS = 3_000
_MAX_KNOTS = 256
_FEW_TRIES, _MANY_TRIES = 10, (15, 32)  # Random trees suit some problems, and greedy ones others.
_LEVEL_WEIGHT = 0.5  # The say of the level in a split. Regret and its logarithm have 1 each.
_MIN_Z = 1.0  # The plain mean must beat the mean root by this many standard errors.


@dataclass(frozen=True)
class ScoreForest(Part):
    """The trees, and the costs that are averaged in their leaves."""

    forest: Forest  # Its own leaf size and slope are those of the pairwise probabilities.
    knots: Floats  # (k, d): evenly spaced quantiles of each feature.
    costs: Floats  # (n_rows, m), with estimates for the untried labels.
    level_leaf_size: int
    regret_leaf_size: int
    by_root: bool  # Whether labels are ordered by the mean square root of their regret.
    blend: Floats  # The weights of the forest and of the text: for the regrets, then for the order.

    _layout: ClassVar = {
        "forest": Forest,
        "knots": Array("float64", "kf"),
        "costs": Array("float64", "nm"),
        "level_leaf_size": lambda size: count(size) and size < 2**31,
        "regret_leaf_size": lambda size: count(size) and size < 2**31,
        "by_root": bool,
        "blend": Array("float64", "22"),
    }

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        some: Rows,
        linear: Floats | None,
        n_trees: int,
        seed: int,
        n_threads: int,
    ) -> tuple["ScoreForest", Bags, Floats]:
        """Return the model, its bags, and the out-of-bag `nearby` of `some` random rows.

        The first of those rows set the blend. `linear` holds the costs that text suggests for them,
        out of fold. `rows.Y` holds the costs, and each row must have tried some label.
        """
        weights, known = rows.weights / rows.weights.mean(), ~np.isnan(rows.Y)
        first_costs = fill_untried(rows.Y, weights)
        knots = sorted_and_pooled(rows.X)[:: -(-len(known) // _MAX_KNOTS)].copy()

        def sized(forest: Forest, bags: Bags, costs: Floats) -> "ScoreForest":
            untuned = cls(forest, knots, costs, 1, 1, False, np.zeros((2, 2)))
            return untuned._with_best_leaves(bags, known[bags.tested])

        forest, bags = Forest.grow(
            _with_ranks(rows.X, knots),
            rows.Y,
            weights,
            n_trees,
            seed,
            n_threads,
            rows.groups,
            _ballots(first_costs, known),
            (int(np.clip(rows.X.shape[1], *_MANY_TRIES)), _FEW_TRIES),
            lambda pilot, bags: sized(pilot, bags, first_costs)._smallest_leaf,
        )
        local_means = partial(forest.out_of_bag_means, bags, np.arange(len(known)))
        model = sized(forest, bags, fill_untried(rows.Y, weights, local_means))
        nearby, tested = model.nearby(model.out_of_bag(bags, some)), some[:_BLEND_ROWS]
        linear = None if linear is None else linear[:_BLEND_ROWS]
        model = model._tuned(bags, tested, known[tested], nearby[:, :_BLEND_ROWS], linear)
        return model, bags, nearby

    def pairwise(self, X: Floats, n_threads: int) -> Floats:
        """The calibrated share of the neighbours in which label i beats label j."""
        return self.forest.probabilities(self.forest.votes(_with_ranks(X, self.knots), n_threads))

    def means(self, X: Floats, values: Floats, leaf_size: int, n_threads: int) -> Floats:
        """The mean over each query's neighbours of `values`, which has a row for each of them."""
        return self._with_leaves(leaf_size).means(_with_ranks(X, self.knots), values, n_threads)

    def out_of_bag(self, bags: Bags, rows: Rows) -> Average:
        """As `means`, for training rows. A row that is in every bag gets the overall mean."""

        def average(values: Floats, leaf_size: int) -> Floats:
            mean, forest = self._mean(values), self._with_leaves(leaf_size)
            return forest.out_of_bag_means(bags, rows, values - mean) + mean

        return average

    def nearby(self, average: Average) -> Floats:
        """(2, n, m): the neighbours' mean regrets, and their mean roots, from one walk."""
        return np.array(np.hsplit(average(self._losses, self.regret_leaf_size), 2))

    def positions(self, nearby: Floats, linear: Floats | None) -> Integers:
        """The labels by expected cost. Of equal ones, the better over all rows comes first."""
        local = self._blended(nearby, linear, self.by_root, self.blend[1])
        overall = np.broadcast_to(self._overall[self.by_root], local.shape)
        return np.asarray(np.lexsort((overall, local), axis=1).argsort(axis=1) + 1, dtype=np.int64)

    def expected_regrets(self, nearby: Floats, linear: Floats | None) -> Floats:
        """The blended regrets, which are sorted to agree with `positions`."""
        lost = np.sort(self._blended(nearby, linear, False, self.blend[0]), axis=1)
        return np.take_along_axis(lost, self.positions(nearby, linear) - 1, axis=1)

    def expected_costs(self, average: Average, linear: Floats | None) -> Floats:
        """The mean level plus the expected regrets."""
        level = average(self.costs.min(axis=1, keepdims=True), self.level_leaf_size)
        lost = self.expected_regrets(nearby := self.nearby(average), linear)
        # The blend changes only the gaps between labels, so a steady label stays where it was.
        moves = self._blended(nearby, linear, False, self.blend[0]) - nearby[0]
        level = level - (moves * self._steadiness).sum(axis=1, keepdims=True)
        # The leaves differ, so the level may need lowering to keep the sum within the costs seen.
        level = np.minimum(level, self.costs.max() - lost.max(axis=1, keepdims=True))
        return np.asarray((level + lost).clip(self.costs.min(), self.costs.max()))

    def _blended(
        self, nearby: Floats, linear: Floats | None, by_root: bool, weights: Floats
    ) -> Floats:
        of_forest, of_text = weights
        local = of_forest * nearby[int(by_root)] + (1 - of_forest) * self._overall[by_root]
        return np.asarray(local + of_text * self._from_text(linear))

    def _from_text(self, linear: Floats | None) -> Floats:
        """How far the text moves each label from its mean, against the other labels."""
        mean = self._overall[0]
        return np.zeros_like(mean) if linear is None else linear - (mean - mean.mean())

    @cached_property
    def _losses(self) -> Floats:
        """(n_rows, 2m): the training regrets, and then their roots."""
        return np.hstack([lost := regrets(self.costs), np.sqrt(lost)])

    @cached_property
    def _overall(self) -> list[Floats]:
        """As `nearby`, over all the training rows."""
        return np.split(self._mean(self._losses), 2)

    @cached_property
    def _steadiness(self) -> Floats:
        """Shares for the labels, in inverse proportion to the variance of their costs."""
        precisions = 1 / ((self.costs / (np.ptp(self.costs) or 1)).var(axis=0) + 1e-12)
        return np.asarray(precisions / precisions.sum())

    def _mean(self, values: Floats) -> Floats:
        weights = self.forest.weights
        return np.asarray(np.einsum("r,rj->j", weights, values) / weights.sum())

    def _with_leaves(self, leaf_size: int) -> Forest:
        return replace(self.forest, leaf_size=leaf_size)

    @property
    def _smallest_leaf(self) -> int:
        return min(self.forest.leaf_size, self.level_leaf_size, self.regret_leaf_size)

    def _with_best_leaves(self, bags: Bags, known: Mask) -> Self:
        """Choose the leaf sizes for the level and for the regrets, on out-of-bag rows."""
        tested = bags.tested
        unit, weights = np.ptp(self.costs) or 1.0, self.forest.weights[tested]
        levels = self.costs.min(axis=1, keepdims=True) - self.costs.min()
        values = np.hstack([levels / unit, np.sqrt(regrets(self.costs) / unit)])
        held_out = self.out_of_bag(bags, tested)

        @cache
        def errors(leaf_size: int) -> Floats:
            return np.asarray(held_out(values, leaf_size) - values[tested])

        def level_error(leaf_size: int) -> float:
            return float((weights * np.abs(errors(leaf_size)[:, 0])).sum())

        def regret_error(leaf_size: int) -> float:
            found = errors(leaf_size)[:, 1:]
            found = found - found.mean(axis=1, where=known, keepdims=True)
            return float((weights * (found**2).sum(axis=1, where=known)).sum())

        regret = bags.best_leaf_size(regret_error)
        level = bags.best_leaf_size(level_error) if levels.any() else regret
        return replace(self, level_leaf_size=level, regret_leaf_size=regret)

    def _tuned(
        self, bags: Bags, tested: Rows, known: Mask, nearby: Floats, linear: Floats | None
    ) -> Self:
        """Choose the blend and the kind of mean, on out-of-bag rows."""
        weights, groups = self.forest.weights[tested], bags.groups[tested]
        lost = regrets(self.costs) / (np.ptp(self.costs) or 1.0)

        def fit_blend(values: Floats, local: Floats) -> Floats:
            means = means_of_others(values, self.forest.weights, bags.groups)[tested]
            guesses = np.broadcast_arrays(local - means, self._from_text(linear))
            found = blend_weights(np.array(guesses), values[tested] - means, known, weights, groups)
            return found.clip(max=[1, np.inf])  # The forest's means are never stretched.

        def regret_of_choice(model: Self) -> Floats:
            chosen = np.where(known, model.positions(nearby, linear), np.inf).argmin(axis=1)
            return np.asarray(lost[tested, chosen])

        blend, of_roots = map(fit_blend, np.hsplit(self._losses, 2), nearby)
        plain = replace(self, by_root=False, blend=blend)
        rooted = replace(plain, by_root=True, blend=np.array([blend[0], of_roots[1]]))
        gains = np.bincount(groups, weights * (regret_of_choice(rooted) - regret_of_choice(plain)))
        # With no weight on the row, it is the plain mean that names the single best label.
        by_root = of_roots.any() and gains.sum() <= _MIN_Z * np.sqrt((gains**2).sum())
        return rooted if by_root else plain

    def _to_state(self) -> State:
        return super()._to_state() | {"forest": self.forest._to_state(self._smallest_leaf)}

    @classmethod
    def _from_state(cls, state: State, sizes: Sizes) -> Self:
        return super()._from_state(state, {**sizes, "f": sizes["d"], "d": 2 * sizes["d"]})

    def _check(self, sizes: Sizes) -> None:
        if len(self.costs) != len(self.forest.weights) or not self.costs.size:
            raise ValueError("its scores do not match its forest")


def _with_ranks(X: Floats, knots: Floats) -> Floats:
    """The features, and then each one's mid-rank among its knots."""
    ranks = [
        known.searchsorted(values, "left") + known.searchsorted(values, "right")
        for values, known in zip(X.T, np.ascontiguousarray(knots.T), strict=True)
    ]
    return np.column_stack([X, *ranks])


def _ballots(costs: Floats, known: Mask) -> Singles:
    """What the trees split on, in the form of `pair_ballots`.

    Regret finds the costly mistakes, its logarithm also the small ones, and the rank of the level
    tells easy rows from hard ones.
    """
    lost = regrets(costs)
    small = np.quantile(lost[lost > 0], 0.25) if lost.any() else 1.0
    ranks = rankdata(costs.min(axis=1))
    level = np.sqrt(_LEVEL_WEIGHT) * _standardized(ranks[:, None])
    values = np.hstack([_standardized(lost), _standardized(np.log(lost + small)), level])
    compared = known & (known.sum(axis=1, keepdims=True) > 1)
    counted = np.hstack([compared, compared, np.ones((len(known), 1), bool)])
    return np.where(counted, values, np.nan).astype(np.float32, order="F")


def _standardized(values: Floats) -> Floats:
    """Centre the columns, and scale them together so that their variances add up to 1."""
    values = (values - values[0]) / (np.ptp(values, axis=0).max() or 1)
    return np.asarray((values - values.mean(axis=0)) / (np.sqrt(values.var(axis=0).sum()) or 1))
