"""What an explanation keeps of its table, so that `check` can treat a new one in the same way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.explanation.ends.cut import Cut
from rankwise.explanation.ends.sizes import DEFAULT_SHARE
from rankwise.explanation.inputs.settings import Band
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.reading.cells.text import without_markers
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
    # Each end's share or, from 1 up, its rows in each group. None for a band, or if not known.
    sizes: tuple[float | None, float | None]
    columns: tuple[ReadColumn, ...]  # The score, the group and the target.
    outcome_rate: float | None  # Of the rows that meet any rule of the first end that has rules.
    share_with_outcome: float


def find_basis(summary: Summary) -> Basis:
    cut = summary.findings.cut
    table, ranking = cut.table, cut.table.ranking
    named = filter(None, [ranking.column, table.roles.group, table.roles.target])
    return Basis(
        ranking.column,
        ranking.kind == "score",
        table.roles.group,
        _sizes(cut),
        tuple(ReadColumn(name, _reading(table, name)) for name in named),
        *_outcome_of_rules(summary),
    )


def _reading(table: RankedTable, name: str) -> ColumnReading:
    """It names no cell. A new outcome such as NA is open, unless the first table had such words."""
    column = table.ranking.values if name == table.ranking.column else table.frame[name]
    reading = readings_for(column.to_frame(name), [name], table.readings)[name]
    if reading.kind != "text":
        return reading
    cells = column.unique().cast(pl.String)
    has_markers = name == table.roles.target and without_markers(cells).count() == cells.count()
    return ColumnReading("text", has_markers=has_markers)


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
