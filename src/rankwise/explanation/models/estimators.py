"""The estimator that `model` asks for, made ready for a table with text and gaps."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.explanation.inputs.target import Target
from rankwise.features.encoder import Encoder
from rankwise.features.inputs import read_features

_LABELS = {"svm": "linear SVM", "boosting": "boosting", "scorecard": "scorecard"}


@dataclass(frozen=True)
class Recipe:
    estimator: Any  # Unfitted.
    label: str
    raw: bool = False  # Whether it wants the user's own columns, and not the typed ones.


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A frame as a matrix: standardised numbers, and a 0/1 feature for each category and gap.

    Columns are matched by name, and others are ignored. Leaving 0/1 features alone keeps the
    matrix sparse, and a rare category from outweighing the rest.
    """

    def __init__(self, categorical: Collection[str] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        table = pl.DataFrame(read_features(X, text=list(map(str, X.columns))))
        codes = [name for name in self.categorical if table[name].dtype.is_numeric()]
        table = table.with_columns(_spelled(table[name]) for name in codes)
        self.encoder_ = Encoder.learn(table, np.ones(len(table)), named=True)
        self.feature_names_in_ = np.array(table.columns, dtype=object)
        self.n_features_in_ = table.width
        matrix = self.encoder_.encode(table)
        numeric = ((matrix != 0) & (matrix != 1)).any(axis=0)
        scaler = StandardScaler().fit(matrix[:, numeric]) if numeric.any() else None
        self.numeric_, self.scaler_ = numeric, scaler
        return self._scaled(matrix)

    def transform(self, X: Any) -> Floats:
        return self._scaled(np.array(self.encoder_.transform(X)))

    def _scaled(self, matrix: Floats) -> Floats:
        if self.scaler_ is not None:
            matrix[:, self.numeric_] = self.scaler_.transform(matrix[:, self.numeric_])
        return matrix


def _spelled(codes: pl.Series) -> pl.Series:
    """Numbers as text that reads back as the same 64-bit float, as new rows are matched by."""
    return (codes.cast(pl.Float64).fill_nan(None) if codes.dtype.is_float() else codes).cast(
        pl.String
    )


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


def label_of(model: Any) -> str:
    """The class's name; for a pipeline, that of its last step."""
    if isinstance(model, Pipeline):
        return type(model[-1]).__name__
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
    """Whether it starts with a ColumnTransformer, perhaps inside a search or a calibration."""
    if isinstance(estimator, Pipeline):
        return _picks_columns(estimator[0])
    inner = getattr(estimator, "estimator", None)
    return isinstance(estimator, ColumnTransformer) or (inner is not None and _picks_columns(inner))
