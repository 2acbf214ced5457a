"""The first two passes: one counts the rows of each group, and one finds the exact cuts.

The second holds only the scores down to each cut. A row of the table's top is in the top of any
batch that holds it. So each batch keeps only its own outermost scores, with a count in place of the
rows that tie with the last one, and so does each merge of batches. The counts of the scores that
survive are exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.explanation.ends.cut import group_codes
from rankwise.explanation.ends.sizes import (
    BOTTOM,
    MIDDLE,
    OUTSIDE,
    TOP,
    BandCuts,
    EndCuts,
    Placed,
    RowCounts,
    score_changes,
)
from rankwise.explanation.inputs.ranking import Kind, Ranking, ranking_numbers
from rankwise.explanation.inputs.settings import check_plain
from rankwise.reading.cells.text import is_text
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.stream.batches import NUMBER, Fold, has_words, renumbering_errors, unchanged
from rankwise.reading.stream.column_types import Settled
from rankwise.reading.stream.source import ChangedError, Source, unsettled

SCORE, GROUP, ROWS, SIDE = " score", " group", " rows", " side"  # Spelled as `NUMBER` is.
_CHECKSUM = " checksum"


@dataclass(frozen=True)
class Groups:
    """The groups that have ranked rows, numbered from 0 in the order of their typed values."""

    values: pl.Series  # For each number, as a table that is read whole would have it.
    spellings: pl.Series  # As the batches have them, sorted. Several may mean one value.
    numbers: pl.Series  # For each spelling. Null if the group has no ranked row.


@dataclass(frozen=True)
class Keys:
    """What places a row of a batch in the ranking: its score and its group."""

    kind: Kind
    score: str | None
    group: str | None
    groups: Groups | None = None  # Known once the rows are counted.
    notes: tuple[Note, ...] = ()  # On the type of the groups.
    settled: Settled | None = None  # How the table's text is read, if that has been decided.

    def columns(self, source: Source, *more: str) -> list[str]:
        """Those to read. A batch needs at least one, to have a height."""
        names = [name for name in (self.score, self.group, *more) if name is not None]
        return list(dict.fromkeys(names)) or source.columns[:1]

    def scores(self, batch: pl.DataFrame) -> pl.Series:
        """Null where a row is not ranked."""
        if self.score is None:
            return (batch[NUMBER] + 1).alias(SCORE)
        column = batch[self.score]
        if is_text(column.dtype) and has_words(column):
            if self.settled is None:
                raise unsettled([self.score])
            column = self.settled.ranking(column)
        with renumbering_errors(row=lambda k: batch[NUMBER][k - 1] + 1):
            return ranking_numbers(plain(column), self.kind).alias(SCORE)

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Each row's score and the number of its group."""
        scores = self.scores(batch)
        if self.groups is None:
            return scores.to_frame().with_columns(pl.lit(0, pl.UInt32).alias(GROUP))
        known = self.groups.spellings
        spelled = self.spellings(batch).cast(known.dtype, strict=False)
        places = known.search_sorted(spelled, side="left").clip(0, len(known) - 1)
        return pl.DataFrame([scores, self.groups.numbers.gather(places).alias(GROUP)])

    def spellings(self, batch: pl.DataFrame) -> pl.Series:
        column = check_plain(batch[str(self.group)], "group")
        if not (column.dtype.is_decimal() or column.dtype.is_integer()):
            column = plain(column)  # The type that wide numbers get depends on all of them.
        return column.fill_nan(None) if column.dtype.is_float() else column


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

        def loosest(bound: pl.Series, from_high: bool) -> pl.Expr:
            return pl.lit(bound.min() if from_high else bound.max(), bound.dtype)

        in_top, in_bottom = self._in_ends(score, loosest)
        return in_top | in_bottom

    def placing(self, keyed: pl.DataFrame) -> list[pl.Series]:
        """The score, the group and the side of the rows whose `Keys` these are."""

        def own(bound: pl.Series, from_high: bool) -> pl.Expr:
            return pl.lit(bound).first() if len(bound) == 1 else pl.lit(bound).gather(pl.col(GROUP))

        in_top, in_bottom = self._in_ends(pl.col(SCORE), own)
        in_ends = pl.when(in_top).then(TOP).when(in_bottom).then(BOTTOM)
        side = in_ends.when(in_top.is_not_null()).then(MIDDLE).otherwise(OUTSIDE)
        return [*keyed, keyed.select(side.cast(pl.UInt8).alias(SIDE)).to_series()]

    def _in_ends(
        self, score: pl.Expr, choose: Callable[[pl.Series, bool], pl.Expr]
    ) -> tuple[pl.Expr, pl.Expr]:
        """The tests for the top and the bottom. `choose` picks among the groups' bounds."""

        def up_to(bounds: pl.Series, from_high: bool) -> pl.Expr:
            bound = choose(bounds, from_high)
            return score >= bound if from_high else score <= bound

        in_bottom = up_to(self.bottom, not self.high_is_top)
        if self.last is not None:
            in_bottom &= up_to(self.last, self.high_is_top)
        return up_to(self.top, self.high_is_top), in_bottom


