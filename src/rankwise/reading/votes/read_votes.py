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
from rankwise.rankings.weights import names_a_count
from rankwise.reading.formats.frames import to_polars
from rankwise.reading.formats.pandas_frames import index_levels, with_categories
from rankwise.reading.layout.names import all_matches, find_column, matches
from rankwise.reading.opening import names_files, read_needed, read_table, rereadable
from rankwise.reading.rankings.find_form import UnclearRankingsError
from rankwise.reading.rankings.labels import LabeledPositions, similar_spelling_notes
from rankwise.reading.rankings.long import Lines
from rankwise.reading.rankings.options import FORMS, Names, RankingOptions
from rankwise.reading.rankings.positions import checked_positions
from rankwise.reading.rankings.read_rankings import Found, Rankings, find_rankings
from rankwise.reading.table import Table
from rankwise.reading.votes.beside import Beside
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

_ABOUT_PAIRS = ("pairs", "winner", "outcomes", "neutral")
_ABOUT_RANKINGS = (*FORMS, "unlisted", "zero", "joined", "id", "status", "exclude", "best")
_RESULT_WORDS = [{w} for w in ("winner", "result", "outcome", "tie", "ties", "draw", "draws")]

_NOUNS = "|model|player|team|item|option|system|generator"
_SIDES = "left right,a b,1 2,home away,home visitor,white black"
_RESULTS = "winner loser result outcome ftr res verdict preference choice homewin score"


@dataclass(frozen=True)
class VoteOptions:
    """Where the votes are."""

    pairs: Names | None
    winner: str | None
    outcomes: Any
    beside: Beside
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
        neutral = self.beside.neutral
        values = vars(self.rankings) | vars(self) | dict(self.file)
        values["adjust"] = tuple(self.beside.adjust)
        values["neutral"] = () if neutral is None or neutral is False else True
        return [name for name in names if values[name] not in (None, ())]

    def refuse(self, what: str, *names: str) -> None:
        for name in self.given(*names):
            raise InputError(f"`{name}` does not apply to {what}. Drop it.")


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
    options.refuse("rankings, which have no sides", "neutral")
    if options.rankings.unlisted == "last":
        options.refuse('`unlisted="last"`, as those labels have no numbers', "adjust")
    advice = "For votes between two labels, name the columns of both and of the result in `pairs`."
    try:
        table, request = _table_of_rankings(source, options)
        found = find_rankings(table, request)
    except UnclearRankingsError as error:
        raise InputError(f"{error} {advice}") from None
    is_verdict = sorted(map(str.casefold, found.matrix.labels)) == ["a", "b"]
    if is_verdict and not options.given(*FORMS) and table.frame.dtypes.count(pl.String()) > 2:
        raise InputError(f"A and B may be sides. {advice} If they are labels, give `ranking`.")
    return _of_rankings(found, options.beside)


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
    beside = options.beside
    named = [find_column(name, columns, option=key) for key, name in beside.named(columns)]
    if len(set(names)) < len(names):
        raise InputError(f"`pairs` names a column twice: {listed(names)}. Name each once.")
    options.refuse("votes in `pairs`", *_ABOUT_RANKINGS[: None if len(names) < 4 else -1])
    if len(names) != 3:
        options.refuse(f"{len(names)} columns in `pairs`", "winner", "outcomes")
    if len(names) == 2:
        options.refuse("a winner and a loser, which have no sides", "neutral")
        beside = replace(beside, neutral=False)
    frame, used = table.frame, {*names, *named}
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
    lines = Lines(frame, frozenset(used))
    weights, is_survey = beside.read_weights(lines, kept, notes)
    groups = beside.read_groups(lines, kept, notes)
    differences = beside.read_differences(lines, names[:2], kept)
    sided = beside.read_sided(lines, outcomes, notes)
    if not kept.all():  # A label that is only in such rows, as "TBD" may be, is left out too.
        held, places = np.unique([left[kept], right[kept]], return_inverse=True)
        labels, (left, right) = [labels[j] for j in held], places.reshape(2, -1)
        outcomes = outcomes[kept]
    if groups or beside.adjust or is_survey or not sided.all():
        contests = Contests.of_pairs(
            len(labels), left, right, outcomes / 2, weights, differences, groups
        )
    else:  # Nothing tells equal votes apart.
        contests = Contests.of_counts(len(labels), left, right, outcomes, weights)
        sided = sided[: len(contests.weights)]
    sides = sided if len(names) > 2 else None
    return LabeledVotes(contests, labels, tuple(notes), is_survey, sides, tuple(beside.adjust))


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
        if options.beside.weight is None and (names_a_count(name) or name.casefold() == "weight"):
            text = f"Each row counts as one vote. If {name!r} counts votes, give it as `weight`."
            notes.append(Note(text, "counts-unused", severity="warning", columns=[name]))
    has_result = any(words_of(name) - {"is"} in _RESULT_WORDS for name in unused)
    if len(names) == 2 and (has_result or _usual_columns([*names, "result"]) == (*names, "result")):
        text = "One column wins in every row. If another says who won, name it third in `pairs`."
        notes.append(Note(text, "first-column-wins", severity="warning", columns=names))
    return notes


