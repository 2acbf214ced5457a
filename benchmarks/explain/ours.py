"""What is measured of rankwise. Each public function is called in a fresh process."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import polars as pl

import rankwise
from benchmarks.explain.workload import make_table
from benchmarks.harness import median_seconds, peak_megabytes, timed


def every_rule(max_length: int) -> dict:
    """Time the whole warm call that the peers are compared with."""
    job = partial(_every_rule, pl.DataFrame(make_table()), max_length)
    [seconds] = median_seconds(job)
    return {"seconds": seconds, "n_rules": len(job())}


def defaults() -> list[float]:
    """Time the default settings on continuous columns, and every rule on their levels."""
    continuous, levels = pl.DataFrame(make_table(continuous=True)), pl.DataFrame(make_table())
    return median_seconds(
        lambda: rankwise.explain(continuous, score="score", n_jobs=1).rules,
        lambda: _every_rule(levels),
    )


def search_and_limit(max_length: int) -> dict:
    """Time the search alone, and find the least time that this CPU could take."""
    from benchmarks.explain import limit  # It imports numba, which `first_call` must time.

    [seconds] = median_seconds(_search(pl.DataFrame(make_table()), max_length, n_jobs=1))
    words, rate = limit.words_needed(max_length), limit.words_per_second()
    return {"seconds": seconds, "words": words, "rate": rate}


def two_threads_and_one() -> list[list[float]]:
    """Time the search alone at length 4, and then the whole call."""
    frame = pl.DataFrame(make_table())
    searches = [_search(frame, 4, n_jobs) for n_jobs in (2, 1)]
    calls = [partial(_every_rule, frame, 4, n_jobs) for n_jobs in (2, 1)]
    return [median_seconds(*searches), median_seconds(*calls, repeats=5)]


def first_call() -> list[float]:
    """Time the first call of this process, and a warm one."""
    job = partial(_every_rule, pl.DataFrame(make_table()))
    return [timed(job)[0], *median_seconds(job)]


def growth(n_rows: int, n_columns: int) -> dict:
    """The default call on continuous columns: its seconds, and the peak memory that it adds.

    The frame and the loaded libraries are not counted in the memory. Linux only.
    """
    frame = pl.DataFrame(make_table(n_rows, n_columns, continuous=True))
    small = frame.head(1000).select(frame.columns[-10:])
    len(rankwise.explain(small, score="score").summary)  # A small call loads the kernels.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present level.
    before = peak_megabytes()
    first, ex = timed(lambda: rankwise.explain(frame, score="score", n_jobs=1))
    rules = first + timed(lambda: ex.rules)[0]
    summary = rules + timed(lambda: ex.summary)[0]
    return {"rules": rules, "summary": summary, "memory": peak_megabytes() - before}


def write_csv(path: str) -> None:
    pl.DataFrame(make_table()).write_csv(path)


def _search(frame: pl.DataFrame, max_length: int, n_jobs: int) -> Callable[[], object]:
    """The search, with the arguments that `explain` gives it."""
    from rankwise.explanation.search import findings

    with mock.patch.object(findings, "search", wraps=findings.search) as spy:
        _every_rule(frame, max_length, n_jobs)
    return partial(findings.search, *spy.call_args.args, **spy.call_args.kwargs)


def _every_rule(frame: pl.DataFrame, max_length: int = 3, n_jobs: int = 1) -> pl.DataFrame:
    return rankwise.explain(
        frame, score="score", bins=5, max_rules=None, max_length=max_length, n_jobs=n_jobs
    ).rules
