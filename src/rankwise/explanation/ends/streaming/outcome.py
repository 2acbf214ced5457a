"""Judge a streamed ranking by its target, on every row. This holds those two columns whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.progress import Progress
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.ends.streaming.bounds import Bounds
from rankwise.explanation.ends.streaming.keys import SCORE, SIDE, Keys
from rankwise.explanation.inputs.options import Plan
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.target import Target, judge, outcomes, read_target
from rankwise.reading.batches.folding import Fold
from rankwise.reading.batches.source import Source
from rankwise.reading.cells.text import is_text
from rankwise.reading.table import Table
from rankwise.report.content import Outcome


@dataclass(frozen=True)
class Verdict:
    name: str
    positive: str | None
    notes: tuple[str, ...]  # On the target.
    judged: tuple[Outcome, list[str]]

    def target_on(self, frame: pl.DataFrame) -> Target:
        return Target(
            self.name, self.positive, outcomes(frame[self.name], self.positive), self.notes
        )


def judge_all(
    source: Source, keys: Keys, bounds: Bounds, plan: Plan, progress: Progress
) -> Verdict:
    name = str(plan.target)
    take = partial(_with_outcome, keys, bounds, name)
    finish = partial(_judge, keys, name, plan.positive, source.typed)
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
) -> Verdict:
    column = frame[[name]].cast(pl.String) if is_text(frame[name].dtype) else frame[[name]]
    target = read_target(typed(column).frame.to_series(), positive)
    top, bottom = (np.flatnonzero(frame[SIDE] == side) for side in (TOP, BOTTOM))
    judged = judge(target, Ranking(frame[SCORE], keys.kind).merit(), top, bottom, None)
    return Verdict(name, target.positive, target.notes, judged)
