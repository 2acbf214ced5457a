"""What the third stage gives: the rows of the two ends, in a table that holds them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Rows
from rankwise.core.notes import Note
from rankwise.explanation.ends.calibration import Calibration
from rankwise.explanation.ends.ids import find_identifier, joined_ids
from rankwise.explanation.ends.outcome import Outcome, judge
from rankwise.explanation.ends.sizes import TOP, Counts, Placed, RowCounts
from rankwise.explanation.inputs.settings import Band
from rankwise.explanation.inputs.table import RankedTable


@dataclass(frozen=True)
class Ends:
    """The row numbers of each end, group by group. The bottom may be a band, or all the rest."""

    top: Rows
    bottom: Rows
    by_group: Counts  # The rows in each end, for the groups that have ends.
    between: Integers  # The middle of each of those groups: its rows that are in neither end.
    gap: Integers  # Those of them that are above the bottom: all, unless it is a band.
    n_rows: int  # All the ranked rows.
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, top: Rows, bottom: Rows, counts: RowCounts, placed: Placed) -> "Ends":
        sizes, has_ends = placed.sizes, placed.sizes[TOP] > 0
        by_group, between = sizes.compress(has_ends, axis=1), counts.between(sizes)
        gap = (placed.ahead - sizes[TOP])[has_ends]
        return cls(top, bottom, by_group, between, gap, int(counts.ranked.sum()), placed.notes)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.top), len(self.bottom)

    @property
    def above_bottom(self) -> Integers:
        """The rows that are ranked above the bottom, in each group that has ends."""
        ahead: Integers = self.by_group[TOP] + self.gap
        return ahead

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.top, self.bottom])


@dataclass(frozen=True)
class Lookup:
    """The rows that have some id. If there is just one: its cells, and its place in its group.

    A record that the user gave has cells, and no rows.
    """

    n_rows: int
    record: pl.DataFrame | None = None
    id: Any = None
    position: int | None = None
    out_of: int | None = None
    side: int | None = None
    score: Any = None
    group: Any = None
    alike: tuple[str, ...] = ()  # If no row has the id: those that are spelled like it.
    identifier: str | None = None  # Such as "UDI 5910", if the `id` is a row's number.
    groups: tuple[Any, ...] = ()  # If several rows have the id: the group of each.

    @property
    def cells(self) -> pl.DataFrame:
        return pl.DataFrame() if self.record is None else self.record


@dataclass(frozen=True)
class Streamed:
    """What is known of a large table, of which only the ends and a sample were kept."""

    numbers: pl.Series  # The number that each kept row has in the whole table.
    n_rows: int  # Of the whole table, ranked or not.
    outcome: Outcome | None  # Measured on the whole table.
    look_up: Callable[[tuple[str, ...], Any, Any], Lookup]  # Scans columns for an id, in a group.
    audited: pl.DataFrame | None = None  # Each value of the `audit` column, with n_rows and n_top.
    calibration: Calibration | None = None  # For the rows of the ends, with a yes-or-no target.


@dataclass(frozen=True)
class Cut:
    """A ranking whose ends are cut. No later stage knows the file format or the engine."""

    table: RankedTable
    ends: Ends
    streamed: Streamed | None = None  # None if the table holds every row.

    @property
    def n_rows(self) -> int:
        """Of the whole table, ranked or not."""
        return self.streamed.n_rows if self.streamed else self.table.frame.height

    @property
    def labels(self) -> tuple[str, str]:
        """What to call each end in a sentence, such as "the top" and "positions 51 to 200"."""
        band = self.table.settings.band
        if band and not band.is_rest and self.table.roles.group is None:  # Ties may have moved it.
            ahead = int(self.ends.above_bottom[0])
            band = Band(ahead + 1, ahead + len(self.ends.bottom))
        return self.table.ranking.labels or ("the top", str(band or "the bottom"))

    @property
    def contrasts_ends(self) -> bool:
        """Whether the summary tells each end from the other one, and not from all other rows."""
        return self.table.settings.band is not None or self.table.ranking.labels is not None

    @cached_property
    def outcome(self) -> Outcome | None:
        """How well the ranking predicts the target, if there is one."""
        outcome = self._judged()
        if outcome and self.table.settings.band:  # Only a true bottom has a mark on the ROC curve.
            return replace(outcome, bottom_point=None)
        return outcome

    def _judged(self) -> Outcome | None:
        if self.streamed:
            return self.streamed.outcome
        target, ranking = self.table.target, self.table.ranking
        if target is None:
            return None
        groups, ends = self.table.groups, self.ends
        if groups is not None:
            groups = pl.Series(groups.name, group_codes(groups))
        return judge(target, ranking.merit(), ends.top, ends.bottom, ranking.trained, groups)

    def ids(self, rows: Rows) -> pl.Series:
        """What names these rows: their ids, or else their numbers in the whole table."""
        if self.table.roles.id:
            return joined_ids([self.table.frame[name].gather(rows) for name in self.table.roles.id])
        return self.streamed.numbers.gather(rows) if self.streamed else pl.Series(rows)

    @cached_property
    def identifier(self) -> str | None:
        """With no `id`, the column that seems to name the rows. Lists show it beside `row`."""
        table = self.table
        names = [name for name in table.roles.attributes if name not in table.roles.wanted]
        columns = (table.frame[name] for name in names)
        return None if table.roles.id else find_identifier(columns, self.n_rows)

    def identifiers(self, rows: Rows) -> pl.Series:
        """Their cells in the `identifier`, under a heading that no list has another use for."""
        cells = self.table.frame[str(self.identifier)].gather(rows)
        is_taken = cells.name in ("row", "position", "score", "reason", "end", "group")
        cells = cells.alias(cells.name + " (column)" * is_taken)
        return cells.cast(pl.String) if cells.dtype == pl.Enum else cells

    def group_numbers(self, rows: Rows) -> Integers:
        """For rows of the ends: the place of each one's group among the groups that have ends."""
        if self.table.groups is None:
            return np.zeros(len(rows), np.int64)
        codes = group_codes(self.table.groups)
        return np.searchsorted(np.unique(codes[self.ends.top]), codes[rows])

    def listed(self, end: int) -> Rows:
        """The rows of an end. One that is only there to be compared with lists none."""
        rows = (self.ends.top, self.ends.bottom)[end]
        return rows[:0] if end == self.table.ranking.control else rows


def group_codes(groups: pl.Series) -> Integers:
    """Number the groups in rising order from 1, with 0 for the rows that have none."""
    known = groups.fill_nan(None) if groups.dtype.is_float() else groups
    return known.rank("dense").fill_null(0).to_numpy().astype(np.int64)
