"""From format 1, which rankwise 0.1.0 wrote, to format 2.

Format 1 had four kinds of content, each with a layout of its own. In format 2 the kind is the name
of a class, and the content is the state that the class gave.
"""

import math
from collections.abc import Iterable
from copy import deepcopy
from datetime import date
from typing import Any

import numpy as np

from rankwise.core.state import State
from rankwise.rules.conditions import Condition
from rankwise.storage.archive import Stored
from rankwise.storage.migrations.old_rules import typed_condition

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
_OF_ENCODER: dict[str, str] = {"number": "any-number", "date": "date"}


def to_next_format(stored: Stored) -> Stored:
    kinds = {
        "ranker": _ranker,
        "wrapper": _wrapper,
        "scorecard": _scorecard,
        "explanation": _explanation,
    }
    if stored.kind not in kinds:
        raise ValueError(f"format 1 has no model of the kind {stored.kind!r}")
    return kinds[stored.kind](stored.content)


def _ranker(content: State) -> Stored:
    """The encoder stood beside the other fitted attributes. Now it is one of them."""
    encoder = _encoder(content["encoder"])
    fitted = {**_fitted(content["state"]), "encoder_": encoder}
    return Stored(content["class"], {"parameters": content["parameters"], "fitted": fitted})


def _wrapper(content: State) -> Stored:
    """Only the fitted ranker was stored, so the parameter `ranker` is made from it."""
    ranker, parameters = _ranker(content["ranker"]), content["parameters"]
    if content["default_ranker"]:
        given = None
    elif parameters.get("prefit"):
        given = deepcopy(ranker)
    else:
        given = Stored(ranker.kind, {**ranker.content, "fitted": None})
    fitted = {**content["state"], "ranker_": ranker}
    return Stored(
        content["class"], {"parameters": {**parameters, "ranker": given}, "fitted": fitted}
    )


def _scorecard(content: State) -> Stored:
    """The parameters stood among the fitted values. The old conditions are still valid."""
    fitted = {**content, "readings": _readings_of_rules(content["rules"])}
    parameters = {name: fitted.pop(name) for name in ("categorical", "max_rules")}
    return Stored("ScorecardClassifier", {"parameters": parameters, "fitted": fitted})


def _fitted(fitted: State) -> State:
    """Each node of a forest was stored in full, and each utility model with its projection."""
    steps = {"woods_": _forest, **dict.fromkeys(("linear_", "quadratic_", "kernel_"), _utilities)}
    return fitted | {name: step(fitted[name]) for name, step in steps.items() if name in fitted}


def _forest(forest: State) -> State:
    forest = {**forest}
    roots, (features, children, firsts, stops) = forest.pop("roots"), forest.pop("nodes").T
    splits = np.flatnonzero(children)
    first_children = roots[roots.searchsorted(splits, "right") - 1] + children[splits]
    first_sizes = np.zeros_like(stops)
    first_sizes[splits] = (stops - firsts)[first_children]
    cuts = forest["cuts"][splits]
    return forest | {"first_sizes": first_sizes, "features": features[splits], "cuts": cuts}


def _utilities(utilities: State) -> State:
    design, coef = {**utilities["design"]}, utilities["coef"]
    folded = np.einsum("tf,fm->tm", design.pop("projection"), coef[:-1], order="C")
    landmarks = design["landmarks"].T.copy()
    return design | {"landmarks": landmarks, "coef": folded, "intercept": coef[-1]}


def _explanation(old: State) -> Stored:
    """It held what the views showed, with notes as bare text and values without their types."""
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
        "notes": list(map(_note, story["notes"])),
        "resamples_choose_again": False,
    }
    new_details = details | {
        "profiles": [details["profiles"][one["rule"]] for one in summary],
        "strongest": list(map(rule, details["strongest"])),
    }
    state = {
        "content": content,
        "details": new_details,
        "histograms": histograms,
        "conditions": list(map(condition, old["conditions"])),
        "readings": _readings_of_rules(map(rule, summary)),
        "rules": old["rules"],
        "p_adjusted": old["p_adjusted"],
    }
    return Stored("Explanation", state)


def _note(text: Any) -> State:
    code = next((code for phrase, code in _WARNINGS.items() if phrase in text), None)
    severity = "warning" if code else "info"
    return {"text": text, "code": code or _OTHER_NOTE, "severity": severity, "columns": []}


def _encoder(encoder: State) -> State:
    """It did not say how a column's text was read, so only its kind can be recovered."""
    columns = [
        column | {"reading": _reading(_OF_ENCODER.get(column["kind"], "text"), set())}
        for column in encoder["columns"]
    ]
    return encoder | {"columns": columns}


def _readings_of_rules(rules: Iterable[State]) -> State:
    """The kind of each column, from the values that the conditions compare it with."""
    kinds: dict[str, str] = {}
    spaced: dict[str, set[str]] = {}
    states = (typed_condition(one) for rule in rules for one in rule["conditions"])
    for condition in map(Condition.from_state, states):
        if kinds.get(condition.column, "unknown") == "unknown":
            kinds[condition.column] = _kind(condition)
        if isinstance(value := getattr(condition, "value", None), str):
            spaced.setdefault(condition.column, set()).add(value)
    return {name: _reading(kind, spaced.get(name, set())) for name, kind in sorted(kinds.items())}


def _reading(kind: str, values: set[str]) -> State:
    has_spaces = any(value != value.strip() for value in values)
    unseen = {"decimal": None, "date_order": None, "unit": None, "has_typos": False}
    return {"kind": kind, **unseen, "spaced": tuple(sorted(values)) if has_spaces else ()}


def _kind(condition: Condition) -> str:
    match getattr(condition, "value", next(iter(condition.bounds()), None)):
        case None:
            return "unknown"
        case bool():
            return "boolean"
        case date():
            return "date"
        case int() | float():
            return "any-number"
    return "text"
