"""From format 1, which rankwise 0.1.0 wrote, to format 2.

Format 1 had four kinds of content, each with a layout of its own. In format 2 the kind is the name
of a class, and the content is the state that the class gave.
"""

from copy import deepcopy

from rankwise.core.state import State
from rankwise.storage.archive import Stored
from rankwise.storage.migrations.format_1_explanation import migrate_explanation
from rankwise.storage.migrations.format_1_rankers import migrate_fitted
from rankwise.storage.migrations.format_1_readings import encoder_with_readings, readings_of_rules


def to_next_format(stored: Stored) -> Stored:
    if stored.kind not in _KINDS:
        raise ValueError(f"format 1 has no model of the kind {stored.kind!r}")
    return _KINDS[stored.kind](stored.content)


def _ranker(content: State) -> Stored:
    """The encoder stood beside the other fitted attributes. Now it is one of them."""
    encoder = encoder_with_readings(content["encoder"])
    fitted = {**migrate_fitted(content["state"]), "encoder_": encoder}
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
    fitted = {**content, "readings": readings_of_rules(content["rules"])}
    parameters = {name: fitted.pop(name) for name in ("categorical", "max_rules")}
    return Stored("ScorecardClassifier", {"parameters": parameters, "fitted": fitted})


def _explanation(content: State) -> Stored:
    return Stored("Explanation", migrate_explanation(content))


_KINDS = {
    "ranker": _ranker,
    "wrapper": _wrapper,
    "scorecard": _scorecard,
    "explanation": _explanation,
}
