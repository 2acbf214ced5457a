"""`read_votes`: a file, a frame, `Rankings` or a rank matrix, as sparse votes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.matrix import as_rank_matrix, as_weights, label_names
from rankwise.rankings.votes import Orders, Pairs, Votes
from rankwise.reading.formats.content import Content, as_folder, load
from rankwise.reading.formats.frames import to_polars
from rankwise.reading.formats.pandas_frames import index_levels
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.rankings.find_form import UnclearRankingsError
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import FORMS, Names, RankingOptions
from rankwise.reading.rankings.read import Found, Rankings, find_rankings, read_for
from rankwise.reading.rankings.roles import read_weights
from rankwise.reading.read import read_table
from rankwise.reading.table import Table
from rankwise.reading.votes.codes import Coded, as_categories
from rankwise.reading.votes.pairs import (
    first_wins_notes,
    read_pairs,
    unused_count_notes,
    usual_columns,
)

_ABOUT_RANKINGS = (*FORMS, "unlisted", "best", "zero", "joined", "id")
# These notes are about values that a vote never uses.
_UNUSED_CODES = {"similar-categories"}


@dataclass(frozen=True)
class VoteOptions:
    """Where the votes are. `weight` and `group` name a column, or hold a value for each row."""

    pairs: Names | None
    winner: str | None
    weight: Any
    group: Any
    rankings: RankingOptions
    file: Mapping[str, Any]  # The options of `read_table` that were given.

    def __post_init__(self) -> None:
        if self.winner not in (None, "label", "side"):
            raise InputError(
                f'`winner` must be "label" or "side", not {self.winner!r}. To name the columns, '
                "give `pairs`."
            )
        if self.pairs is not None and len(self.pairs) not in (2, 3):
            raise InputError(
                '`pairs` names three columns, as in `pairs="left,right,winner"`, or two, as in '
                '`pairs="winner,loser"`.'
            )
        if self.pairs and self.about_rankings:
            raise InputError(f"`{self.about_rankings[0]}` does not apply to `pairs`. Give one.")

    @property
    def about_rankings(self) -> list[str]:
        """The options that were given, and that apply only to rankings."""
        return [name for name in _ABOUT_RANKINGS if getattr(self.rankings, name) is not None]

    @property
    def columns(self) -> dict[str, str]:
        """`weight` and `group`, where they name a column."""
        given = {"weight": self.weight, "group": self.group}
        return {option: name for option, name in given.items() if isinstance(name, str)}


@dataclass(frozen=True)
class LabeledVotes:
    votes: Votes
    labels: list[str]
    notes: tuple[Note, ...]
    has_sides: bool = False  # Whether left and right are the sides on which the labels were shown.


def read_votes(source: Any, options: VoteOptions) -> LabeledVotes:
    if isinstance(source, Rankings):
        return _of_rankings(_from_rankings(source, options), options)
    if isinstance(source, np.ndarray | list | tuple):
        return _of_rankings(_from_matrix(source, options), options)
    if isinstance(source, str | os.PathLike) and not as_folder(source):
        source = load(source)  # It may be read twice, and a pipe can be read only once.
    if not options.about_rankings and (read := _of_pairs(source, options)):
        return read
    if options.winner:
        raise InputError("`winner` is about votes between two labels. Name theirs in `pairs`.")
    request = replace(options.rankings, features=False, packed=True, **options.columns)  # type: ignore[arg-type]
    try:
        found = find_rankings(
            read_for(request, partial(read_table, source, **options.file)), request
        )
    except UnclearRankingsError as error:
        raise InputError(
            f"{error} For votes between two labels, name the columns of the left label, the right "
            "one and the winner in `pairs`."
        ) from None
    return _of_rankings(found, options)


def _of_pairs(source: Any, options: VoteOptions) -> LabeledVotes | None:
    """None if `pairs` is not given, and no columns have the usual names."""
    notes: list[Note] = []
    if isinstance(source, Content | Table | str | os.PathLike):
        table = _table_of_pairs(source, options, options.pairs or ())
        columns = table.frame.columns
        if not options.pairs and (usual := usual_columns(columns)):
            table = _table_of_pairs(source, options, usual)
    else:
        if options.file:
            raise InputError(f"`{next(iter(options.file))}` is about files, not frames. Drop it.")
        table, columns = _frame_of_pairs(source, options)
    wanted = options.pairs or usual_columns(columns)
    if not wanted:
        return None
    names = [find_column(name, columns, option="pairs") for name in wanted]
    roles = {key: find_column(name, columns, option=key) for key, name in options.columns.items()}
    if len(set(names)) < len(names):
        raise InputError(f"`pairs` names a column twice: {listed(names)}. Name each once.")
    frame, used = table.frame, {*names, *roles.values()}
    if frame.is_empty():
        raise InputError("The table has no rows. Give at least one vote.")
    notes += [
        note
        for note in table.notes
        if note.code not in _UNUSED_CODES and (not note.columns or used & set(note.columns))
    ]
    if not options.pairs:
        text = f"Each row is read as a vote between two labels, from {listed(names)}."
        notes.append(Note(text, "read-as-pairs", columns=names))
    if options.weight is None:
        notes += unused_count_notes([name for name in columns if name not in used])
    if len(names) == 2 and options.winner:
        raise InputError("`winner` is about the third column of `pairs`. Drop it.")
    if len(names) == 2:
        notes += first_wins_notes(names, [name for name in columns if name not in used])

    labels, *votes = read_pairs([frame[name] for name in names], options.winner, notes)
    weights = read_weights(frame[roles["weight"]]) if "weight" in roles else options.weight
    groups = frame[roles["group"]] if "group" in roles else options.group
    weights, groups = _weights(weights, frame.height, notes), _groups(groups, frame.height)
    pairs = Pairs(*votes, weights, groups)  # type: ignore[call-arg, arg-type]
    return LabeledVotes(Votes.of_pairs(pairs, len(labels)), labels, tuple(notes), len(names) == 3)


def _table_of_pairs(source: Any, options: VoteOptions, names: Names) -> Table:
    """Read a file. The labels keep their spelling, and no unused column can stop the reading."""
    columns = options.columns
    text = [*names, *filter(None, [columns.get("group")])]
    strict = [*filter(None, [columns.get("weight")])]
    while True:
        try:
            return read_table(source, text=text, strict=strict, **options.file)
        except AmbiguousColumnsError as error:
            unused = [c for c in error.columns if c not in text and not matches(c, strict)]
            if not unused:
                raise
            text += unused


def _frame_of_pairs(source: Any, options: VoteOptions) -> tuple[Table, list[str]]:
    """The frame as it is stored, and all its names. Only pandas' useful columns are converted."""
    if not hasattr(source, "isetitem"):  # Only a pandas frame has it.
        frame = to_polars(source, [])
        return Table(frame), frame.columns
    names = [str(name).strip() for name in source.columns]
    levels = [str(name).strip() for name in index_levels(source).values()]
    wanted = [*(options.pairs or usual_columns(levels + names) or ()), *options.columns.values()]
    useful = {name for one in wanted for name in matches(one, names)}
    chosen = source.loc[:, [name in useful for name in names]].copy(deep=False)
    for place in range(chosen.shape[1]):
        chosen.isetitem(place, as_categories(chosen.iloc[:, place]))
    frame = to_polars(chosen, [])
    return Table(frame), list(dict.fromkeys([*names, *frame.columns]))


