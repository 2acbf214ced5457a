"""How the rows that are held stand for a table that is not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.explanation.ends.rows import Ends
from rankwise.report.content import Outcome


@dataclass(frozen=True)
class Lookup:
    """The rows with some id. If there is just one: its cells, and its place in its group."""

    n_rows: int
    record: pl.DataFrame | None = None
    id: Any = None
    position: int | None = None
    out_of: int = 0
    side: int | None = None


@dataclass(frozen=True)
class Excerpt:
    """The rows held are the two ends and a sample of the middle."""

    ends: Ends
    numbers: pl.Series  # Each row's number in the table.
    n_rows: int  # Of the table, ranked or not.
    judged: tuple[Outcome, list[str]] | None  # How well the whole ranking foretells the target.
    look_up: Callable[[Any], Lookup]  # Scans the table again.


def has_id(ids: pl.Series, wanted: Any) -> pl.Series:
    """Which of the `ids` are the one wanted, as it is or as text."""
    if ids.dtype.is_nested() or ids.dtype.is_object():
        raise InputError(f"`id` needs one plain value a row, which {ids.name!r} does not hold.")
    text = str(wanted).strip()
    if ids.dtype == pl.Binary:
        return ids == pl.Series([wanted if isinstance(wanted, bytes) else text.encode()])
    return ids.cast(pl.String).is_in([text, f"{text}.0"] if ids.dtype.is_float() else [text])
