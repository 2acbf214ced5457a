"""What the first stage gives: a ranked table in memory, and the role of each of its columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from rankwise.core.arrays import Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.explanation.inputs.ranking import Kind, Ranking
from rankwise.explanation.inputs.settings import Bins, Settings, check_plain
from rankwise.explanation.inputs.target import Target
from rankwise.reading.readings import Readings
from rankwise.reading.table import Originals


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
    audit: str | None  # Its values are compared. It is an attribute only if it would be anyway.

    def check_types(self, frame: pl.DataFrame) -> None:
        if self.group is not None:
            check_plain(frame[self.group], "group")
        if self.audit is not None:
            check_plain(frame[self.audit], "audit")
        for name in self.binned:
            if name in self.categorical or frame[name].dtype in (pl.String, pl.Enum, pl.Boolean):
                raise InputError(
                    f"{name!r} holds categories, not numbers or dates. Take it out of `bins`."
                )


@dataclass(frozen=True)
class RankedTable:
    """Rows in memory, with everything needed to find their rules at any size of the ends."""

    frame: pl.DataFrame
    ranking: Ranking  # Until a model that was asked for has scored the rows, it is their order.
    roles: Roles
    settings: Settings
    target: Target | None
    notes: tuple[Note, ...]  # Everything that was assumed so far.
    model: Any = None  # The fitted model whose scores are the ranking.
    readings: Readings = field(default_factory=dict)  # How the text of each column was read.
    originals: Originals = field(default_factory=Originals, kw_only=True)

    @property
    def groups(self) -> pl.Series | None:
        return None if self.roles.group is None else self.frame[self.roles.group]

    def on_rows(self, rows: Rows) -> "RankedTable":
        """The same table with only these rows, and without its target."""
        ranking = replace(self.ranking, values=self.ranking.values.gather(rows))
        return replace(self, frame=self.frame[rows], ranking=ranking, target=None)

    def with_note(self, note: Note) -> "RankedTable":
        return replace(self, notes=(*self.notes, note))
