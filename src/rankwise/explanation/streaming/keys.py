"""What places a row of a batch in the ranking: its score and its group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from rankwise.errors import InputError
from rankwise.explanation.cuts import Census
from rankwise.explanation.ends import group_codes
from rankwise.explanation.ranking import Kind, ranking_numbers
from rankwise.explanation.roles import check_group
from rankwise.report.progress import Progress
from rankwise.scanning.batches import is_text, renumbered
from rankwise.scanning.folding import NUMBER, Fold, as_it_is
from rankwise.scanning.source import Source
from rankwise.tables import Table

SCORE, GROUP, ROWS, SIDE = " score", " group", " rows", " side"  # Spelled as `NUMBER` is.


@dataclass(frozen=True)
class Groups:
    """The groups that have ranked rows, numbered from 0 in the order of their typed values."""

    values: pl.Series  # For each number, as a table that is read whole would have it.
    spellings: pl.Series  # As the batches have them, sorted. Several may mean one value.
    numbers: pl.Series  # For each spelling. Null if the group has no ranked row.


@dataclass(frozen=True)
class Keys:
    kind: Kind
    score: str | None
    group: str | None
    groups: Groups | None = None  # Known after the census.

    def columns(self, source: Source, *more: str) -> list[str]:
        """Those to read. A batch needs at least one, to have a height."""
        names = [name for name in (self.score, self.group, *more) if name is not None]
        return list(dict.fromkeys(names)) or source.columns[:1]

    def scores(self, batch: pl.DataFrame) -> pl.Series:
        """Null where a row is not ranked."""
        if self.score is None:
            return (batch[NUMBER] + 1).alias(SCORE)
        try:
            return ranking_numbers(batch[self.score], self.kind).alias(SCORE)
        except InputError as error:
            raise InputError(
                renumbered(str(error), row=lambda k: batch[NUMBER][k - 1] + 1)
            ) from None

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
        column = batch[str(self.group)]
        check_group(column)
        if is_text(column.dtype):
            return column.cast(pl.String)
        return column.fill_nan(None) if column.dtype.is_float() else column


def take_census(source: Source, keys: Keys, progress: Progress) -> tuple[Census, Keys]:
    """The first pass counts the rows of each group, and so finds the groups."""
    job = Fold(keys.columns(source), partial(_count, keys), as_it_is, _summed)
    counts = source.fold(job, "Counting the rows", progress)
    n_unranked = int((counts[ROWS] - counts[SCORE]).sum())
    if keys.group is None:
        return Census(keys.kind, None, counts[SCORE].to_numpy(), n_unranked, False), keys
    counts = counts.sort(GROUP)
    groups, sizes = _number(counts[GROUP].alias(keys.group), counts[SCORE], source.typed)
    nameless = groups.values.has_nulls()
    return Census(keys.kind, keys.group, sizes, n_unranked, nameless), replace(keys, groups=groups)


def _count(keys: Keys, batch: pl.DataFrame) -> pl.DataFrame:
    scores = keys.scores(batch)
    if keys.group is None:
        return pl.DataFrame({GROUP: [0], SCORE: [scores.count()], ROWS: [len(scores)]})
    frame = pl.DataFrame([keys.spellings(batch).alias(GROUP), scores])
    counts = frame.group_by(GROUP).agg(pl.col(SCORE).count(), pl.len().alias(ROWS))
    return counts.cast({SCORE: pl.Int64, ROWS: pl.Int64})


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(GROUP).sum()


def _number(
    spellings: pl.Series, n_ranked: pl.Series, typed: Callable[[pl.DataFrame], Table]
) -> tuple[Groups, np.ndarray]:
    values = typed(spellings.to_frame()).frame.to_series()
    codes = group_codes(values)
    sizes = np.bincount(codes, n_ranked.to_numpy()).astype(np.int64)
    is_ranked = sizes > 0
    numbers = pl.Series((is_ranked.cumsum() - 1)[codes]).set(pl.Series(~is_ranked[codes]), None)
    distinct, firsts = np.unique(codes, return_index=True)
    groups = Groups(values.gather(firsts[is_ranked[distinct]]), spellings, numbers.cast(pl.UInt32))
    return groups, sizes[is_ranked]