def _table_of_pairs(source: Any, options: VoteOptions, names: Names) -> Table:
    """Read a file. The labels keep their spelling, and no unused column can stop the reading."""
    beside = options.beside
    text = list(names[: 2 if len(names) == 4 else 3])
    strict = [*(name for name in names if name not in text), *beside.numbers]
    text += [name for name in (*beside.text, *beside.usual) if not matches(name, strict)]
    read = partial(read_table, source, **options.file)
    return read_needed(read, text, strict, lambda name: not matches(name, strict))


def _table_of_rankings(source: Any, options: VoteOptions) -> tuple[Table, RankingOptions]:
    """The table, and the options that find its rankings."""
    beside = options.beside
    request = replace(options.rankings, features=False, packed=True)
    strict = [*request.strict, *beside.numbers]
    # In a wide table, a column with a usual name may be a label.
    usual = beside.usual if options.given("ranking", "choices", "long") else []
    text = [*request.text, *(name for name in (*beside.text, *usual) if not matches(name, strict))]
    table = read_needed(
        partial(read_table, source, **options.file),
        text,
        strict,
        lambda name: request.leaves_unused(name) and not matches(name, strict),
    )
    named = beside.named(table.frame.columns)
    return table, replace(request, weight=dict(named).get("weight"), beside=tuple(named))


def _frame_of_pairs(source: Any, options: VoteOptions) -> tuple[Table, list[str]]:
    """The frame as it is stored, and all its names. Only pandas' useful columns are converted."""
    if not hasattr(source, "isetitem"):  # Only a pandas frame has it.
        frame = to_polars(source, [])
        return Table(frame), frame.columns
    names = [str(name).strip() for name in source.columns]
    levels = [str(name).strip() for name in index_levels(source).values()]
    wanted = options.pairs or _usual_columns(levels + names) or ()
    beside = options.beside
    useful = all_matches([*wanted, *beside.text, *beside.numbers, *beside.usual], names)
    frame = to_polars(with_categories(source, [name in useful for name in names]), [])
    return Table(frame), list(dict.fromkeys([*names, *frame.columns]))


def _from_rankings(data: Rankings, options: VoteOptions) -> LabeledVotes:
    """`weight` and `group` may name a feature. By default they are those that were read."""
    options.refuse("`Rankings`", *_ABOUT_PAIRS, "adjust", *_ABOUT_RANKINGS, *options.file)
    columns = {one.name: one for one in (*data.X, data.ids, data.groups) if one is not None}
    scores = None if data.S is None else LabeledPositions(data.S.to_numpy(), data.labels)
    found = Found(
        data.X,
        LabeledPositions(as_rank_matrix(data.Y, "data"), data.labels, scores=scores),
        weights=None if isinstance(options.beside.weight, str) else data.weights,
        groups=data.groups,
        notes=data.notes,
        weight_name=data.weight_name,
        weights_are_counts=data.weights_are_counts,
        lines=Lines(pl.DataFrame(columns)),
    )
    return _of_rankings(found, options.beside)


def _from_matrix(data: Any, options: VoteOptions) -> LabeledVotes:
    unused = (name for name in _ABOUT_RANKINGS if name not in ("labels", "best", "zero"))
    options.refuse("a rank matrix", *_ABOUT_PAIRS, "adjust", *unused, *options.file)
    for option, _ in options.beside.named([]):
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
    return _of_rankings(Found(pl.DataFrame(), matrix, notes=tuple(notes)), options.beside)


def _of_rankings(found: Found, beside: Beside) -> LabeledVotes:
    matrix, lines = found.matrix, found.lines
    notes, kept = list(found.notes), np.ones(matrix.n_rows, bool)
    if found.weights is not None and isinstance(beside.weight, str | None):
        kind = beside.weight_kind or ("counts" if found.weights_are_counts else None)
        given = pl.Series(found.weight_name, found.weights)
        beside = replace(beside, weight=given, weight_kind=kind)
    if found.groups is not None and beside.group is None:
        beside = replace(beside, group=found.groups)
    weights, is_survey = beside.read_weights(lines, kept, notes)
    groups, covariates = beside.read_groups(lines, kept, notes), beside.read_covariates(lines)
    contests = Contests.of_positions(
        len(matrix.labels), matrix.Y, weights, matrix.places, matrix.starts, covariates, groups
    )
    means = _mean_scores(matrix.scores, weights) if matrix.scores else None
    adjusted = tuple(beside.adjust)
    return LabeledVotes(contests, matrix.labels, tuple(notes), is_survey, None, adjusted, means)


def _mean_scores(scores: LabeledPositions, weights: Floats) -> Floats:
    """Each label's mean over the rows in which it has a score. NaN if that is not finite."""
    rows, labels, values = scores.known()
    values = np.where(weights[rows] > 0, values, 0)
    sums, totals = (np.bincount(labels, weights[rows] * x, len(scores.labels)) for x in (values, 1))
    return np.asarray(sums / np.where((totals > 0) & np.isfinite(sums), totals, np.nan))
