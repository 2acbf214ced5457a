"""Questions that the rows kept cannot answer, and that are put to the source."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.explanation.excerpt import Found, has_id
from rankwise.explanation.outcome import Target, judge, read_target
from rankwise.explanation.ranking import Ranking
from rankwise.explanation.streaming.bounds import Bounds
from rankwise.explanation.streaming.keys import GROUP, ROWS, SCORE, SIDE, Keys
from rankwise.report.progress import Progress
from rankwise.report.story import Outcome
from rankwise.scanning.batches import is_text
from rankwise.scanning.folding import NUMBER, Fold, as_it_is
from rankwise.scanning.source import Source
from rankwise.tables import Table


def judge_all(
    source: Source, keys: Keys, bounds: Bounds, name: str, positive: Any, progress: Progress
) -> tuple[Target, tuple[Outcome, list[str]]]:
    """Judge the ranking on every row, which holds these two columns whole. The target is empty."""
    take = partial(_with_outcome, keys, bounds, name)
    finish = partial(_judge, keys, name, positive, source.typed)
    return source.fold(Fold(keys.columns(source, name), take, finish), "Judging", progress)


def _with_outcome(keys: Keys, bounds: Bounds, name: str, batch: pl.DataFrame) -> pl.DataFrame:
    keyed, outcome = keys.of(batch), batch[name]
    outcome = outcome.cast(pl.Categorical) if is_text(outcome.dtype) else outcome
    return pl.DataFrame([keyed[SCORE], bounds.sides(keyed), outcome])


def _judge(
    keys: Keys,
    name: str,
    positive: Any,
    typed: Callable[[pl.DataFrame], Table],
    frame: pl.DataFrame,
) -> tuple[Target, tuple[Outcome, list[str]]]:
    column = frame[[name]].cast(pl.String) if is_text(frame[name].dtype) else frame[[name]]
    target = read_target(typed(column).frame.to_series(), positive)
    top, bottom = (np.flatnonzero(frame[SIDE] == side) for side in (0, 1))
    judged = judge(target, Ranking(frame[SCORE], keys.kind).merit(), top, bottom, None)
    return replace(target, values=np.empty(0)), judged


@dataclass(frozen=True)
class Finder:
    """Looks up a row by its id, and its place in the ranking."""

    source: Source
    keys: Keys
    bounds: Bounds
    id: str | None
    columns: list[str]

    def __call__(self, wanted: Any) -> Found:
        source, keys = self.source, self.keys
        take = partial(_matching, keys, self.bounds, self.id, wanted)
        columns = keys.columns(source, *self.columns, *filter(None, [self.id]))
        rows = source.fold(Fold(columns, take, as_it_is))
        if rows.height != 1:
            return Found(rows.height)
        own = rows.row(0, named=True)
        take = partial(_count_ahead, keys, own[GROUP], own[SCORE])
        counts = source.fold(Fold(keys.columns(source), take, as_it_is, pl.DataFrame.sum))
        position = None if own[SCORE] is None else counts[SCORE].item() + 1
        record = source.typed(rows[columns]).frame
        id = own[NUMBER] if self.id is None else record[self.id].item()
        return Found(1, record, id, position, counts[ROWS].item(), own[SIDE])


def _matching(
    keys: Keys, bounds: Bounds, id: str | None, wanted: Any, batch: pl.DataFrame
) -> pl.DataFrame:
    keyed = keys.of(batch)
    rows = batch.hstack([*keyed, bounds.sides(keyed)])
    return rows.filter(has_id(batch[id or NUMBER], wanted))


def _count_ahead(keys: Keys, group: Any, own: Any, batch: pl.DataFrame) -> pl.DataFrame:
    peers = keys.of(batch).filter(pl.col(GROUP).eq_missing(group))[SCORE]
    ahead = 0 if own is None else (peers > own if keys.kind == "score" else peers < own).sum()
    return pl.DataFrame({SCORE: [ahead], ROWS: [peers.count()]})
