"""What is measured of rankwise. Each public function is called in a fresh process."""

from functools import partial
from pathlib import Path
from unittest import mock

import polars as pl

import rankwise
from benchmarks.explain.workload import N_ROWS, make_table
from benchmarks.harness import median_seconds, peak_megabytes, timed


def every_rule(max_length: int = 3, n_rows: int = N_ROWS) -> dict:
    """Time the whole warm call that the peers are compared with."""
    job = partial(_every_rule, pl.DataFrame(make_table(n_rows)), max_length)
    [seconds] = median_seconds(job)
    return {"seconds": seconds, "n_rules": len(job())}


def defaults() -> list[float]:
    """Time the default settings on continuous columns, and every rule on their levels."""
    continuous, levels = pl.DataFrame(make_table(continuous=True)), pl.DataFrame(make_table())
    return median_seconds(
        lambda: rankwise.explain(continuous, score="score", n_jobs=1).rules,
        lambda: _every_rule(levels),
    )


def search_alone() -> list[float]:
    """Time the search on two threads and on one, with the arguments that `explain` gives it."""
    from rankwise.explanation.search import findings

    frame = pl.DataFrame(make_table())
    with mock.patch.object(findings, "search", wraps=findings.search) as spy:
        for n_jobs in (2, 1):
            _every_rule(frame, max_length=4, n_jobs=n_jobs)
    two, one = (partial(findings.search, *call.args, **call.kwargs) for call in spy.call_args_list)
    return median_seconds(two, one)


def first_call() -> list[float]:
    """Time the first call of this process, and a warm one."""
    job = partial(_every_rule, pl.DataFrame(make_table()))
    return [timed(job)[0], *median_seconds(job)]


def added_megabytes(n_rows: int) -> float:
    """Return how far one call raises resident memory, at its peak, above the level before it.

    The frame and the loaded libraries are in that level, and so are not counted. Linux only.
    """
    frame = pl.DataFrame(make_table(n_rows))
    _every_rule(frame.head(1000).select(frame.columns[-10:]))  # A small call loads the kernels.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present level.
    before = peak_megabytes()
    _every_rule(frame)
    return peak_megabytes() - before


def write_csv(path: str) -> None:
    pl.DataFrame(make_table()).write_csv(path)


def _every_rule(frame: pl.DataFrame, max_length: int = 3, n_jobs: int = 1) -> pl.DataFrame:
    return rankwise.explain(
        frame, score="score", bins=5, max_rules=None, max_length=max_length, n_jobs=n_jobs
    ).rules
