"""A table with a row for each vote between two labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.sorting import natural_key
from rankwise.core.wording import counted
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.rankings.labels import similar_spelling_notes
from rankwise.reading.rankings.options import Names
from rankwise.reading.votes.codes import Coded
from rankwise.reading.votes.outcomes import (
    LEFT,
    RIGHT,
    SKIP,
    TIE,
    names_the_loser,
    read_outcomes,
    side_named,
    words_of,
)

_NOUNS = "|model|player|team|item|option|system|generator"
_SIDES = ("left right", "a b", "1 2", "home away", "home visitor", "white black")
_RESULTS = ("winner", "loser", "result", "outcome", "ftr", "verdict", "preference", "score")
_LOW_IS_GOOD = {"rank", "position", "place", "time", "seconds", "error", "errors", "loss", "cost"}


def usual_columns(columns: Sequence[str]) -> Names | None:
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
    for sides in _SIDES:
        for pair in named(sides, _NOUNS):
            # Columns called A and B may well hold the positions of two labels, beside a score.
            usual = _RESULTS[: 2 if len(pair[0]) == 1 else None]
            results = [(by_key[key],) for key in usual if key in by_key]
            if results and "home" in sides:  # The left side is the one that stands there.
                pair = tuple(sorted(pair, key=columns.index))
            results += named(sides, "score|goals|points|teamscore|winnermodel")
            found += [(*pair, *result) for result in results[:1]]
    return found[0] if len(found) == 1 else None


def read_pairs(
    columns: Sequence[pl.Series], holds: str | None, given: Any, best: str | None, notes: list[Note]
) -> tuple[list[str], Integers, Integers, Integers]:
    """The labels, and each row's left label, right label and outcome, which is SKIP if no vote.

    The `columns` are the two labels, and then the result, a number for each, or nothing.
    """
    sides, names = [Coded.of(column) for column in columns[:2]], [one.name for one in columns]
    shown: dict[int, str] = {}
    if len(columns) == 3:
        outcomes, shown = read_outcomes(Coded.of(columns[2]), sides, holds, given, notes)
        source = f"{names[2]!r}{'' if shown else ', which holds labels'}"
    elif len(columns) == 4:
        outcomes = _by_numbers(columns, best)
        source = f"the {'lower' if best == 'low' else 'higher'} of {names[2]!r} and {names[3]!r}"
    else:
        is_reversed = names_the_loser(names[0]) or "winner" in words_of(names[1])
        outcomes, source = np.full(len(columns[0]), RIGHT if is_reversed else LEFT), "the columns"
    labels = sorted({*sides[0].cells, *sides[1].cells} - {""}, key=natural_key)
    left, right = (side.looked_up({x: j for j, x in enumerate(labels)}) for side in sides)
    is_same = (left == right) & (left >= 0)
    is_open = ((outcomes == SKIP) | (left == right)) & ~is_same
    for rows, reason in ((is_open, "without a result"), (is_same, "with a label against itself")):
        if n := int(rows.sum()):
            text = (
                f"Left out: {counted(n, 'row')} {reason}. The first is row {rows.argmax() + 1:,}."
            )
            if rows is is_open and len(columns) == 3 and TIE not in outcomes:
                text += " If such rows are ties, say so in `outcomes`."
            notes.append(Note(text, "votes-left-out"))
            outcomes[rows] = SKIP
    for side in sides:
        side.check_filled("Each vote names two labels.", outcomes != SKIP)
    counts = np.bincount(outcomes, minlength=4)
    results = {LEFT: f"{names[0]!r} wins", TIE: "tie", RIGHT: f"{names[1]!r} wins"}
    parts = (
        f"{shown[k] + ' = ' if shown else ''}{result} ({counts[k]:,})"
        for k, result in results.items()
        if counts[k]
    )
    text = f"The outcomes are read from {source}: {', '.join(parts)}."
    notes.append(Note(text, "outcomes-read", columns=names))
    notes += similar_spelling_notes(pl.Series(labels, dtype=pl.String), names[:2])
    return labels, left, right, outcomes


def _by_numbers(columns: Sequence[pl.Series], best: str | None) -> Integers:
    names, words = [column.name for column in columns], words_of(columns[2].name)
    if (side_named(names[2], names[:2]), side_named(names[3], names[:2])) == (RIGHT, LEFT):
        raise InputError(f"{names[3]!r} seems to belong to {names[0]!r}. Name it third in `pairs`.")
    if best is None and words & _LOW_IS_GOOD and not words & {"goals", "score"}:
        raise InputError(f'Say which {names[2]!r} wins, with `best="low"` or `best="high"`.')
    left, right = (as_numbers(column).cast(pl.Float64).to_numpy() for column in columns[2:])
    if (half := np.isnan(left) != np.isnan(right)).any():
        raise InputError(
            f"Row {half.argmax() + 1:,} has a number in only one of {names[2]!r} and {names[3]!r}. "
            "Give both, or neither to leave the row out."
        )
    signs = (left > right).astype(np.int64) - (left < right)
    return np.where(np.isnan(left), SKIP, TIE + (-signs if best == "low" else signs))
