"""One number a row from a fitted model."""

from typing import Any

import numpy as np
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed, value_text
from rankwise.explanation.inputs.target import Target, find_value

_SATURATED = 1e-12


def read_scales(model: Any, X: Any, place: int | None) -> Floats:
    """(n, 2): the probability of the class at `place`, and its margin. NaN if the model lacks one.

    With no class, or for a model that only predicts, the prediction stands in for the margin.
    """
    scales = np.full((len(X), 2), np.nan)
    if place is None:
        scales[:, 1] = np.asarray(_any_score(model, X), np.float64).reshape(len(X))
        return scales
    two = len(model.classes_) == 2
    if hasattr(model, "predict_proba"):
        scales[:, 0] = np.asarray(model.predict_proba(X))[:, place]
    if hasattr(model, "decision_function") and (two or not hasattr(model, "predict_proba")):
        margins = np.asarray(model.decision_function(X))
        scales[:, 1] = _margin_of(place, margins, model)
    elif hasattr(model, "predict_log_proba"):
        logs = np.asarray(model.predict_log_proba(X))
        scales[:, 1] = logs[:, place] - np.logaddexp.reduce(np.delete(logs, place, 1), axis=1)
    elif not hasattr(model, "predict_proba"):
        scales[:, 1] = np.asarray(model.predict(X)) == model.classes_[place]
    return scales


def choose_scale(scales: Floats) -> Floats:
    """Probabilities, unless they round to 0 or 1 where margins would still order the rows."""
    probability, margin = scales.T
    saturated = (np.minimum(probability, 1 - probability) < _SATURATED).any()
    by_margin = np.isnan(probability).all() or (saturated and np.isfinite(margin).all())
    return np.array(margin if by_margin else probability)


def find_class(model: Any, target: Target | None, positive: Any) -> tuple[int | None, list[Note]]:
    """The place in `classes_` of the class to rank first, and a note if that is a guess."""
    if not hasattr(model, "classes_"):
        if positive is not None and target is None:
            raise InputError("`positive` names a class, but the model has none. Leave it out.")
        return None, []
    classes = np.asarray(model.classes_).tolist()
    wanted = positive if target is None else target.positive
    if wanted is not None and (found := find_value(wanted, classes)):
        return found[0], []
    if len(classes) != 2 or (wanted is not None and target is None):
        lacks = "" if wanted is None else f", and not {wanted!r}"
        raise InputError(
            f"The model's classes are {listed(classes, most=20)}{lacks}. "
            "Name the one to rank first with `positive`."
        )
    ranked = f"Rows are ranked by the model's score for its class {value_text(classes[1])}"
    if wanted is not None:
        return 1, [Note(f"{ranked}, which is taken to mean {wanted!r}.", "class-assumed")]
    if classes == [0, 1]:
        return 1, []
    return 1, [
        Note(
            f"{ranked}. For the other, give `positive={value_text(classes[0])!r}`.", "class-assumed"
        )
    ]


def _margin_of(place: int, margins: Floats, model: Any) -> Floats:
    """From one margin, from one for each class, or from one for each pair of classes."""
    n_classes = len(model.classes_)
    if margins.ndim == 1 or margins.shape[1] == 1:
        return margins.ravel() * (2 * place - 1)
    first, second = np.triu_indices(n_classes, 1)
    if margins.shape[1] == len(first) and _scores_pairs(model):
        # The class's wins, with its margins to break ties, as in scikit-learn's "ovr" scores.
        own = np.hstack([margins[:, first == place], -margins[:, second == place]])
        total = own.sum(axis=1)
        return np.asarray((own > 0).sum(axis=1) + total / (3 * (np.abs(total) + 1)))
    if margins.shape[1] != n_classes:
        raise InputError(
            f"The model gives {margins.shape[1]:,} scores a row for {n_classes:,} classes, so it "
            "is not clear which one ranks the rows. Give that one as `score`."
        )
    return margins[:, place]


def _scores_pairs(model: Any) -> bool:
    """Whether the scores come from a one-against-one SVC, also inside a pipeline or a search."""
    if isinstance(model, Pipeline):
        return _scores_pairs(model[-1])
    if isinstance(model, OneVsOneClassifier | OneVsRestClassifier):
        return False  # These make one score for each class.
    for name in ("best_estimator_", "final_estimator_", "estimator_", "estimator"):
        if (inner := getattr(model, name, None)) is not None:
            return _scores_pairs(inner)
    return getattr(model, "decision_function_shape", None) == "ovo"


def _any_score(model: Any, X: Any) -> Any:
    if hasattr(model, "predict_proba") and np.shape(chances := model.predict_proba(X))[1:] == (2,):
        return np.asarray(chances)[:, 1]
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