def _from_rankings(data: Rankings, options: VoteOptions) -> Found:
    """`weight` and `group` may name a feature. By default they are those that were read."""
    _refuse_reading_options(options, "`Rankings`")
    beside = {one.name: one for one in (*data.X, data.ids, data.groups) if one is not None}
    named = {
        option: beside[find_column(name, list(beside), option=option)]
        for option, name in options.columns.items()
    }
    weights = read_weights(named["weight"]) if "weight" in named else data.weights
    matrix = LabeledPositions(as_rank_matrix(data.Y, "data"), data.labels)
    return Found(data.X, matrix, weights, None, named.get("group", data.groups), data.notes)


def _from_matrix(data: Any, options: VoteOptions) -> Found:
    _refuse_reading_options(options, "a rank matrix", allowed=["labels"])
    for option in options.columns:
        raise InputError(
            f"A rank matrix has no named columns. Give `{option}` a value for each row."
        )
    Y = as_rank_matrix(data, "data")
    if not len(Y):
        raise InputError("The rank matrix has no rows. Give at least one ranking.")
    labels = list(options.rankings.labels or label_names(data) or map(str, range(Y.shape[1])))
    if not len(set(labels)) == len(labels) == Y.shape[1]:
        raise InputError(
            f"The rank matrix has {Y.shape[1]:,} columns. Give `labels` a different name for each."
        )
    return Found(pl.DataFrame(), LabeledPositions(Y, labels))


def _refuse_reading_options(options: VoteOptions, what: str, allowed: Sequence[str] = ()) -> None:
    given = [name for name in ("pairs", "winner") if getattr(options, name)]
    for name in (*given, *options.about_rankings, *options.file):
        if name not in allowed:
            raise InputError(
                f"`{name}` is about a file or a frame, but this is read as {what}. Give a frame, "
                "or drop the option."
            )


def _of_rankings(found: Found, options: VoteOptions) -> LabeledVotes:
    matrix, notes = found.matrix, list(found.notes)
    weights, groups = (
        read if given is None or isinstance(given, str) else given
        for given, read in ((options.weight, found.weights), (options.group, found.groups))
    )
    n = len(matrix.Y)
    orders = Orders.of(matrix.Y, _weights(weights, n, notes), _groups(groups, n), matrix.places)
    return LabeledVotes(Votes.of_orders(orders, len(matrix.labels)), matrix.labels, tuple(notes))


def _weights(given: Any, n_rows: int, notes: list[Note]) -> Floats:
    try:
        weights = as_weights(given, n_rows)
    except InputError as error:
        raise InputError(str(error).replace("`sample_weight`", "`weight`")) from None
    if given is not None and (weights != np.rint(weights)).any():
        text = (
            "Some weights are not whole numbers. The intervals take each weight as a number of "
            f"votes, {weights.sum():,.6g} in all, so other units make them too narrow or too wide."
        )
        notes.append(Note(text, "weights-not-counts", severity="warning"))
    return weights


def _groups(given: Any, n_rows: int) -> Integers | None:
    """Each row's group, numbered from 0 in the order of the groups' names."""
    if given is None:
        return None
    if not isinstance(given, pl.Series):
        values = np.asarray(given)
        if values.ndim != 1:
            raise InputError("`group` takes the name of a column, or a value for each row.")
        cells = values.tolist() if values.dtype == object else values
        given = pl.Series("group", cells, strict=False, nan_to_null=True)
    if len(given) != n_rows:
        raise InputError(
            f"`group` has {counted(len(given), 'value')}, for {counted(n_rows, 'row')}. Give the "
            "name of one column, or a value for each row."
        )
    groups = Coded.of(given, "Give every row a `group`.")
    return groups.looked_up({cell: j for j, cell in enumerate(sorted(set(groups.cells)))})
