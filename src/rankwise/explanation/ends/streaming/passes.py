"""The passes over a large table, in order, and those that later look up one of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.explanation.ends.calibration import Calibration, calibrate
from rankwise.explanation.ends.curve import Orders
from rankwise.explanation.ends.cut import Cut, Ends, Lookup, Streamed
from rankwise.explanation.ends.ids import has_id, in_group, joined_ids, most_alike, suggestions
from rankwise.explanation.ends.outcome import Outcome, judge
from rankwise.explanation.ends.sizes import BOTTOM, TOP, plan_cuts
from rankwise.explanation.ends.streaming.audited import count_audited
from rankwise.explanation.ends.streaming.bounds import (
    GROUP,
    ROWS,
    SCORE,
    SIDE,
    Bounds,
    Keys,
    count_rows,
    find_bounds,
    plain,
)
from rankwise.explanation.ends.streaming.kept_rows import Draw, keep_rows, replaced, rows_of_ends
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import Ranking, count_ahead
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import RankedTable, Roles
from rankwise.explanation.inputs.target import Target, outcomes, read_target
from rankwise.reading.cells.text import is_text
from rankwise.reading.stream.batches import NUMBER, Fold, distinct_notes, unchanged
from rankwise.reading.stream.column_types import Settled
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Table


def stream(source: Source, roles: Roles, settings: Settings, progress: Progress) -> Cut:
    """Count the rows, find the cuts, judge the ranking, and keep the ends and a sample."""
    keys = Keys(roles.kind, roles.ranked_by, roles.group, settled=source.typed.settled)
    counts, keys = count_rows(source, keys, progress)
    cuts = plan_cuts(counts, settings.top, settings.bottom)
    if settings.band and settings.band.is_rest:
        _check_rest_fits(int(counts.ranked.sum()), len(roles.attributes))
    bounds = find_bounds(source, keys, cuts, progress)
    audited = count_audited(source, keys, bounds, roles.audit, progress) if roles.audit else None
    outcome, calibration, on_target = None, None, tuple[Note, ...]()
    if roles.target is not None:
        outcome, calibration, on_target = _judge_all(source, keys, bounds, roles, progress)

    n_rows, sizes = int(counts.ranked.sum()) + counts.n_unranked, bounds.placed.sizes
    n_middle, n_in_ends = int(counts.between(sizes).sum()), int(sizes.sum())
    draw = Draw(limits.MAX_MIDDLE, n_middle, n_rows - n_in_ends, settings.random_state)
    columns = list(dict.fromkeys([*roles.attributes, *filter(None, [roles.target, roles.audit])]))
    kept = keep_rows(source, keys, bounds, draw, columns, roles.id, progress)

    frame = kept.frame
    top, bottom = rows_of_ends(frame, bounds)
    if keys.groups is not None:
        frame = replaced(frame, keys.groups.values.gather(frame[GROUP]))
    target = None
    if outcome is not None:
        name, positive = outcome.target, outcome.positive
        target = Target(name, positive, outcomes(frame[name], positive), on_target)
    roles.check_types(frame)
    notes = distinct_notes([*source.notes, *keys.notes, *kept.notes]) + on_target
    ranking = Ranking(frame[SCORE], roles.kind, roles.ranked_by)
    # A single row that is looked up later must not decide how its own text is read.
    typing = replace(source.typed, settled=source.typed.settled or Settled())
    finder = Finder(replace(source, typed=typing), keys, bounds, roles.attributes)
    return Cut(
        RankedTable(
            frame,
            ranking,
            roles,
            settings,
            target,
            notes,
            readings=source.readings,
            originals=kept._originals,
        ),
        Ends.of(top, bottom, counts, bounds.placed),
        Streamed(frame[NUMBER], n_rows, outcome, finder, audited, calibration),
    )


def _check_rest_fits(n_rows: int, n_columns: int) -> None:
    """Every count of a rule is exact, so no end is sampled, and the rest is held whole."""
    if n_rows * n_columns > limits.MAX_REST_CELLS:
        raise InputError(
            f"`bottom='rest'` holds every row in memory, but {n_rows:,} rows of {n_columns:,} "
            f"columns are more than its limit of {limits.MAX_REST_CELLS:,} cells. Name fewer "
            "`columns`, give a band of positions, or leave `bottom` out: the summary then still "
            "tells the top from all other rows, using a sample of them."
        )


def _judge_all(
    source: Source, keys: Keys, bounds: Bounds, roles: Roles, progress: Progress
) -> tuple[Outcome, Calibration | None, tuple[Note, ...]]:
    """Judge the ranking by its target, on every row. This holds those columns whole."""
    name = str(roles.target)
    take = partial(_with_outcome, keys, bounds, name)
    finish = partial(_judge, keys, name, roles.positive, source.typed)
    return source.fold(
        Fold(keys.columns(source, name), take, finish), "Comparing with the target", progress
    )


def _with_outcome(keys: Keys, bounds: Bounds, name: str, batch: pl.DataFrame) -> pl.DataFrame:
    (score, group, side), outcome = bounds.placing(keys.of(batch)), batch[name]
    outcome = outcome.cast(pl.Categorical) if is_text(outcome.dtype) else outcome
    groups = [] if keys.group is None else [group.fill_null(0)]  # Null is unranked.
    return pl.DataFrame([score, side, outcome, *groups])


def _judge(
    keys: Keys,
    name: str,
    positive: Any,
    typed: Callable[[pl.DataFrame], Table],
    frame: pl.DataFrame,
) -> tuple[Outcome, Calibration | None, tuple[Note, ...]]:
    column = frame[[name]].cast(pl.String) if is_text(frame[name].dtype) else frame[[name]]
    target = read_target(typed(column).frame.to_series(), positive)
    top, bottom = (np.flatnonzero(frame[SIDE] == side) for side in (TOP, BOTTOM))
    groups = None if keys.group is None else frame[GROUP].alias(keys.group)
    merit = Ranking(frame[SCORE], keys.kind).merit()
    orders = Orders.of(merit, top, groups)
    outcome = judge(target, merit, top, bottom, None, groups, orders)
    return outcome, calibrate(target, orders, np.sort(np.append(top, bottom))), target.notes


@dataclass(frozen=True)
class Finder:
    """Looks up a row that was not kept, and its place in the ranking, by scanning again."""

    source: Source | None  # None if it was a query, and the explanation has been pickled since.
    keys: Keys
    bounds: Bounds
    columns: list[str]

    def __call__(self, id: tuple[str, ...], wanted: Any, group: Any) -> Lookup:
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
        groups = None if keys.groups is None else keys.groups.values.gather(rows[GROUP])
        if group is not None:
            rows = rows.filter(in_group(groups, group))
        if rows.height != 1:
            return Lookup(
                rows.height, groups=() if groups is None or group is not None else tuple(groups)
            )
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
    rows = batch.hstack(bounds.placing(keys.of(batch)))
    return rows.filter(has_id(_ids(batch, id) if id else batch[NUMBER], wanted))


def _ids(batch: pl.DataFrame, id: tuple[str, ...]) -> pl.Series:
    return joined_ids([plain(batch[name]) for name in id])


def _most_alike(id: tuple[str, ...], wanted: Any, batch: pl.DataFrame) -> pl.DataFrame:
    return most_alike(_ids(batch, id), wanted)


def _count_ahead(keys: Keys, group: Any, own: Any, batch: pl.DataFrame) -> pl.DataFrame:
    peers = keys.of(batch).filter(pl.col(GROUP).eq_missing(group))[SCORE]
    ahead = 0 if own is None else count_ahead(peers, own, keys.kind)
    return pl.DataFrame({SCORE: [ahead], ROWS: [peers.count()]})
