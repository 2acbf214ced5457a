"""The exact cuts, from one pass that holds only the scores down to each of them.

A row of the table's top is in the top of any batch that holds it. So each batch keeps only its own
outermost scores, with a count in place of the rows that tie with the last one, and so does each
merge of batches. The counts of the scores that survive are exact.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.progress import Progress
from rankwise.explanation.ends.band import BandCuts
from rankwise.explanation.ends.sizes import (
    BOTTOM,
    MIDDLE,
    OUTSIDE,
    TOP,
    EndCuts,
    Placed,
    score_changes,
)
from rankwise.explanation.ends.streaming.keys import GROUP, ROWS, SCORE, SIDE, Keys
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.reading.stream.batches import Fold
from rankwise.reading.stream.source import ChangedError, Source


@dataclass(frozen=True)
class Bounds:
    """The last score inside each end of each group. Null for a group that is skipped."""

    top: pl.Series
    bottom: pl.Series
    high_is_top: bool
    placed: Placed
    last: pl.Series | None = None  # The score with which a band ends.

    def beyond(self, score: pl.Expr) -> pl.Expr:
        """A test that every row of the ends passes, whatever its group."""

        def up_to(bound: pl.Series, from_high: bool) -> pl.Expr:
            if from_high:
                return score >= pl.lit(bound.min(), bound.dtype)
            return score <= pl.lit(bound.max(), bound.dtype)

        in_bottom = up_to(self.bottom, not self.high_is_top)
        if self.last is not None:
            in_bottom &= up_to(self.last, self.high_is_top)
        return up_to(self.top, self.high_is_top) | in_bottom

    def sides(self, keyed: pl.DataFrame) -> pl.Series:
        """Of the rows whose `Keys` these are."""

        def up_to(bound: pl.Series, from_high: bool) -> pl.Expr:
            own = pl.lit(bound).first() if len(bound) == 1 else pl.lit(bound).gather(pl.col(GROUP))
            return pl.col(SCORE) >= own if from_high else pl.col(SCORE) <= own

        in_top = up_to(self.top, self.high_is_top)
        in_bottom = up_to(self.bottom, not self.high_is_top)
        if self.last is not None:
            in_bottom &= up_to(self.last, self.high_is_top)
        in_ends = pl.when(in_top).then(TOP).when(in_bottom).then(BOTTOM)
        side = in_ends.when(in_top.is_not_null()).then(MIDDLE).otherwise(OUTSIDE)
        return keyed.select(side.cast(pl.UInt8).alias(SIDE)).to_series()


def find_bounds(source: Source, keys: Keys, cuts: EndCuts | BandCuts, progress: Progress) -> Bounds:
    lowest, highest = cuts.reach[::-1] if keys.kind == "score" else cuts.reach
    job = Fold(
        keys.columns(source),
        take=partial(_ranked, keys),
        merge=partial(_outermost, pl.Series(lowest), pl.Series(highest)),
        finish=partial(_settle, keys, cuts),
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
        values, last = frame[SCORE].to_numpy(writable=True), frame.height - 1
        extremes = []
        for place in (min(lowest[0] - 1, last), max(frame.height - highest[0], 0)):
            values.partition(place)  # NumPy's vector code takes only one place at a time.
            extremes.append(pl.lit(values[place].item(), frame[SCORE].dtype))
        low, high = extremes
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


def _settle(keys: Keys, cuts: EndCuts | BandCuts, frame: pl.DataFrame) -> Bounds:
    order, _ = Ranking(frame[SCORE], keys.kind).order()
    groups = frame[GROUP].to_numpy()[order]
    frame = frame[order[np.argsort(groups, kind="stable")]]
    stops = np.bincount(groups, minlength=len(cuts.counts.ranked)).cumsum()
    starts = np.append(0, stops[:-1])
    ahead = np.append(0, frame[ROWS].to_numpy().cumsum())  # Of each entry, in rows that were kept.
    if (ahead[stops] - ahead[starts] < cuts.reach).any():
        raise ChangedError
    scores = frame[SCORE]
    changes = ahead[score_changes(scores.to_numpy(), starts)]
    placed = cuts.settle(changes, ahead[starts], ahead[stops], scores[0])
    (n_top, n_bottom), first, high_is_top = placed.sizes, ahead[starts], keys.kind == "score"

    def score_at(rows_ahead: Integers) -> pl.Series:
        entries = np.searchsorted(ahead, rows_ahead, "right") - 1
        return scores.gather(pl.Series(entries).set(pl.Series(n_top == 0), None))

    top = score_at(first + n_top - 1)
    if isinstance(cuts, EndCuts):
        return Bounds(top, score_at(ahead[stops] - n_bottom), high_is_top, placed)
    if cuts.band.is_rest:  # The top is tested first, so the rest can share its bound.
        return Bounds(top, top, high_is_top, placed)
    first = first + placed.ahead
    return Bounds(top, score_at(first), high_is_top, placed, score_at(first + n_bottom - 1))
