"""The columns beside the rankings: weights, names, groups and codes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.layout.names import find_column
from rankwise.reading.rankings.options import Names, RankingOptions
from rankwise.reading.table import Table


@dataclass(frozen=True)
class Roles:
    """The columns that options name, as the table spells them."""

    weight: str | None
    id: str | None
    group: str | None
    excluded: Names
    codes: Names

    @property
    def aside(self) -> set[str]:
        """Those that are neither rankings nor features."""
        return {*filter(None, (self.weight, self.id, self.group)), *self.excluded}


def find_roles(table: Table, request: RankingOptions) -> Roles:
    """The file's own weights count, unless others are named or they are excluded."""

    def find(option: str, name: str | None) -> str | None:
        return find_column(name, table.frame.columns, option=option) if name else None

    def find_all(option: str, names: Names) -> Names:
        return tuple(find_column(name, table.frame.columns, option=option) for name in names)

    excluded = find_all("exclude", request.exclude)
    declared = None if table.weight in excluded else table.weight
    return Roles(
        weight=find("weight", request.weight) or declared,
        id=find("id", request.id),
        group=find("group", request.group),
        excluded=(*excluded, *filter(None, [table.weight])),
        codes=find_all("categorical", request.categorical),
    )


def read_weights(column: pl.Series) -> Floats:
    """Finite numbers of 0 or more, not all 0."""
    weights = as_numbers(column).to_numpy().astype(float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"Column {column.name!r} has no usable weight in row {bad.argmax() + 1:,}. "
            "Give a finite number, 0 or more."
        )
    if not weights.any():
        raise InputError(
            f"Every weight in {column.name!r} is 0. Give some row a weight above that."
        )
    return weights
