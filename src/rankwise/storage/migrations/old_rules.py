"""Conditions and stored columns, from the forms of formats 1 and 2 to the present form.

Format 1 wrote a date as bare text. Format 2 kept that for a value that it could not tell from text,
and wrote real text of the same look as `{"text": ...}`.
"""

import re
from typing import Any

from rankwise.core.state import State

_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_NO_STEPS = {"layouts": []} | dict.fromkeys(
    ("only_numbers", "has_nan", "is_float32", "is_inexact"), False
)


def with_present_rules(tree: Any) -> Any:
    """The content of an explanation or a scorecard, with each condition and stored column new."""
    match tree:
        case {"column": str(), "stored": dict(steps)}:
            return tree | {"stored": _NO_STEPS | steps}
        case {"column": str(), "value": str(text)} if _MIDNIGHT.fullmatch(text):
            return tree | {"value": {"datetime": text}}  # It also selects such text.
        case {"column": str()}:
            return typed_condition(tree)
        case dict():
            return {key: with_present_rules(item) for key, item in tree.items()}
        case list():
            return list(map(with_present_rules, tree))
    return tree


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


def _untagged(value: Any) -> Any:
    return value.get("text", value) if isinstance(value, dict) else value
