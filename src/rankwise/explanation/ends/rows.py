"""What the third stage gives: the rows of the two ends, in a table that holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.explanation.ends.outcome import Outcome, judge
from rankwise.explanation.ends.sizes import Counts, RowCounts
from rankwise.explanation.inputs.table import RankedTable
from rankwise.rules.rule import END_NAMES


@dataclass(frozen=True)
class Ends:
    """The row numbers of each end, group by group."""

    top: Rows
    bottom: Rows
    by_group: Counts  # The rows in each end, for the groups that have ends.
    between: Integers  # The rows in the middle of each of those groups.
    n_rows: int  # All the ranked rows.
    notes: tuple[Note, ...]

    @classmethod
    def of(
        cls, top: Rows, bottom: Rows, counts: RowCounts, sizes: Counts, notes: tuple[Note, ...]
    ) -> "Ends":
        by_group, between = sizes.compress(sizes[0] > 0, axis=1), counts.between(sizes)
        return cls(top, bottom, by_group, between, int(counts.ranked.sum()), notes)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.top), len(self.bottom)

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.top, self.bottom])


@dataclass(frozen=True)
class Lookup:
    """The rows that have some id. If there is just one: its cells, and its place in its group."""

    n_rows: int
    record: pl.DataFrame | None = None
    id: Any = None
    position: int | None = None
    out_of: int = 0
    side: int | None = None


@dataclass(frozen=True)
class Streamed:
    """What is known of a large table, of which only the ends and a sample were kept."""

    numbers: pl.Series  # The number that each kept row has in the whole table.
    n_rows: int  # Of the whole table, ranked or not.
    outcome: Outcome | None  # Measured on the whole table.
    look_up: Callable[[Any], Lookup]  # Scans the table again for an id.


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

    @cached_property
    def outcome(self) -> Outcome | None:
        """How well the ranking predicts the target, if there is one."""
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
        """What names these rows: the id column, or else their numbers in the whole table."""
        if self.table.roles.id is not None:
            return self.table.frame[self.table.roles.id].gather(rows)
        return self.streamed.numbers.gather(rows) if self.streamed else pl.Series(rows)


def group_codes(groups: pl.Series) -> Integers:
    """Number the groups in rising order from 1, with 0 for the rows that have none."""
    known = groups.fill_nan(None) if groups.dtype.is_float() else groups
    return known.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def has_id(ids: pl.Series, wanted: Any) -> pl.Series:
    """Which of the `ids` are the one wanted, as it is or as text."""
    if ids.dtype.is_nested() or ids.dtype.is_object():
        raise InputError(f"`id` needs one plain value a row, which {ids.name!r} does not hold.")
    text = str(wanted).strip()
    if ids.dtype == pl.Binary:
        return ids == pl.Series([wanted if isinstance(wanted, bytes) else text.encode()])
    return ids.cast(pl.String).is_in([text, f"{text}.0"] if ids.dtype.is_float() else [text])


def list_ends(cut: Cut) -> pl.DataFrame:
    table, ends, rows = cut.table, cut.ends, cut.ends.rows
    listing = {
        "id": cut.ids(rows),
        "score": table.ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], ends.sizes)),
    }
    if table.groups is not None:
        listing["group"] = table.groups.gather(rows)
    descending = {"end": True, "group": False, "score": table.ranking.kind == "score", "id": False}
    keys = [key for key in descending if key in listing]
    return pl.DataFrame(listing).sort(keys, descending=[descending[key] for key in keys])
