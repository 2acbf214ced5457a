"""An explanation as plain data. Everything is computed first, and no row of the table is kept."""

from typing import Any

import numpy as np
import polars as pl

from rankwise.explanation.analysis import Saved
from rankwise.explanation.conditions import from_dict
from rankwise.explanation.histograms import SCHEMA
from rankwise.explanation.result import Explanation
from rankwise.explanation.rules import Rules


def pack_explanation(explanation: Explanation) -> dict[str, Any]:
    content = explanation._content
    return {
        "story": content.story,
        "details": content.details,
        "histograms": content.histograms.to_dict(as_series=False),
        "conditions": [condition.to_dict() for condition in content.rules.conditions],
        "rules": content.rules.table,
        "p_adjusted": np.array(content.rules.p_adjusted),
    }


def unpack_explanation(content: dict[str, Any]) -> Explanation:
    """Content that does not hold together raises a ValueError or a KeyError."""
    story = content["story"]
    sizes = int(story["top"]["size"]), int(story["bottom"]["size"])
    conditions = [from_dict(plain) for plain in content["conditions"]]
    rules = Rules(conditions, sizes, content["rules"], content["p_adjusted"])
    if min(sizes) < 1 or not rules.is_sound():
        raise ValueError("its rules are not valid")
    histograms = pl.DataFrame(content["histograms"], SCHEMA)
    head = story["n_rows"], story["complete"]
    explanation = Explanation(
        Saved(*head, rules, histograms, story["outcome"], story, content["details"])
    )
    _ = explanation.summary, explanation.notes  # Find a missing part now, not at first use.
    return explanation
