"""The whole `rankwise explain` command, against the least that such a program must do."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, call, median_seconds, run


def measure() -> Iterator[Row]:
    rankwise = Path(sys.executable).with_name("rankwise")
    with TemporaryDirectory() as folder:
        path, report = f"{folder}/table.csv", Path(folder, "report.html")
        call("benchmarks.explain.ours.write_csv", path=path)
        explain = rankwise, "explain", path, "--score", "score"
        read = sys.executable, "-c", f"import polars, numba; polars.read_csv({path!r})"
        # The round that warms up compiles the bytecode of both sides into this folder.
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        plain, reported, baseline = median_seconds(
            lambda: run(*explain, env=env),
            lambda: run(*explain, "--report", report, env=env),
            lambda: run(*read, env=env),
            repeats=7,
        )
        megabytes = report.stat().st_size / 1e6
    name = "The whole default command, against importing polars and numba and reading the CSV"
    yield Row(name, plain, baseline)
    yield Row("The same with the report", reported, baseline, at_most=5)
    yield Row("The report's size, against its limit", megabytes, 2, at_most=1, unit="MB")
