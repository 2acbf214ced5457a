"""Read who won each vote, from a column that names a label, a side or a tie.

A label may itself be called "a", "left" or "tie". So the whole column decides how its cells are
read, and a cell that could still mean two things is an error.
"""

import re
from collections import Counter

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.votes.codes import Coded

# Twice the left label's share of the win.
_UNKNOWN, _RIGHT, _TIE, _LEFT = -1, 0, 1, 2

_SIDES = (
    ("left", "right"),
    ("a", "b"),
    ("l", "r"),
    ("x", "y"),
    ("1", "2"),
    ("first", "second"),
    ("home", "away"),
)
_NOUN = r"(?:model|response|answer|output|assistant|system|option|item|player|team|side)"
_SIDE = re.compile(rf"(?:winner )?(?:{_NOUN} ?)?(\w+)(?: wins?| won|(?: is)? better| ?vote)?")
_TIE_WORDS = re.compile(
    r"(?:(?:winner )?tie[ds]?|draw[ns]?|equal|even|(?:about the )?same|neither|none|=+"
    r"|no (?:winner|preference|difference)|indifferent"
    r"|(?:tie )?(?:both|equally)(?: are)?(?: ?(?:bad|good))?)(?: ?vote)?"
)


def read_outcomes(
    winner: Coded,
    sides: tuple[Coded, Coded],
    places: tuple[Integers, Integers],
    index: dict[str, int],
    reading: str | None,
    notes: list[Note],
) -> Floats:
    """1 where the left label won, 0 where the right one did, and 0.5 for a tie.

    `places` holds the two labels of each vote, by their `index`. `reading` is the option `winner`.
    """
    meanings = {cell: _meaning(cell, sides[0].name, sides[1].name) for cell in winner.cells}
    by_word = winner.looked_up(meanings)
    no_words = [cell for cell in winner.cells if reading == "label" or meanings[cell] == _UNKNOWN]
    index = _in_other_case(no_words, index) | index
    if reading == "side" or (reading is None and index.keys().isdisjoint(winner.cells)):
        _check_known(by_word, winner, sides, reading)
        return by_word / 2

    named = winner.looked_up(index)
    by_name = np.where(named == places[0], _LEFT, np.where(named == places[1], _RIGHT, _UNKNOWN))
    is_name = by_name != _UNKNOWN
    outcomes = np.where(is_name, by_name, by_word)
    is_side = ~is_name & (by_word != _TIE)
    if reading == "label":
        _check_known(np.where(is_side, _UNKNOWN, outcomes), winner, sides, reading)
        return outcomes / 2

    _check_known(outcomes, winner, sides, reading)
    differs = is_name & (by_word != _UNKNOWN) & (by_word != by_name)
    if is_side.any() and (by_word != _UNKNOWN).all():
        if differs.any():
            text = (
                f"{winner.name!r} is read as sides and ties, though "
                f"{winner.at(int(differs.argmax()))!r} is also the name of a label."
            )
            notes.append(Note(text, "winner-read-as-side", columns=[winner.name]))
        return by_word / 2
    # A word that is a label is in doubt if this column also uses it, or any side, as a word.
    as_word = ~is_name & (named >= 0)
    _check_clear(as_word & is_side, winner, sides)
    _check_clear(differs & (is_side.any() | np.isin(named, named[as_word])), winner, sides)
    if differs.any() and ((by_word != _UNKNOWN).all() or (by_word[differs] == _TIE).any()):
        text = (
            f"{winner.at(int(differs.argmax()))!r} in {winner.name!r} is read as the name of a "
            'label. If the column holds sides and ties, give `winner="side"`.'
        )
        notes.append(Note(text, "winner-read-as-label", severity="warning", columns=[winner.name]))
    return outcomes / 2


def _in_other_case(cells: list[str], index: dict[str, int]) -> dict[str, int]:
    """The number of the label that each cell spells in any letter case, if there is just one."""
    counts = Counter(label.casefold() for label in index)
    folded = {label.casefold(): j for label, j in index.items()}
    return {cell: folded[cell.casefold()] for cell in cells if counts[cell.casefold()] == 1}


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|=+", text.casefold()))


def _side_word(text: str) -> str:
    """'a' for 'Model_A wins'. It is '' unless one word is left without such nouns and verbs."""
    match = _SIDE.fullmatch(_words(text))
    return re.sub("vote$", "", match[1]) if match else ""


def _meaning(cell: str, left: str, right: str) -> int:
    """What a cell means if it is no label. The names of the two columns are sides too."""
    if re.match(r"[-\u2212.]\d", cell):  # -1 is not the side 1.
        return _UNKNOWN
    if _words(left) != _words(right) and _words(cell) in (_words(left), _words(right)):
        return _LEFT if _words(cell) == _words(left) else _RIGHT
    if _TIE_WORDS.fullmatch(_words(cell)):
        return _TIE
    word = _side_word(cell)
    for first, second in _SIDES:
        if word in (first, second):
            # With the columns given as ("model_b", "model_a"), "a" still means model_a.
            is_swapped = _names_side(left, second) and _names_side(right, first)
            return _LEFT if (word == first) != is_swapped else _RIGHT
    return _UNKNOWN


def _names_side(column: str, word: str) -> bool:
    return word in (*_words(column).split(), _side_word(column))


def _vote(row: int, winner: Coded, sides: tuple[Coded, Coded]) -> str:
    return (
        f"Column {winner.name!r} has {winner.at(row)!r:.60} in row {row + 1:,}, a vote between "
        f"{sides[0].at(row)!r:.60} and {sides[1].at(row)!r:.60}."
    )


def _check_known(
    outcomes: Integers, winner: Coded, sides: tuple[Coded, Coded], reading: str | None
) -> None:
    if (unknown := outcomes == _UNKNOWN).any():
        ways = {"label": "one of those two labels", "side": "a side such as 'left' or 'right'"}
        allowed = ways[reading] if reading else ", ".join(ways.values())
        raise InputError(
            f"{_vote(int(unknown.argmax()), winner, sides)} A winner is {allowed}, or a word for "
            "a tie such as 'tie'. Correct the cell, or leave the row out."
        )


def _check_clear(doubtful: Mask, winner: Coded, sides: tuple[Coded, Coded]) -> None:
    if doubtful.any():
        raise InputError(
            f"{_vote(int(doubtful.argmax()), winner, sides)} That is both the name of a label and "
            "a word for a side or a tie. Correct the cell, rename the label, or say what the "
            'column holds with `winner="label"` or `winner="side"`.'
        )
