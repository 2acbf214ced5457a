"""The folds of a repeated cross-validation, and one ranker's predictions in one fold.

The folds depend on the rows and the seed alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.limits import check_array
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note, collect_warnings
from rankwise.core.options import check_seed
from rankwise.core.wording import counted
from rankwise.evaluation.benchmark_data import delete_labels
from rankwise.rankers.wrapper import skip_best_calibration
from rankwise.rankings.matrix import group_codes
from rankwise.rankings.metrics import kendall_tau

MAX_FOLDS = 1_000_000  # Over all the repeats.


@dataclass(frozen=True)
class TrainTestSplit:
    """The training rows and the held-out rows of one fold, in one repeat."""

    repeat: int
    number: int
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    seed: int  # For the deletions, and for a ranker that has no seed of its own.
    groups: NDArray[np.intp] | None = None  # The group of every row, if groups were given.


def make_folds(
    n_rows: int, repeats: int, folds: int, groups: Any, random_state: int | None
) -> list[TrainTestSplit]:
    """Split the rows so that each repeat holds every row out once.

    Asking for more repeats does not change the earlier ones.
    """
    for option, value, least in [("repeats", repeats, 1), ("folds", folds, 2)]:
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"`{option}` takes a whole number from {least}, not {value!r}.")
    check_seed(random_state)
    codes = None if groups is None else group_codes(groups, n_rows)
    n_units, unit = (n_rows, "row") if codes is None else (int(codes.max()) + 1, "group")
    if n_units < folds:
        way_out = f"Give `folds={n_units}` or fewer" if n_units > 1 else f"Add more {unit}s"
        raise InputError(f"{counted(n_units, unit)} cannot fill {folds} folds. {way_out}.")
    n_folds, fewer = int(repeats) * int(folds), "Give fewer `repeats` or `folds`."
    if n_folds > MAX_FOLDS:
        raise InputError(
            f"{repeats:,} repeats of {folds:,} folds make {n_folds:,}, and the limit is "
            f"{MAX_FOLDS:,}. {fewer}"
        )
    check_array(f"{n_folds:,} folds of {n_rows:,} rows", (n_folds, n_rows), fewer)

    splitter = KFold if codes is None else GroupKFold
    made = []
    for repeat, stream in enumerate(np.random.SeedSequence(random_state).spawn(repeats)):
        shuffle, *seeds = stream.generate_state(1 + folds).tolist()
        splits = splitter(folds, shuffle=True, random_state=shuffle).split(
            range(n_rows), None, codes
        )
        made += [
            TrainTestSplit(repeat, i, train, test, seeds[i], codes)
            for i, (train, test) in enumerate(splits)
        ]
    return made


Sureness = Literal["reliability", "theta"]


@dataclass(frozen=True)
class Budgets:
    """What each label costs to use, and the mean costs at which a ranker is asked to choose."""

    prices: Floats
    limits: Floats


@dataclass(frozen=True)
class FoldPredictions:
    """The results of one fold. Each field has an entry for each held-out row."""

    rows: NDArray[np.intp]
    positions: Floats  # From 1. Labels that are predicted to tie share their mean position.
    taus: Floats  # NaN where the truth orders no pair.
    reliability: Floats | None  # The tau that the ranker expects. None if it gives none.
    sureness: Floats | None  # Orders the accuracy-rejection curve: higher is surer.
    notes: tuple[Note, ...] = ()  # The warnings of the fit.
    chosen: NDArray[np.intp] | None = None  # The label's number at each budget, if any was given.


def by_repeat(by_fold: Sequence[FoldPredictions], values: Sequence[Any]) -> NDArray[Any]:
    """Arrange each fold's values for its held-out rows as one array: (repeats, rows, ...)."""
    rows, joined = np.concatenate([part.rows for part in by_fold]), np.concatenate(values)
    by_row = joined[np.argsort(rows, kind="stable")]
    return by_row.reshape(rows.max() + 1, -1, *joined.shape[1:]).swapaxes(0, 1)


