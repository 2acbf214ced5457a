"""What every benchmark shares: clocks, fresh processes, targets and the table of results.

A peer is a library that rankwise is compared with. Each has its own environment, which imports
this module too, so this module may use only the standard library.
"""

import argparse
import hashlib
import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).parent.parent
THREAD_LIMITS = [
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "VECLIB_MAXIMUM_THREADS",
]
ONE_THREAD = dict.fromkeys(THREAD_LIMITS, "1")


def code_digest(*packages: str) -> str:
    """A hash of the source of these subpackages, to tell whether a cached result is stale."""
    root = ROOT / "src" / "rankwise"
    files = sorted(path for package in packages for path in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    """Return the seconds that one run takes, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def median_seconds(*jobs: Callable[[], Any], repeats: int = 9) -> list[float]:
    """Return each job's median warm time. The jobs take turns, so other load slows them alike."""
    _warm_up, *rounds = ([timed(job)[0] for job in jobs] for _ in range(1 + repeats))
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def peak_megabytes() -> float:
    """Return the most resident memory that this process has had. Linux only."""
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def seconds_and_megabytes(job: Callable[[], Any]) -> list[float]:
    """The median time of three runs, and the peak memory that the first adds. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present level.
    before = peak_megabytes()
    first, added = timed(job)[0], peak_megabytes() - before
    return [statistics.median([first, timed(job)[0], timed(job)[0]]), added]


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """Return the output of a command, or stop with its errors."""
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | (env or {}), capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def call(function: str, *, peer: str = "", env: dict[str, str] = ONE_THREAD, **arguments) -> Any:
    """Call `module.function` in a fresh process, in the environment `.venv-<peer>` if one is named.

    The arguments and the result travel as JSON.
    """
    python = ROOT / f".venv-{peer}/bin/python" if peer else Path(sys.executable)
    if not python.exists():
        sys.exit(f"{peer} is not installed. Run `make .venv-{peer}/installed`.")
    module, name = function.rsplit(".", 1)
    program = f"import json, {module} as m; print(json.dumps(m.{name}(**{arguments!r})))"
    return json.loads(run(python, "-c", program, env=env).splitlines()[-1])


_missed: list[str] = []


def judge(target: str, met: bool) -> bool:
    """Return `met`, and remember a missed target for `finish`."""
    if not met:
        _missed.append(target)
    return met


def verdict(target: str, met: bool) -> str:
    """`judge`, as a cell of a table."""
    return "met" if judge(target, met) else "**missed**"


def keeps_level(share: float, level: float, runs: int) -> bool:
    """Whether a share of false findings is at most `level`, but for three standard errors."""
    return share <= level + 3 * math.sqrt(level * (1 - level) / runs)


def finish() -> NoReturn:
    """End a benchmark, with a failure if it missed a target."""
    sys.exit("\n".join(f"Missed: {target}" for target in _missed) or 0)


@dataclass(frozen=True)
class Row:
    """Our figure beside another. Lower is better for both.

    `at_least` bounds a speed-up, `other / ours`, and `at_most` bounds a cost, `ours / other`.
    """

    measure: str
    ours: float
    other: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "s"

    def cells(self) -> list[str]:
        if self.at_least:
            ratio, target = self.other / self.ours, f"at least {self.at_least:g}x"
            result = verdict(f"{self.measure}: {target}", ratio >= self.at_least)
        elif self.at_most:
            ratio, target = self.ours / self.other, f"at most {self.at_most:g}x"
            result = verdict(f"{self.measure}: {target}", ratio <= self.at_most)
        else:
            ratio, target, result = self.ours / self.other, "none", ""
        figures = [f"{rounded(figure)} {self.unit}" for figure in (self.ours, self.other)]
        return [self.measure, *figures, f"{rounded(ratio)}x", target, result]


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine(packages: Iterable[str]) -> str:
    """Name the CPU, the system and the versions."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} logical cores, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )


Measures = dict[str, Callable[[], Iterator[Row]]]


def main(measures: Measures, packages: Iterable[str], optional: Measures | None = None) -> None:
    """Take the measures named on the command line, or all but the optional, and print a table."""
    usual, measures = list(measures), measures | (optional or {})
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=", ".join(measures))
    names = parser.parse_args().names or usual
    if unknown := [name for name in names if name not in measures]:
        parser.error(f"no measure is named {unknown[0]}. Choose from {', '.join(measures)}.")
    rows = []
    for name in names:
        print(f"Measuring {name}...", file=sys.stderr)
        rows += measures[name]()
    header = ["Measure", "rankwise", "Against", "Ratio", "Target", "Result"]
    print(table(header, map(Row.cells, rows)), machine(packages), sep="\n\n")
    finish()
