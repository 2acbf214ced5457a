"""The rows of the two ends, as the list to act on."""

import numpy as np
import polars as pl

from rankwise.explanation.ends.rows import Ends
from rankwise.explanation.ends.sizes import END_NAMES
from rankwise.explanation.inputs.table import Study


def list_ends(study: Study, ends: Ends) -> pl.DataFrame:
    rows = ends.rows
    listing = {
        "id": study.ids(rows),
        "score": study.ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], ends.sizes)),
    }
    if study.groups is not None:
        listing["group"] = study.groups.gather(rows)
    descending = {"end": True, "group": False, "score": study.ranking.kind == "score", "id": False}
    keys = [key for key in descending if key in listing]
    return pl.DataFrame(listing).sort(keys, descending=[descending[key] for key in keys])
