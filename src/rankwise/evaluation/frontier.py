"""The mean score that a ranker's choices reach on held-out rows, at each budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.evaluation.folds import Budgets, FoldPredictions, by_repeat
from rankwise.evaluation.interval import mean_with_interval
from rankwise.rankers.budget import check_budget, label_costs
from rankwise.rankers.trees.missing_scores import fill_untried
from rankwise.rankers.wrapper import inner_ranker
from rankwise.rankings.scores import Best, sign_of

_FIGURES = ("budget", "mean_cost", "mean_score", "low", "high", "baseline")
_SCHEMA = pl.Schema({"ranker": pl.String(), **dict.fromkeys(_FIGURES, pl.Float64())})
_N_BUDGETS = 11


@dataclass(frozen=True)
class Frontier:
    """What to ask of the rankers that can choose, and the scores by which their choices count."""

    rankers: list[str]
    budgets: Budgets
    losses: Floats  # The scores, signed so that the lowest is best. A row is whole, or all NaN.
    best: Best
    groups: Integers | None

    def measure(self, ranker: str, by_fold: Sequence[FoldPredictions]) -> list[tuple[Any, ...]]:
        """The ranker's rows of `Evaluation.frontier`."""
        chosen = by_repeat(by_fold, [part.chosen for part in by_fold])
        prices, sign, rows = self.budgets.prices, sign_of(self.best), []
        by_label = np.nanmean(self.losses, axis=0)
        for budget, labels in zip(self.budgets.limits, np.moveaxis(chosen, 2, 0), strict=True):
            scores = sign * self.losses[np.arange(len(self.losses)), labels] + 0.0
            cost = float(prices[labels].mean().clip(prices.min(), prices.max()))
            baseline = sign * best_mix(prices, by_label, cost) + 0.0
            rows.append((ranker, budget, cost, *mean_with_interval(scores, self.groups), baseline))
        return rows


def frontier_frame(rows: list[tuple[Any, ...]]) -> pl.DataFrame:
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def plan_frontier(
    rankers: dict[str, Any], budgets: Budgets, losses: Floats, best: Best, groups: Integers | None
) -> tuple[Frontier, list[Note]]:
    able = [name for name, ranker in rankers.items() if hasattr(inner_ranker(ranker), "choose")]
    if not able:
        raise InputError(
            f"`costs` needs a ranker that can choose under a budget, which {listed(list(rankers))} "
            "cannot. Add a ScoreRanker, which the command calls `--method scores`."
        )
    notes = []
    if others := [name for name in rankers if name not in able]:
        text = f"The frontier leaves out {listed(others)}, which cannot choose under a budget."
        notes.append(Note(text, "frontier-rankers-left-out", severity="warning"))
    scored, whole = ~np.isnan(losses).all(axis=1), losses.copy()
    if n_untried := int(np.isnan(losses[scored]).sum()):
        whole[scored] = fill_untried(losses[scored], np.ones(scored.sum()))
        text = (
            f"The frontier uses estimates for {counted(n_untried, 'missing score')}, and its "
            "intervals do not allow for their error. Try every label on every row to avoid that."
        )
        notes.append(Note(text, "frontier-scores-estimated", severity="warning"))
    return Frontier(able, budgets, whole, best, groups), notes


def checked_budgets(costs: Any, budget: Any, labels: list[str]) -> Budgets:
    """The given budgets in rising order, or even steps from the cheapest label to the dearest."""
    prices = label_costs(costs, labels)
    if budget is None:
        budget = np.linspace(prices.min(), prices.max(), _N_BUDGETS)
    limits = list(budget) if isinstance(budget, Iterable) and not isinstance(budget, str) else []
    for limit in limits or [budget]:
        check_budget(limit, prices)
    finite = np.array(limits or [budget], dtype=np.float64)
    finite[np.isinf(finite)] = prices.max()  # This is no limit either, and JSON can hold it.
    return Budgets(prices, np.unique(finite))


def best_mix(prices: Floats, losses: Floats, cost: float) -> float:
    """The least mean loss of labels drawn at random, at a mean price of at most `cost`.

    This is a linear programme with one constraint, so the best mix has at most two labels.
    """
    cheap, dear = prices <= cost, prices > cost
    share = (cost - prices[cheap, None]) / (prices[dear] - prices[cheap, None])
    mixes = (1 - share) * losses[cheap, None] + share * losses[dear]
    return float(mixes.min(initial=losses[cheap].min()))
