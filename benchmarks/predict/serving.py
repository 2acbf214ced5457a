"""One row at a time, in a running process and in a new one, against scikit-learn's extra trees."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor

import rankwise
from benchmarks.harness import Row, median_seconds, run
from benchmarks.predict.workload import rankings

N_ROWS, N_COLUMNS, N_LABELS = 3_000, 10, 6
N_QUERIES = 10
NAMES = [f"x{j}" for j in range(N_COLUMNS)]


def measure() -> Iterator[Row]:
    X, Y = rankings(N_ROWS + N_QUERIES, N_COLUMNS, N_LABELS)
    rows, X, Y = X[N_ROWS:, None], X[:N_ROWS], Y[:N_ROWS]
    ranker = rankwise.AutoRanker().fit(pl.DataFrame(X, NAMES), Y)
    by_scores, trees = rankwise.ScoreRanker(best="low").fit(X, Y), ExtraTreesRegressor().fit(X, Y)
    records = [dict(zip(NAMES, row[0].tolist(), strict=True)) for row in rows]
    pandas, polars = ([library.DataFrame([one]) for one in records] for library in (pd, pl))
    for what, method, queries, target in [
        ("AutoRanker.predict of one row", ranker.predict, rows, 0.1),
        ("The same from a dict", ranker.predict, records, 0.25),
        ("The same from a pandas frame", ranker.predict, pandas, 0.25),
        ("The same from a polars frame", ranker.predict, polars, 0.25),
        ("AutoRanker.predict_best of one row", ranker.predict_best, rows, None),
        ("AutoRanker.predict_shortlist of one row", ranker.predict_shortlist, rows, None),
        ("ScoreRanker.predict of one row", by_scores.predict, rows, None),
    ]:
        jobs = partial(_one_by_one, method, queries), partial(_one_by_one, trees.predict, rows)
        times = (1000 * seconds / N_QUERIES for seconds in median_seconds(*jobs, repeats=7))
        yield Row(f"{what}, against extra trees on an array", *times, at_most=target, unit="ms")

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        rankwise.save(ranker, ours)
        joblib.dump(trees, theirs)
        programs = (
            f"import rankwise; rankwise.load({str(ours)!r}).predict({records[0]})",
            f"import joblib; joblib.load({str(theirs)!r}).predict({rows[0].tolist()})",
        )
        # An installed package has its bytecode, so the warm-up writes it for both sides.
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        jobs = (partial(run, sys.executable, "-c", program, env=env) for program in programs)
        measure = "A process that loads AutoRanker and predicts one row, against extra trees"
        yield Row(measure, *median_seconds(*jobs, repeats=3))

        joblib.dump(trees, theirs, compress=True)
        measure = "The file of that AutoRanker, against the extra trees compressed by joblib"
        yield Row(measure, _megabytes(ours), _megabytes(theirs), at_most=1, unit="MB")

        X, Y = rankings(100, N_COLUMNS, 200)
        rankwise.save(rankwise.ForestRanker().fit(X, Y), ours)
        joblib.dump(trees.fit(X, Y), theirs, compress=True)
        measure = "The file of a ForestRanker with 200 labels and 100 rows, against the same"
        yield Row(measure, _megabytes(ours), _megabytes(theirs), at_most=1, unit="MB")


def _one_by_one(predict: Callable, queries: Iterable) -> list:
    return [predict(query) for query in queries]


def _megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6
