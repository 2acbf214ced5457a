"""Rank the rows by a model's scores, if the caller asked for that."""

from dataclasses import replace

import polars as pl

from rankwise.core.progress import Progress
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.table import LargeTable, RankedTable


def rank_by_model(table: RankedTable | LargeTable, progress: Progress) -> RankedTable | LargeTable:
    """A table that already has its ranking is returned as it is."""
    if isinstance(table, LargeTable) or table.model_request is None:
        return table
    from rankwise.explanation.models.training import score_rows  # This imports scikit-learn.

    scored = score_rows(table, table.model_request, progress)
    ranking = Ranking(
        pl.Series(scored.scores).fill_nan(None),
        "score",
        source=f"the {scored.label} score{', out of fold' if scored.trained else ''}",
        trained=scored.label if scored.trained else None,
    )
    notes = table.notes + scored.notes
    return replace(table, ranking=ranking, notes=notes, model_request=None, model=scored.model)
