"""Helpers for the sentences of notes, errors and reports, and the natural order of names."""

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from decimal import Decimal

# Matches the user's own text in a message, which is always quoted with `repr`.
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(?!\w)"""

# Advice names options as Python's arguments. A running command rewrites them as its flags.
adviser: ContextVar[Callable[[str], str]] = ContextVar("adviser", default=str)

_LONGEST_SHOWN = 1_000
_KEPT_AT_EACH_END = 120
_SMALLEST, _LARGEST = 1e-9, 1e15  # Only a number beyond these is written with an exponent.


def advise(text: str) -> str:
    """The text, with each option in backticks as its reader would give it."""
    return adviser.get()(text)


def shortened(text: str) -> str:
    """Text for display. If it is very long, its middle is left out, and a mark says how much."""
    if len(text) <= _LONGEST_SHOWN:
        return text
    start, end = text[:_KEPT_AT_EACH_END], text[-_KEPT_AT_EACH_END:]
    return f"{start}[... {len(text) - len(start + end):,} characters ...]{end}"


def counted(n: int, noun: str) -> str:
    """A number with its noun, such as '1 row' or '1,417 rows'."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Sequence[object], most: int = 6) -> str:
    """The first few names, quoted, and how many more there are."""
    return first_few(names, most, repr)


def first_few(items: Sequence[object], most: int, write: Callable[[object], str] = str) -> str:
    """Such as 'a, b and 3 more'."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(write, items[:most])) + more


def joined(words: Sequence[str]) -> str:
    """Such as 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def rule_pieces(conditions: Sequence[str]) -> list[str]:
    """A rule's text in the pieces between which a line may break."""
    return [conditions[0], *(f"and {text}" for text in conditions[1:])]


def value_text(value: object) -> str:
    """A class or a category as a rule shows it: true and not True, 2 and not 2.0."""
    import numpy as np  # Imported late, because `rankwise --help` imports this module.

    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def amount(number: float, digits: int = 3, *, padded: bool = False) -> str:
    """A computed number for a reader, to so many digits or else whole: '0.0123', '12,346'.

    If it is `padded`, it keeps the zeros at its end, as a column of numbers should: '0.500'.
    """
    if 10 ** (digits - 1) <= abs(number) < _LARGEST:
        return f"{number:,.0f}"
    text = f"{number:{'#' * padded}.{digits}g}" if number else "0"
    return f"{Decimal(text):,f}" if _SMALLEST <= abs(number) < _LARGEST else text


def tally(number: float) -> str:
    """A count that weights or ties may make fractional: '1,417', '1,417.5', '0.333'."""
    return f"{number:,.1f}".removesuffix(".0") if 10 <= abs(number) < _LARGEST else amount(number)


def as_typed(number: float, digits: int = 4, *, commas: bool = True) -> str:
    """A number in a user's table: '0.00005', '1999', '12,345.5'. If it was computed, it is rounded.

    Nobody types twelve digits of a fraction. Rounding never changes the whole part.
    """
    if isinstance(number, float):
        is_ordinary = _SMALLEST <= abs(number) < _LARGEST
        if float(f"{number:.11g}") != number:
            n_whole = len(str(int(abs(number)))) if is_ordinary else 0
            number = float(f"{number:.{max(digits, n_whole)}g}")
        if not is_ordinary:
            return str(number or 0)
    grouped = commas and abs(number) >= 10_000
    return format(Decimal(str(number)), ",f" if grouped else "f").removesuffix(".0")


def percent(share: float) -> str:
    """A whole percentage, in which 0% means none and 100% means all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def exact_percent(share: float) -> str:
    """A share that the user chose, such as a level of confidence: '95%', '99.9%'."""
    return f"{100 * share:.10g}%"


def signed(number: float) -> str:
    """Such as '+0.48'. What rounds to zero has no minus sign."""
    return f"{number:+z.2f}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def shown(row: Sequence[str]) -> str:
    """The first 60 characters of a row's cells, quoted for use in a note."""
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= 60 else text[:57] + "...")


def natural_key(name: str) -> tuple[str, str]:
    """A sort key that compares runs of digits by their value, so that `L2` comes before `L10`.

    Names that differ only in leading zeros are put in plain text order.
    """
    return re.sub("[0-9]+", _with_length, name), name


def _with_length(digits: re.Match[str]) -> str:
    """Put a number's length in front of it, so that a longer number sorts later."""
    number = digits[0].lstrip("0")
    return f"{len(number):09}{number}"
