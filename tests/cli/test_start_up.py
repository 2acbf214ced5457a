"""What a command imports and compiles before it can work. Each test needs a fresh process."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise

RUN_ALL = """
import sys
from rankwise import cli
sys.exit(max(cli.run(command.split()) for command in sys.argv[1:]))
"""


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


def in_new_process(folder, *commands, before="", status=0, **variables):
    done = subprocess.run(
        [sys.executable, "-B", "-c", before + RUN_ALL, *commands],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def compiled(folder):
    """What `rankwise compile` prints. It fills the cache that the other tests share."""
    return in_new_process(folder, "compile").stdout.strip()


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [("--help", {"numba", "polars"}), ("explain table.csv --score score", {"pandas", "sklearn"})],
)
def test_a_command_does_not_wait_for_libraries_that_it_does_not_need(folder, command, unneeded):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    modules = set(in_new_process(folder, command, before=report).stdout.splitlines()[-1].split())
    assert modules & {"rankwise", *unneeded} == {"rankwise"}


def test_compile_counts_every_kernel_in_the_source(compiled):
    package = Path(rankwise.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    n_kernels = len(re.findall(r"^\s*@kernel\b|= kernel\(", source, re.MULTILINE))
    assert compiled.startswith(f"All {n_kernels} kernels are ready")
    assert not re.search(r"^\s*@(numba\.)?n?jit", source, re.MULTILINE)
    assert list(Path(compiled.rpartition(" under ")[2]).rglob("*.nbc"))


def test_after_compile_no_input_or_option_needs_compiling(folder, compiled):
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
    assert "Compiling" not in runs.stderr


def test_a_first_run_says_that_it_compiles(folder, tmp_path):
    command = "leaderboard gaps.csv --labels L*"
    runs = [in_new_process(folder, command, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert ["Compiling" in done.stderr for done in runs] == [True, False]


def test_a_full_disk_stops_compile_but_no_other_command(folder, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    commands = "leaderboard votes.csv", "compile"
    done = in_new_process(folder, *commands, before=full, status=2, NUMBA_CACHE_DIR=str(tmp_path))
    assert "3 labels, from 4 votes" in done.stdout
    assert "check that the disk is not full" in done.stderr


def test_compile_refuses_a_cache_folder_that_it_cannot_write(folder, tmp_path):
    (tmp_path / "file").touch()  # A file in the folder's place stops root too.
    done = in_new_process(folder, "compile", status=2, NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert done.stdout == ""
    assert f"Cannot write to the cache in {tmp_path / 'file'}. Set NUMBA_CACHE_DIR" in done.stderr