@collect_warnings()  # The measured taus show how unusual rows fared.
def fit_and_predict(
    ranker: Any,
    X: Any,
    Y: Floats,
    fold: TrainTestSplit,
    rate: float,
    by: Sureness,
    scores: Floats | None = None,
    budgets: Budgets | None = None,
) -> FoldPredictions:
    """Delete a share `rate` of the training labels, fit a copy of the ranker, and score it.

    The ranker learns from `scores` if they are given, and otherwise from the positions Y.
    """
    model = _fresh_copy(ranker, fold.seed)
    skip_best_calibration(model)
    seen, given = delete_labels(Y[fold.train], rate, fold.seed), {}
    if scores is not None:
        seen = np.where(np.isnan(seen), np.nan, scores[fold.train])
    if fold.groups is not None and np.ptp(groups := fold.groups[fold.train]) > 0:
        given = dict.fromkeys(_groups_keywords(model), groups)
    with collect_warnings() as notes:
        model.fit(_safe_indexing(X, fold.train), seen, **given)
    model, held_out = _innermost(model, _safe_indexing(X, fold.test))
    predicted = np.asarray(model.predict(held_out))
    taus = kendall_tau(Y[fold.test], predicted, average=False)
    sureness = reliability = _reliability(model, held_out, predicted)
    if hasattr(model, "predict_mallows") and (by == "theta" or reliability is None):
        sureness = -model.predict_mallows(held_out)[1]
    positions = rankdata(predicted, axis=1, nan_policy="omit")
    chosen = None if budgets is None else _chosen(model, held_out, budgets)
    return FoldPredictions(fold.test, positions, taus, reliability, sureness, tuple(notes), chosen)


def _chosen(model: Any, X: Any, budgets: Budgets) -> NDArray[np.intp]:
    """The model learned from an array, so it knows the labels by their numbered names."""
    numbers = {name: j for j, name in enumerate(numbered_labels(len(budgets.prices)))}
    costs = dict(zip(numbers, budgets.prices.tolist(), strict=True))
    by_budget = (model.choose(X, costs=costs, budget=limit) for limit in budgets.limits.tolist())
    return np.column_stack([[numbers[name] for name in names] for names in by_budget])


def promised_tau(positions: NDArray[Any], pairwise: Floats) -> Floats:
    """The tau to expect of each row: the mean of 2 P(i before j) - 1 over its pairs i before j."""
    m = positions.shape[1]
    before = positions[:, :, None] < positions[:, None, :]
    return np.asarray(np.sum(2 * pairwise - 1, axis=(1, 2), where=before) / (m * (m - 1) / 2))


def _fresh_copy(ranker: Any, seed: int) -> Any:
    """Return an unfitted copy, with defaults for the options that are None.

    `random_state` becomes `seed`. A ranker's `n_jobs` becomes 1, since the folds run in parallel.
    """
    model = clone(ranker, safe=False)
    if not hasattr(model, "get_params"):
        return model
    params = model.get_params()
    for key in [key for key, value in params.items() if value is None]:
        owner, _, name = key.rpartition("__")
        if name == "random_state":
            model.set_params(**{key: seed})
        elif name == "n_jobs" and hasattr(params.get(owner, model), "predict_pairwise"):
            model.set_params(**{key: 1})
    return model


def _groups_keywords(model: Any) -> list[str]:
    """The keywords by which `model.fit` takes groups, for itself or for the ranker inside it."""
    if has_fit_parameter(model, "groups"):
        return ["groups"]
    if get_config()["enable_metadata_routing"]:
        return list(get_routing_for_object(model).consumes("fit", ["groups"]))
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return [f"{name}__{keyword}" for keyword in _groups_keywords(last)]
    return []


def _innermost(model: Any, X: Any) -> tuple[Any, Any]:
    """The ranker inside any pipelines and searches, and X as it reaches that ranker."""
    if hasattr(model, "best_estimator_"):
        return _innermost(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        return _innermost(model[-1], X)
    return model, X


def _reliability(model: Any, X: Any, positions: NDArray[Any]) -> Floats | None:
    if hasattr(model, "predict_reliability"):
        return np.asarray(model.predict_reliability(X), dtype=np.float64)
    if hasattr(model, "predict_pairwise"):
        return promised_tau(positions, model.predict_pairwise(X))
    return None
