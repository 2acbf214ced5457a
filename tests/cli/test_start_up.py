"""What a command imports and compiles before it can work. Most need a fresh process."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.cli.compiling import find_kernels
from rankwise.cli.parser import find_commands
from rankwise.reading import opening

RUN_ALL = """
import json, sys
from rankwise import cli
for command in sys.argv[1:]:
    assert cli.run(command.split()) == 0, command
kernels = getattr(sys.modules.get("rankwise.core.kernels"), "imported_kernels", ())
used = [f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels if kernel.overloads]
print(json.dumps({"modules": list(sys.modules), "kernels": used}))
"""
# No small job needs these. numba.np.arraymath stands for numba's compiler.
SLOW = {"clevercsv", "jinja2", "nanoarrow", "narwhals", "pandas", "pyarrow", "sklearn", "sqlglot"}
SLOW |= {"numba.np.arraymath", "scipy.linalg", "scipy.sparse", "scipy.special", "scipy.stats"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, n = tmp_path_factory.mktemp("files"), np.random.default_rng(0), 300
    x, y, group = rng.normal(size=n), rng.integers(0, 4, n), rng.integers(0, 5, n)
    table = pl.DataFrame({"x": x, "y": y, "g": group, "score": x + y + rng.normal(size=n)})
    table.write_csv(folder / "table.csv")
    table.with_columns(
        pl.when(pl.col("x") > -1).then("x").cast(pl.Float32),
        pl.col("y").cast(pl.UInt8),
        pl.col("score").round().cast(pl.Int16),
        town=rng.choice(["Ayr", "Bath", "Cork"], n),
        day=pl.date(2020, 1, pl.col("g") + 1),
        flag=pl.col("y") > 1,
    ).write_parquet(folder / "types.parquet")

    for name, m in (("ranks", 4), ("gaps", 12)):
        Y = (np.outer(x, np.arange(m)) + rng.normal(size=(n, m))).argsort().argsort() + 1.0
        if name == "gaps":
            Y = np.where(rng.random(Y.shape) < 0.2, np.nan, np.ceil(Y / 2))
        labels = pl.DataFrame(Y, [f"L{j}" for j in range(m)]).fill_nan(None)
        labels.with_columns(x=x, g=group, w=y + 1).write_csv(folder / f"{name}.csv")
    (folder / "votes.csv").write_text("winner,loser\na,b\nb,c\nc,a\na,c\n")
    return folder


def in_new_process(folder, *commands, **variables):
    done = subprocess.run(
        [sys.executable, "-c", RUN_ALL, *commands],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    *out, report = done.stdout.splitlines()
    return json.loads(report) | {"out": "\n".join(out), "compiled": "Compiling" in done.stderr}


@pytest.fixture(scope="module")
def compiled(folder):
    """What `rankwise compile` prints. It fills the cache that the other tests share."""
    return in_new_process(folder, "compile")["out"]


def imported_by(statement):
    code = f"import sys; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_the_package_imports_almost_nothing():
    assert imported_by("import rankwise").isdisjoint({"numpy", "pathlib", "threading", "typing"})


def test_reading_a_file_needs_no_numba():
    assert "numba" not in imported_by("import rankwise.reading.opening")


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ("explain table.csv --score score", set()),
        ("consensus ranks.csv --labels L*", set()),
        ("leaderboard votes.csv", {"scipy.special"}),
    ],
)
def test_a_small_job_imports_no_slow_library(folder, compiled, command, needs):
    modules = set(in_new_process(folder, command)["modules"])
    assert modules & SLOW == needs
    commands = {name for name in modules if name.startswith("rankwise.cli.commands.")}
    assert commands == {f"rankwise.cli.commands.{command.split()[0]}"}


def test_compile_counts_every_kernel_in_the_source(compiled):
    package = Path(rankwise.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    n_kernels = len(re.findall(r"^\s*@kernel\b|= kernel\(", source, re.MULTILINE))
    assert compiled.startswith(f"All {n_kernels} kernels are ready")
    assert not re.search(r"^\s*@(numba\.)?n?jit", source, re.MULTILINE)
    assert list(Path(compiled.rpartition(" under ")[2]).rglob("*.nbc"))


def test_every_kernel_loads_from_the_cache_without_the_compiler(compiled):
    load = "[kernel.compile(kernel.signature) for kernel in find_kernels()]"
    modules = imported_by(f"from rankwise.cli.compiling import find_kernels; {load}")
    assert "numba.np.linalg" not in modules


def test_other_inputs_and_options_need_only_kernels_that_a_first_run_compiles(folder, compiled):
    runs = in_new_process(
        folder,
        "explain table.csv --score score --group g --format csv --save e.rankwise",
        "explain types.parquet --score score --conditions all --bottom rest --report e.html",
        "explain table.csv table.csv --rank g --target y --bins 3",
        "apply e.rankwise types.parquet",
        "consensus gaps.csv --labels L* --weight w",
        "leaderboard gaps.csv --labels L* --weight w --weight-kind survey --group g",
        "segments gaps.csv --labels L* --weight w --weight-kind counts",
        "fit ranks.csv --labels L* --weight w --group g --out m.rankwise",
        "predict m.rankwise gaps.csv --shortlist 0.9",
    )
    parts = [part for one in find_commands().values() for part in getattr(one, "KERNELS", ())]
    first_runs = {f"{kernel.__module__}.{kernel.__name__}" for kernel in find_kernels(parts)}
    assert not runs["compiled"]
    assert set() < set(runs["kernels"]) <= first_runs


def test_a_first_run_also_compiles_what_another_input_needs(folder, tmp_path):
    def compiles(command):
        return in_new_process(folder, command, NUMBA_CACHE_DIR=str(tmp_path))["compiled"]

    assert compiles("leaderboard votes.csv")  # Pairs themselves need no kernel.
    assert not compiles("leaderboard gaps.csv --labels L* --weight w --weight-kind counts")
    assert not list(tmp_path.glob("kemeny*/*.nbc"))


def test_a_full_disk_stops_the_compiling_for_other_inputs(folder, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    report = subprocess.check_output(
        [sys.executable, "-B", "-c", full + RUN_ALL, "leaderboard votes.csv"],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        stderr=subprocess.DEVNULL,
    )
    used = json.loads(report.splitlines()[-1])["kernels"]
    assert len(used) == 1 < len(find_kernels(find_commands()["leaderboard"].KERNELS))


def test_compile_refuses_a_cache_folder_that_it_cannot_write(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # A file in the folder's place stops root too.
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "file"))
    done = run("compile")
    assert (done.status, done.out) == (2, "")
    assert f"Cannot write to the cache in {tmp_path / 'file'}. Set NUMBA_CACHE_DIR" in done.err


def test_explain_starts_to_read_its_file_before_it_imports_numba(folder):
    program = """
import sys
from rankwise import cli
from rankwise.reading.batches import opening
opening.read_ahead = lambda *_, **__: sys.exit(f"numba: {'numba' in sys.modules}")
cli.run("explain table.csv --score score --report early.html".split())
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True)
    assert done.stderr == b"numba: False\n"


@pytest.mark.parametrize("flags", ["--score score", "--rank score --id x", ""])
def test_explain_reads_a_small_file_once_on_another_thread(run, folder, monkeypatch, flags):
    def read(*args, read_hinted=opening.read_hinted):
        readers.append(threading.current_thread())
        return read_hinted(*args)

    readers, command = [], ["explain", folder / "table.csv", *flags.split()]
    monkeypatch.setattr(opening, "read_hinted", read)
    ahead = run(*command)
    monkeypatch.setattr(opening, "read_ahead", lambda scan, **_: scan)
    assert ahead == run(*command)
    assert [thread is threading.main_thread() for thread in readers] == [False, True]
