"""Judge a streamed ranking by its target, on every row. This holds those columns whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.explanation.ends.outcome import Outcome, judge
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.ends.streaming.bounds import Bounds
from rankwise.explanation.ends.streaming.keys import GROUP, SCORE, SIDE, Keys
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.roles import Roles
from rankwise.explanation.inputs.target import Target, outcomes, read_target
from rankwise.reading.cells.text import is_text
from rankwise.reading.stream.batches import Fold
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Table


@dataclass(frozen=True)
class Judged:
    outcome: Outcome
    notes: tuple[Note, ...]  # On the target.

    def target_on(self, frame: pl.DataFrame) -> Target:
        name, positive = self.outcome.target, self.outcome.positive
        return Target(name, positive, outcomes(frame[name], positive), self.notes)


def judge_all(
    source: Source, keys: Keys, bounds: Bounds, roles: Roles, progress: Progress
) -> Judged:
    name = str(roles.target)
    take = partial(_with_outcome, keys, bounds, name)
    finish = partial(_judge, keys, name, roles.positive, source.typed)
    return source.fold(
        Fold(keys.columns(source, name), take, finish), "Comparing with the target", progress
    )


def _with_outcome(keys: Keys, bounds: Bounds, name: str, batch: pl.DataFrame) -> pl.DataFrame:
    keyed, outcome = keys.of(batch), batch[name]
    outcome = outcome.cast(pl.Categorical) if is_text(outcome.dtype) else outcome
    groups = [] if keys.group is None else [keyed[GROUP].fill_null(0)]  # Null is unranked.
    return pl.DataFrame([keyed[SCORE], bounds.sides(keyed), outcome, *groups])


def _judge(
    keys: Keys,
    name: str,
    positive: Any,
    typed: Callable[[pl.DataFrame], Table],
    frame: pl.DataFrame,
) -> Judged:
    column = frame[[name]].cast(pl.String) if is_text(frame[name].dtype) else frame[[name]]
    target = read_target(typed(column).frame.to_series(), positive)
    top, bottom = (np.flatnonzero(frame[SIDE] == side) for side in (TOP, BOTTOM))
    groups = None if keys.group is None else frame[GROUP].alias(keys.group)
    outcome = judge(target, Ranking(frame[SCORE], keys.kind).merit(), top, bottom, None, groups)
    return Judged(outcome, target.notes)
