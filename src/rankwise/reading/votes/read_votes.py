"""`read_votes`: a file, a frame, `Rankings` or a rank matrix, as sparse votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.matrix import as_rank_matrix, label_names
from rankwise.rankings.votes import Orders, Pairs, Votes
from rankwise.rankings.weights import classify_weights, names_a_count
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.formats.frames import to_polars
from rankwise.reading.formats.pandas_frames import index_levels, with_categories
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.opening import names_files, read_needed, read_table, rereadable
from rankwise.reading.rankings.find_form import UnclearRankingsError
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.options import FORMS, Names, RankingOptions, read_weights
from rankwise.reading.rankings.positions import checked_positions
from rankwise.reading.rankings.read_rankings import Found, Rankings, find_rankings, read_for
from rankwise.reading.table import Table
from rankwise.reading.votes.codes import Coded
from rankwise.reading.votes.outcomes import SKIP, words_of
from rankwise.reading.votes.pairs import read_pairs, usual_columns

_ABOUT_RANKINGS = (*FORMS, "unlisted", "zero", "joined", "id", "status", "exclude", "best")
_RESULT_WORDS = [{w} for w in ("winner", "result", "outcome", "tie", "ties", "draw", "draws")]


@dataclass(frozen=True)
class VoteOptions:
    """Where the votes are. `weight` and `group` name a column, or hold a value for each row."""

    pairs: Names | None
    winner: str | None
    outcomes: Any
    weight: Any
    weight_kind: str | None
    group: Any
    rankings: RankingOptions
    file: Mapping[str, Any]  # The options of `read_table` that were given.

    def __post_init__(self) -> None:
        if self.winner not in (None, "label", "side"):
            raise InputError(f'`winner` must be "label" or "side", not {self.winner!r}.')
        if self.pairs is not None and len(self.pairs) not in (2, 3, 4):
            raise InputError(
                '`pairs` names three columns, as in `pairs="left,right,winner"`, or two for the '
                "winner and the loser, or four for the two labels and a number for each."
            )

    def given(self, *names: str) -> list[str]:
        """Those of the named options that were given."""
        values = vars(self.rankings) | vars(self) | dict(self.file)
        return [name for name in names if values[name] not in (None, ())]

    def refuse(self, what: str, *names: str) -> None:
        for name in self.given(*names):
            raise InputError(f"`{name}` does not apply to {what}. Drop it.")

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
    is_survey: bool  # Whether each row is one observation, whatever its weight.
    has_sides: bool = False  # Whether left and right are the sides on which the labels were shown.


def read_votes(source: Any, options: VoteOptions) -> LabeledVotes:
    if isinstance(source, Rankings):
        return _from_rankings(source, options)
    if isinstance(source, np.ndarray | list | tuple) and not names_files(source):
        return _from_matrix(source, options)
    source = rereadable(source)
    may_be_pairs = options.pairs or not options.given(*FORMS, "unlisted", "zero", "joined", "id")
    if may_be_pairs and (read := _of_pairs(source, options)):
        return read
    for name in options.given("winner", "outcomes"):
        raise InputError(f"`{name}` is about votes between two labels. Name theirs in `pairs`.")
    request = replace(options.rankings, features=False, packed=True, **options.columns)  # type: ignore[arg-type]
    advice = "For votes between two labels, name the columns of both and of the result in `pairs`."
    try:
        table = read_for(request, partial(read_table, source, **options.file))
        found = find_rankings(table, request)
    except UnclearRankingsError as error:
        raise InputError(f"{error} {advice}") from None
    is_verdict = sorted(map(str.casefold, found.matrix.labels)) == ["a", "b"]
    if is_verdict and not options.given(*FORMS) and table.frame.dtypes.count(pl.String()) > 2:
        raise InputError(f"A and B may be sides. {advice} If they are labels, give `ranking`.")
    return _of_rankings(found.matrix, found, options)


def _of_pairs(source: Any, options: VoteOptions) -> LabeledVotes | None:
    """None if `pairs` is not given, and no columns have the usual names."""
    if isinstance(source, Table) or names_files(source):
        table = _table_of_pairs(source, options, options.pairs or ())
        columns = table.frame.columns
        if not options.pairs and (usual := usual_columns(columns)):
            table = _table_of_pairs(source, options, usual)
    else:
        options.refuse("frames", *options.file)
        table, columns = _frame_of_pairs(source, options)
    wanted = options.pairs or usual_columns(columns)
    if not wanted:
        return None
    names = [find_column(name, columns, option="pairs") for name in wanted]
    roles = {key: find_column(name, columns, option=key) for key, name in options.columns.items()}
    if len(set(names)) < len(names):
        raise InputError(f"`pairs` names a column twice: {listed(names)}. Name each once.")
    options.refuse("votes in `pairs`", *_ABOUT_RANKINGS[: None if len(names) < 4 else -1])
    if len(names) != 3:
        options.refuse(f"{len(names)} columns in `pairs`", "winner", "outcomes")
    frame, used = table.frame, {*names, *roles.values()}
    if frame.is_empty():
        raise InputError("The table has no rows. Give at least one vote.")
    notes = [note for note in table.notes if not note.columns or used & set(note.columns)]
    notes = [note for note in notes if note.code != "similar-categories"]
    if not options.pairs:
        text = f"Each row is read as a vote between two labels, from {listed(names)}."
        notes.append(Note(text, "read-as-pairs", columns=names))
    notes += _unused_notes(names, [name for name in columns if name not in used], options)

    reading = options.winner, options.outcomes, options.rankings.best
    labels, left, right, outcomes = read_pairs([frame[name] for name in names], *reading, notes)
    kept = outcomes != SKIP
    if not kept.any():
        raise InputError("No row has a result between two labels. Give at least one vote.")
    beside = vars(options) | {option: frame[name] for option, name in roles.items()}
    if "weight" in roles:  # A row that is left out needs none.
        numbers = as_numbers(beside["weight"]).set(pl.Series(~kept), 0)
        beside["weight"] = pl.Series(numbers.name, read_weights(numbers))
    weights, is_survey = classify_weights(
        beside["weight"], options.weight_kind, kept, notes, "weight"
    )
    groups = _groups(beside["group"], kept)
    if not kept.all():  # A label that is only in such rows, as "TBD" may be, is left out too.
        held, places = np.unique([left[kept], right[kept]], return_inverse=True)
        labels, (left, right) = [labels[j] for j in held], places.reshape(2, -1)
        outcomes = outcomes[kept]
    votes = Votes.of_pairs(Pairs(left, right, outcomes / 2, weights, groups), len(labels))
    return LabeledVotes(votes, labels, tuple(notes), is_survey, has_sides=len(names) > 2)


def _unused_notes(names: Sequence[str], unused: Sequence[str], options: VoteOptions) -> list[Note]:
    """Warn of a column of counts or of results that seems to have been forgotten."""
    notes = []
    for name in unused:
        if options.weight is None and (names_a_count(name) or name.casefold() == "weight"):
            text = f"Each row counts as one vote. If {name!r} counts votes, give it as `weight`."
            notes.append(Note(text, "counts-unused", severity="warning", columns=[name]))
    has_result = any(words_of(name) - {"is"} in _RESULT_WORDS for name in unused)
    if len(names) == 2 and (has_result or usual_columns([*names, "result"]) == (*names, "result")):
        text = "One column wins in every row. If another says who won, name it third in `pairs`."
        notes.append(Note(text, "first-column-wins", severity="warning", columns=names))
    return notes


def _table_of_pairs(source: Any, options: VoteOptions, names: Names) -> Table:
    """Read a file. The labels keep their spelling, and no unused column can stop the reading."""
    columns = options.columns
    text = [*names[: 2 if len(names) == 4 else 3], *filter(None, [columns.get("group")])]
    strict = [*(name for name in names if name not in text), *filter(None, [columns.get("weight")])]
    read = partial(read_table, source, **options.file)
    return read_needed(read, text, strict, lambda name: not matches(name, strict))


def _frame_of_pairs(source: Any, options: VoteOptions) -> tuple[Table, list[str]]:
    """The frame as it is stored, and all its names. Only pandas' useful columns are converted."""
    if not hasattr(source, "isetitem"):  # Only a pandas frame has it.
        frame = to_polars(source, [])
        return Table(frame), frame.columns
    names = [str(name).strip() for name in source.columns]
    levels = [str(name).strip() for name in index_levels(source).values()]
    wanted = [*(options.pairs or usual_columns(levels + names) or ()), *options.columns.values()]
    useful = {name for one in wanted for name in matches(one, names)}
    frame = to_polars(with_categories(source, [name in useful for name in names]), [])
    return Table(frame), list(dict.fromkeys([*names, *frame.columns]))


