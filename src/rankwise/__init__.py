"""Predict rankings, know how sure they are, and see why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rankwise.core.forks import watch_forks as _watch_forks

if TYPE_CHECKING:
    from rankwise.aggregation.consensus import Consensus as Consensus
    from rankwise.aggregation.consensus import consensus as consensus
    from rankwise.aggregation.mallows import Mallows as Mallows
    from rankwise.aggregation.plackett_luce import PlackettLuce as PlackettLuce
    from rankwise.comparison.compare import compare as compare
    from rankwise.comparison.result import Comparison as Comparison
    from rankwise.core.errors import InputError as InputError
    from rankwise.core.errors import RankwiseError as RankwiseError
    from rankwise.core.notes import Note as Note
    from rankwise.core.notes import RankwiseWarning as RankwiseWarning
    from rankwise.evaluation.benchmark_data import delete_labels as delete_labels
    from rankwise.evaluation.benchmark_data import from_naive_bayes as from_naive_bayes
    from rankwise.evaluation.evaluate import evaluate as evaluate
    from rankwise.evaluation.result import Evaluation as Evaluation
    from rankwise.evaluation.scorers import hit_rate_scorer as hit_rate_scorer
    from rankwise.evaluation.scorers import regret_scorer as regret_scorer
    from rankwise.explanation.explain import explain as explain
    from rankwise.explanation.result import Explanation as Explanation
    from rankwise.leaderboards.build import leaderboard as leaderboard
    from rankwise.leaderboards.result import Leaderboard as Leaderboard
    from rankwise.rankers.auto import AutoRanker as AutoRanker
    from rankwise.rankers.base import Ranker as Ranker
    from rankwise.rankers.conformal import ConformalRanker as ConformalRanker
    from rankwise.rankers.forest import ForestRanker as ForestRanker
    from rankwise.rankers.mallows_neighbors import MallowsNeighborsRanker as MallowsNeighborsRanker
    from rankwise.rankers.multilabel import MultiLabelClassifier as MultiLabelClassifier
    from rankwise.rankers.pairwise import PairwiseRanker as PairwiseRanker
    from rankwise.rankers.score import ScoreRanker as ScoreRanker
    from rankwise.rankers.utility import ConstraintRanker as ConstraintRanker
    from rankwise.rankers.utility import LogLinearRanker as LogLinearRanker
    from rankwise.rankings.matrix import from_orders as from_orders
    from rankwise.rankings.matrix import from_scores as from_scores
    from rankwise.rankings.matrix import to_orders as to_orders
    from rankwise.rankings.metrics import hit_rate as hit_rate
    from rankwise.rankings.metrics import kendall_distance as kendall_distance
    from rankwise.rankings.metrics import kendall_tau as kendall_tau
    from rankwise.rankings.metrics import regret as regret
    from rankwise.reading.opening import read_table as read_table
    from rankwise.reading.opening import scan_table as scan_table
    from rankwise.reading.rankings.read_rankings import Rankings as Rankings
    from rankwise.reading.rankings.read_rankings import read_rankings as read_rankings
    from rankwise.scorecard.classifier import (
        ScorecardClassifier as ScorecardClassifier,
    )
    from rankwise.storage import load as load
    from rankwise.storage import save as save
    from rankwise.subgroups.find import segments as segments
    from rankwise.subgroups.result import Segments as Segments

__version__ = "0.3.0"

# The module of each public name. It is imported on first use, so that a program loads only the
# libraries that it needs. The imports above repeat this table for type checkers and editors.
_MODULES = {
    "AutoRanker": "rankers.auto",
    "ForestRanker": "rankers.forest",
    "Comparison": "comparison.result",
    "ConformalRanker": "rankers.conformal",
    "Consensus": "aggregation.consensus",
    "ConstraintRanker": "rankers.utility",
    "Evaluation": "evaluation.result",
    "Explanation": "explanation.result",
    "InputError": "core.errors",
    "Leaderboard": "leaderboards.result",
    "LogLinearRanker": "rankers.utility",
    "Mallows": "aggregation.mallows",
    "MallowsNeighborsRanker": "rankers.mallows_neighbors",
    "MultiLabelClassifier": "rankers.multilabel",
    "Note": "core.notes",
    "PairwiseRanker": "rankers.pairwise",
    "PlackettLuce": "aggregation.plackett_luce",
    "Ranker": "rankers.base",
    "Rankings": "reading.rankings.read_rankings",
    "RankwiseError": "core.errors",
    "RankwiseWarning": "core.notes",
    "ScoreRanker": "rankers.score",
    "ScorecardClassifier": "scorecard.classifier",
    "Segments": "subgroups.result",
    "compare": "comparison.compare",
    "consensus": "aggregation.consensus",
    "delete_labels": "evaluation.benchmark_data",
    "evaluate": "evaluation.evaluate",
    "explain": "explanation.explain",
    "from_naive_bayes": "evaluation.benchmark_data",
    "from_orders": "rankings.matrix",
    "from_scores": "rankings.matrix",
    "hit_rate": "rankings.metrics",
    "hit_rate_scorer": "evaluation.scorers",
    "kendall_distance": "rankings.metrics",
    "kendall_tau": "rankings.metrics",
    "leaderboard": "leaderboards.build",
    "load": "storage",
    "read_rankings": "reading.rankings.read_rankings",
    "read_table": "reading.opening",
    "regret": "rankings.metrics",
    "regret_scorer": "evaluation.scorers",
    "save": "storage",
    "scan_table": "reading.opening",
    "segments": "subgroups.find",
    "to_orders": "rankings.matrix",
}
__all__ = list(_MODULES)

_watch_forks()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rankwise' has no attribute {name!r}")
    return getattr(import_module(f"rankwise.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
