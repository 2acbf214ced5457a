"""Measure the first choice against scores, beside always choosing the single best label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.evaluation.folds import FoldPredictions, TrainTestSplit, by_repeat
from rankwise.evaluation.interval import mean_with_interval
from rankwise.rankers.trees.missing_scores import fill_untried
from rankwise.rankings.matrix import from_scores
from rankwise.rankings.metrics import hit_rate, regret, regrets

_MEANS = ("regret", "hit_rate", "baseline_regret", "baseline_hit_rate")
_UNTIED = ("untied_hit_rate", "baseline_untied_hit_rate")
GAINS = ("gain", "gain_low", "gain_high")


@dataclass(frozen=True)
class Choices:
    """The true costs, and the order of the labels by their mean cost in each training set."""

    costs: Floats
    baselines: list[Floats]
    groups: Integers | None

    @classmethod
    def of(cls, costs: Floats, splits: Sequence[TrainTestSplit]) -> Self:
        return cls(costs, [_order_by_mean(costs[fold.train]) for fold in splits], splits[0].groups)

    def single_best(self) -> int:
        """The label that is the baseline in the most folds."""
        return int(np.bincount([order.argmin() for order in self.baselines]).argmax())

    def measure(self, by_fold: Sequence[FoldPredictions]) -> pl.DataFrame:
        """The columns that scores add to `Evaluation.scores`, with a row for each fold."""
        rows = []
        for costs, orders in self._held_out(by_fold):
            untied = (regrets(costs) > 0).any(axis=1)
            hits = [hit_rate(costs, order, average=False) for order in orders]
            row: list[Any] = [int((~np.isnan(costs)).any(axis=1).sum())]
            for order, hit in zip(orders, hits, strict=True):
                row += [regret(costs, order, best="low"), _mean(hit)]
            rows.append((*row, int(untied.sum()), *(_mean(hit[untied]) for hit in hits)))
        schema = {"n_rows": pl.Int64, **dict.fromkeys(_MEANS, pl.Float64)}
        schema |= {"n_untied": pl.Int64, **dict.fromkeys(_UNTIED, pl.Float64)}
        return with_gap_left(pl.DataFrame(rows, schema, orient="row").fill_nan(None))

    def gain(self, by_fold: Sequence[FoldPredictions]) -> pl.DataFrame:
        """One row: how much less regret the ranker has than the baseline, with an interval."""
        gains = []
        for costs, orders in self._held_out(by_fold):
            own, usual = (regret(costs, order, best="low", average=False) for order in orders)
            gains.append(usual - own)
        row = mean_with_interval(by_repeat(by_fold, gains), self.groups)
        return pl.DataFrame([row], GAINS, orient="row").fill_nan(None)

    def _held_out(
        self, by_fold: Sequence[FoldPredictions]
    ) -> Iterator[tuple[Floats, tuple[Floats, Floats]]]:
        """Each fold's costs, with the positions that the ranker and the baseline give its rows."""
        for part, order in zip(by_fold, self.baselines, strict=True):
            costs = self.costs[part.rows]
            yield costs, (part.positions, np.broadcast_to(order, costs.shape))


def pooled_means() -> list[pl.Expr]:
    """Each figure over all held-out rows, from its mean in each fold."""

    def pooled(name: str, size: str) -> pl.Expr:
        return ((pl.col(name) * pl.col(size)).sum() / pl.col(size).sum()).fill_nan(None)

    return [
        *(pooled(name, "n_rows") for name in _MEANS),
        (pl.col("n_untied").sum() / pl.col("n_rows").sum()).alias("untied_share"),
        *(pooled(name, "n_untied") for name in _UNTIED),
    ]


def _mean(values: Floats) -> Any:
    return pl.Series(values, nan_to_null=True).mean()


def with_gap_left(figures: pl.DataFrame) -> pl.DataFrame:
    """Add `gap_left`, which is null if the baseline has no regret, so that there is no gap."""
    gap = pl.when(pl.col("baseline_regret") > 0).then(pl.col("regret") / pl.col("baseline_regret"))
    return figures.insert_column(figures.columns.index("baseline_regret"), gap.alias("gap_left"))


def _order_by_mean(costs: Floats) -> Floats:
    """Untried labels are estimated first, so that none wins by being tried only on easy rows."""
    costs = costs[~np.isnan(costs).all(axis=1)]
    return from_scores(-fill_untried(costs, np.ones(len(costs))).sum(axis=0))
