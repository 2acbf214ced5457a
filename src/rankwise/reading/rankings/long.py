"""Long tables: a line for each label of each row, with its rank and the row's features."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells.ranks import as_ranks
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    as_labels,
    check_found_labels,
    natural_order,
    similar_spelling_notes,
)
from rankwise.reading.rankings.scores import as_scores


def from_long_table(
    frame: pl.DataFrame,
    columns: Sequence[str],
    kept: Sequence[str],
    notes: list[Note],
    packed: bool = False,
    *,
    are_scores: bool = False,
) -> tuple[pl.DataFrame, LabeledPositions]:
    """Return the `kept` columns and the ranks or scores, with one row for each ranking.

    The rows are in the order in which they first appear.
    """
    row, label, rank = columns
    ids, named = _required_labels(frame[row]), _required_labels(frame[label])
    distinct = ids.unique(maintain_order=True)
    if len(distinct) == len(ids):
        raise InputError(
            f"No two lines have the same {row!r}, so nothing is ranked. `long` names the row, the "
            "label and the rank, in that order."
        )
    check_found_labels(named, len(distinct), "long", packed)
    notes += similar_spelling_notes(named, [label]) + similar_spelling_notes(distinct, [row])
    labels = natural_order(named)
    rows, places = _codes(ids, distinct.to_list()), _codes(named, labels)
    ranks = as_scores(frame[rank]) if are_scores else as_ranks(frame[rank]).cast(float).to_numpy()
    if not are_scores and np.isinf(ranks).any():
        raise InputError(
            f"Column {rank!r} holds an infinite rank. Leave it empty if it is unknown."
        )

    cells = rows * len(labels) + places
    first = _first_filled(cells, ~np.isnan(ranks))
    if (clash := ~np.isnan(ranks) & (ranks != ranks[first])).any():
        at = int(clash.argmax())
        kind, way_out = ("scores", "their mean") if are_scores else ("ranks", "one of them")
        raise InputError(
            f"The {row} {ids[at]!r} gives {named[at]!r} two {kind}: {ranks[first[at]]:g} in row "
            f"{first[at] + 1:,} and {ranks[at]:g} in row {at + 1:,}. Keep {way_out}."
        )
    if len(again := np.flatnonzero(first != np.arange(len(first)))):
        at = int(again[0])
        notes.append(
            Note(
                f"Repeated lines count once ({counted(len(again), 'line')}), such as {named[at]!r} "
                f"for the {row} {ids[at]!r} in row {at + 1:,}.",
                "repeated-lines",
                columns=columns,
            )
        )
    once = first == np.arange(len(first))
    matrix = LabeledPositions.of_cells(
        rows[once], places[once], ranks[once], len(distinct), labels, packed
    )

    starts = np.unique(rows, return_index=True)[1]
    constant = [
        _value_of_row(frame[name], rows, ids)[starts] for name in dict.fromkeys([row, *kept])
    ]
    if filled := [c.name for c in constant if c.is_not_null()[rows].sum() > frame[c.name].count()]:
        notes.append(
            Note(
                f"Empty cells in {listed(filled)} are filled from other lines of their {row}.",
                "feature-filled-within-row",
                columns=filled,
            )
        )
    return pl.DataFrame(constant), matrix


def _required_labels(column: pl.Series) -> pl.Series:
    cells = as_labels(column)
    if cells.has_nulls():
        raise InputError(
            f"Column {column.name!r} is empty in row {cells.is_null().arg_true()[0] + 1:,}. "
            "Each line of a long table names its row and its label."
        )
    return cells


def _codes(cells: pl.Series, values: list[str]) -> Integers:
    """Each cell's place among the `values`."""
    return cells.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int64)


def _first_filled(keys: Integers, filled: Mask) -> Integers:
    """For each line, the first filled one with the same key, or else the first with that key."""
    order = np.argsort(~filled, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return order[starts][np.searchsorted(distinct, keys)]


def _value_of_row(column: pl.Series, rows: Integers, ids: pl.Series) -> pl.Series:
    """Give each line the value of its row. One line with it is enough, but two must not differ."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    first = _first_filled(rows, column.is_not_null().to_numpy())
    values = column[first]
    if (clash := column.is_not_null() & column.ne_missing(values)).any():
        at = clash.arg_true()[0]
        raise InputError(
            f"The {ids.name} {ids[at]!r} has two values of {column.name!r}: {values[at]!r:.60} in "
            f"row {first[at] + 1:,} and {column[at]!r:.60} in row {at + 1:,}. A feature describes "
            "the whole row, and not one label: correct it, or name the column in `exclude`."
        )
    return values
