"""The first step of YRank: a model scores the rows, and those scores are the ranking."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.core.wording import counted
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.inputs.target import Target
from rankwise.explanation.models.scoring import (
    Scored,
    choose_scale,
    columns_for,
    forms_for,
    is_fitted,
    label_of,
    read_scales,
    running,
    score_with_fitted,
)
from rankwise.features.table_encoder import TableEncoder
from rankwise.rules.usable_columns import identifies_rows, is_constant, is_usable

DEFAULT_LABEL = "linear SVM"
_LABELS = {"svm": DEFAULT_LABEL, "boosting": "boosting", "scorecard": "scorecard"}
N_FOLDS = 5
_FEWEST_ROWS = 10
_COMMON = 20  # From this many copies, a row is a pattern to learn and not a record entered twice.


@dataclass(frozen=True)
class Recipe:
    """An estimator, made ready for a table with text and gaps."""

    estimator: Any  # Unfitted.
    label: str
    raw: bool = False  # Whether it wants the user's own columns, and not the typed ones.


@dataclass(frozen=True)
class Folds:
    """The rows that have an outcome, in an order that depends only on what they hold."""

    rows: NDArray[np.intp]
    turn: NDArray[np.intp]  # Of each row's unit. Any remainder of it gives stratified folds.
    kind: NDArray[np.intp]  # Rows of a kind are alike in features and group, and share one score.
    by_group: bool
    unlabelled: NDArray[np.intp]  # The other rows, also in a canonical order,
    unlabelled_kind: NDArray[np.intp]  # and their kinds.

    @property
    def fold(self) -> NDArray[np.intp]:
        return self.turn % N_FOLDS

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1


def rank_by_model(table: RankedTable, model: Any, data: Any, progress: Progress) -> RankedTable:
    """Rank by a fitted model, or train one on the target and score each row out of fold.

    `model` and `data` are as given to `explain`, since a model may need the caller's own types.
    """
    if is_fitted(model):
        features, positive = _feature_names(table), table.roles.positive
        scored = score_with_fitted(model, table.frame, data, features, table.target, positive)
    else:
        scored = _train(table, model, data, progress)
    ranking = Ranking(
        pl.Series(scored.scores).fill_nan(None),
        "score",
        source=f"the {scored.label} score{', out of fold' if scored.trained else ''}",
        trained=scored.label if scored.trained else None,
    )
    notes = table.notes + scored.notes
    return replace(table, ranking=ranking, notes=notes, model=scored.model)


def features_of(table: RankedTable) -> tuple[pl.DataFrame, list[str]]:
    """The columns to train on, and the names of those among them whose numbers are codes."""
    learnable = _learnable(table.frame, _feature_names(table))
    codes = (column for column in learnable if column.name in table.roles.categorical)
    return learnable, sorted(column.name for column in codes if not is_constant(column))


def _train(table: RankedTable, model: Any, original: Any, progress: Progress) -> Scored:
    frame, target, groups = table.frame, table.target, table.groups
    random_state = table.settings.random_state
    if target is None:
        raise InputError(
            "Training a `model` needs an outcome to learn. Name its column with `target`, or give "
            "a model that is already fitted."
        )
    learnable, codes = features_of(table)
    recipe = _choose_recipe(model, target, codes, random_state)
    if not recipe.raw:  # A ColumnTransformer may ask for a constant column by its name.
        learnable = pl.DataFrame(column for column in learnable if not is_constant(column))
    folds = make_folds(learnable, target, groups, random_state)
    X = columns_for(frame, original, learnable.columns) if recipe.raw else learnable
    if recipe.raw and isinstance(X, pl.DataFrame) and not isinstance(original, pl.DataFrame):
        X = forms_for(recipe.estimator, X)[0]()
    with running(recipe.label, "be trained on", learnable.columns) as caught, threadpool_limits(1):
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


def _take(X: Any, rows: NDArray[np.intp]) -> Any:
    return X[rows] if isinstance(X, pl.DataFrame) else X.iloc[rows]


def _feature_names(table: RankedTable) -> list[str]:
    """The columns that a model may learn from: those that will be the attributes."""
    frame, roles = table.frame, table.roles
    usable = [name for name in roles.attributes if is_usable(frame[name].dtype)]
    return [
        name
        for name in usable
        if name in roles.wanted or not identifies_rows(frame[name], frame.height)
    ]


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


def _choose_recipe(model: Any, target: Target, categorical: list[str], random_state: int) -> Recipe:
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


def make_folds(
    features: pl.DataFrame, target: Target, groups: pl.Series | None, random_state: int
) -> Folds:
    """Assign units to the folds in turn, in order of their mean outcome, which stratifies them.

    A unit is a group. With no groups it is a row with its copies, so that none is scored by a model
    that saw a copy of it. Very common rows are assigned one by one, or no model could learn them.
    """
    rows = np.flatnonzero(~np.isnan(target.values))
    if len(rows) < _FEWEST_ROWS:
        raise InputError(
            f"Only {counted(len(rows), 'row')} have a value of {target.name!r}, and training needs "
            f"{_FEWEST_ROWS}. Add rows, or give your own `score`."
        )
    group = np.zeros(len(rows), np.intp) if groups is None else _numbered([groups[rows]])
    kind = _numbered([pl.Series(group), *features[rows]])
    order = np.lexsort((target.values[rows], kind))
    rng = np.random.default_rng(random_state)
    order = order[rng.permutation(len(order))]
    rows, group, kind = rows[order], group[order], kind[order]

    by_group = bool(group.any())
    common = np.bincount(kind)[kind] >= min(_COMMON, len(rows) / N_FOLDS)
    units = group if by_group else np.where(common, -1 - np.arange(len(rows)), kind)
    unit = np.unique(units, return_inverse=True)[1]
    means = np.bincount(unit, target.values[rows]) / np.bincount(unit)
    turn = np.lexsort((rng.permutation(len(means)), means)).argsort()
    others = np.flatnonzero(np.isnan(target.values))
    kinds = _numbered(features[others].get_columns())
    folds = Folds(rows, turn[unit], kind, by_group, others[kinds.argsort()], np.sort(kinds))
    _check_sides(folds, target)
    return folds


def _numbered(columns: list[pl.Series]) -> NDArray[np.intp]:
    """Number the distinct rows from 0, in sorted order."""
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    names = frame.columns
    ordered = frame.with_row_index().sort(names)
    numbers = np.empty(len(frame), np.intp)
    numbers[ordered["index"].to_numpy()] = ordered.select(pl.struct(names).rle_id()).to_series()
    return numbers


def _check_sides(folds: Folds, target: Target) -> None:
    """Each model must see both outcomes."""
    values = target.values[folds.rows]
    if target.positive is None or all(np.ptp(values[folds.fold != k]) for k in range(folds.count)):
        return
    hits = int(values.sum())
    where, way = (
        ("groups", "Leave out `group`") if folds.by_group else ("distinct rows", "Add rows")
    )
    raise InputError(
        f"{target.name} = {target.positive} in {hits:,} of {len(values):,} rows. To score out of "
        f"fold, each outcome must occur in at least two {where}. {way}, or give your own `score`."
    )
