"""The estimator that `model` asks for, made ready for a table with text and gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from rankwise.core.errors import InputError
from rankwise.explanation.inputs.target import Target
from rankwise.features.table_encoder import TableEncoder

_LABELS = {"svm": "linear SVM", "boosting": "boosting", "scorecard": "scorecard"}


@dataclass(frozen=True)
class Recipe:
    estimator: Any  # Unfitted.
    label: str
    raw: bool = False  # Whether it wants the user's own columns, and not the typed ones.


def choose_recipe(model: Any, target: Target, categorical: list[str], random_state: int) -> Recipe:
    """Read `model`: None, a name, or an unfitted estimator, which is left as it is."""
    numeric = target.positive is None
    if model is None or isinstance(model, str):
        name = "svm" if model is None else model.strip().lower()
        if name not in _LABELS:
            raise InputError(
                f"`model={model!r}` is unknown. Choose from {', '.join(map(repr, _LABELS))}."
            )
        label = _LABELS[name]
        estimator = _named(name, numeric, int(np.isfinite(target.values).sum()))
    else:
        label, estimator = label_of(model), clone(model)
    if numeric and is_classifier(estimator):
        raise InputError(
            f"A {label} needs two outcomes, but {target.name!r} holds many numbers. Name the one "
            "to rank first with `positive`, or give `model='boosting'`."
        )
    seeds = [key for key, value in estimator.get_params().items() if value is None]
    estimator.set_params(**{k: random_state for k in seeds if k.split("__")[-1] == "random_state"})
    if label == "scorecard":
        categorical = sorted({*categorical, *estimator.categorical})
        return Recipe(estimator.set_params(categorical=tuple(categorical)), label)
    if _picks_columns(estimator):
        return Recipe(estimator, label, raw=True)
    return Recipe(make_pipeline(TableEncoder(tuple(categorical)), estimator), label)


def unfrozen(model: Any) -> Any:
    """The model inside a FrozenEstimator, or else the model itself."""
    return unfrozen(model.estimator) if isinstance(model, FrozenEstimator) else model


def label_of(model: Any) -> str:
    """The class's name; for a pipeline, that of its last step."""
    model = unfrozen(model)
    if isinstance(model, Pipeline):
        return type(unfrozen(model[-1])).__name__
    return "scorecard" if hasattr(model, "scorecard_lines") else type(model).__name__


def _named(name: str, numeric: bool, n_rows: int) -> Any:
    if name == "scorecard":
        from rankwise.scorecard.classifier import ScorecardClassifier

        return ScorecardClassifier()
    if name == "boosting":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        boosting = HistGradientBoostingRegressor if numeric else HistGradientBoostingClassifier
        return boosting(min_samples_leaf=min(20, max(2, n_rows // 10)))
    if numeric:
        machine = LinearSVR(loss="squared_epsilon_insensitive", dual=False)
        return TransformedTargetRegressor(machine, transformer=StandardScaler())
    return LinearSVC(dual=False)


def _picks_columns(estimator: Any) -> bool:
    """Whether it starts with a ColumnTransformer, perhaps inside a search or a calibration.

    A frozen first step counts too, as it needs the columns on which it was fitted.
    """
    if isinstance(estimator, FrozenEstimator):
        return True
    if isinstance(estimator, Pipeline):
        return _picks_columns(estimator[0])
    inner = getattr(estimator, "estimator", None)
    return isinstance(estimator, ColumnTransformer) or (inner is not None and _picks_columns(inner))
