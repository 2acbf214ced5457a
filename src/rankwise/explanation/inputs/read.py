"""From the caller's data to a `Study`: of the whole table if it is small, or else of a stream."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.core.options import as_names
from rankwise.core.progress import Progress
from rankwise.explanation.ends import sample
from rankwise.explanation.inputs.options import Question
from rankwise.explanation.inputs.ranking import check_aligned, read_ranking
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import Study
from rankwise.explanation.inputs.target import read_target
from rankwise.reading.batches.opening import open_table
from rankwise.reading.table import Table


def load_study(
    data: Any, question: Question, settings: Settings, scheduler: Any, progress: Progress
) -> Study:
    check_aligned(data, score=question.score, rank=question.rank)
    table = open_table(
        data,
        text=as_names(question.id),
        strict=[question.given] if isinstance(question.given, str) else [],
        scheduler=scheduler,
        few_rows=sample.MAX_MIDDLE,
        whole_for=_need_for_every_row(question, settings),
    )
    if isinstance(table, Table):
        study = _of_table(table, question, settings)
    else:
        from rankwise.explanation.ends.streaming.passes import stream

        plan = question.plan(table.columns, settings)
        study = table.attempt(lambda source: stream(source, plan, progress))
    study.roles.check_types(study.frame)
    return replace(study, notes=study.notes + (study.target.notes if study.target else ()))


def _need_for_every_row(question: Question, settings: Settings) -> str | None:
    """The option, if any, that a stream cannot serve."""
    if question.needs_model:
        return "Ranking by a model"
    if question.given is not None and not np.isscalar(question.given):
        return "Ranking by an array"
    return 'Searching for sizes with `top="auto"`' if any(settings.auto) else None


def _of_table(table: Table, question: Question, settings: Settings) -> Study:
    frame = table.frame.clone()  # Held for later, out of the caller's reach. No data is copied.
    plan = question.plan(frame.columns, settings)
    ranking = read_ranking(frame, plan.kind, plan.ranked_by, question.given)
    target = None if plan.target is None else read_target(frame[plan.target], plan.positive)
    return Study(frame, ranking, plan.roles, settings, target, table.notes)
