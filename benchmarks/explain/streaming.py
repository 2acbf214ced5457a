"""A Parquet glob of 20 million rows by 50 columns, against one plain pass over it.

Each figure is the median of three fresh processes on every core, with the files in the page cache.
"""

import statistics
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.explain.workload import N_FACTORS, SEED
from benchmarks.harness import Row, call, peak_megabytes, timed

ROWS_PER_FILE = 1_000_000
SIZES = (2, 5, 10, 20)  # Numbers of files.
N_FLOATS, N_INTEGERS, N_TEXTS = 30, 10, 9
HERE = "benchmarks.explain.streaming"


def measure() -> Iterator[Row]:
    if sys.platform != "linux":
        print("Streaming is measured on Linux only.", file=sys.stderr)
        return
    with TemporaryDirectory() as folder:
        files = [f"{folder}/part-{k}.parquet" for k in range(SIZES[-1])]
        for k, path in enumerate(files):
            make_part(k).write_parquet(path)
        runs = {n: _medians(files[:n]) for n in SIZES}
        per_row = call(f"{HERE}.bytes_sent", env={}, files=files[: SIZES[0]])
    (ours, plain), (least, _) = runs[SIZES[-1]], runs[SIZES[0]]
    whole = f"{SIZES[-1]} million rows"
    yield Row(f"{whole} to rules, against a plain pass", ours["rules"], plain, at_most=3)
    yield Row("The same with the summary", ours["summary"], plain, at_most=3)
    yield Row("Its peak memory, against the limit", ours["peak"], 2_000, at_most=1, unit="MB")
    for n in SIZES[1:]:
        measure = f"{n} million rows with the summary, against {SIZES[0]} million"
        yield Row(measure, runs[n][0]["summary"], least["summary"], at_most=n / SIZES[0])
    measure = "What two workers send for a row kept, against its size as a polars frame"
    yield Row(measure, *per_row, unit="bytes")


def make_part(number: int) -> pl.DataFrame:
    """Columns and a score that share hidden factors, as in the workload."""
    recipe, rng = np.random.default_rng(SEED), np.random.default_rng([SEED, number])
    factors = rng.standard_normal((N_FACTORS, ROWS_PER_FILE))
    words = pl.Series([f"level {k}" for k in range(7)])
    table = {}
    for k in range(N_FLOATS + N_INTEGERS + N_TEXTS):
        loading = recipe.uniform(0.3, 0.9)
        values = rng.normal(loading * factors[recipe.integers(N_FACTORS)], np.sqrt(1 - loading**2))
        if k < N_FLOATS:
            table[f"x{k}"] = values
        elif k < N_FLOATS + N_INTEGERS:
            table[f"x{k}"] = np.exp(values + (k - N_FLOATS) / 2).astype(np.int64)
        else:
            table[f"x{k}"] = words.gather((values + 3.5).clip(0, 6).astype(int))
    return pl.DataFrame(table | {"score": rng.normal(0.75 ** np.arange(N_FACTORS) @ factors, 0.5)})


def _medians(files: list[str]) -> tuple[dict[str, float], float]:
    jobs = [f"{HERE}.explain", f"{HERE}.plain_pass"]
    _warm_up, *rounds = ([call(job, env={}, files=files) for job in jobs] for _ in range(4))
    ours, plain = zip(*rounds, strict=True)
    medians = {key: statistics.median(run[key] for run in ours) for key in ours[0]}
    return medians, statistics.median(plain)


def plain_pass(files: list[str]) -> float:
    """Decode every value once: sum the numbers, and the lengths of the texts."""
    sums = pl.selectors.numeric().sum(), pl.selectors.string().str.len_bytes().sum()
    return timed(lambda: pl.scan_parquet(files).select(sums).collect(engine="streaming"))[0]


def explain(files: list[str]) -> dict[str, float]:
    import rankwise

    len(
        rankwise.explain(pl.read_parquet(files[0], n_rows=1_000), score="score").summary
    )  # A warm-up, so that imports are not timed.
    first, ex = timed(lambda: rankwise.explain(files, score="score"))
    rules = first + timed(lambda: ex.rules)[0]
    summary = rules + timed(lambda: ex.summary)[0]
    return {"rules": rules, "summary": summary, "peak": peak_megabytes()}


def bytes_sent(files: list[str]) -> list[float]:
    """For each row kept: all that the workers sent to the client, and its size in a plain frame."""
    import pickle
    from unittest import mock

    from distributed import Client

    import rankwise
    from rankwise.explanation.inputs.settings import MAX_MIDDLE
    from rankwise.reading.batches.source import Source

    sizes, compute = [], Source._compute

    def counting(source: Source, tasks: list) -> list:
        results = compute(source, tasks)
        sizes.append(len(pickle.dumps(results)))
        return results

    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=2, **on_loopback) as client,
        mock.patch.object(Source, "_compute", counting),
    ):
        ex = rankwise.explain(files, score="score", scheduler=client)
    plain = pl.read_parquet(files[0]).write_ipc(None).getbuffer().nbytes / ROWS_PER_FILE
    return [sum(sizes) / (ex.n_top + ex.n_bottom + MAX_MIDDLE), plain]
