"""What the first stage gives: a ranked table in memory, or a large one that is yet to be read."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from rankwise.core.arrays import Rows
from rankwise.core.notes import Note
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.roles import Roles
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.target import Target
from rankwise.reading.readings import Readings
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Originals


@dataclass(frozen=True)
class ModelRequest:
    """The caller wants a model to rank the rows."""

    model: Any  # As given to `explain`: None, a name or an estimator.
    data: Any  # As given to `explain`, for a model that needs the caller's own column types.


@dataclass(frozen=True)
class RankedTable:
    """Rows in memory, with everything needed to find their rules at any size of the ends."""

    frame: pl.DataFrame
    ranking: Ranking  # While a `model_request` is open, this is only the order of the rows.
    roles: Roles
    settings: Settings
    target: Target | None
    notes: tuple[Note, ...]  # Everything that was assumed so far.
    model_request: ModelRequest | None = None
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


@dataclass(frozen=True)
class LargeTable:
    """A table that is too large to hold. The ends are cut from it in passes over its batches."""

    source: Source
    roles: Roles
    settings: Settings
