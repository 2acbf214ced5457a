"""Time and memory of the other jobs at ten times their usual size. Linux only.

Usage: python -m benchmarks.growth [JOB ...]. Explaining and predicting have their own measures.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import rankwise
from benchmarks import segments
from benchmarks.explain.workload import make_table
from benchmarks.harness import Row, call, main, seconds_and_megabytes
from benchmarks.leaderboard.workload import arena
from benchmarks.predict.workload import rankings


def _leaderboard(rows: int, labels: int) -> Callable:
    return partial(rankwise.leaderboard, pl.DataFrame(arena(rows, labels)))


def _segments(rows: int, columns: int, labels: int) -> Callable:
    planted = segments.GOLD & segments.OLD, segments.LAST_FIRST
    make = segments.planted(planted, n=rows, m=labels, n_columns=columns)
    return make(np.random.default_rng(0)).run


def _consensus(rows: int, labels: int) -> Callable:
    rng = np.random.default_rng(0)
    Y = segments.hide(rng, segments.rank(rng, segments.usual(rows, labels, 2 / labels)), 0.3)
    return partial(rankwise.consensus, Y)


def _compare(rows: int, columns: int) -> Callable:
    before = pl.DataFrame(make_table(rows, columns, continuous=True)).with_row_index("id")
    noise = np.random.default_rng(0).normal(0, 0.3, rows)
    after = before.with_columns(score=pl.col("score") + 0.3 * (pl.col("x0") > 1) + noise)
    return lambda: rankwise.compare(before, after, id="id", score="score", n_jobs=1).to_dict()


def _evaluate(rows: int, columns: int, labels: int) -> Callable:
    X, Y = rankings(rows, columns, labels)
    ranker = rankwise.PairwiseRanker()
    return partial(rankwise.evaluate, ranker, X, Y, repeats=1, folds=3, n_jobs=1)


# Each job's usual size, and how much more work ten times as many of each would need.
JOBS = {
    "leaderboard": (_leaderboard, {"rows": (1_000_000, 10), "labels": (130, 100)}),
    "segments": (_segments, {"rows": (20_000, 10), "columns": (20, 10), "labels": (10, 100)}),
    "consensus": (_consensus, {"rows": (100_000, 10), "labels": (10, 100)}),
    "compare": (_compare, {"rows": (30_000, 10), "columns": (30, 10)}),
    "evaluate": (_evaluate, {"rows": (3_000, 10), "columns": (10, 10), "labels": (5, 100)}),
}


def measure(job: str, **sizes: int) -> list[float]:
    """It is called in a fresh process. A first run loads the libraries and the kernels.

    That run is small, because the measured one would reuse its memory without counting it.
    """
    make, usual = JOBS[job]
    first = {name: size for name, (size, _) in usual.items()}
    make(**first | {"rows": min(2_000, first["rows"] // 20)})()
    return seconds_and_megabytes(make(**sizes))


def growth(job: str) -> Iterator[Row]:
    usual = {name: size for name, (size, _) in JOBS[job][1].items()}
    small = call("benchmarks.growth.measure", job=job, **usual)
    for name, (size, work) in JOBS[job][1].items():
        large = call("benchmarks.growth.measure", job=job, **usual | {name: 10 * size})
        for what, unit, *figures in zip(("time", "memory"), ("s", "MB"), large, small, strict=True):
            title = f"`{job}`, {10 * size:,} {name} against {size:,}: {what}"
            yield Row(title, *figures, at_most=1.2 * work, unit=unit)


if __name__ == "__main__":
    main({job: partial(growth, job) for job in JOBS}, packages=["rankwise", "numpy", "polars"])
