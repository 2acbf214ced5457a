"""rankwise's side. Each public function is called in a fresh process."""

import tracemalloc
from functools import partial

import polars as pl

import rankwise
from benchmarks.harness import median_seconds, seconds_and_megabytes, timed
from benchmarks.leaderboard.workload import arena


def _job(n_votes: int, n_labels: int, n_adjusted: int = 0):
    job = partial(rankwise.leaderboard, pl.DataFrame(arena(n_votes, n_labels, n_adjusted)))
    adjust = {f"x{k}": (f"left_{k}", f"right_{k}") for k in range(n_adjusted)}
    return partial(job, adjust=adjust) if adjust else job


def seconds(sizes: list[list[int]], repeats: int = 5) -> list[float]:
    """From a frame of text to the table with its intervals, for each size of `arena`."""
    return median_seconds(*(_job(*size) for size in sizes), repeats=repeats)


def array_megabytes(n_votes: int, n_labels: int) -> float:
    """The most memory that NumPy's arrays take at once."""
    job = _job(n_votes, n_labels)
    job()
    tracemalloc.start()
    job()
    return tracemalloc.get_traced_memory()[1] / 1e6


def seconds_of_one_run(n_votes: int, n_labels: int) -> float:
    """After a small run that warms up. This serves the release too, which is slow."""
    _job(1000, 10)()
    return timed(_job(n_votes, n_labels))[0]


def seconds_and_memory(n_votes: int, n_labels: int) -> list[float]:
    _job(20_000, 2000)()
    return seconds_and_megabytes(_job(n_votes, n_labels))


def write_csv(path: str, n_votes: int, n_labels: int) -> None:
    pl.DataFrame(arena(n_votes, n_labels)).write_csv(path)
