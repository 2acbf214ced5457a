"""rankwise's side. Each public function is called in a fresh process."""

import tracemalloc
from functools import partial

import polars as pl

import rankwise
from benchmarks.harness import median_seconds
from benchmarks.leaderboard.workload import arena


def _job(n_votes: int, n_labels: int):
    return partial(rankwise.leaderboard, pl.DataFrame(arena(n_votes, n_labels)))


def seconds(sizes: list[list[int]], repeats: int = 5) -> list[float]:
    """From a frame of text to the table with its intervals, for each [votes, labels]."""
    return median_seconds(*(_job(*size) for size in sizes), repeats=repeats)


def array_megabytes(n_votes: int, n_labels: int) -> float:
    """The most memory that NumPy's arrays take at once."""
    job = _job(n_votes, n_labels)
    job()
    tracemalloc.start()
    job()
    return tracemalloc.get_traced_memory()[1] / 1e6
