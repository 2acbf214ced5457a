"""Which column plays which part."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.options import as_names
from rankwise.explanation.inputs.settings import Bins
from rankwise.reading.layout.names import find_column


@dataclass(frozen=True)
class Roles:
    """The columns that the options name, as the table spells them."""

    id: str | None
    group: str | None
    attributes: list[str]
    categorical: set[str]
    wanted: set[str]  # Asked for by name, so never skipped as an identifier.
    bins: dict[str, Bins]  # For each attribute.
    binned: list[str]  # Those that `bins` names.

    def check_types(self, frame: pl.DataFrame) -> None:
        if self.group is not None:
            check_group(frame[self.group])
        for name in self.binned:
            if name in self.categorical or frame[name].dtype in (pl.String, pl.Enum, pl.Boolean):
                raise InputError(
                    f"{name!r} holds categories, not numbers or dates. Take it out of `bins`."
                )


def check_group(column: pl.Series) -> None:
    if column.dtype.is_nested() or column.dtype.is_object():
        raise InputError(
            f"`group` needs one plain value a row, which {column.name!r} does not hold."
        )


def assign_roles(
    names: list[str],
    reserved: list[str | None],
    *,
    id: str | None,
    group: str | None,
    columns: Any,
    exclude: Any,
    categorical: Any,
    bins: int | Mapping[str, Bins] | None,
) -> Roles:
    """The `reserved` columns, such as the score and the target, describe no row."""
    exact = set(names)

    def find(option: str, given: Any) -> list[str]:
        return [
            name if type(name) is str and name in exact else find_column(name, names, option=option)
            for name in as_names(given)
        ]

    id = None if id is None else find_column(id, names, option="id")
    group = None if group is None else find_column(group, names, option="group")
    chosen = set(find("columns", columns))
    categories = set(find("categorical", categorical))
    left_out = {*reserved, id, group, *find("exclude", exclude)}
    attributes = [n for n in names if n not in left_out and (columns is None or n in chosen)]

    binned: dict[str, Bins] = {}
    if isinstance(bins, Mapping):
        binned = dict(zip(find("bins", bins), bins.values(), strict=True))
        used = set(attributes)
        for name in binned:
            if name not in used:
                raise InputError(f"`bins` names {name!r}, which is not used to describe the rows.")
        bins = None
    bins_of = {name: binned.get(name, bins) for name in attributes}
    wanted = chosen | categories | set(binned)
    return Roles(id, group, attributes, categories, wanted, bins_of, list(binned))
