"""A table with a row for each vote between two labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, natural_key
from rankwise.reading.rankings.labels import similar_spelling_notes
from rankwise.reading.rankings.options import Names
from rankwise.reading.votes.codes import Coded
from rankwise.reading.votes.outcomes import LEFT, RIGHT, SKIP, TIE, by_cells, by_columns

_NOUNS = "|model|player|team|item|option|system|generator"
_SIDES = "left right,a b,1 2,home away,home visitor,white black"
_RESULTS = "winner loser result outcome ftr res verdict preference choice homewin score"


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


def read_pairs(
    columns: Sequence[pl.Series], holds: str | None, given: Any, best: str | None, notes: list[Note]
) -> tuple[list[str], Integers, Integers, Integers]:
    """The labels, and each row's left label, right label and outcome, which may be SKIP."""
    sides, names = [Coded.of(column) for column in columns[:2]], [one.name for one in columns]
    if len(columns) == 3:
        outcomes, shown = by_cells(Coded.of(columns[2]), sides, holds, given, notes)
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
