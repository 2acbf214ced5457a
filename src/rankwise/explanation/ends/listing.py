"""The rows of the two ends, as the list to act on."""

import numpy as np
import polars as pl

from rankwise.explanation.ends.rows import Cut
from rankwise.rules.rule import END_NAMES


def list_ends(cut: Cut) -> pl.DataFrame:
    table, ends, rows = cut.table, cut.ends, cut.ends.rows
    listing = {
        "id": cut.ids(rows),
        "score": table.ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], ends.sizes)),
    }
    if table.groups is not None:
        listing["group"] = table.groups.gather(rows)
    descending = {"end": True, "group": False, "score": table.ranking.kind == "score", "id": False}
    keys = [key for key in descending if key in listing]
    return pl.DataFrame(listing).sort(keys, descending=[descending[key] for key in keys])
