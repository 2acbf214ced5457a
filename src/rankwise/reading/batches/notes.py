"""The reader speaks of one batch. Make its notes and errors speak of the whole table."""

import re
from collections.abc import Callable, Iterable

from rankwise.core.wording import QUOTED

_PLACE = re.compile(rf"{QUOTED}|(\b[Ll]ine |\bin row )(\d(?:[\d,]*\d)?)")
_BEFORE_EXAMPLES = re.compile(rf"(?:{QUOTED}|(?! \(|: |, such as|, as do| because| That is).)*")


def renumbered(message: str, *, row: Callable[[int], int], line: Callable[[int], int] = int) -> str:
    """With its row and line numbers turned into those of the whole."""

    def place(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        moved = row if "row" in match[1] else line
        return f"{match[1]}{moved(int(match[2].replace(',', ''))):,}"

    return _PLACE.sub(place, message)


def in_file(note: str, name: object) -> str:
    """With the name of its file, if it points at a row or a line."""
    has_place = any(match[1] for match in _PLACE.finditer(note))
    return f"{note} That is in {name}." if has_place else note


def distinct_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """The first of each set of notes that differ only in their places and examples."""
    first: dict[str, str] = {}
    for note in notes:
        first.setdefault(_BEFORE_EXAMPLES.findall(renumbered(note, row=bool, line=bool))[0], note)
    return tuple(first.values())
