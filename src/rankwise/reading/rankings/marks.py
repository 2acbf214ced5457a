"""The words with which cast-vote records and forms mark a rank that names no label."""

import re
from unicodedata import normalize

_CERTAIN = re.compile(
    r"(under|over) ?vot(e|es|ed)|skipped( (rank|ranking|choice))?|spoil(t|ed)|invalid"
    r"|(no|not|un) ?(selection|selected|rank|ranking|ranked|choice|vote|voted|answer|answered"
    r"|response|mark|marked|candidate)|(blank|empty|default) (vote|rank|ranking|choice|ballot)"
    r"|left blank|did not (rank|vote)"
)
_POSSIBLE = re.compile(
    r"under|over|uv|ov|skip|blank|empty|void|abstain(ed)?|abstention|exhausted|no preference"
)
_WRITE_IN = re.compile(r"((un)?(declared|qualified|resolved|certified) )?write ?ins?( \d+)?|uwi")


def is_mark(cell: str) -> bool:
    """Whether a cell is such as `undervote`, `$OVERVOTE` or `(blank)`, which is never a label."""
    in_brackets = cell[:1] + cell[-1:] in ("()", "[]", "<>")
    return bool(_CERTAIN.fullmatch(_words(cell))) or (in_brackets and may_be_mark(cell))


def may_be_mark(cell: str) -> bool:
    """Whether a cell is such as `skip` or `blank`, which may also be a name."""
    return bool(_POSSIBLE.fullmatch(_words(cell)))


def is_write_in(cell: str) -> bool:
    """Whether a cell stands for any candidate whose name the voter wrote in."""
    return bool(_WRITE_IN.fullmatch(_words(cell)))


def _words(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", cell).casefold()))
