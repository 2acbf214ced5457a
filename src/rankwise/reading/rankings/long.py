"""Long tables: a line for each label of each row, with its rank or score and the row's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells.numbers import as_ranks
from rankwise.reading.cells.text import cleaned, is_text
from rankwise.reading.rankings.column_names import is_rank
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    as_labels,
    check_found_labels,
    natural_order,
    places_among,
    similar_spelling_notes,
)
from rankwise.reading.rankings.options import ColumnRoles, RankingOptions
from rankwise.reading.rankings.positions import as_scores
from rankwise.reading.rankings.statuses import (
    failures_in_lines,
    split_failures,
    unused_status_notes,
    with_penalty,
)

_FLAGS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), 1.0)
_FLAGS |= dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), 0.0)
_OF_FEATURES = (
    "A feature describes the whole row, and not one label: correct it, or name the column in "
    "`exclude`."
)


@dataclass(frozen=True)
class LongLines:
    """Where each line of a long table went in the packed positions."""

    ids: pl.Series
    rows: Integers
    places: Integers  # Of its label.
    first: Integers  # The line that stands for it, and for any other run of that label and row.
    numbers: Floats  # Its own rank or score.

    @property
    def filled(self) -> Mask:
        return ~np.isnan(self.numbers)

    def by_row(self, column: pl.Series, advice: str) -> pl.Series:
        """The value of each row. One line with it is enough, but two must not differ."""
        column = column.fill_nan(None) if column.dtype.is_float() else column
        first = _first_filled(self.rows, column.is_not_null().to_numpy())
        values = column[first]
        if (clash := column.is_not_null() & column.ne_missing(values)).any():
            at = clash.arg_true()[0]
            raise InputError(
                f"The {self.ids.name} {self.ids[at]!r} has two values of {column.name!r}: "
                f"{values[at]!r:.60} in row {first[at] + 1:,} and {column[at]!r:.60} in row "
                f"{at + 1:,}. {advice}"
            )
        return values[np.unique(self.rows, return_index=True)[1]]

    def by_cell(self, columns: Mapping[str, Floats]) -> Floats:
        """The lines' numbers as (cells, columns). Those of repeated runs are averaged."""
        filled, n_lines = self.filled, len(self.rows)
        once = np.flatnonzero(self.first == np.arange(n_lines))
        cells = self.rows[once], self.places[once], once.astype(float)
        lines = LabeledPositions.of_cells(*cells, self.rows.max() + 1, [], packed=True).Y
        n_runs = np.maximum(np.bincount(self.first, filled, n_lines), 1)
        is_choice, means = np.isin(self.numbers[filled], (0, 1)).all(), []
        for name, values in columns.items():
            if is_choice and (clash := filled & (values != values[self.first])).any():
                at = int(clash.argmax())
                raise InputError(
                    f"Rows {self.first[at] + 1:,} and {at + 1:,} have the same {self.ids.name} and "
                    f"label, but differ in {name!r}. The first column in `long` must tell every "
                    "choice from the others. If these are repeated runs, average them first."
                )
            means.append(np.bincount(self.first, values * filled, n_lines) / n_runs)
        return np.column_stack(means)[np.nan_to_num(lines).astype(np.int64)]


@dataclass(frozen=True)
class Lines:
    """The table that votes or rankings came from. Unless it is `long`, each line is one of them."""

    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    taken: frozenset[str] = frozenset()  # The columns that have a use, or are excluded.
    long: LongLines | None = None


def as_flags(column: pl.Series) -> Floats | None:
    """1, 0 and NaN, if the column holds only such as true and false, or yes and no."""
    if is_text(column.dtype):
        distinct = column.cast(pl.String).drop_nulls().unique()
        words = cleaned(distinct).str.to_lowercase()
        if not words.is_in(list(_FLAGS)).all():
            return None
        flags = words.replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
        column = column.cast(pl.String).replace_strict(distinct, flags, default=None)
    elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        return None
    numbers = column.cast(pl.Float64).to_numpy()
    return numbers if ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all() else None


