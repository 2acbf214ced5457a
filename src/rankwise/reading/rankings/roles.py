"""The columns beside the rankings: weights, ids, groups, and excluded or categorical features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.rankings.options import Names, RankingOptions, fits
from rankwise.reading.table import Table


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that options name, as the table spells them."""

    weight: str | None
    id: str | None
    group: str | None
    excluded: Names
    categorical: Names

    @property
    def set_aside(self) -> set[str]:
        """The columns that are neither rankings nor features."""
        return {*filter(None, (self.weight, self.id, self.group)), *self.excluded}


def find_roles(table: Table, options: RankingOptions) -> ColumnRoles:
    """Find the named columns. A file's own weights are used unless replaced or excluded."""

    def find(option: str, name: str | None) -> str | None:
        return find_column(name, table.frame.columns, option=option) if name else None

    def find_all(option: str, names: Names) -> Names:
        return tuple(find_column(name, table.frame.columns, option=option) for name in names)

    excluded = excluded_columns(options.exclude, table.frame.columns)
    declared = None if table.weight in excluded else table.weight
    return ColumnRoles(
        weight=find("weight", options.weight) or declared,
        id=find("id", options.id),
        group=find("group", options.group),
        excluded=(*excluded, *filter(None, [table.weight])),
        categorical=find_all("categorical", options.categorical),
    )


def excluded_columns(names: Iterable[str], columns: Sequence[str]) -> Names:
    """The columns that `exclude` names."""
    return matching_columns(names, columns, option="exclude")


def matching_columns(names: Iterable[str], columns: Sequence[str], *, option: str) -> Names:
    """Expand names and patterns such as `*_stderr`. Each must match some column."""
    found = []
    for name in names:
        fitting = [] if matches(name, columns) else [c for c in columns if fits(c, name)]
        found += fitting or [find_column(name, columns, option=option)]
    return tuple(dict.fromkeys(found))


def read_weights(column: pl.Series) -> Floats:
    """Finite numbers of 0 or more, not all 0."""
    weights = as_numbers(column).to_numpy().astype(float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"Column {column.name!r} has no usable weight in row {bad.argmax() + 1:,}. "
            "Give a finite number, 0 or more."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is 0. Give some row a positive weight.")
    return weights
