"""Attributes: the columns that rules may use, reduced to the rows of the two ends."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Mask, Rows
from rankwise.core.kernels import thread_map
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.binning.tally import LongTally, tally, tally_long, tally_small
from rankwise.explanation.ends.cut import Ends
from rankwise.explanation.inputs.settings import Bins, Settings
from rankwise.explanation.inputs.table import Roles
from rankwise.reading.cells.words import SEPARATORS, Split, split_of
from rankwise.rules.conditions import Condition
from rankwise.rules.edges import HISTOGRAM_BINS, place_edges
from rankwise.rules.grid import encode
from rankwise.rules.usable_columns import (
    NoColumnsError,
    identifies_rows,
    is_constant,
    is_usable,
    triage,
)

LONG = 100_000  # With this many rows in the ends, threads and `tally_long` are faster.
_VALUES_SEEN = 200  # Of a text column, for a first look at whether it may hold tags or words.


@dataclass(frozen=True)
class Attribute:
    """One column on the rows of the top and then of the bottom, with a tally of its values."""

    name: str
    values: NDArray[Any]  # Numbers or dates, or else indices: of `categories`, or of `long.levels`.
    missing: Mask | None  # Where True, the entry in `values` means nothing.
    levels: NDArray[Any]  # The distinct values, in rising order.
    below: Integers  # (2, n_levels + 1): each end's rows below each level, then its total.
    categories: list[Any] | None
    bins: Bins
    long: LongTally | None = None  # Then `levels` may have only some of the values.

    @property
    def n_values(self) -> int:
        return self.long.n_values if self.long else len(self.levels)

    @property
    def hardly_repeats(self) -> bool:
        n_known = self.below.item(0, -1) + self.below.item(1, -1)
        return bool(self.long and self.long.edges) or self.n_values >= 0.9 * n_known

    def edges(self, n_bins: int | None) -> NDArray[Any]:
        """As for `place_edges`."""
        if self.long and self.long.edges:
            return self.long.edges[n_bins]
        return place_edges(self.levels, self.below.sum(axis=0), n_bins)

    def meets(self, first: int, stop: int) -> Mask:
        """Which rows hold one of `levels[first:stop]`, which is not empty."""
        low, high = (first, stop - 1) if self.long else (self.levels[first], self.levels[stop - 1])
        mask: Mask
        if stop == first + 1:
            mask = self.values == low
        elif stop == len(self.levels):
            mask = self.values >= low
        else:
            mask = self.values <= high
            if first:
                mask &= self.values >= low
        if self.missing is not None:
            mask &= ~self.missing
        return mask


class Candidate(NamedTuple):
    """A condition, with the rows that meet it. Each pair is for the top, then the bottom."""

    condition: Condition
    attribute: Attribute
    levels: range | None  # The attribute's levels that meet it, or None for its missing rows.
    counts: tuple[int, int]
    usable: tuple[bool, bool] = (True, True)  # Whether a rule for that end may use it.

    def mask(self) -> Mask:
        if self.levels is not None:
            return self.attribute.meets(self.levels.start, self.levels.stop)
        assert self.attribute.missing is not None
        return self.attribute.missing


def read_attributes(
    frame: pl.DataFrame, n_rows: int, ends: Ends, roles: Roles, settings: Settings
) -> tuple[list[Attribute], dict[str, Split], list[Note]]:
    """Return the attributes, the columns of tags or text in their place, and notes on the skipped.

    The frame holds some or all of a table's `n_rows`.
    """
    columns = {column.name: column for column in frame.get_columns()}
    dtypes = {name: columns[name].dtype for name in roles.attributes}
    usable = {name: columns[name] for name, dtype in dtypes.items() if is_usable(dtype)}
    tallies = _tally_all([*usable.values()], ends, roles, settings.n_threads)
    found = dict(zip(usable, tallies, strict=True))

    # The tally of the ends spares most columns a look at all their rows.
    def has_one_value(name: str) -> bool:
        return found[name].n_values <= 1 and is_constant(columns[name])

    def is_identifier(name: str) -> bool:
        may_be = found[name].hardly_repeats and name not in roles.wanted
        return may_be and identifies_rows(columns[name], n_rows)

    def split_in_place(name: str) -> Split | None:
        """Text whose cells repeat is still a category, but a combination of tags is not."""
        if name not in found:
            return split_of(columns[name])
        if name in roles.categorical or not (values := found[name].categories):
            return None
        some = "".join(map(str, values[:: len(values) // _VALUES_SEEN + 1]))
        is_unique = found[name].hardly_repeats and " " in some
        if not is_unique and not any(mark in some for mark in SEPARATORS):
            return None
        split = split_of(columns[name])
        return split if split != "words" or is_identifier(name) else None

    splits = {name: split for name in dtypes if (split := split_in_place(name))}
    dtypes = {name: dtype for name, dtype in dtypes.items() if name not in splits}

    advice, rows = "To use one in rules, name it in `categorical` or `columns`.", "row"
    if not roles.id:
        as_id = "To name the rows by one, and not by their number from 0, give it as `id`."
        advice = f"{as_id} {advice}"
    if frame.height < n_rows:
        rows = f"one of the {frame.height:,} rows held (both ends, and a sample of the rest)"
    kept, constant, notes = triage(
        dtypes, has_one_value, is_identifier, advice, rows, may_keep_none=bool(splits)
    )
    if splits and "words" not in settings.conditions:
        text = (
            f"Skipped as tags or free text: {listed(list(splits))}. For rules on single tags and "
            'words, give `conditions="words"`.'
        )
        notes.append(Note(text, "words-skipped", columns=list(splits)))
        if not (kept or constant):
            raise NoColumnsError(" ".join(["No column is left to describe the rows with.", *notes]))
    return [found[name] for name in kept or constant], splits, notes


def _tally_all(
    columns: list[pl.Series], ends: Ends, roles: Roles, n_threads: int
) -> list[Attribute]:
    n_top = len(ends.top)
    if sum(ends.sizes) < LONG:
        return _tally_short(columns, ends.rows, n_top, roles)
    rows = pl.Series(ends.rows).cast(pl.get_index_type())

    def tallied(column: pl.Series) -> Attribute:
        """Copy one column at a time, to save memory."""
        return attribute_of(column.rechunk()[rows], n_top, roles)

    with thread_map(n_threads) as each:
        return list(each(tallied, columns))


def _tally_short(columns: list[pl.Series], rows: Rows, n_top: int, roles: Roles) -> list[Attribute]:
    """Small whole numbers are counted where they lie. The other columns are gathered together."""

    def in_place(column: pl.Series) -> Attribute | None:
        name = column.name
        is_array = (
            type(column.dtype) is pl.Int64 and column.n_chunks() == 1 and not column.has_nulls()
        )
        if not is_array or name in roles.categorical:
            return None
        small = tally_small(column.to_numpy(), rows, n_top)
        return small and Attribute(name, small[0], None, *small[1:], None, roles.bins[name])

    found = list(map(in_place, columns))
    others = [column for column, one in zip(columns, found, strict=True) if one is None]
    gathered = iter(gather(pl.DataFrame(others), rows) if others else [])
    return [one or attribute_of(next(gathered), n_top, roles) for one in found]


def gather(frame: pl.DataFrame, rows: NDArray[np.intp]) -> list[pl.Series]:
    """`frame[rows]` by columns. If they are in several chunks, filtering first is far faster."""
    if max(frame.n_chunks("all"), default=1) == 1:
        return frame[rows].get_columns()
    wanted = np.zeros(frame.height, bool)
    wanted[rows] = True
    places: NDArray[np.intp] = np.cumsum(wanted)[rows] - 1
    return frame.filter(wanted).rechunk()[places].get_columns()


def attribute_of(column: pl.Series, n_top: int, roles: Roles) -> Attribute:
    """Tally a column whose first `n_top` rows are the top's."""
    name, bins = column.name, roles.bins[column.name]
    is_long, categorical = len(column) >= LONG, name in roles.categorical
    values, missing, categories = encode(column, categorical=categorical, widen=not is_long)
    known = values
    if missing is not None:
        known, n_top = values[~missing], n_top - int(missing[:n_top].sum())
    if not is_long:
        return Attribute(name, values, missing, *tally(known, n_top), categories, bins)
    shown = HISTOGRAM_BINS if bins is None else bins
    layouts = [None, shown] if categories is None and isinstance(shown, int) else []
    long = tally_long(known, n_top, layouts)
    codes = long.codes
    if missing is not None:
        codes = np.zeros(len(values), codes.dtype)
        codes[~missing] = long.codes
    return Attribute(name, codes, missing, long.levels, long.below, categories, bins, long)
