"""The measures and their targets. Usage: python -m benchmarks.explain [MEASURE ...]"""

import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.explain import scorecard, streaming
from benchmarks.explain.workload import N_ROWS
from benchmarks.harness import ONE_THREAD, Row, call, main, median_seconds, run

OURS = "benchmarks.explain.ours"
# pyfim's own choice of algorithm is far from its best on these dense transactions, so both are run.
ECLAT_VARIANTS = {"a": "default algorithm", "b": "bit vectors"}


@cache
def every_rule(max_length: int, n_rows: int = N_ROWS) -> dict:
    return call(f"{OURS}.every_rule", max_length=max_length, n_rows=n_rows)


def against(peer: dict, algorithm: str, max_length: int, at_least: float) -> Row:
    """Compare with a peer's run, which must have found the same number of rules."""
    ours, name = every_rule(max_length), f"{peer['tool']} {algorithm}"
    if ours["n_rules"] != peer["n_rules"]:
        sys.exit(
            f"The rule counts differ at length {max_length}: "
            f"rankwise found {ours['n_rules']:,} and {name} found {peer['n_rules']:,}."
        )
    measure = f"Length {max_length} ({ours['n_rules']:,} rules), one thread, against {name}"
    return Row(measure, ours["seconds"], peer["seconds"], at_least=at_least)


def eclat(max_length: int, at_least: float) -> Iterator[Row]:
    for variant, name in ECLAT_VARIANTS.items():
        peer = call(
            "benchmarks.explain.eclat.measure", peer="pyfim", max_length=max_length, variant=variant
        )
        yield against(peer, f"Eclat, {name}", max_length, at_least)


def apriori() -> Iterator[Row]:
    peer = call("benchmarks.explain.apriori.measure", peer="pysubgroup", max_length=3)
    yield against(peer, "Apriori", max_length=3, at_least=600)


def threads() -> Iterator[Row]:
    two, one = call(f"{OURS}.search_alone", env={})
    yield Row("The search alone at length 4, two threads against one", two, one, at_least=1.6)


def defaults() -> Iterator[Row]:
    seconds = call(f"{OURS}.defaults")
    yield Row("Default settings on continuous columns, against length 3", *seconds, at_most=10)


def command() -> Iterator[Row]:
    rankwise = Path(sys.executable).with_name("rankwise")
    with TemporaryDirectory() as folder:
        path, report = f"{folder}/table.csv", Path(folder, "report.html")
        call(f"{OURS}.write_csv", path=path)
        plain, reported, baseline = median_seconds(
            lambda: run(rankwise, "explain", path, "--score", "score"),
            lambda: run(rankwise, "explain", path, "--score", "score", "--report", report),
            lambda: run(sys.executable, "-c", f"import polars, numba; polars.read_csv({path!r})"),
            repeats=7,
        )
        megabytes = report.stat().st_size / 1e6
    measure = "The whole default command, against importing polars and numba and reading the CSV"
    yield Row(measure, plain, baseline, at_most=3)
    yield Row("The same with the report", reported, baseline, at_most=5)
    yield Row("The report's size, against its limit", megabytes, 2, at_most=1, unit="MB")


def rows() -> Iterator[Row]:
    large, small = every_rule(3, 10 * N_ROWS), every_rule(3)
    measure = f"Ten times the rows ({large['n_rules']:,} rules)"
    yield Row(f"{measure}: time", large["seconds"], small["seconds"], at_most=12)
    if sys.platform != "linux":
        print("Memory is measured on Linux only.", file=sys.stderr)
        return
    added = [call(f"{OURS}.added_megabytes", n_rows=n_rows) for n_rows in (10 * N_ROWS, N_ROWS)]
    yield Row(f"{measure}: peak memory the call adds to the frame's", *added, at_most=12, unit="MB")


def compilation() -> Iterator[Row]:
    with TemporaryDirectory() as empty:
        seconds = call(f"{OURS}.first_call", env=ONE_THREAD | {"NUMBA_CACHE_DIR": empty})
    yield Row("The first call, which imports and compiles, against a warm one", *seconds)


MEASURES = {
    "eclat3": partial(eclat, max_length=3, at_least=80),
    "eclat4": partial(eclat, max_length=4, at_least=60),
    "apriori": apriori,
    "threads": threads,
    "defaults": defaults,
    "command": command,
    "rows": rows,
    "compile": compilation,
    "streaming": streaming.measure,
    "csv": streaming.measure_csv,
    "scorecard": scorecard.measure,
}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "polars", "numba", "numpy"])
