"""What rules remember of the table that they were found in, to read other tables in its way."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from rankwise.reading.cells.text import is_text, normalized
from rankwise.reading.readings import ColumnReading, Readings, readings_for, spellings_of
from rankwise.rules.conditions import Condition


def readings_for_rules(
    frame: pl.DataFrame, conditions: Iterable[Condition], known: Readings
) -> Readings:
    """A reading for each column of the conditions. It holds only the categories that they name."""
    named: dict[str, set[str]] = {}
    for condition in conditions:
        for name in condition.columns:
            named.setdefault(name, set()).update(
                value for value in condition.operands() if isinstance(value, str)
            )
    return {
        name: _with_categories(reading, frame[name], named[name])
        for name, reading in readings_for(frame, sorted(named), known).items()
    }


def _with_categories(reading: ColumnReading, column: pl.Series, named: set[str]) -> ColumnReading:
    if not is_text(column.dtype):
        return reading
    cells = normalized(column.cast(pl.String)).drop_nulls().alias("cell")
    counts = dict(cells.value_counts().rows()) if named else {}
    named = set(normalized(pl.Series(list(named), dtype=pl.String)))
    categories = spellings_of(named, {*counts, *named})
    shares = tuple(counts.get(one, 0) / len(column) * (one in named) for one in categories)
    spaced = spellings_of(named, reading.spaced)
    return replace(reading, spaced=spaced, categories=categories, shares=shares)
