"""The linear rankers on many labels or many rows, beside the last release, on one thread.

Usage: python -m benchmarks.linear [MEASURE ...]. The release fits one pair of labels at a time, so
its time for 300 labels is that for the first 40, times the ratio of their numbers of pairs.
"""

from collections.abc import Iterator
from itertools import product
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import rankwise
from benchmarks.harness import ONE_THREAD, Row, call, main, peak_megabytes, timed

MANY_LABELS, SOME_LABELS = 300, 40
KINDS = ("complete", "the first 10", "half missing")


def table(rows: int, columns: int, labels: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(24)
    X = rng.normal(size=(rows, columns))
    costs = X @ rng.normal(size=(columns, labels)) / np.sqrt(columns)
    Y = (costs + 0.5 * rng.normal(size=costs.shape)).argsort(axis=1).argsort(axis=1) + 1.0
    if kind == "half missing":
        Y[rng.random(Y.shape) < 0.5] = np.nan
    return X, Y.clip(max=11) if kind == "the first 10" else Y


def measure(ranker: str, used_labels: int | None = None, **size: Any) -> list[float]:
    """The seconds of a fit and the peak of the process, after a small fit that warms up."""
    model, (X, Y) = getattr(rankwise, ranker)(), table(**size)
    model.fit(*table(50, 3, 8, "complete"))
    return [timed(lambda: model.fit(X, Y[:, :used_labels]))[0], peak_megabytes()]


def ours(**arguments: Any) -> list[float]:
    return call("benchmarks.linear.measure", **arguments)


def released_seconds(**arguments: Any) -> float:
    from benchmarks.release.__main__ import RELEASE, export  # The release cannot import it.

    with TemporaryDirectory() as folder:
        env = ONE_THREAD | {"PYTHONPATH": str(export(RELEASE, Path(folder)))}
        return call("benchmarks.linear.measure", env=env, **arguments)[0]


def pairwise() -> Iterator[Row]:
    for columns, kind in product((10, 50), KINDS):
        job = {
            "ranker": "PairwiseRanker",
            "rows": 500,
            "columns": columns,
            "labels": MANY_LABELS,
            "kind": kind,
        }
        seconds, megabytes = ours(**job)
        old = released_seconds(**job, used_labels=SOME_LABELS)
        old *= comb(MANY_LABELS, 2) / comb(SOME_LABELS, 2)
        name = f"PairwiseRanker, 500 rows, {columns} columns, 300 labels, {kind}"
        yield Row(f"{name}, against 0.2.0", seconds, old, at_least=10 if columns == 10 else None)
        yield Row("Its peak memory, against 400 MB", megabytes, 400, at_most=1, unit="MB")


def long_tables() -> Iterator[Row]:
    for ranker, target in (("ConstraintRanker", 5), ("LogLinearRanker", None)):
        job = {"ranker": ranker, "rows": 30_000, "columns": 20, "labels": 10, "kind": "complete"}
        name = f"{ranker}, 30,000 rows, 20 columns, 10 labels, against 0.2.0"
        yield Row(name, ours(**job)[0], released_seconds(**job), at_least=target)


if __name__ == "__main__":
    main({"pairwise": pairwise, "long": long_tables}, packages=["rankwise", "numba", "numpy"])
