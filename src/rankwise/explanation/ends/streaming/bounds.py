"""The exact cuts, from one pass that holds no more scores than the ends have rows.

A row of the table's top is in the top of any batch that holds it. So each batch keeps only its own
outermost scores, with a count in place of the rows that tie with the last one, and so does each
merge of batches. The counts of the scores that survive are exact.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.explanation.ends.sizes import (
    BOTTOM,
    MIDDLE,
    OUTSIDE,
    TOP,
    Counts,
    RowCounts,
    Ties,
    score_changes,
)
from rankwise.explanation.ends.streaming.keys import GROUP, ROWS, SCORE, SIDE, Keys
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.reading.batches.folding import Fold
from rankwise.reading.batches.source import ChangedError, Source


@dataclass(frozen=True)
class Bounds:
    """The last score inside each end of each group. Null for a group that is skipped."""

    top: pl.Series
    bottom: pl.Series
    high_is_top: bool
    sizes: Counts
    notes: tuple[Note, ...]

    def beyond(self, score: pl.Expr) -> pl.Expr:
        """A test that every row of the ends passes, whatever its group."""
        high, low = (self.top, self.bottom) if self.high_is_top else (self.bottom, self.top)
        return (score >= pl.lit(high.min(), high.dtype)) | (score <= pl.lit(low.max(), low.dtype))

    def sides(self, keyed: pl.DataFrame) -> pl.Series:
        """Of the rows whose `Keys` these are."""
        top, bottom = (
            pl.lit(bound).first() if len(bound) == 1 else pl.lit(bound).gather(pl.col(GROUP))
            for bound in (self.top, self.bottom)
        )
        score = pl.col(SCORE)
        inside = (
            (score >= top, score <= bottom) if self.high_is_top else (score <= top, score >= bottom)
        )
        in_ends = pl.when(inside[0]).then(TOP).when(inside[1]).then(BOTTOM)
        side = in_ends.when(inside[0].is_not_null()).then(MIDDLE).otherwise(OUTSIDE)
        return keyed.select(side.cast(pl.UInt8).alias(SIDE)).to_series()


def find_bounds(
    source: Source, keys: Keys, row_counts: RowCounts, wanted: Counts, progress: Progress
) -> Bounds:
    lowest, highest = wanted[::-1] if keys.kind == "score" else wanted
    job = Fold(
        keys.columns(source),
        take=partial(_ranked, keys),
        merge=partial(_outermost, pl.Series(lowest), pl.Series(highest)),
        finish=partial(_settle, keys, row_counts, wanted),
    )
    return source.fold(job, "Finding the cuts", progress)


def _ranked(keys: Keys, batch: pl.DataFrame) -> pl.DataFrame:
    return keys.of(batch).drop_nulls().with_columns(pl.lit(1, pl.Int64).alias(ROWS))


def _outermost(lowest: pl.Series, highest: pl.Series, frame: pl.DataFrame) -> pl.DataFrame:
    """Keep so many of each group's lowest and highest entries, and merge the ties at those two."""
    if frame.is_empty():
        return frame
    score = pl.col(SCORE)
    if len(lowest) == 1:  # Selection takes linear time.
        extremes = score.bottom_k(lowest[0]).max().alias("low"), score.top_k(highest[0]).min()
        low, high = (pl.lit(one).first() for one in frame.select(extremes))
    else:
        frame = frame.sort(GROUP, SCORE)
        groups = frame[GROUP].rle().struct.unnest()
        lengths, numbers = groups["len"].to_numpy().astype(np.int64), groups["value"]
        stops = lengths.cumsum()
        reach = (np.minimum(n.gather(numbers).to_numpy(), lengths) for n in (lowest, highest))
        places = np.array([stops - lengths + next(reach) - 1, stops - next(reach)])
        low, high = (pl.lit(frame[SCORE].gather(at.repeat(lengths))) for at in places)
    is_tie = (score == low) | (score == high)
    ties = frame.filter(is_tie).group_by(SCORE, GROUP).agg(pl.col(ROWS).sum())
    return pl.concat([frame.filter(((score < low) | (score > high)) & ~is_tie), ties])


def _settle(keys: Keys, row_counts: RowCounts, wanted: Counts, frame: pl.DataFrame) -> Bounds:
    order, _ = Ranking(frame[SCORE], keys.kind).order()
    groups = frame[GROUP].to_numpy()[order]
    frame = frame[order[np.argsort(groups, kind="stable")]]
    stops = np.bincount(groups, minlength=len(row_counts.ranked)).cumsum()
    starts = np.append(0, stops[:-1])
    ahead = np.append(0, frame[ROWS].to_numpy().cumsum())  # Of each entry, in rows that were kept.
    if (ahead[stops] - ahead[starts] < wanted).any():
        raise ChangedError
    scores = frame[SCORE]
    changes = ahead[score_changes(scores.to_numpy(), starts)]
    ties = Ties.among(changes, ahead[starts], ahead[stops], wanted)
    sizes, notes = row_counts.settle(wanted, ties, scores[0])
    lasts = np.searchsorted(ahead, [ahead[starts] + sizes[0] - 1, ahead[stops] - sizes[1]], "right")
    skipped = pl.Series(sizes[0] == 0)
    top, bottom = (scores.gather(pl.Series(at - 1).set(skipped, None)) for at in lasts)
    return Bounds(top, bottom, keys.kind == "score", sizes, notes)
