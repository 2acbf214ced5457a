"""The pass that counts every row for `audit`."""

from functools import partial

import polars as pl

from rankwise.core.progress import Progress
from rankwise.explanation.ends.sizes import OUTSIDE, TOP
from rankwise.explanation.ends.streaming.bounds import ROWS, SIDE, Bounds, Keys, plain
from rankwise.explanation.inputs.settings import check_plain
from rankwise.reading.stream.batches import Fold, unchanged
from rankwise.reading.stream.source import Source

_IN_TOP = " in top"


def count_audited(
    source: Source, keys: Keys, bounds: Bounds, name: str, progress: Progress
) -> pl.DataFrame:
    """A column's values, each with its `n_rows` and `n_top`. One with two spellings comes twice."""
    take, merge = partial(_take, keys, bounds, name), partial(_summed, name)
    job = Fold(keys.columns(source, name), take, unchanged, merge)
    counts = source.fold(job, "Counting for the audit", progress).sort(name)
    values = source.typed_as_whole(counts[[name]]).frame.to_series()
    return pl.DataFrame({"value": values, "n_rows": counts[ROWS], "n_top": counts[_IN_TOP]})


def _take(keys: Keys, bounds: Bounds, name: str, batch: pl.DataFrame) -> pl.DataFrame:
    *_, side = bounds.placing(keys.of(batch))
    rows = pl.DataFrame([plain(check_plain(batch[name], "audit")), side])
    ones, in_top = pl.lit(1, pl.Int64), (pl.col(SIDE) == TOP).cast(pl.Int64)
    rows = rows.filter(side != OUTSIDE).with_columns(ones.alias(ROWS), in_top.alias(_IN_TOP))
    return _summed(name, rows.drop(SIDE))


def _summed(name: str, counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(name).sum()
