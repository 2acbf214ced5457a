"""The measures and their targets. Usage: python -m benchmarks.leaderboard [MEASURE ...]"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ONE_THREAD, Row, call, main, median_seconds, run
from benchmarks.release.__main__ import RELEASE, export

HERE = "benchmarks.leaderboard"
OURS = f"{HERE}.ours"
MILLION = 1_000_000


def against_evalica() -> Iterator[Row]:
    [ours] = call(f"{OURS}.seconds", sizes=[[MILLION, 130]])
    other = call(f"{HERE}.evalica_fit.seconds", peer="evalica", n_votes=MILLION, n_labels=130)
    measure = "A million votes on 130 labels, with intervals, against one fit by evalica"
    yield Row(measure, ours, other, at_least=4)


def against_arena_rank() -> Iterator[Row]:
    size = {"n_votes": MILLION, "n_labels": 130, "n_adjusted": 4}
    [ours] = call(f"{OURS}.seconds", sizes=[list(size.values())])
    whole, fit = call(f"{HERE}.arena_rank_fit.seconds", peer="arena-rank", **size)
    yield Row("A million votes with four adjustments, against arena-rank", ours, whole, at_least=10)
    yield Row("The same, against its fit and intervals without the reading", ours, fit)


def against_release() -> Iterator[Row]:
    one_run = partial(call, f"{OURS}.seconds_of_one_run", n_votes=100_000, n_labels=5000)
    [ours] = call(f"{OURS}.seconds", sizes=[[100_000, 5000]])
    with TemporaryDirectory() as folder:
        old = one_run(env=ONE_THREAD | {"PYTHONPATH": str(export(RELEASE, Path(folder)))})
    yield Row("100,000 votes on 5,000 labels, against version 0.2.0", ours, old, at_least=20)


def growth() -> Iterator[Row]:
    seconds = call(f"{OURS}.seconds", sizes=[[MILLION, 130], [MILLION // 10, 130]])
    yield Row("A million votes, against 100,000", *seconds, at_most=10)
    large, small = (
        call(f"{OURS}.seconds_and_memory", n_votes=20 * m, n_labels=m) for m in (100_000, 10_000)
    )
    measure = "2 million votes on 100,000 labels, against a tenth of both"
    yield Row(measure, large[0], small[0], at_most=20)
    yield Row("The memory that they add", large[1], small[1], at_most=15, unit="MB")


def memory() -> Iterator[Row]:
    peaks = (call(f"{OURS}.array_megabytes", n_votes=MILLION, n_labels=m) for m in (130, 13))
    yield Row("Arrays for a million votes on 130 labels, against 13", *peaks, at_most=2, unit="MB")


def command() -> Iterator[Row]:
    rankwise = Path(sys.executable).with_name("rankwise")
    for n_votes, n_labels in (MILLION, 130), (2 * MILLION, 100_000):
        with TemporaryDirectory() as folder:
            path = f"{folder}/votes.csv"
            call(f"{OURS}.write_csv", path=path, n_votes=n_votes, n_labels=n_labels)
            read = f"import polars, numba; polars.read_csv({path!r})"
            jobs = (
                partial(run, rankwise, "leaderboard", path),
                partial(run, sys.executable, "-c", read),
            )
            seconds = median_seconds(*jobs, repeats=3)
        measure = f"The command on {n_votes:,} votes and {n_labels:,} labels, against reading them"
        yield Row(measure, *seconds)


MEASURES = {
    "evalica": against_evalica,
    "arena-rank": against_arena_rank,
    "release": against_release,
    "growth": growth,
    "memory": memory,
    "command": command,
}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "numpy", "polars", "scipy"])
