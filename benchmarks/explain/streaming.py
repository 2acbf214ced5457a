"""Tables that are streamed, against one plain pass over them: a Parquet glob, and long CSV files.

Each figure is the median of three fresh processes on every core, with the files in the page cache.
To keep the files for the next run, name a folder in RANKWISE_BENCH_DATA.
"""

import os
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.explain.workload import N_FACTORS, SEED
from benchmarks.harness import Row, call, median_seconds, peak_megabytes, run, timed

ROWS_PER_FILE = 1_000_000
FEW_FILES, ALL_FILES = 2, 20
N_FLOATS, N_INTEGERS, N_TEXTS = 30, 10, 9
HERE = "benchmarks.explain.streaming"
CSV_PASS = """
import sys, polars as pl
sums = pl.selectors.numeric().sum(), pl.selectors.string().str.len_bytes().sum()
pl.scan_csv(sys.argv[1]).select(sums).collect(engine="streaming")
"""


def measure() -> Iterator[Row]:
    if sys.platform != "linux":
        print("Streaming is measured on Linux only.", file=sys.stderr)
        return
    with _data_folder() as folder:
        files = _parquet_files(folder, ALL_FILES)
        (least, _), (ours, plain) = _medians(files[:FEW_FILES]), _medians(files)
        per_row = call(f"{HERE}.bytes_sent", env={}, files=files[:FEW_FILES])
    whole = f"{ALL_FILES} million rows"
    yield Row(f"{whole} to rules, against a plain pass", ours["rules"], plain, at_most=2.5)
    yield Row("The same with the summary", ours["summary"], plain, at_most=2.5)
    yield Row("Its peak memory, against the limit", ours["peak"], 2_000, at_most=1, unit="MB")
    measure = f"{whole} with the summary, against {FEW_FILES} million"
    yield Row(measure, ours["summary"], least["summary"], at_most=ALL_FILES / FEW_FILES)
    measure = "What two workers send for a row kept, against its size as a polars frame"
    yield Row(measure, *per_row, unit="bytes")


def measure_csv() -> Iterator[Row]:
    measures = {
        "The command on a CSV of 2 million rows by 26 columns, against a plain pass": write_plain,
        "The same with an id, a date, quoted text, gaps and rounded numbers": write_export,
    }
    with _data_folder() as folder:
        parts = pl.scan_parquet(_parquet_files(folder, FEW_FILES))
        for measure, write in measures.items():
            path = folder / f"{write.__name__.removeprefix('write_')}.csv"
            _make_once(path, partial(write, parts))
            seconds = median_seconds(
                partial(run, sys.executable, "-m", "rankwise", "explain", path, "--score", "score"),
                partial(run, sys.executable, "-c", CSV_PASS, path),
                repeats=3,
            )
            yield Row(measure, *seconds, at_most=4)


def write_plain(parts: pl.LazyFrame, path: Path) -> None:
    parts.select(*_some_columns(15, 5, 5), "score").sink_csv(path)


def write_export(parts: pl.LazyFrame, path: Path) -> None:
    """A table as a database exports it, with a twentieth of most columns missing."""
    row = pl.col("row")
    places = pl.Series(["Paris, France", "Zürich", 'The "Old" Inn', "Rome"])
    gapped = _some_columns(12, 5, 5)
    parts.with_row_index("row").select(
        pl.format("C{}", row).alias("id"),
        (pl.lit(date(2020, 1, 1)) + pl.duration(days=row.hash(SEED) % 1_499)).alias("joined"),
        pl.lit(places).gather(row.hash(SEED) % len(places)).alias("place"),
        "score",
        *(pl.when(row.hash(100 + k) % 20 > 0).then(name) for k, name in enumerate(gapped)),
    ).collect().write_csv(path, float_precision=4)


def _some_columns(*numbers: int) -> list[str]:
    """So many of the columns of floats, of integers and of text."""
    firsts = (0, N_FLOATS, N_FLOATS + N_INTEGERS)
    return [f"x{first + k}" for first, n in zip(firsts, numbers, strict=True) for k in range(n)]


@contextmanager
def _data_folder() -> Iterator[Path]:
    with TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("RANKWISE_BENCH_DATA") or temporary).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def _make_once(path: Path, write: Callable[[Path], None]) -> str:
    if not path.exists():
        write(unfinished := path.with_suffix(".unfinished"))
        unfinished.rename(path)
    return str(path)


def _parquet_files(folder: Path, n_files: int) -> list[str]:
    def make(k: int) -> str:
        return _make_once(folder / f"part-{k}.parquet", lambda to: make_part(k).write_parquet(to))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(make, range(n_files)))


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
    from rankwise.reading.stream.source import Source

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
