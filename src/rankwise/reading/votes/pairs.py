"""A table with a row for each vote between two labels."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.sorting import natural_key
from rankwise.reading.rankings.labels import similar_spelling_notes
from rankwise.reading.rankings.options import Names
from rankwise.reading.votes.codes import Coded
from rankwise.reading.votes.winners import read_outcomes

_NOUNS = ("model", "player", "team", "item", "option", "system")
_USUAL_SIDES = (
    ("left", "right"),
    ("a", "b"),
    ("home", "away"),
    ("hometeam", "awayteam"),
    *((f"{noun}{one}", f"{noun}{other}") for noun in _NOUNS for one, other in ("ab", "12")),
)
_COUNTS = ("count", "counts", "n", "votes", "nvotes", "weight", "times", "frequency", "freq")
_OUTCOMES = ("winner", "result", "outcome", "tie", "ties", "istie", "draw", "draws", "isdraw")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def usual_columns(columns: Sequence[str]) -> Names | None:
    """The columns of the votes, if exactly one set of them has the usual names."""
    by_key = {_key(name): name for name in columns}
    options = [("winner", "loser")]
    if "loser" not in by_key:
        options = [(*sides, "winner") for sides in _USUAL_SIDES]  # type: ignore[misc]
    found = [keys for keys in options if set(keys) <= set(by_key)]
    return tuple(by_key[key] for key in found[0]) if len(found) == 1 else None


def unused_count_notes(unused: Sequence[str]) -> list[Note]:
    return [
        Note(
            f"Each row counts as one vote. If {name!r} counts votes, give it as `weight`.",
            "counts-unused",
            severity="warning",
            columns=[name],
        )
        for name in unused
        if _key(name) in _COUNTS
    ]


def first_wins_notes(names: Sequence[str], unused: Sequence[str]) -> list[Note]:
    """Warn if the names of the columns suggest that the first of two is not always the winner."""
    first, second = keys = tuple(map(_key, names))
    outcomes = [name for name in unused if _key(name) in _OUTCOMES]
    if "loser" in first or "winner" in second:
        advice = "If it holds the losers, name the two columns in the other order in `pairs`."
    elif outcomes:
        advice = (
            f"{outcomes[0]!r} is not used. If some rows ended otherwise, name a third column in "
            "`pairs` that holds each winner, or 'tie'."
        )
    elif keys in _USUAL_SIDES:
        advice = "If another column says who won, name it third in `pairs`."
    else:
        return []
    text = f"Every row is read as a win for the label in {names[0]!r}. {advice}"
    return [Note(text, "first-column-wins", severity="warning", columns=names)]


def read_pairs(
    columns: Sequence[pl.Series], reading: str | None, notes: list[Note]
) -> tuple[list[str], Integers, Integers, Floats]:
    """The labels, the left and right label of each vote, and the left one's share of the win.

    The `columns` are the left label, the right one and the winner, or the winner and the loser.
    """
    left, right = (Coded.of(column, "Each vote names two labels.") for column in columns[:2])
    labels = sorted({*left.cells, *right.cells}, key=natural_key)
    index = {label: j for j, label in enumerate(labels)}
    places = left.looked_up(index), right.looked_up(index)
    if (same := places[0] == places[1]).any():
        row = int(same.argmax())
        raise InputError(
            f"Row {row + 1:,} sets {left.at(row)!r:.60} against itself, in {left.name!r} and "
            f"{right.name!r}. A vote compares two labels: correct the row, or leave it out."
        )
    notes += similar_spelling_notes(pl.Series(labels), [left.name, right.name])
    if len(columns) == 2:
        return labels, *places, np.ones(len(same))
    winner = Coded.of(columns[2], "Write 'tie' for a tie, or leave the row out.")
    return labels, *places, read_outcomes(winner, (left, right), places, index, reading, notes)
