"""Measure the first choice against scores, beside always choosing the single best label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.evaluation.folds import FoldPredictions, TrainTestSplit
from rankwise.rankers.trees.missing_scores import fill_untried
from rankwise.rankings.matrix import from_scores
from rankwise.rankings.metrics import hit_rate, regret

_MEANS = ("regret", "hit_rate", "baseline_regret", "baseline_hit_rate")


@dataclass(frozen=True)
class Choices:
    """The true costs, and the order of the labels by their mean cost in each training set."""

    costs: Floats
    baselines: list[Floats]

    @classmethod
    def of(cls, costs: Floats, splits: Sequence[TrainTestSplit]) -> Self:
        return cls(costs, [_order_by_mean(costs[fold.train]) for fold in splits])

    def single_best(self) -> int:
        """The label that is the baseline in the most folds."""
        return int(np.bincount([order.argmin() for order in self.baselines]).argmax())

    def measure(self, by_fold: Sequence[FoldPredictions]) -> pl.DataFrame:
        """The columns that scores add to `Evaluation.scores`, with a row for each fold."""
        rows = []
        for part, order in zip(by_fold, self.baselines, strict=True):
            costs = self.costs[part.rows]
            figures = [
                figure
                for predicted in (part.positions, np.broadcast_to(order, costs.shape))
                for figure in (regret(costs, predicted, best="low"), hit_rate(costs, predicted))
            ]
            rows.append((int((~np.isnan(costs)).any(axis=1).sum()), *figures))
        schema = {"n_rows": pl.Int64, **dict.fromkeys(_MEANS, pl.Float64)}
        return with_gap_left(pl.DataFrame(rows, schema, orient="row").fill_nan(None))


def pooled_means() -> list[pl.Expr]:
    """Each figure over all held-out rows, from its mean in each fold."""
    return [(pl.col(name) * pl.col("n_rows")).sum() / pl.col("n_rows").sum() for name in _MEANS]


def with_gap_left(figures: pl.DataFrame) -> pl.DataFrame:
    """Add `gap_left`, which is null if the baseline has no regret, so that there is no gap."""
    gap = pl.when(pl.col("baseline_regret") > 0).then(pl.col("regret") / pl.col("baseline_regret"))
    return figures.insert_column(figures.columns.index("baseline_regret"), gap.alias("gap_left"))


def _order_by_mean(costs: Floats) -> Floats:
    """Untried labels are estimated first, so that none wins by being tried only on easy rows."""
    costs = costs[~np.isnan(costs).all(axis=1)]
    return from_scores(-fill_untried(costs, np.ones(len(costs))).sum(axis=0))
