"""The scorecard against histogram gradient boosting, on the same folds of five public tables."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

import rankwise
from benchmarks.harness import Row, median_seconds

TARGETS = {
    "heart": ("Class", 2),
    "australian": ("class", 1),
    "credit_g": ("class", "bad"),
    "bank": ("y", "yes"),
    "telco_churn": ("Churn", "Yes"),
}
MARGIN = 0.01  # In units of AUC.
SEED = 0  # The scorecard's constants were chosen on the folds of seed 101.


def read(name: str) -> tuple[pl.DataFrame, np.ndarray]:
    folder = os.environ.get("RANKWISE_DATA")
    if not folder:
        sys.exit("Set RANKWISE_DATA to the folder of public data sets.")
    frame = rankwise.read_table(Path(folder) / "tables" / f"{name}.csv").frame
    target, positive = TARGETS[name]
    return frame.drop(target, "customerID", strict=False), (frame[target] == positive).to_numpy()


def with_categories(X: pl.DataFrame) -> pl.DataFrame:
    """Convert text columns to categories, which boosting can split directly."""
    text = X.select(pl.col(pl.String))
    return X.with_columns(c.cast(pl.Enum(c.drop_nulls().unique().sort())) for c in text)


def cross_validated_auc(model, X: pl.DataFrame, y: np.ndarray, seed: int = SEED) -> float:
    """The mean over three repeats of five stratified folds."""
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=seed).split(y, y)
    with threadpool_limits(1):
        aucs = [
            roc_auc_score(y[test], clone(model).fit(X[train], y[train]).decision_function(X[test]))
            for train, test in folds
        ]
    return float(np.mean(aucs))


def measure() -> Iterator[Row]:
    """Yield 1 - AUC, since lower is better in a `Row`; then the time of a fit."""
    scorecard, boosting = rankwise.ScorecardClassifier(), HistGradientBoostingClassifier()
    errors = []
    for name in TARGETS:
        X, y = read(name)
        ours = 1 - cross_validated_auc(scorecard, X, y)
        other = 1 - cross_validated_auc(boosting, with_categories(X), y)
        errors.append((ours, other))
        yield Row(f"Scorecard against boosting, 1 - AUC on {name}", ours, other, unit="")
    ours, other = np.mean(errors, axis=0)
    mean = f"Scorecard against boosting, mean 1 - AUC (at most {MARGIN} more)"
    yield Row(mean, ours, other, at_most=round((other + MARGIN) / other, 3), unit="")

    X, y = read("telco_churn")
    coded = with_categories(X)
    with threadpool_limits(1):
        fits = (lambda: scorecard.fit(X, y)), (lambda: boosting.fit(coded, y))
        seconds = median_seconds(*fits, repeats=3)
    yield Row("Scorecard against boosting, one fit on telco_churn", *seconds)
