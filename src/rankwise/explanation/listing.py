"""The rows of the two ends, as the list to act on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.explanation.ends import END_NAMES, Ends
from rankwise.explanation.ranking import Ranking
from rankwise.explanation.roles import Roles


@dataclass(frozen=True)
class Listing:
    frame: pl.LazyFrame
    n_rows: int
    ranked_by: str
    named: bool  # Do the ids come from a column?


def list_ends(frame: pl.DataFrame, ranking: Ranking, roles: Roles, ends: Ends) -> Listing:
    rows = ends.rows
    listing = {
        "id": pl.Series(rows) if roles.id is None else frame[roles.id].gather(rows),
        "score": ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], ends.sizes)),
    }
    if roles.group is not None:
        listing["group"] = frame[roles.group].gather(rows)
    keys = [key for key in ("end", "group", "score", "id") if key in listing]
    descending = [key == "end" or (key == "score" and ranking.kind == "score") for key in keys]
    ranked_by = f"{ranking}, within each {roles.group}" if roles.group else str(ranking)
    in_order = pl.LazyFrame(listing).sort(keys, descending=descending)
    return Listing(in_order, ends.n_rows, ranked_by, named=roles.id is not None)
