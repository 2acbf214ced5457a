"""Columns of scores, whose numbers are kept beside the orders that they give."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.rankings.matrix import from_scores
from rankwise.rankings.scores import as_costs
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import RankingOptions
from rankwise.reading.rankings.positions import warn_of_negative


def as_scores(column: pl.Series) -> Floats:
    """The column's numbers, with NaN for an empty cell."""
    try:
        return as_numbers(column).cast(pl.Float64).to_numpy()
    except InputError as error:
        raise InputError(
            f"{error} Give a failure or a time-out a bad score, and leave an untried label empty."
        ) from None


def with_orders(
    scores: LabeledPositions, columns: Sequence[str], options: RankingOptions, notes: list[Note]
) -> tuple[pl.DataFrame, LabeledPositions]:
    """Return the scores as a frame, and the positions that they give."""
    S = np.where(scores.Y == 0, np.nan, scores.Y) if options.zero == "unlisted" else scores.Y
    warn_of_negative(S, columns, "a score", notes)
    if n_short := int(np.isnan(S).any(axis=1).sum()):
        text = (
            f"Some labels have no score in {counted(n_short, 'row')}, and count as untried there. "
            "If they failed, give them a bad score."
        )
        notes.append(Note(text, "scores-untried", columns=columns))
    positions = from_scores(-as_costs(S, options.best, "scores"))
    return pl.DataFrame(S, scores.labels, orient="row"), LabeledPositions(positions, scores.labels)
