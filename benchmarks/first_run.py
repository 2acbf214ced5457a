"""The first run after installing, and a later one. Usage: python -m benchmarks.first_run [MEASURE]

Each starts a new process on real data from RANKWISE_DATA, with the default settings. The first run
has an empty cache, and is compared with that of the last release, which is taken from git.
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT, Row, main, run, timed
from benchmarks.release.__main__ import RELEASE, export

_EXPLAIN = "import rankwise; print(rankwise.explain({path!r}, score='MonthlyCharges'))"
_FIT = (
    "import polars as pl, rankwise; table, labels = pl.read_csv({path!r}), pl.selectors."
    "starts_with('L'); rankwise.AutoRanker().fit(table.drop(labels), table.select(labels))"
)


def explain() -> Iterator[Row]:
    path = _data("tables/telco_churn.csv")
    command = "-m", "rankwise", "explain", path
    yield from _compare("`rankwise explain`, Telco", *command, "--score", "MonthlyCharges")
    yield from _compare("`rankwise explain`, Telco with a model", *command, "--target", "Churn")
    yield from _compare("`explain` in Python, Telco", "-c", _EXPLAIN.format(path=path))


def fit() -> Iterator[Row]:
    for name in "vehicle", "segment":  # 846 and 2,310 rows.
        path = _data(f"label_ranking/{name}.csv")
        command = "-m", "rankwise", "fit", path, "--labels", "L*", "--out", os.devnull
        yield from _compare(f"`rankwise fit`, {name}", *command)
        yield from _compare(f"`AutoRanker.fit` in Python, {name}", "-c", _FIT.format(path=path))


def _data(name: str) -> str:
    if "RANKWISE_DATA" not in os.environ:
        sys.exit("Set RANKWISE_DATA to the folder of the public data sets.")
    return str(Path(os.environ["RANKWISE_DATA"], name))


def _compare(name: str, *arguments: str) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        sources = ROOT / "src", export(RELEASE, Path(folder))
        ours, released = (_two_runs(source, arguments) for source in sources)
    yield Row(f"{name}: the first run, against the release", ours[0], released[0], at_most=0.5)
    yield Row(f"{name}: a later run, against the release", ours[1], released[1])


def _two_runs(source: Path, arguments: tuple[str, ...]) -> list[float]:
    run(sys.executable, "-m", "compileall", "-q", source)  # As pip does.
    with TemporaryDirectory() as cache:
        env = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
        return [timed(partial(run, sys.executable, *arguments, env=env))[0] for _ in range(2)]


if __name__ == "__main__":
    main({"explain": explain, "fit": fit}, packages=["rankwise", "numba"])
