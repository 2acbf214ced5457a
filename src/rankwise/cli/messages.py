"""Print notes and errors on standard error, with the library's options written as flags."""

import re
import sys
from collections.abc import Iterable

from rankwise.core.wording import QUOTED

_OPTION = r"(?<![\w/`])`([a-z][a-z_]*)(?:=([^`]*))?`(?!\.?\w)"


def as_flags(message: str) -> str:
    """Rewrite the library's `min_coverage=0.2` as --min-coverage 0.2, except in quoted text."""

    def flag(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        name, value = match[1].replace("_", "-"), match[2]
        if value in (None, "True"):
            return f"--{name}"
        if value == "False":
            return f"--no-{name}"
        word = re.fullmatch(r"""['"]?([\w.-]{2,})['"]?""", value)
        return f"--{name} {'none' if value == 'None' else word[1] if word else value}"

    return re.sub(f"{_OPTION}|{QUOTED}", flag, message)


def print_message(kind: str, message: str) -> None:
    from rankwise.report.safety import printable

    print(f"{kind}: {printable(as_flags(message))}", file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    """Warnings also start with "Note:", because users' scripts look for that prefix."""
    for note in notes:
        print_message("Note", note)