def from_long_table(
    frame: pl.DataFrame,
    columns: Sequence[str],
    roles: ColumnRoles,
    options: RankingOptions,
    notes: list[Note],
) -> tuple[pl.DataFrame, LabeledPositions, LongLines]:
    """Return the columns that describe a row, and the ranks or scores, with a row for each ranking.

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
    check_found_labels(named, len(distinct), "long", options.packed)
    notes += similar_spelling_notes(named, [label]) + similar_spelling_notes(distinct, [row])
    labels = natural_order(named)
    rows, places = places_among(ids, distinct.to_list()), places_among(named, labels)
    cells = rows * len(labels) + places

    are_scores = options.keeps_scores or bool(options.best and not is_rank(rank))
    others = frame.drop({*columns, *roles.set_aside})
    failures = {}
    if options.status:
        failures = failures_in_lines(frame.drop(columns), (ids, named), options, notes)
    elif are_scores:
        failures = failures_in_lines(
            others.drop(roles.categorical, strict=False), (ids, named), options, notes
        )
    notes += unused_status_notes(frame.drop({*columns, *failures}))
    failed = np.any([np.zeros(len(frame), bool), *failures.values()], axis=0)
    column, failed = split_failures(frame[rank], failed) if options.best else (frame[rank], failed)
    ranks = with_penalty(_numbers(column, failed, options, are_scores), failed, options.best, notes)

    features = [c for c in others if c.name not in failures] if options.features else []
    first = _first_filled(cells, ~np.isnan(ranks))
    lines = LongLines(ids, rows, places, first, ranks)
    once = first == np.arange(len(first))
    if (clash := ~np.isnan(ranks) & (ranks != ranks[first])).any():
        at = int(clash.argmax())
        if not are_scores:
            raise InputError(
                f"The {row} {ids[at]!r} gives {named[at]!r} two ranks: {ranks[first[at]]:g} in row "
                f"{first[at] + 1:,} and {ranks[at]:g} in row {at + 1:,}. Keep one of them."
                + ("" if is_rank(rank) else " If they are scores of repeated runs, give `best`.")
            )
        ranks = _means(ranks, first)
        text = (
            f"Repeated runs are averaged, such as the {(first == first[at]).sum():,} of "
            f"{named[at]!r} for the {row} {ids[at]!r}."
        )
        if varying := [c.name for c in features if (c != c[first]).any()]:
            text += f" They differ in {listed(varying)}, which cannot be a feature."
            features = [column for column in features if column.name not in varying]
        notes.append(Note(text, "repeated-runs-averaged", columns=columns))
    elif len(again := np.flatnonzero(~once)):
        at = int(again[0])
        notes.append(
            Note(
                f"Repeated lines count once ({counted(len(again), 'line')}), such as {named[at]!r} "
                f"for the {row} {ids[at]!r} in row {at + 1:,}.",
                "repeated-lines",
                columns=columns,
            )
        )
    matrix = LabeledPositions.of_cells(
        rows[once], places[once], ranks[once], len(distinct), labels, options.packed
    )

    kept = [row, *(column.name for column in features), *filter(None, (roles.weight, roles.group))]
    constant = [lines.by_row(frame[name], _OF_FEATURES) for name in dict.fromkeys(kept)]
    if filled := [c.name for c in constant if c.is_not_null()[rows].sum() > frame[c.name].count()]:
        notes.append(
            Note(
                f"Empty cells in {listed(filled)} are filled from other lines of their {row}.",
                "feature-filled-within-row",
                columns=filled,
            )
        )
    return pl.DataFrame(constant), matrix, lines


def _numbers(column: pl.Series, failed: Mask, options: RankingOptions, are_scores: bool) -> Floats:
    """The rank or score of each line, with NaN for none."""
    if options.best and is_text(column.dtype) and (flags := as_flags(column)) is not None:
        column = pl.Series(column.name, flags)
    try:
        numbers = (
            as_scores(column) if options.keeps_scores else as_ranks(column).cast(float).to_numpy()
        )
    except InputError:
        if not are_scores:
            raise
        numbers = as_scores(column)
    if not are_scores and np.isinf(numbers[~failed]).any():
        raise InputError(
            f"Column {column.name!r} holds an infinite rank. Leave it empty if it is unknown."
        )
    return np.where(numbers == 0, np.nan, numbers) if options.zero == "unlisted" else numbers


def _means(scores: Floats, keys: Integers) -> Floats:
    """Give each line the mean of the scores with its key.

    A mean keeps 12 digits, so that the order of the lines and rounding errors break no tie.
    """
    score = pl.col("score").fill_nan(None)
    mean = score.sort().mean().over("key").round_sig_figs(12)
    lines = pl.DataFrame({"score": scores, "key": keys})
    return lines.select(mean).to_series().to_numpy()


def _required_labels(column: pl.Series) -> pl.Series:
    cells = as_labels(column)
    if cells.has_nulls():
        raise InputError(
            f"Column {column.name!r} is empty in row {cells.is_null().arg_true()[0] + 1:,}. "
            "Each line of a long table names its row and its label."
        )
    return cells


def _first_filled(keys: Integers, filled: Mask) -> Integers:
    """For each line, the first filled one with the same key, or else the first with that key."""
    order = np.argsort(~filled, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return order[starts][np.searchsorted(distinct, keys)]
