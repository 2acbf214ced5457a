"""Open the caller's data, and find the columns that the options name.

A small table is read whole, and a large one is left for streaming.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.names import column_names, possible_names
from rankwise.core.options import check_aligned
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import Kind, ranking_kind, read_ranking
from rankwise.explanation.inputs.settings import Bins, Settings
from rankwise.explanation.inputs.table import RankedTable, Roles
from rankwise.explanation.inputs.target import read_target
from rankwise.reading.layout.names import find_column
from rankwise.reading.opening import open_table
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Table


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
    audit: str | None = None

    def __post_init__(self) -> None:
        kind = self.kind  # This refuses a score together with a rank.
        if self.model is not None and self.ranked_by is not None:
            raise InputError(f"Give `model` or `{kind}`, not both: each is a ranking.")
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
        return ranking_kind(self.score, self.rank)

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
                for one in column_names(given, names)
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
            audit=find_one("audit", self.audit),
        )


@dataclass(frozen=True)
class LargeTable:
    """A table that is too large to hold. The ends are cut from it in passes over its batches."""

    source: Source
    roles: Roles
    settings: Settings


def read_inputs(
    data: Any, options: ColumnOptions, settings: Settings, scheduler: Any
) -> RankedTable | LargeTable:
    """Open `data`, and find the columns that the `options` name."""
    check_aligned(data, score=options.score, rank=options.rank)
    table = open_table(
        data,
        text=possible_names(options.id),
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
    return RankedTable(
        frame,
        ranking,
        roles,
        settings,
        target,
        notes,
        readings=table._readings,
        originals=table._originals,
    )


def _reason_to_hold_every_row(options: ColumnOptions, settings: Settings) -> str | None:
    """The option, if there is one, that cannot work on a streamed table."""
    if options.needs_model:
        return "Ranking by a model"
    if options.ranked_by is not None and not np.isscalar(options.ranked_by):
        return "Ranking by an array"
    return 'Searching for sizes with `top="auto"`' if any(settings.auto) else None
