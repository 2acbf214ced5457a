"""Parse the text of a flag into a number, a list of names or bins."""

import csv
from decimal import Decimal
from typing import Any

from rankwise.core.errors import InputError


def number(name: str, text: str | None) -> Any:
    """Parse '70' as an int, '0.05' and '5%' as the same float, and 'none' as None."""
    if text is None or text.lower() == "none":
        return None
    text = text.strip()
    try:
        if text.endswith("%"):
            return float(Decimal(text[:-1]) / 100)
        return int(text) if text.lstrip("+-").replace("_", "").isdecimal() else float(text)
    except (ValueError, ArithmeticError):
        raise InputError(f"`{name}` takes a number, not {text!r}.") from None


def names(given: list[str] | None) -> list[str]:
    """Split each use of a repeated flag at its commas. Double quotes protect a comma."""
    rows = csv.reader((text.replace("\n", " ") for text in given or []), skipinitialspace=True)
    return [name for row in rows for name in row if name]


def bins(given: list[str] | None) -> Any:
    """Parse a count for every column ('5'), or a count ('Size=4') or edges ('Age=3,25') for one."""
    if not given:
        return None
    if len(given) == 1 and "=" not in given[0]:
        return number("bins", given[0])
    by_column = {}
    for text in given:
        column, _, value = text.rpartition("=")
        if not column:
            raise InputError(
                "`bins` takes one count for all columns, or is repeated for each column, as in "
                f"--bins Size=4 --bins Age=3,25. It cannot mix the two, as with {text!r}."
            )
        edges = [_edge(edge.strip()) for edge in value.split(",") if edge.strip()]
        is_count = "," not in value and len(edges) == 1 and isinstance(edges[0], int)
        by_column[column] = edges[0] if is_count else edges
    return by_column


def _edge(text: str) -> Any:
    try:
        return number("bins", text)
    except InputError:
        return text  # A date.
