"""Predict rankings, know how sure they are, and see why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankwise.errors import InputError as InputError
    from rankwise.errors import RankwiseError as RankwiseError
    from rankwise.evaluation.pipeline import evaluate as evaluate
    from rankwise.evaluation.recipes import delete_labels as delete_labels
    from rankwise.evaluation.recipes import from_naive_bayes as from_naive_bayes
    from rankwise.evaluation.result import Evaluation as Evaluation
    from rankwise.explanation.pipeline import explain as explain
    from rankwise.explanation.result import Explanation as Explanation
    from rankwise.explanation.scorecard.classifier import (
        ScorecardClassifier as ScorecardClassifier,
    )
    from rankwise.rankers.auto import AutoRanker as AutoRanker
    from rankwise.rankers.conformal import ConformalRanker as ConformalRanker
    from rankwise.rankers.constraint import ConstraintRanker as ConstraintRanker
    from rankwise.rankers.forest import ForestRanker as ForestRanker
    from rankwise.rankers.loglinear import LogLinearRanker as LogLinearRanker
    from rankwise.rankers.multilabel import MultiLabelClassifier as MultiLabelClassifier
    from rankwise.rankers.neighbors import MallowsNeighborsRanker as MallowsNeighborsRanker
    from rankwise.rankers.pairwise import PairwiseRanker as PairwiseRanker
    from rankwise.ranking_files.reading import Rankings as Rankings
    from rankwise.ranking_files.reading import read_rankings as read_rankings
    from rankwise.rankings.aggregation import Consensus as Consensus
    from rankwise.rankings.aggregation import consensus as consensus
    from rankwise.rankings.mallows import Mallows as Mallows
    from rankwise.rankings.matrix import from_orders as from_orders
    from rankwise.rankings.matrix import from_scores as from_scores
    from rankwise.rankings.matrix import to_orders as to_orders
    from rankwise.rankings.metrics import kendall_distance as kendall_distance
    from rankwise.rankings.metrics import kendall_tau as kendall_tau
    from rankwise.scanning.opening import scan_table as scan_table
    from rankwise.storage import load as load
    from rankwise.storage import save as save
    from rankwise.tables import read_table as read_table

__version__ = "0.1.0"

# Each name is imported on first use, so that one job never pays for the other's libraries.
_HOMES = {
    "AutoRanker": "rankers.auto",
    "ForestRanker": "rankers.forest",
    "ConformalRanker": "rankers.conformal",
    "Consensus": "rankings.aggregation",
    "ConstraintRanker": "rankers.constraint",
    "Evaluation": "evaluation.result",
    "Explanation": "explanation.result",
    "InputError": "errors",
    "LogLinearRanker": "rankers.loglinear",
    "Mallows": "rankings.mallows",
    "MallowsNeighborsRanker": "rankers.neighbors",
    "MultiLabelClassifier": "rankers.multilabel",
    "PairwiseRanker": "rankers.pairwise",
    "Rankings": "ranking_files.reading",
    "RankwiseError": "errors",
    "ScorecardClassifier": "explanation.scorecard.classifier",
    "consensus": "rankings.aggregation",
    "delete_labels": "evaluation.recipes",
    "evaluate": "evaluation.pipeline",
    "explain": "explanation.pipeline",
    "from_naive_bayes": "evaluation.recipes",
    "from_orders": "rankings.matrix",
    "from_scores": "rankings.matrix",
    "kendall_distance": "rankings.metrics",
    "kendall_tau": "rankings.metrics",
    "load": "storage",
    "read_rankings": "ranking_files.reading",
    "read_table": "tables",
    "save": "storage",
    "scan_table": "scanning.opening",
    "to_orders": "rankings.matrix",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rankwise' has no attribute {name!r}")
    return getattr(import_module(f"rankwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
