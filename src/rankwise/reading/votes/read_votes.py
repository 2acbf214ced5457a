"""`read_votes`: a file, a frame, `Rankings` or a rank matrix, as sparse votes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, natural_key
from rankwise.rankings.contests import Contests
from rankwise.rankings.matrix import as_rank_matrix, label_names
from rankwise.rankings.weights import classify_weights, names_a_count
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.formats.frames import to_polars
from rankwise.reading.formats.pandas_frames import index_levels, with_categories
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.opening import names_files, read_needed, read_table, rereadable
from rankwise.reading.rankings.find_form import UnclearRankingsError
from rankwise.reading.rankings.labels import LabeledPositions, similar_spelling_notes
from rankwise.reading.rankings.options import FORMS, Names, RankingOptions, read_weights
from rankwise.reading.rankings.positions import checked_positions
from rankwise.reading.rankings.read_rankings import Found, Rankings, find_rankings, read_for
from rankwise.reading.table import Table
from rankwise.reading.votes.outcomes import (
    LEFT,
    RIGHT,
    SKIP,
    TIE,
    Coded,
    by_cells,
    by_columns,
    words_of,
)

_ABOUT_RANKINGS = (*FORMS, "unlisted", "zero", "joined", "id", "status", "exclude", "best")
_RESULT_WORDS = [{w} for w in ("winner", "result", "outcome", "tie", "ties", "draw", "draws")]

_NOUNS = "|model|player|team|item|option|system|generator"
_SIDES = "left right,a b,1 2,home away,home visitor,white black"
_RESULTS = "winner loser result outcome ftr res verdict preference choice homewin score"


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
    contests: Contests  # With a covariate for each of the `adjusted`.
    labels: list[str]
    notes: tuple[Note, ...]
    is_survey: bool  # Whether each row is one observation, whatever its weight.
    # For pairs that were shown on a left and a right side: the contests that were not neutral.
    sided: Mask | None = None
    adjusted: tuple[str, ...] = ()
    mean_scores: Floats | None = None  # Of each label, if the table holds scores.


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
        if not options.pairs and (usual := _usual_columns(columns)):
            table = _table_of_pairs(source, options, usual)
    else:
        options.refuse("frames", *options.file)
        table, columns = _frame_of_pairs(source, options)
    wanted = options.pairs or _usual_columns(columns)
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

    labels, left, right, outcomes = _read_pairs([frame[name] for name in names], options, notes)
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
    contests = Contests.of_pairs(len(labels), left, right, outcomes / 2, weights, None, groups)
    sided = np.ones(len(left), bool) if len(names) > 2 else None
    return LabeledVotes(contests, labels, tuple(notes), is_survey, sided)


def _usual_columns(columns: Sequence[str]) -> Names | None:
    """The columns of the votes, if exactly one set of them has the usual names."""
    by_key = {re.sub(r"[\W_]", "", name.casefold()): name for name in columns}

    def named(sides: str, words: str) -> list[Names]:
        """Such as ('team_a', 'team_b') or ('HomeTeam', 'AwayTeam')."""
        forms = (form for word in words.split("|") for form in (word + "{}", "{}" + word))
        found = (tuple(by_key.get(f.format(s), "") for s in sides.split()) for f in forms)
        return [names for names in dict.fromkeys(found) if all(names)]

    if {"winner", "loser"} <= by_key.keys():
        return by_key["winner"], by_key["loser"]
    found = []
    for sides in _SIDES.split(","):
        for pair in named(sides, _NOUNS) or named(sides, "name") or named(sides, "id"):
            # These columns may as well be the labels of rankings, beside a score.
            is_unclear = len(pair[0]) == 1 or named("a b c", _NOUNS) or named("1 2 3", _NOUNS)
            usual = _RESULTS.split()[: 2 if is_unclear else None]
            results: list[Names] = [(by_key[key],) for key in usual if key in by_key]
            if results and "home" in sides:  # The left side is the one that stands there.
                pair = tuple(sorted(pair, key=columns.index))
            results += named(sides, "score|goals|points|teamscore|winnermodel")
            found += [(*pair, *result) for result in results[:1]]
    decided = named("winner loser", f"name{_NOUNS}|id") + named("chosen rejected", "model")
    found = found or decided[:1]
    return found[0] if len(found) == 1 else None


def _read_pairs(
    columns: Sequence[pl.Series], options: VoteOptions, notes: list[Note]
) -> tuple[list[str], Integers, Integers, Integers]:
    """The labels, and each row's left label, right label and outcome, which may be SKIP."""
    sides, names = [Coded.of(column) for column in columns[:2]], [one.name for one in columns]
    best = options.rankings.best
    if len(columns) == 3:
        outcomes, shown = by_cells(
            Coded.of(columns[2]), sides, options.winner, options.outcomes, notes
        )
    else:
        outcomes, shown = by_columns(columns, best), {}
    labels = sorted({*sides[0].cells, *sides[1].cells} - {""}, key=natural_key)
    left, right = (side.looked_up({x: j for j, x in enumerate(labels)}) for side in sides)
    is_same = left == right
    is_open = (outcomes == SKIP) & ~is_same
    if is_same.any():  # Two empty cells are no label against itself.
        is_same, is_open = is_same & (left >= 0), is_open | is_same & (left < 0)
    for rows, reason in ((is_open, "without a result"), (is_same, "with a label against itself")):
        if n := int(np.count_nonzero(rows)):
            text = f"Left out: {counted(n, 'row')} {reason}, first in row {rows.argmax() + 1:,}."
            if rows is is_open and len(columns) == 3 and TIE not in outcomes:
                text += " If such rows are ties, say so in `outcomes`."
            notes.append(Note(text, "votes-left-out"))
            outcomes[rows] = SKIP
    for side in sides:
        side.check_filled("Each vote names two labels.", outcomes != SKIP)
    results = {LEFT: f"{names[0]!r} wins", TIE: "tie", RIGHT: f"{names[1]!r} wins"}
    results |= {k: f"{cells} = {results[k]}" for k, cells in shown.items()}
    counts = {text: np.count_nonzero(outcomes == k) for k, text in results.items()}
    parts = ", ".join(f"{text} ({n:,})" for text, n in counts.items() if n)
    rule = f", of which the {best or 'high'}er wins" if len(names) == 4 else ""
    text = f"The outcomes are read from {listed(names[2:] or names)}{rule}: {parts}."
    notes.append(Note(text, "outcomes-read", columns=names))
    notes += similar_spelling_notes(pl.Series(labels, dtype=pl.String), names[:2])
    return labels, left, right, outcomes


def _unused_notes(names: Sequence[str], unused: Sequence[str], options: VoteOptions) -> list[Note]:
    """Warn of a column of counts or of results that seems to have been forgotten."""
    notes = []
    for name in unused:
        if options.weight is None and (names_a_count(name) or name.casefold() == "weight"):
            text = f"Each row counts as one vote. If {name!r} counts votes, give it as `weight`."
            notes.append(Note(text, "counts-unused", severity="warning", columns=[name]))
    has_result = any(words_of(name) - {"is"} in _RESULT_WORDS for name in unused)
    if len(names) == 2 and (has_result or _usual_columns([*names, "result"]) == (*names, "result")):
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
    wanted = [*(options.pairs or _usual_columns(levels + names) or ()), *options.columns.values()]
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
    contests = Contests.of_positions(
        len(matrix.labels), matrix.Y, weights, matrix.places, None, groups
    )
    return LabeledVotes(contests, matrix.labels, tuple(notes), is_survey)


def _groups(given: Any, kept: Mask) -> tuple[Integers, ...]:
    """The group of each `kept` row, numbered from 0 in the order of the groups' names."""
    if given is None:
        return ()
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
    return (np.asarray(groups.looked_up(numbers)[kept]),)
