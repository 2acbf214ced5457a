"""What `evaluate` gives."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from rich.console import RenderableType

from rankwise.report.predictions import render_evaluation
from rankwise.report.terminal import to_text


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Kendall's tau on held-out rows. Print it for a table.

    Attributes:
        scores: ranker, missing, repeat, fold, tau. Tau is null if no row of the fold orders a pair.
        accuracy_rejection: ranker, missing, share, tau: the mean over that share of the rows which
            the ranker is surest of. A ranker that cannot say how sure it is has no curve.
    """

    scores: pl.DataFrame
    accuracy_rejection: pl.DataFrame
    n_rows: int
    n_labels: int
    repeats: int
    folds: int

    @property
    def summary(self) -> pl.DataFrame:
        """ranker, missing, mean, std: tau over all folds, and its sample standard deviation."""
        by_setting = self.scores.group_by("ranker", "missing", maintain_order=True)
        return by_setting.agg(mean=pl.col("tau").mean(), std=pl.col("tau").std())

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain data that JSON can hold."""
        return {
            "format_version": 1,
            "n_rows": self.n_rows,
            "n_labels": self.n_labels,
            "repeats": self.repeats,
            "folds": self.folds,
            "summary": self.summary.to_dicts(),
            "scores": self.scores.to_dicts(),
            "accuracy_rejection": self.accuracy_rejection.to_dicts(),
        }

    def __rich__(self) -> RenderableType:
        return render_evaluation(self.to_dict())

    def __repr__(self) -> str:
        return to_text(self)
