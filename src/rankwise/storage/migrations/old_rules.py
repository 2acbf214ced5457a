"""Conditions and stored columns, from the forms of formats 1 and 2 to the present form.

Format 1 wrote a date as bare text. Format 2 kept that for a value that it could not tell from text,
and wrote real text of the same look as `{"text": ...}`.
"""

import re
from typing import Any

from rankwise.core.state import State

_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_NO_STEPS: State = {"layouts": []} | dict.fromkeys(
    ("only_numbers", "has_nan", "is_float32", "is_inexact"), False
)


def explanation_with_present_rules(tree: Any) -> Any:
    """An explanation's content, with every condition and stored column in the present form."""
    match tree:
        case {"column": str(), "stored": dict(steps)}:
            return tree | {"stored": _NO_STEPS | steps}
        case {"conditions": [dict(), *_] as conditions}:
            tree = tree | {"conditions": [typed_condition(_dated(one)) for one in conditions]}
    if isinstance(tree, dict):
        return {key: explanation_with_present_rules(item) for key, item in tree.items()}
    return list(map(explanation_with_present_rules, tree)) if isinstance(tree, list) else tree


def scorecard_with_present_rules(content: State) -> State:
    """Nothing says whether a bare midnight was a time. As text, it selects the rows of either."""
    if (fitted := content["fitted"]) is None:
        return content
    rules = [
        rule | {"conditions": list(map(typed_condition, rule["conditions"]))}
        for rule in fitted["rules"]
    ]
    return content | {"fitted": fitted | {"rules": rules}}


def typed_condition(old: State) -> State:
    """Text in the place of a bound is a date, and text in the place of a value needs no tag."""
    new = dict(old)
    for key, item in old.items():
        if key in ("low", "high") and isinstance(item, str):
            new[key] = {"datetime" if " " in item else "date": item}
        elif key == "value":
            new[key] = _untagged(item)
        elif key == "values":
            new[key] = list(map(_untagged, item))
    return new


def _dated(old: State) -> State:
    """In an explanation, all text that looks like a midnight has a tag, so a bare one is a time."""
    is_midnight = isinstance(value := old.get("value"), str) and _MIDNIGHT.fullmatch(value)
    return old | {"value": {"datetime": value}} if is_midnight else old


def _untagged(value: Any) -> Any:
    return value.get("text", value) if isinstance(value, dict) else value
