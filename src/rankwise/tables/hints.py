"""What the caller says of a file's columns."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Hints:
    """The options of `read_table` that bear on the types of columns."""

    text: Sequence[str]
    strict: Sequence[str]
    decimal: str | None
    date_order: str | None
