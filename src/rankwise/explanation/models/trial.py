"""A quick trial of boosting, to tell the user when it would rank better than the default model."""

import math

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats, Rows
from rankwise.core.notes import Note
from rankwise.core.wording import amount, percent
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.models.training import DEFAULT_LABEL, features_of, make_folds
from rankwise.features.table_encoder import TableEncoder
from rankwise.rules.usable_columns import is_constant

_MOST_ROWS, _MOST_CELLS = 10_000, 150_000
_FEWEST_ROWS = 200
_N_FOLDS = 3
_LEAST_GAIN = 0.15  # In standard deviations of the outcome.
_LEAST_Z = 2.5


def boosting_note(table: RankedTable, n_top: int) -> list[Note]:
    """Compare the two models' tops out of fold, on the same rows, and report only a clear gain.

    The trial has fewer rows and fewer trees than `model="boosting"`, so it errs towards silence.
    """
    target = table.target
    if target is None or table.ranking.trained != DEFAULT_LABEL:
        return []
    features, categorical = features_of(table)
    features = pl.DataFrame(column for column in features if not is_constant(column))
    folds = make_folds(features, target, table.groups, table.settings.random_state)
    some = slice(min(_MOST_ROWS, _MOST_CELLS // features.width))  # The rows are shuffled.
    rows, parts = folds.rows[some], folds.turn[some] % _N_FOLDS
    y = target.values[rows]
    if len(rows) < _FEWEST_ROWS or not all(_varies(y[parts != k]) for k in range(_N_FOLDS)):
        return []
    X = TableEncoder(tuple(categorical)).fit_transform(features[rows])
    groups = np.zeros(len(rows)) if table.groups is None else table.groups.gather(rows)
    share = n_top / table.ranking.values.count()
    ours = _in_top(table.ranking.values.gather(rows).to_numpy(), groups, share)
    theirs = _in_top(_boosted(X, y, parts, target.positive is None), groups, share)
    before, after = ours @ y / ours.sum(), theirs @ y / theirs.sum()
    swapped = theirs - ours
    gaps = swapped * (y - np.average(y, weights=np.abs(swapped) + 1e-12))
    if after - before < _LEAST_GAIN * y.std() or gaps.sum() <= _LEAST_Z * math.sqrt(gaps @ gaps):
        return []
    figures = (
        f"its top had a mean {target.name!r} of {amount(after, 4)}, against {amount(before, 4)}"
        if target.positive is None
        else f"{percent(after)} of its top had {target.name} = {target.positive}, "
        f"against {percent(before)}"
    )
    text = (
        f"Boosting would rank better. In a quick trial on {len(rows):,} rows, {figures} for the "
        f"{DEFAULT_LABEL}. To use it, give `model='boosting'`."
    )
    return [Note(text, "boosting-ranks-better", columns=[target.name])]


def _varies(values: Floats) -> bool:
    return len(values) > 0 and bool(np.ptp(values))


def _boosted(X: Floats, y: Floats, parts: Rows, is_numeric: bool) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingRegressor if is_numeric else HistGradientBoostingClassifier
    model = kind(
        max_iter=30,
        learning_rate=0.2,
        max_leaf_nodes=12,
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    scores = np.empty(len(y))
    with threadpool_limits(1):
        for part in np.unique(parts):
            test = parts == part
            model.fit(X[~test], y[~test])
            scores[test] = (model.predict if is_numeric else model.decision_function)(X[test])
    return scores


def _in_top(scores: Floats, groups: pl.Series | Floats, share: float) -> Floats:
    """How much of each row is in the top of its group. A tie at the cut shares what is left."""
    score = pl.col("score")
    ahead, through = score.rank("min", descending=True) - 1, score.rank("max", descending=True)
    part = ((share * pl.len() - ahead) / (through - ahead)).clip(0, 1).over("group")
    return pl.DataFrame({"score": scores, "group": groups}).select(part).to_series().to_numpy()
