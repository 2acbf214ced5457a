"""Open the caller's data. A small table is read whole, and a large one is left for streaming."""

from typing import Any

import numpy as np

from rankwise.core.options import as_names, check_aligned
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import read_ranking
from rankwise.explanation.inputs.roles import ColumnOptions
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import LargeTable, ModelRequest, RankedTable
from rankwise.explanation.inputs.target import read_target
from rankwise.reading.opening import open_table
from rankwise.reading.table import Table


def read_inputs(
    data: Any, options: ColumnOptions, settings: Settings, scheduler: Any
) -> RankedTable | LargeTable:
    """Open `data`, and find the columns that the `options` name."""
    check_aligned(data, score=options.score, rank=options.rank)
    table = open_table(
        data,
        text=as_names(options.id),
        strict=[options.ranked_by] if isinstance(options.ranked_by, str) else [],
        scheduler=scheduler,
        few_rows=limits.MAX_MIDDLE,
        whole_for=_reason_to_hold_every_row(options, settings),
    )
    if not isinstance(table, Table):
        return LargeTable(table, options.roles(table.columns, settings.bins), settings)
    frame = table.frame.clone()  # The caller may change theirs later. No data is copied.
    roles = options.roles(frame.columns, settings.bins)
    ranking = read_ranking(frame, roles.kind, roles.ranked_by, options.ranked_by)
    target = None if roles.target is None else read_target(frame[roles.target], roles.positive)
    roles.check_types(frame)
    notes = table.notes + (target.notes if target else ())
    request = ModelRequest(options.model, data) if options.needs_model else None
    return RankedTable(
        frame,
        ranking,
        roles,
        settings,
        target,
        notes,
        request,
        readings=table.readings,
        originals=table.originals,
    )


def _reason_to_hold_every_row(options: ColumnOptions, settings: Settings) -> str | None:
    """The option, if there is one, that cannot work on a streamed table."""
    if options.needs_model:
        return "Ranking by a model"
    if options.ranked_by is not None and not np.isscalar(options.ranked_by):
        return "Ranking by an array"
    return 'Searching for sizes with `top="auto"`' if any(settings.auto) else None
