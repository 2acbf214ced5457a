"""One number a row from a fitted model, which gets its columns in the form that it knows."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed, value_text
from rankwise.explanation.inputs.target import Target, find_value
from rankwise.reading.layout.names import matches

_SATURATED = 1e-12
_REFUSALS = (ValueError, TypeError, LookupError, AttributeError, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class Scored:
    scores: Floats  # One a row. High is the top.
    model: Any  # The user's fitted model, or ours, fitted on all rows with 1 for the positive.
    label: str
    trained: bool
    notes: tuple[Note, ...]


def is_fitted(model: Any) -> bool:
    if model is None or isinstance(model, str):
        return False
    if isinstance(model, type):
        raise InputError(f"`model` is a class. Give an instance, such as {model.__name__}().")
    if not any(hasattr(model, way) for way in ("predict", "predict_proba", "decision_function")):
        raise InputError(
            f"`model` is a {type(model).__name__}, which cannot predict. Give 'svm', 'boosting', "
            "'scorecard' or a scikit-learn estimator, or give its scores as `score`."
        )
    if hasattr(model, "__sklearn_tags__"):
        try:
            check_is_fitted(unfrozen(model))
        except NotFittedError:
            return False
    return True


def score_with_fitted(
    model: Any,
    frame: pl.DataFrame,
    original: Any,
    features: list[str],
    target: Target | None,
    positive: Any,
) -> Scored:
    label = label_of(model)
    place, notes = find_class(model, target, positive)
    named = fitted_names(model, frame)
    names = features if named is None else named
    X = columns_for(frame, original, names)
    if named is None and hasattr(model, "n_features_in_"):
        if model.n_features_in_ != len(names):
            raise InputError(
                f"The {label} was fitted on {model.n_features_in_:,} unnamed columns, but there "
                f"are {len(names):,}: {listed(names, most=20)}. Choose them with `columns` or "
                "`exclude`, or give its scores as `score`."
            )
        X = X.to_numpy()
    with running(label, "score", names), threadpool_limits(1):
        scores = choose_scale(_scales_of_any_form(model, X, place))
    if target is not None:
        figure = "rank correlation" if target.positive is None else "AUC"
        text = (
            f"The {figure} may be too high: the {label} was already fitted, and we cannot tell on "
            f"which rows. If it was trained on these, it will predict {target.name!r} less well on "
            "new ones. For a fair figure, explain rows that it has not seen, or give it unfitted."
        )
        notes.append(Note(text, "model-already-fitted", severity="warning", columns=[target.name]))
    return Scored(scores, model, label, False, tuple(notes))


def unfrozen(model: Any) -> Any:
    """The model inside a FrozenEstimator, or else the model itself."""
    return unfrozen(model.estimator) if isinstance(model, FrozenEstimator) else model


def label_of(model: Any) -> str:
    """The class's name; for a pipeline, that of its last step."""
    model = unfrozen(model)
    if isinstance(model, Pipeline):
        return type(unfrozen(model[-1])).__name__
    return "scorecard" if hasattr(model, "predict_points") else type(model).__name__


@contextmanager
def running(label: str, verb: str, names: list[str]) -> Iterator[list[warnings.WarningMessage]]:
    """Hold back a model's warnings, and say what it was given when it fails."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield caught
        except InputError:
            raise
        except _REFUSALS as e:
            reason = str(e).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"The {label} cannot {verb} the columns {listed(names, most=20)}: {reason}. "
                "Check the `model` and its columns, or give its scores as `score`."
            ) from e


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


def fitted_names(model: Any, frame: pl.DataFrame) -> list[str] | None:
    """The columns on which the model was fitted. None if that was an array, or is not known."""
    if hasattr(model, "feature_names_in_"):
        names = list(map(str, model.feature_names_in_))
    elif callable(getattr(model, "feature_name", None)):  # A Booster of LightGBM.
        names = list(model.feature_name())
    else:
        return None
    are_made_up = names == [f"Column_{k}" for k in range(len(names))]  # By LightGBM, for an array.
    return None if are_made_up and not _found(names[0], frame.columns) else names


def columns_for(frame: pl.DataFrame, original: Any, names: list[str]) -> Any:
    """The columns under these names, from the user's own frame if it is of pandas or polars."""
    is_pandas = nw.dependencies.is_pandas_dataframe(original)
    if is_pandas or isinstance(original, pl.DataFrame):
        labels = list(map(str, original.columns))
        own = [_found(name, labels) for name in names]
        if all(len(some) == 1 for some in own):
            places = [labels.index(some[0]) for some in own]
            if not is_pandas:
                return pl.DataFrame(dict(zip(names, map(original.to_series, places), strict=True)))
            return original.iloc[:, places].set_axis(names, axis=1)
    found = {name: _found(name, frame.columns) for name in names}
    if missing := [name for name in names if len(found[name]) != 1]:
        raise InputError(
            f"The table lacks {listed(missing)}, on which the model was fitted. Its columns are "
            f"{listed(frame.columns, most=20)}. Add them, or give the model's scores as `score`."
        )
    return pl.DataFrame({name: frame[found[name][0]] for name in names})


def forms_for(model: Any, X: pl.DataFrame) -> list[Callable[[], Any]]:
    """Ways to make the frame that the model takes, the likeliest first.

    A gap in text is None in polars and NaN in pandas, and scikit-learn tells the two apart.
    """
    if not find_spec("pandas"):
        return [X.clone]
    forms = [X.clone, lambda: _as_pandas(X, _wants_categories(model))]
    has_gaps = any(column.has_nulls() and not column.dtype.is_numeric() for column in X)
    wants_pandas = _wants_categories(model) or (has_gaps and not _knows_none(model))
    return forms[::-1] if wants_pandas else forms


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


def _found(name: str, columns: list[str]) -> list[str]:
    """LightGBM keeps a name with an underscore for each space."""
    return matches(name, columns) or [
        column for column in columns if column.replace(" ", "_").strip("_") == name.strip("_")
    ]


def _as_pandas(X: pl.DataFrame, as_categories: bool) -> Any:
    """With NaN for each gap, as `pandas.read_csv` gives it."""
    import pandas as pd

    columns = {}
    for column in X:
        values = column.to_numpy()
        if values.dtype == object:
            values = np.where(column.is_null().to_numpy(), np.nan, values)
        is_category = as_categories and values.dtype == object
        columns[column.name] = pd.Categorical(values) if is_category else values
    return pd.DataFrame(columns)


def _wants_categories(model: Any) -> bool:
    """Whether it is a LightGBM model that was fitted on categories of pandas."""
    return bool(getattr(getattr(model, "booster_", model), "pandas_categorical", None))


def _knows_none(model: Any) -> bool:
    """Whether some step takes None for a gap, or met it as a category when it was fitted."""
    return any(
        getattr(step, "missing_values", np.nan) is None
        or any(value is None for known in vars(step).get("categories_", ()) for value in known)
        for step in _steps(model)
    )


def _steps(part: Any) -> Iterator[BaseEstimator]:
    """Every estimator inside a model, at any depth."""
    if isinstance(part, BaseEstimator):
        yield part
        part = list(vars(part).values())
    if isinstance(part, list | tuple):
        for inner in part:
            yield from _steps(inner)


def _scales_of_any_form(model: Any, X: Any, place: int | None) -> Floats:
    """A model does not say which library's frames it takes, so it may refuse the first one."""
    if not isinstance(X, pl.DataFrame):
        return read_scales(model, X, place)
    *others, last = forms_for(model, X)
    for form in others:
        with suppress(*_REFUSALS):
            return read_scales(model, form(), place)
    return read_scales(model, last(), place)