def _from_rankings(data: Rankings, options: VoteOptions) -> LabeledVotes:
    """`weight` and `group` may name a feature. By default they are those that were read."""
    options.refuse("`Rankings`", "pairs", "winner", "outcomes", *_ABOUT_RANKINGS, *options.file)
    beside = {one.name: one for one in (*data.X, data.ids, data.groups) if one is not None}
    named = {
        k: beside[find_column(name, [*beside], option=k)] for k, name in options.columns.items()
    }
    matrix = LabeledPositions(as_rank_matrix(data.Y, "data"), data.labels)
    return _of_rankings(matrix, data, replace(options, **named))  # type: ignore[arg-type]


def _from_matrix(data: Any, options: VoteOptions) -> LabeledVotes:
    unused = (name for name in _ABOUT_RANKINGS if name not in ("labels", "best", "zero"))
    options.refuse("a rank matrix", "pairs", "winner", "outcomes", *unused, *options.file)
    for option in options.columns:
        raise InputError(f"A rank matrix has no names. Give `{option}` a value for each row.")
    Y = as_rank_matrix(data, "data")
    if not len(Y):
        raise InputError("The rank matrix has no rows. Give at least one ranking.")
    labels = list(options.rankings.labels or label_names(data) or numbered_labels(Y.shape[1]))
    if not len(set(labels)) == len(labels) == Y.shape[1]:
        raise InputError(
            f"The rank matrix has {Y.shape[1]:,} columns. Give `labels` a different name for each."
        )
    notes: list[Note] = []
    matrix = checked_positions(LabeledPositions(Y, labels), labels, options.rankings, notes)
    return _of_rankings(matrix, Found(pl.DataFrame(), matrix, notes=tuple(notes)), options)


