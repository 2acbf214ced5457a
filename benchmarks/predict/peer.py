"""scikit-lr's neighbours. Each public function is called in the peer's own environment."""

from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklr.neighbors import KNeighborsLabelRanker

from benchmarks.harness import median_seconds, timed
from benchmarks.predict.data import split, tau


def fixed_k(name: str) -> float:
    X, Y, X_test, _ = split(name)
    return median_seconds(lambda: KNeighborsLabelRanker(10).fit(X, Y).predict(X_test), repeats=3)[0]


def choosing_k(name: str, missing: float, ks: list[int]) -> float:
    X, Y, _, _ = split(name, missing)
    X, Y = _ranked(X, Y)
    folds = KFold(10, shuffle=True, random_state=0)
    search = GridSearchCV(
        KNeighborsLabelRanker(), {"n_neighbors": ks}, cv=folds, scoring=_score, error_score="raise"
    )
    return timed(partial(search.fit, X, Y))[0]


def tuned_tau(name: str, model: str, n_folds: int, ks: list[int]) -> float:
    """Test tau with half the labels missing, with k and the weights chosen on held-out rows."""
    taus = []
    for fold in range(n_folds):
        X, Y, X_test, Y_test = split(name, 0.5, fold)
        X, Y = _ranked(X, Y)
        order = np.random.default_rng(0).permutation(len(X))
        held_out = np.array_split(order, 5) if len(X) < 2_000 else [order[:1_000]]
        search = GridSearchCV(
            KNeighborsLabelRanker(model=model),
            {"n_neighbors": ks, "weights": ["uniform", "dudani"]},
            cv=[(np.setdiff1d(order, rows), rows) for rows in held_out],
            scoring=_score,
            error_score="raise",
        )
        taus.append(tau(Y_test, search.fit(X, Y).predict(X_test)))
    return float(np.mean(taus))


def _score(ranker: KNeighborsLabelRanker, X: np.ndarray, Y: np.ndarray) -> float:
    """The peer's own score does not take incomplete rankings."""
    return tau(Y, ranker.predict(X))


def _ranked(X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Only the rows that order a pair, as rankwise does."""
    useful = np.isfinite(Y).sum(axis=1) > 1
    return X[useful], Y[useful]
