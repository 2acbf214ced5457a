"""What an explanation keeps of its table, so that `check` can treat a new one in the same way."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.explanation.ends.cut import Cut
from rankwise.explanation.ends.sizes import DEFAULT_SHARE
from rankwise.explanation.inputs.settings import Band
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.reading.readings import ColumnReading, readings_for


@dataclass(frozen=True)
class ReadColumn:
    name: str
    reading: ColumnReading


@dataclass(frozen=True)
class Basis:
    ranked_by: str | None  # None if a model, an array or the order of the rows was the ranking.
    high_is_top: bool
    group: str | None
    # Each end's size: a share or, from 1 up, the rows in each group. None for a band, or if unknown.
    sizes: tuple[float | None, float | None]
    columns: tuple[ReadColumn, ...]  # The score, the group and the target.
    outcome_rate: float | None  # Of the rows that meet any rule of the first end that has rules.
    share_with_outcome: float


def find_basis(summary: Summary) -> Basis:
    cut = summary.findings.cut
    table, roles = cut.table, cut.table.roles
    named = (table.ranking.column, roles.group, roles.target)
    held = [name for name in named if name in table.frame.columns]
    readings = {name: table.readings.get(name, ColumnReading()) for name in named if name}
    readings |= readings_for(table.frame, filter(None, held), table.readings)
    return Basis(
        table.ranking.column,
        table.ranking.kind == "score",
        roles.group,
        _sizes(cut),
        # A cell such as NA is an open outcome, and no category may leave with the reading.
        tuple(
            ReadColumn(name, replace(one, spaced=(), has_markers=name == roles.target))
            for name, one in readings.items()
        ),
        *_outcome_of_rules(summary),
    )


def _sizes(cut: Cut) -> tuple[float, float | None]:
    settings = cut.table.settings
    top, bottom = (size / cut.ends.n_rows for size in cut.ends.sizes)
    if cut.table.groups is not None:
        top, bottom = (
            float(size) if isinstance(size, int | float) else DEFAULT_SHARE
            for size in (settings.top, settings.bottom)
        )
    return top, None if isinstance(settings.bottom, Band) else bottom


def _outcome_of_rules(summary: Summary) -> tuple[float | None, float]:
    sampled, rules = summary.sampled, summary.ends[0].rules or summary.ends[1].rules
    if sampled.outcomes is None or not rules:
        return None, 0.0
    weights, is_known = sampled.sample.weights, np.isfinite(sampled.outcomes)
    meets = is_known & np.any([sampled.columns.meets_all(one.conditions) for one in rules], axis=0)
    if not meets.any():
        return None, 0.0
    rate = np.average(sampled.outcomes[meets], weights=weights[meets])
    return float(rate), float(np.average(is_known, weights=weights))
