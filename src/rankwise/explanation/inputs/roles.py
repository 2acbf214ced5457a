"""Which column plays which role: as the caller says it, and then as the table spells it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.options import as_names
from rankwise.explanation.inputs.ranking import Kind
from rankwise.explanation.inputs.settings import Bins
from rankwise.reading.layout.names import find_column
from rankwise.rules.usable_columns import identifies_rows, is_usable


@dataclass(frozen=True)
class Roles:
    """The columns that the options name, as the table spells them."""

    kind: Kind
    ranked_by: str | None  # None if an array, a model or the order of the rows is the ranking.
    target: str | None
    positive: Any  # The value of the target that should come first, as the caller gave it.
    id: tuple[str, ...]  # Empty if the rows are known by their numbers.
    group: str | None
    attributes: list[str]  # The columns that may describe a row.
    categorical: set[str]
    wanted: set[str]  # Asked for by name, so never skipped as an identifier.
    bins: dict[str, Bins]  # For each attribute.
    binned: list[str]  # The attributes that `bins` names.

    def check_types(self, frame: pl.DataFrame) -> None:
        if self.group is not None:
            check_group(frame[self.group])
        for name in self.binned:
            if name in self.categorical or frame[name].dtype in (pl.String, pl.Enum, pl.Boolean):
                raise InputError(
                    f"{name!r} holds categories, not numbers or dates. Take it out of `bins`."
                )


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The options of `explain` that name columns, or that take the place of a column."""

    score: Any
    rank: Any
    model: Any
    target: str | None
    positive: Any
    id: Any
    group: str | None
    columns: Any
    exclude: Any
    categorical: Any

    def __post_init__(self) -> None:
        if self.score is not None and self.rank is not None:
            raise InputError("Give `score` (high is the top) or `rank` (low is the top), not both.")
        if self.model is not None and self.ranked_by is not None:
            raise InputError(f"Give `model` or `{self.kind}`, not both: each is a ranking.")
        if self.positive is not None and self.target is None and self.model is None:
            raise InputError(
                "`positive` is a value of the outcome, so name that column in `target`."
            )

    @property
    def ranked_by(self) -> Any:
        """The score or the rank: a column's name, an array or None."""
        return self.score if self.rank is None else self.rank

    @property
    def kind(self) -> Kind:
        return "position" if self.ranked_by is None else "score" if self.rank is None else "rank"

    @property
    def needs_model(self) -> bool:
        return self.ranked_by is None and (self.model is not None or self.target is not None)

    def roles(self, names: list[str], bins: int | Mapping[str, Bins] | None) -> Roles:
        """Find the columns in a table that has these `names`."""
        exact = set(names)

        def find_one(option: str, given: Any) -> str | None:
            return None if given is None else find_column(given, names, option=option)

        def find_all(option: str, given: Any) -> list[str]:
            return [
                one if type(one) is str and one in exact else find_column(one, names, option=option)
                for one in as_names(given)
            ]

        ranked_by = find_one(self.kind, self.ranked_by if np.isscalar(self.ranked_by) else None)
        target = find_one("target", self.target)
        id, group = tuple(dict.fromkeys(find_all("id", self.id))), find_one("group", self.group)
        chosen = set(find_all("columns", self.columns))
        categorical = set(find_all("categorical", self.categorical))
        left_out = {ranked_by, target, *id, group, *find_all("exclude", self.exclude)}
        allowed = (exact if self.columns is None else chosen) - left_out
        attributes = [name for name in names if name in allowed]
        binned: dict[str, Bins] = {}
        if isinstance(bins, Mapping):
            binned = dict(zip(find_all("bins", bins), bins.values(), strict=True))
            bins = None
        if unused := [name for name in binned if name not in allowed]:
            raise InputError(f"`bins` names {unused[0]!r}, which is not used to describe the rows.")
        return Roles(
            kind=self.kind,
            ranked_by=ranked_by,
            target=target,
            positive=self.positive,
            id=id,
            group=group,
            attributes=attributes,
            categorical=categorical,
            wanted=chosen | categorical | set(binned),
            bins={name: binned.get(name, bins) for name in attributes},
            binned=list(binned),
        )


def check_group(column: pl.Series) -> None:
    if column.dtype.is_nested() or column.dtype.is_object():
        raise InputError(
            f"`group` needs one plain value a row, which {column.name!r} does not hold."
        )


def feature_names(frame: pl.DataFrame, roles: Roles) -> list[str]:
    """The columns that a model may learn from: those that will be the attributes."""
    usable = [name for name in roles.attributes if is_usable(frame[name].dtype)]
    return [
        name
        for name in usable
        if name in roles.wanted or not identifies_rows(frame[name], frame.height)
    ]
