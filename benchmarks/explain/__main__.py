"""The measures and their targets. Usage: python -m benchmarks.explain [MEASURE ...]"""

import sys
from collections.abc import Iterator
from functools import cache
from tempfile import TemporaryDirectory

from benchmarks.explain import command, saving, scorecard, streaming
from benchmarks.explain.workload import N_COLUMNS, N_ROWS
from benchmarks.harness import ONE_THREAD, Row, call, main

OURS = "benchmarks.explain.ours"
ONE_RAYON_THREAD = ONE_THREAD | {"RAYON_NUM_THREADS": "1"}
GROWING = {
    "rules": ("time to the rules", "s"),
    "summary": ("time with the summary", "s"),
    "memory": ("peak memory that it adds to the frame's", "MB"),
}


@cache
def every_rule(max_length: int) -> dict:
    return call(f"{OURS}.every_rule", max_length=max_length)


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


def rusket() -> Iterator[Row]:
    for max_length, repeats in (3, 9), (4, 3):
        measure = "benchmarks.explain.rusket_eclat.measure"
        peer = call(
            measure, peer="rusket", env=ONE_RAYON_THREAD, max_length=max_length, repeats=repeats
        )
        yield against(peer, "Eclat, only its mining", max_length, at_least=2)


def pyfim() -> Iterator[Row]:
    for max_length in 3, 4:
        peer = call("benchmarks.explain.pyfim_eclat.measure", peer="pyfim", max_length=max_length)
        yield against(peer, "Eclat, bit vectors", max_length, at_least=10)


def apriori() -> Iterator[Row]:
    peer = call("benchmarks.explain.apriori.measure", peer="pysubgroup", max_length=3)
    yield against(peer, "Apriori", max_length=3, at_least=600)


def limit() -> Iterator[Row]:
    for max_length in 3, 4:
        found = call(f"{OURS}.search_and_limit", max_length=max_length)
        least = found["words"] / found["rate"]
        measure = (
            f"The search alone at length {max_length}, against counting its "
            f"{found['words'] / 1e6:,.0f} million words at this CPU's best rate of "
            f"{found['rate'] / 1e9:.1f} billion a second ({least / found['seconds']:.0%} of it)"
        )
        yield Row(measure, found["seconds"], least)


def threads() -> Iterator[Row]:
    search, whole = call(f"{OURS}.two_threads_and_one", env={})
    yield Row("The search alone at length 4, two threads against one", *search, at_least=1.6)
    yield Row("The whole call at length 4, two threads against one", *whole, at_least=1)


def defaults() -> Iterator[Row]:
    seconds = call(f"{OURS}.defaults")
    yield Row("Default settings on continuous columns, against length 3", *seconds, at_most=10)


def growth() -> Iterator[Row]:
    if sys.platform != "linux":
        print("Growth is measured on Linux only.", file=sys.stderr)
        return
    usual = call(f"{OURS}.growth", n_rows=N_ROWS, n_columns=N_COLUMNS)
    sizes = {"rows": (10 * N_ROWS, N_COLUMNS), "columns": (N_ROWS, 10 * N_COLUMNS)}
    for name, (n_rows, n_columns) in sizes.items():
        large = call(f"{OURS}.growth", n_rows=n_rows, n_columns=n_columns)
        for key, (what, unit) in GROWING.items():
            yield Row(
                f"Ten times the {name}: {what}", large[key], usual[key], at_most=12, unit=unit
            )


def compilation() -> Iterator[Row]:
    with TemporaryDirectory() as empty:
        seconds = call(f"{OURS}.first_call", env=ONE_THREAD | {"NUMBA_CACHE_DIR": empty})
    yield Row("The first call, which imports and compiles, against a warm one", *seconds)


MEASURES = {
    "rusket": rusket,
    "pyfim": pyfim,
    "limit": limit,
    "threads": threads,
    "defaults": defaults,
    "command": command.measure,
    "growth": growth,
    "compile": compilation,
}
# These take minutes each, so they run only when they are named.
SLOW_MEASURES = {
    "apriori": apriori,
    "streaming": streaming.measure,
    "csv": streaming.measure_csv,
    "saving": saving.measure,
    "scorecard": scorecard.measure,
}

if __name__ == "__main__":
    main(MEASURES, packages=["rankwise", "polars", "numba", "numpy"], optional=SLOW_MEASURES)