def plain(column: pl.Series) -> pl.Series:
    """With the type that it has in a table that is read whole. Text is left for later."""
    if is_text(column.dtype):
        return column.cast(pl.String)
    return read_frame(column.to_frame(), ()).frame.to_series()


def count_rows(source: Source, keys: Keys, progress: Progress) -> tuple[RowCounts, Keys]:
    """Count the rows of each group, and so find the groups.

    A query is counted twice, to learn whether it gives the same scores in the same order.
    """
    name, may_change = keys.group or GROUP, source.is_query and source.recover is not None
    take = partial(_count, keys, may_change)
    job = Fold(keys.columns(source), take, unchanged, partial(_summed, name))
    counts = source.fold(job, "Counting the rows", progress).sort(name)
    if may_change and not counts.equals(source.fold(job, "Counting again", progress).sort(name)):
        raise ChangedError

    n_unranked = int((counts[ROWS] - counts[SCORE]).sum())
    if keys.group is None:
        return RowCounts(keys.kind, None, counts[SCORE].to_numpy(), n_unranked), keys
    typed = source.typed_as_whole(counts[[name]])
    groups, sizes = _number(counts[name], typed.frame[name], counts[SCORE])
    row_counts = RowCounts(keys.kind, keys.group, sizes, n_unranked, groups.values.has_nulls())
    return row_counts, replace(keys, groups=groups, notes=typed.notes)


def _count(keys: Keys, with_checksum: bool, batch: pl.DataFrame) -> pl.DataFrame:
    frame = keys.scores(batch).to_frame()
    totals = [pl.col(SCORE).count(), pl.len().alias(ROWS)]
    if with_checksum:
        hashes = batch.drop(pl.selectors.object()).hash_rows()
        frame = frame.with_columns((hashes % 2**31).alias(_CHECKSUM))
        totals.append(pl.col(_CHECKSUM).sum())
    totals = [total.cast(pl.Int64) for total in totals]
    if keys.group is None:
        return frame.select(pl.lit(0).alias(GROUP), *totals)
    return frame.with_columns(keys.spellings(batch)).group_by(keys.group).agg(totals)


def _summed(name: str, counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(name).sum()


def _number(
    spellings: pl.Series, values: pl.Series, n_ranked: pl.Series
) -> tuple[Groups, Integers]:
    codes = group_codes(values)
    sizes = np.bincount(codes, n_ranked.to_numpy()).astype(np.int64)
    is_ranked = sizes > 0
    numbers = pl.Series((is_ranked.cumsum() - 1)[codes]).set(pl.Series(~is_ranked[codes]), None)
    distinct, firsts = np.unique(codes, return_index=True)
    groups = Groups(values.gather(firsts[is_ranked[distinct]]), spellings, numbers.cast(pl.UInt32))
    return groups, sizes[is_ranked]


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
