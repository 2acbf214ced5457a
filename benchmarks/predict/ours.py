"""What is measured of rankwise. Each public function is called in a fresh process."""

import sys
import tracemalloc
from functools import partial

import numpy as np

from benchmarks.harness import median_seconds
from benchmarks.predict import enumeration
from benchmarks.predict.data import load, split, tau
from rankwise import Mallows, MallowsNeighborsRanker

Neighbors = partial(MallowsNeighborsRanker, n_jobs=1)


def fixed_k(name: str) -> float:
    """With the default `weights` and `inference`, so the time includes choosing them."""
    X, Y, X_test, _ = split(name)
    return median_seconds(lambda: Neighbors(10).fit(X, Y).predict(X_test), repeats=3)[0]


def choosing_k(name: str, missing: float) -> float:
    X, Y, _, _ = split(name, missing)
    return median_seconds(lambda: Neighbors().fit(X, Y), repeats=3)[0]


def default_tau(name: str, n_folds: int) -> float:
    folds = (split(name, 0.5, fold) for fold in range(n_folds))
    taus = [tau(Y_test, Neighbors().fit(X, Y).predict(X_test)) for X, Y, X_test, Y_test in folds]
    return float(np.mean(taus))


def inferences(name: str) -> list[float]:
    """Time likelihood and votes, at k = 10 with half the labels missing, predicting every row."""
    X, Y, _, _ = split(name, 0.5)
    queries = load(name)[0]

    def job(inference: str) -> np.ndarray:
        return Neighbors(10, weights="uniform", inference=inference).fit(X, Y).predict(queries)

    return median_seconds(partial(job, "likelihood"), partial(job, "votes"), repeats=5)


def exact_fit() -> list[float]:
    """Time five fits to 20 rankings of 7 labels, half missing, and the same by enumeration."""
    rng = np.random.default_rng(0)
    samples = [Mallows(rng.permutation(7), -0.5).sample(20, rng) for _ in range(5)]
    problems = [np.where(rng.random(Y.shape) < 0.5, np.nan, Y) for Y in samples]
    for Y in problems:
        if abs(Mallows.fit(Y).logpmf(Y).sum() - enumeration.best_log_likelihood(Y)) > 1e-3:
            sys.exit("The exact fit and the enumeration found different maxima.")
    fits = Mallows.fit, enumeration.best_log_likelihood
    return median_seconds(*(lambda f=f: [f(Y) for Y in problems] for f in fits), repeats=3)


def prediction_megabytes(times: int) -> float:
    """The peak that `predict` allocates, with `times` the training rows and queries of fried."""
    X, Y, queries, _ = split("fried")
    rng = np.random.default_rng(0)
    X, queries = (
        np.tile(A, (times, 1)) + rng.normal(0, 0.01, (times * len(A), A.shape[1]))
        for A in (X, queries)
    )
    ranker = Neighbors(10, weights="uniform").fit(X, np.tile(Y, (times, 1)))
    ranker.predict(queries[:10])
    tracemalloc.start()
    ranker.predict(queries)
    return tracemalloc.get_traced_memory()[1] / 1e6
