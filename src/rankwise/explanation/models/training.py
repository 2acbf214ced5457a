"""The first step of YRank: a model scores the rows, and those scores are the ranking."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.core.wording import listed
from rankwise.explanation.inputs.roles import feature_names
from rankwise.explanation.inputs.table import ModelRequest, RankedTable
from rankwise.explanation.inputs.target import Target
from rankwise.explanation.models.columns import columns_for, fitted_names, forms_for
from rankwise.explanation.models.estimators import Recipe, choose_recipe, label_of, unfrozen
from rankwise.explanation.models.folds import Folds, make_folds
from rankwise.explanation.models.scores import choose_scale, find_class, read_scales
from rankwise.rules.usable_columns import is_constant

_REFUSALS = (ValueError, TypeError, LookupError, AttributeError, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class Scored:
    scores: Floats  # One a row. High is the top.
    model: Any  # The user's fitted model, or ours, fitted on all rows with 1 for the positive.
    label: str
    trained: bool
    notes: tuple[Note, ...]


def score_rows(table: RankedTable, request: ModelRequest, progress: Progress) -> Scored:
    """Score each row with a fitted model, or train one on the target and score out of fold."""
    frame, target, groups = table.frame, table.target, table.groups
    model, original, random_state = request.model, request.data, table.settings.random_state
    features = feature_names(frame, table.roles)
    if _is_fitted(model):
        return _apply(model, frame, original, features, target, table.roles.positive)
    if target is None:
        raise InputError(
            "Training a `model` needs an outcome to learn. Name its column with `target`, or give "
            "a model that is already fitted."
        )
    learnable = _learnable(frame, features)
    codes = sorted(
        column.name
        for column in learnable
        if column.name in table.roles.categorical and not is_constant(column)
    )
    recipe = choose_recipe(model, target, codes, random_state)
    if not recipe.raw:  # A ColumnTransformer may ask for a constant column by its name.
        learnable = pl.DataFrame(column for column in learnable if not is_constant(column))
    folds = make_folds(learnable, target, groups, random_state)
    X = columns_for(frame, original, learnable.columns) if recipe.raw else learnable
    if recipe.raw and isinstance(X, pl.DataFrame) and not isinstance(original, pl.DataFrame):
        X = forms_for(recipe.estimator, X)[0]()
    with _running(recipe.label, "be trained on", learnable.columns) as caught, threadpool_limits(1):
        scores, fitted = _cross_fit(recipe, X, target, folds, progress)

    notes = []
    if groups is not None and not folds.by_group:
        text = "The rows with an outcome are all in one group, so the folds ignore `group`."
        notes.append(Note(text, "folds-ignore-group", columns=[groups.name]))
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
        text = f"The {recipe.label} stopped before it converged, so its scores may be rough."
        notes.append(Note(text, "model-not-converged"))
    return Scored(scores, fitted, recipe.label, True, tuple(notes))


def _cross_fit(
    recipe: Recipe, X: Any, target: Target, folds: Folds, progress: Progress
) -> tuple[Floats, Any]:
    """Each row's score from a model that never saw its outcome, and the model of all the rows."""
    y = target.values if target.positive is None else (target.values == 1).astype(np.int64)
    place = 1 if is_classifier(recipe.estimator) else None
    scales = np.empty((len(y), 2))
    for k in range(folds.count + 1):  # No row is in the last fold, so the last model sees them all.
        progress(f"Training the {recipe.label}", k / (folds.count + 1))
        train = folds.rows[folds.fold != k]
        test = folds.rows[folds.fold == k] if k < folds.count else folds.unlabelled
        fitted = clone(recipe.estimator).fit(_take(X, train), y[train])
        if len(test):
            scales[test] = read_scales(fitted, _take(X, test), place)
    scores = choose_scale(scales)
    for rows, kind in [(folds.rows, folds.kind), (folds.unlabelled, folds.unlabelled_kind)]:
        scores[rows] = (np.bincount(kind, scores[rows]) / np.bincount(kind))[kind]
    return scores, fitted


def _apply(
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
    with _running(label, "score", names), threadpool_limits(1):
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


def _scales_of_any_form(model: Any, X: Any, place: int | None) -> Floats:
    """A model does not say which library's frames it takes, so it may refuse the first one."""
    if not isinstance(X, pl.DataFrame):
        return read_scales(model, X, place)
    *others, last = forms_for(model, X)
    for form in others:
        with suppress(*_REFUSALS):
            return read_scales(model, form(), place)
    return read_scales(model, last(), place)


def _is_fitted(model: Any) -> bool:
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


def _learnable(frame: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """The columns of plain values. An infinite number becomes its column's nearest finite one."""
    columns = []
    for column in (frame[name] for name in features):
        if column.dtype.is_float():
            column = column.fill_nan(None)
            finite = column.filter(column.is_finite())
            if len(finite) < column.count():
                column = column.clip(finite.min() or 0, finite.max() or 0)  # type: ignore[arg-type]
        if column.dtype.is_numeric() or column.dtype in (
            pl.String,
            pl.Boolean,
            pl.Date,
            pl.Datetime,
        ):
            columns.append(column)
    if not any(column.n_unique() > 1 for column in columns):
        raise InputError(
            "No column that varies is left to train a model on. Check `columns` and `exclude`."
        )
    return pl.DataFrame(columns)


def _take(X: Any, rows: NDArray[np.intp]) -> Any:
    return X[rows] if isinstance(X, pl.DataFrame) else X.iloc[rows]


@contextmanager
def _running(label: str, verb: str, names: list[str]) -> Iterator[list[warnings.WarningMessage]]:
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
