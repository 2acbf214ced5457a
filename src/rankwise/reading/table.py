"""What reading gives."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Table:
    """Typed columns, and a sentence for all that was assumed, skipped or looks wrong.

    A format that is made for rankings also says where they are: `ranking` is a column of orders of
    the `labels`. Without it, each of the `labels` is a column of positions.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    ranking: str | None = None
    weight: str | None = None  # The column that says how much each row counts.
    # Empty unless the header looks like data. Then, those `notes` that are void if it is data.
    header_doubts: tuple[str, ...] = ()
