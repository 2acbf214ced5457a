"""Fitting beside LightGBM and scikit-learn's extra trees, on one thread and on two.

Usage: python -m benchmarks.fitting [MEASURE ...]. Each side is fitted on nine tenths of a set, and
the peers regress on the labels' positions. The times are medians, in turns, after a warm-up.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor

import rankwise
from benchmarks.harness import Row, main, median_seconds
from benchmarks.predict.data import split

SMALL = ("iris", "wisconsin", "vehicle", "segment")
LARGE = ("cpu-small", "pendigits", "elevators", "calhousing", "fried")  # Over 5,000 rows.
THREADS = (1, 2)
N_TREES = 100


def lightgbm_for_each_label(X: np.ndarray, Y: np.ndarray, n_jobs: int) -> list[LGBMRegressor]:
    return [LGBMRegressor(n_jobs=n_jobs, verbose=-1).fit(X, y) for y in Y.T]


def auto() -> Iterator[Row]:
    for n_jobs, name in product(THREADS, SMALL + LARGE):
        X, Y, _, _ = split(name)
        ours = partial(rankwise.AutoRanker(n_jobs=n_jobs).fit, X, Y)
        seconds = median_seconds(ours, partial(lightgbm_for_each_label, X, Y, n_jobs), repeats=3)
        measure = f"AutoRanker on {name}, n_jobs={n_jobs}, against LightGBM"
        yield Row(measure, *seconds, at_most=4 if name in LARGE else None)


def against_extra_trees(ranker: Callable) -> Iterator[Row]:
    for n_jobs, name in product(THREADS, SMALL + LARGE):
        X, Y, _, _ = split(name)
        models = (
            make(n_estimators=N_TREES, n_jobs=n_jobs) for make in (ranker, ExtraTreesRegressor)
        )
        seconds = median_seconds(*(partial(model.fit, X, Y) for model in models), repeats=3)
        measure = f"{ranker.__name__} on {name}, n_jobs={n_jobs}, against extra trees"
        yield Row(measure, *seconds, at_least=2)


MEASURES = {
    "auto": auto,
    "forest": partial(against_extra_trees, rankwise.ForestRanker),
    "scores": partial(against_extra_trees, rankwise.ScoreRanker),
}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "numba", "lightgbm", "scikit-learn"])
