"""Mark the rows of new data that meet a result's rules."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from rankwise.core.notes import Note
from rankwise.reading.new_rows import read_for_rules, read_untyped, with_types
from rankwise.reading.readings import Readings
from rankwise.reading.table import Table
from rankwise.rules.conditions import Condition, meets_all, scale_notes


def mark_rows(rules: Mapping[str, Sequence[Condition]], data: Any, readings: Readings) -> Any:
    """A boolean column for each named rule. A pandas frame gives one with the same index."""
    frame = read_for_rules(data, readings)
    marks = {name: meets_all(conditions, frame) for name, conditions in rules.items()}
    found = pl.DataFrame(marks) if marks else frame.drop(frame.columns)
    if not is_pandas_dataframe(data):
        return found
    import pandas as pd

    return pd.DataFrame({one.name: one.to_numpy(writable=True) for one in found}, index=data.index)


def notes_on_marking(conditions: Iterable[Condition], data: Any, readings: Readings) -> list[Note]:
    """What looks wrong in applying the conditions to this data."""
    untyped = read_untyped(data, readings)
    table = with_types(Table(untyped.frame, _readings=untyped._readings), readings)
    return [*table.notes, *scale_notes(list(conditions), table.frame)]
