"""Look up a row that the stream did not keep, by scanning the source again."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.explanation.ends.ids import has_id, joined_ids, most_alike, suggestions
from rankwise.explanation.ends.rows import Lookup
from rankwise.explanation.ends.streaming.bounds import Bounds
from rankwise.explanation.ends.streaming.keys import GROUP, ROWS, SCORE, SIDE, Keys, plain
from rankwise.explanation.inputs.ranking import count_ahead
from rankwise.reading.stream.batches import NUMBER, Fold, unchanged
from rankwise.reading.stream.source import Source


@dataclass(frozen=True)
class Finder:
    """Looks up a row by its id, and its place in the ranking."""

    source: Source | None  # None if it was a query, and the explanation has been pickled since.
    keys: Keys
    bounds: Bounds
    columns: list[str]

    def __call__(self, id: tuple[str, ...], wanted: Any) -> Lookup:
        """With no `id` columns, `wanted` is the number of a row."""
        source, keys = self.source, self.keys
        if source is None:
            raise InputError(
                "This copy of the explanation holds only the ends, and cannot run its query again. "
                "Give `why` the row as a record."
            )
        if source.cluster is not None:
            source = replace(source, cluster=source.cluster.for_new_call())
        take = partial(_matching, keys, self.bounds, id, wanted)
        columns = keys.columns(source, *self.columns, *id)
        rows = source.fold(Fold(columns, take, unchanged))
        if rows.height == 0 and id:
            take, merge = (partial(_most_alike, names, wanted) for names in (id, ("id",)))
            shortlist = source.fold(Fold(list(id), take, unchanged, merge))
            return Lookup(0, alike=suggestions(shortlist, wanted))
        if rows.height != 1:
            return Lookup(rows.height)
        own = rows.row(0, named=True)
        take = partial(_count_ahead, keys, own[GROUP], own[SCORE])
        counts = source.fold(Fold(keys.columns(source), take, unchanged, pl.DataFrame.sum))
        position = None if own[SCORE] is None else counts[SCORE].item() + 1
        record = source.typed(rows[columns]).frame
        name = _ids(record, id).item() if id else own[NUMBER]
        group = None if keys.groups is None or not position else keys.groups.values[own[GROUP]]
        return Lookup(1, record, name, position, counts[ROWS].item(), own[SIDE], own[SCORE], group)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Neither a connection nor a client can be pickled."""
        source = self.source
        files = (
            None
            if source is None or source.is_query
            else replace(source, cluster=None, recover=None)
        )
        return Finder, (files, self.keys, self.bounds, self.columns)


def _matching(
    keys: Keys, bounds: Bounds, id: tuple[str, ...], wanted: Any, batch: pl.DataFrame
) -> pl.DataFrame:
    keyed = keys.of(batch)
    rows = batch.hstack([*keyed, bounds.sides(keyed)])
    return rows.filter(has_id(_ids(batch, id) if id else batch[NUMBER], wanted))


def _ids(batch: pl.DataFrame, id: tuple[str, ...]) -> pl.Series:
    return joined_ids([plain(batch[name]) for name in id])


def _most_alike(id: tuple[str, ...], wanted: Any, batch: pl.DataFrame) -> pl.DataFrame:
    return most_alike(_ids(batch, id), wanted)


def _count_ahead(keys: Keys, group: Any, own: Any, batch: pl.DataFrame) -> pl.DataFrame:
    peers = keys.of(batch).filter(pl.col(GROUP).eq_missing(group))[SCORE]
    ahead = 0 if own is None else count_ahead(peers, own, keys.kind)
    return pl.DataFrame({SCORE: [ahead], ROWS: [peers.count()]})
