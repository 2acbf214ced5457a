"""The words of an ARFF file, and the attributes that its header declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rankwise.core.errors import InputError
from rankwise.core.wording import shown

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD, _SPACED_WORD = (
    re.compile(rf"""\s*+({_QUOTED}|[^\s,{{}}%'"][^{gap},{{}}%]*+|[,{{}}]|%.*|$)""")
    for gap in (r"\t", r"\s")
)
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^\s{{]++)\s*+([a-z]*+)(.*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    **dict.fromkeys(("numeric", "real", "integer"), "numeric"),
    **{kind: kind for kind in ("string", "date", "ranking")},
    "": "nominal",
}


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: str  # numeric, nominal, string, date or ranking.
    values: tuple[str, ...] = ()  # The categories, the labels, or the one date format.


def read_declarations(lines: Lines) -> list[Declaration]:
    """Take numbered lines up to `@data`."""
    attributes: list[Declaration] = []
    for at, line in lines:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if keyword != "@relation":
            attributes.append(_attribute(line, at))
    raise InputError("It is ARFF, but has no line '@data' after its attributes.")


def _attribute(line: str, at: int) -> Declaration:
    parts = _ATTRIBUTE.fullmatch(line)
    if parts is None:
        raise InputError(
            f"Line {at:,} is {shown([line])}, where one such as '@attribute age numeric' belongs."
        )
    name, kind = unquoted(parts[1]), _KINDS.get(parts[2].lower())
    if kind is None:
        raise InputError(
            f"Line {at:,} gives {name!r} the type {parts[2]!r}, which cannot be read. "
            "Use numeric, string, date, {a,b} or RANKING {a,b}."
        )
    if kind in ("numeric", "string"):  # A range may follow, which binds nobody.
        return Declaration(name, kind)
    rest = words(parts[3], at)
    if kind != "date":
        if rest[:1] != ["{"] or rest[-1] != "}":
            raise InputError(f"Line {at:,} needs the values of {name!r} in braces, as in {{a,b}}.")
        rest = rest[1:-1]
    return Declaration(name, kind, tuple(unquoted(word) for word in rest if word != ","))


def words(text: str, at: int, *, spaced: bool = False) -> list[str]:
    """The values, commas and braces before any comment. Values keep their quotes.

    A bare value may hold spaces, as in `a > b`, unless the words are `spaced` apart.
    """
    found: list[str] = []
    start = 0
    while word := (_SPACED_WORD if spaced else _WORD).match(text, start):
        if word[1][:1] in ("", "%"):
            return found
        found.append(word[1].rstrip())
        start = word.end()
    raise InputError(f"Line {at:,} has a quote that is not closed.")


def unquoted(word: str) -> str:
    """A value without its quotes and backslashes."""
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])
