"""An explanation, from format 1 to format 2.

Format 1 held what the views showed, with notes as bare text and values without their types.
"""

import math
from typing import Any

from rankwise.core.state import State
from rankwise.storage.migrations.format_1_readings import readings_of_rules

# The report of 0.1.0 showed a note as a warning if it held one of these phrases. Those texts can no
# longer change, so this is the one place that reads a note's wording.
_WARNINGS = {
    "score in disguise": "score-copied",
    "too small to": "ends-too-small",
    "no better than chance": "no-better-than-chance",
    "the wrong way round": "ranking-reversed",
}
_OTHER_NOTE = "unclassified"
_RULE_LISTS = ("summary", "traits", "leading", "misses")


def migrate_explanation(old: State) -> State:
    story, details, histograms = old["story"], old["details"], old["histograms"]
    labels = set(zip(histograms["column"], histograms["value"], strict=True))

    def condition(plain: State) -> State:
        """A histogram labels text with all its characters, but a datetime without its midnight."""
        value = plain.get("value")
        is_text = isinstance(value, str) and (plain["column"], value) in labels
        return plain | {"value": {"text": value}} if is_text else plain

    def rule(plain: State) -> State:
        unknown = {"outcome_rate": math.nan} if plain.get("outcome_rate", 0) is None else {}
        return plain | unknown | {"conditions": list(map(condition, plain["conditions"]))}

    def end(plain: State) -> State:
        lists = {name: plain[name] and list(map(rule, plain[name])) for name in _RULE_LISTS}
        return plain | lists | {"portrait": plain["portrait"] and rule(plain["portrait"])}

    summary = story["top"]["summary"] + story["bottom"]["summary"]
    content = story | {
        "top": end(story["top"]),
        "bottom": end(story["bottom"]),
        "outcome": story["outcome"] and story["outcome"] | {"z": None},
        "notes": list(map(_note, story["notes"])),
        "resamples_choose_again": False,
    }
    new_details = details | {
        "profiles": [details["profiles"][one["rule"]] for one in summary],
        "strongest": list(map(rule, details["strongest"])),
    }
    return {
        "content": content,
        "details": new_details,
        "histograms": histograms,
        "conditions": list(map(condition, old["conditions"])),
        "readings": readings_of_rules(map(rule, summary)),
        "rules": old["rules"],
        "p_adjusted": old["p_adjusted"],
    }


def _note(text: Any) -> State:
    code = next((code for phrase, code in _WARNINGS.items() if phrase in text), None)
    severity = "warning" if code else "info"
    return {"text": text, "code": code or _OTHER_NOTE, "severity": severity, "columns": []}
