"""A fitted scorecard as plain data: its parameters, classes, columns and rules."""

from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.options import as_names
from rankwise.core.shapes import check_shape
from rankwise.rules.conditions import Condition

_MOST_POINTS = 10**6
_CONTENT = {
    "categorical": tuple,
    "columns": [str],
    "rules": [{"conditions": [Condition.from_state], "points": int}],
}


def is_scorecard(model: Any) -> bool:
    """Whether `model` is of exactly that class. Asking does not import scikit-learn."""
    return type(model).__module__ == "rankwise.scorecard.classifier"


def pack_scorecard(model: Any) -> dict[str, Any]:
    """The data from which `unpack_scorecard` rebuilds `model`."""
    if not hasattr(model, "card_"):
        raise InputError("This ScorecardClassifier is not fitted yet. Call fit before saving it.")
    return {
        "max_rules": model.max_rules,
        "categorical": tuple(as_names(model.categorical)),
        "classes": model.classes_.tolist(),
        "columns": model.columns_,
        "named": model.named_,
        "intercept": model.intercept_,
        "rules": [{key: rule[key] for key in ("conditions", "points")} for rule in model.rules_],
    }


def unpack_scorecard(content: dict[str, Any]) -> Any:
    """Rebuild a scorecard. Content that does not hold together raises a ValueError."""
    from rankwise.scorecard.card import Card, Line
    from rankwise.scorecard.classifier import ScorecardClassifier

    check_shape(content, _CONTENT)
    columns, classes = content["columns"], np.array(content["classes"])
    if len(set(columns)) != len(columns):
        raise ValueError("its columns are not valid")
    if classes.shape != (2,) or not abs(content["intercept"]) <= _MOST_POINTS:
        raise ValueError("its classes or its intercept are not valid")
    lines = tuple(
        Line(tuple(map(Condition.from_state, rule["conditions"])), rule["points"])
        for rule in content["rules"]
    )
    for line in lines:
        known = line.conditions and all(c.column in columns for c in line.conditions)
        if not known or abs(line.points) > _MOST_POINTS:
            raise ValueError("a rule is not valid")

    model = ScorecardClassifier(content["max_rules"], categorical=content["categorical"])
    model.card_ = Card(lines, float(content["intercept"]))
    model.classes_, model.columns_, model.named_ = classes, columns, bool(content["named"])
    return model