def _of_rankings(
    matrix: LabeledPositions, found: Found | Rankings, options: VoteOptions
) -> LabeledVotes:
    notes, kept = list(found.notes), np.ones(len(matrix.Y), bool)
    weights, kind = options.weight, options.weight_kind
    if found.weights is not None and isinstance(weights, str | None):
        weights = pl.Series(found.weight_name, found.weights)
        kind = kind or ("counts" if found.weights_are_counts else None)
    weights, is_survey = classify_weights(weights, kind, kept, notes, "weight")
    groups = _groups(found.groups if isinstance(options.group, str | None) else options.group, kept)
    votes = Votes.of_orders(Orders.of(matrix.Y, weights, groups, matrix.places), len(matrix.labels))
    return LabeledVotes(votes, matrix.labels, tuple(notes), is_survey)


def _groups(given: Any, kept: Mask) -> Integers | None:
    """The group of each `kept` row, numbered from 0 in the order of the groups' names."""
    if given is None:
        return None
    if not isinstance(given, pl.Series):
        values = np.asarray(given)
        if values.ndim != 1:
            raise InputError("`group` takes the name of a column, or a value for each row.")
        cells = values.tolist() if values.dtype == object else values
        given = pl.Series("group", cells, strict=False, nan_to_null=True)
    if len(given) != len(kept):
        sizes = f"{counted(len(given), 'value')}, for {counted(len(kept), 'row')}"
        raise InputError(f"`group` has {sizes}. Name one column, or give a value for each row.")
    groups = Coded.of(given)
    groups.check_filled("Give every row a `group`.", kept)
    numbers = {cell: j for j, cell in enumerate(sorted(set(groups.cells)))}
    return np.asarray(groups.looked_up(numbers)[kept])
