"""How the time and the memory of a ranker grow with the rows, the columns and the labels."""

from collections.abc import Iterator
from pathlib import Path

import rankwise
from benchmarks.harness import Row, call, peak_megabytes, timed
from benchmarks.predict.workload import rankings, scores

USUAL = {"n_rows": 1_500, "n_columns": 10, "n_labels": 5}  # AutoRanker boosts from 1,500 rows.
WORKLOADS = {"AutoRanker": rankings, "ScoreRanker": scores}
GROWING = {
    "fit": ("time to fit", "s"),
    "predict": ("time to predict", "s"),
    "added": ("peak memory that both add", "MB"),
}


def many_labels() -> Iterator[Row]:
    call(f"{__name__}.compile_kernels")
    size = {"name": "AutoRanker", "n_rows": 3_000, "n_columns": 10}
    many, few = (call(f"{__name__}.costs", **size, n_labels=m) for m in (60, 6))
    measure = "Fitting AutoRanker on 3,000 rows with 60 labels, against 6"
    yield Row(measure, many["fit"], few["fit"], at_most=6)
    yield Row(
        "The peak memory of that process, against the limit",
        many["fit_peak"],
        600,
        at_most=1,
        unit="MB",
    )


def ten_times() -> Iterator[Row]:
    call(f"{__name__}.compile_kernels")
    for name in WORKLOADS:
        usual = call(f"{__name__}.costs", name=name, **USUAL)
        for axis, size in USUAL.items():
            large = call(f"{__name__}.costs", name=name, **USUAL | {axis: 10 * size})
            what = f"{name} at ten times the {axis.removeprefix('n_')}"
            for key, (measure, unit) in GROWING.items():
                yield Row(f"{what}: {measure}", large[key], usual[key], unit=unit)


def compile_kernels() -> None:
    """Fill the cache, so that the memory of the compiler counts in no measure."""
    for name, workload in WORKLOADS.items():
        for n_rows, n_labels in [(1_500, 2), (30, 24)]:
            X, Y = workload(n_rows, 5, n_labels)
            getattr(rankwise, name)().fit(X, Y).predict(X[:5])


def costs(name: str, n_rows: int, n_columns: int, n_labels: int) -> dict[str, float]:
    """The seconds to fit and to predict as many new rows, and the memory. Linux only."""
    X, Y = WORKLOADS[name](2 * n_rows, n_columns, n_labels)
    ranker = getattr(rankwise, name)(n_jobs=1)
    ranker.fit(*WORKLOADS[name](30, 5, 3)).predict(X[:30, :5])  # Loads the kernels.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present level.
    before = peak_megabytes()
    fit = timed(lambda: ranker.fit(X[:n_rows], Y[:n_rows]))[0]
    fit_peak = peak_megabytes()
    predict = timed(lambda: ranker.predict(X[n_rows:]))[0]
    return {
        "fit": fit,
        "predict": predict,
        "fit_peak": fit_peak,
        "added": peak_megabytes() - before,
    }
