"""An explanation as plain data. Everything is computed first, and no row of the table is kept."""

from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.shapes import check_shape, count, fits, number, share
from rankwise.explanation.content.describe import Saved
from rankwise.explanation.content.histograms import SCHEMA
from rankwise.explanation.result import Explanation
from rankwise.rules.conditions import Condition
from rankwise.rules.rule_list import Rules

# These follow `report/story.py`, as it was when the format was released.
_COVERAGES = {"coverage_top": share, "coverage_bottom": share}
_RULE = {
    "end": lambda end: fits(end, str) and end in ("top", "bottom"),
    "rule": str,
    "sql": str,
    "conditions": [Condition.from_state],
    **dict.fromkeys(("count_top", "count_bottom"), count),
    **_COVERAGES,
    **dict.fromkeys(("leverage_top", "leverage_bottom", "p_adjusted"), number),
    **dict.fromkeys(("share_all?", "precision?", "stability?"), share),
    "outcome_rate?": (NoneType, number),
}
_END = {
    **dict.fromkeys(("size", "n_rules", "n_significant"), count),
    "summary": [_RULE | {"share_all": share, "precision": share}],
    "together": (NoneType, dict.fromkeys(("coverage", "share_all", "precision"), share)),
    "portrait": (NoneType, _RULE),
    "traits": [_RULE],
    "leading": [_RULE],
    "misses": (NoneType, [_RULE]),
}


def _point(value: Any) -> bool:
    return fits(value, [share]) and len(value) == 2


_OUTCOME = {
    "target": str,
    **dict.fromkeys(("positive", "model"), (NoneType, str)),
    **dict.fromkeys(("auc", "correlation", "top", "bottom"), (NoneType, number)),
    "overall": number,
    "roc": [_point],
    **dict.fromkeys(("top_point", "bottom_point"), (NoneType, _point)),
}
_STORY = {
    "n_rows": count,
    "ranked_by": str,
    "complete": bool,
    "alpha": number,
    "top": _END | {"name": lambda name: str(name) == "top"},
    "bottom": _END | {"name": lambda name: str(name) == "bottom"},
    "outcome": (NoneType, _OUTCOME),
    "scorecard": (NoneType, [{"rule": str, "points": lambda x: type(x) is int and number(x)}]),
    "notes": [str],
}
_DETAILS = {
    "profiles": lambda profiles: fits(profiles, dict) and fits(list(profiles.values()), [[share]]),
    "histograms": [{"column": str, "contrast": share, "bars": [{"value": str} | _COVERAGES]}],
    "n_columns": count,
    "end_sizes": [{"share": share, "n_rules": count, "n_significant": count}],
    "strongest": [_RULE],
    "settings": dict,
}
_HISTOGRAMS = {"column": [str], "value": [str], "coverage_top": [share], "coverage_bottom": [share]}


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
    check_shape(content, {"conditions": [Condition.from_state], "histograms": _HISTOGRAMS})
    _check_views(story, content["details"])
    if len({len(content["histograms"][name]) for name in _HISTOGRAMS}) != 1:
        raise ValueError("its histograms are not valid")
    sizes = story["top"]["size"], story["bottom"]["size"]
    conditions = [Condition.from_state(plain) for plain in content["conditions"]]
    rules = Rules(conditions, sizes, content["rules"], content["p_adjusted"])
    if min(sizes) < 1 or sum(sizes) > story["n_rows"]:
        raise ValueError("its ends are not valid")
    if not rules.is_sound() or rules.p_adjusted.dtype != np.float64:
        raise ValueError("its rules are not valid")
    histograms = pl.DataFrame(content["histograms"], SCHEMA)
    head = story["n_rows"], story["complete"]
    explanation = Explanation(
        Saved(*head, rules, histograms, story["outcome"], story, content["details"])
    )
    _ = explanation.summary, explanation.notes  # Find a missing part now, not at first use.
    return explanation


def _check_views(story: Any, details: Any) -> None:
    """Beside each part's shape, the views count on one part to come with another."""
    check_shape(story, _STORY)
    check_shape(details, _DETAILS)
    ends = story["top"], story["bottom"]
    lists = [end[key] or [] for end in ends for key in ("summary", "traits", "leading", "misses")]
    for rules in [*lists, details["strongest"]]:
        for rule in rules:
            list(map(Condition.from_state, rule["conditions"]))  # As `apply` will.
            unrated = story["outcome"] and "share_all" in rule and "outcome_rate" not in rule
            if unrated or rule.keys() != rules[0].keys():
                raise ValueError(f"its rule {rule['rule']!r} lacks a figure")
    if any(end["summary"] and not end["together"] for end in ends):
        raise ValueError("its summary lacks a figure")
    if not all(histogram["bars"] for histogram in details["histograms"]):
        raise ValueError("a histogram is empty")
