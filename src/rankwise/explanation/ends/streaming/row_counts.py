"""The first pass counts the rows of each group, and so finds the groups."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.progress import Progress
from rankwise.explanation.ends.rows import group_codes
from rankwise.explanation.ends.sizes import RowCounts
from rankwise.explanation.ends.streaming.keys import GROUP, ROWS, SCORE, Groups, Keys
from rankwise.reading.stream.batches import Fold, unchanged
from rankwise.reading.stream.source import ChangedError, Source

_CHECKSUM = " checksum"


def count_rows(source: Source, keys: Keys, progress: Progress) -> tuple[RowCounts, Keys]:
    """A query is counted twice, to learn whether it gives the same scores in the same order."""
    name, may_change = keys.group or GROUP, source.is_query and source.recover is not None
    take = partial(_count, keys, may_change)
    job = Fold(keys.columns(source), take, unchanged, partial(_summed, name))
    counts = source.fold(job, "Counting the rows", progress).sort(name)
    if may_change and not counts.equals(source.fold(job, "Counting again", progress).sort(name)):
        raise ChangedError

    n_unranked = int((counts[ROWS] - counts[SCORE]).sum())
    if keys.group is None:
        return RowCounts(keys.kind, None, counts[SCORE].to_numpy(), n_unranked, False), keys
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
