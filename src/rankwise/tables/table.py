"""What reading gives."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Table:
    """Typed columns, and a sentence for all that was assumed, skipped or looks wrong."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
