"""A full disk or Ctrl-C leaves the old file and no draft, for each kind of output."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from rankwise import cli
from rankwise.core.writing import write_whole

EXPLAIN = "explain rows.csv --score x --exclude order"
TRAINING = "rows.csv --ranking order --method pairwise"
EVALUATE = f"evaluate {TRAINING} --repeats 1 --folds 2 --n-jobs 1"
OUTPUTS = [
    *(f"{EXPLAIN} --{flag}" for flag in ("out", "report", "save", "ends", "histograms")),
    *(f"{EXPLAIN} --format {name} --out" for name in ("csv", "json")),
    "apply explanation rows.csv --out",
    f"fit {TRAINING} --out",
    "predict ranker rows.csv --out",
    f"{EVALUATE} --out",
    f"{EVALUATE} --report",
    "consensus rows.csv --ranking order --out",
]
# Says when the draft is written but not yet renamed, and then waits.
PAUSING = """
import os, signal, time
from rankwise.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may have it ignored.

def pause(_):
    print("paused", flush=True)
    for _ in range(6000):  # One long wait could miss a signal that comes just before it.
        time.sleep(0.01)

os.fsync = pause
main()
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("outputs")


@pytest.fixture(autouse=True)
def folder(inputs, monkeypatch):
    """A folder with the inputs, and a file `old`. Afterwards it must hold no other."""
    monkeypatch.chdir(inputs)
    if not Path("rows.csv").exists():
        rows = (f"{i / 7},{'uv'[i < 40]},{'a>b>c' if i < 60 else 'c>b>a'}" for i in range(120))
        Path("rows.csv").write_text("\n".join(["x,kind,order", *rows]))
        assert cli.run(f"{EXPLAIN} --save explanation".split()) == 0
        assert cli.run(f"fit {TRAINING} --out ranker".split()) == 0
    Path("old").write_text("old")
    yield
    assert {path.name for path in inputs.iterdir()} == {"explanation", "old", "ranker", "rows.csv"}


@contextmanager
def room_for(n_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_full_disk_keeps_the_old_file(command, capsys):
    assert cli.run([*command.split(), "old"]) == 0
    assert Path("old").stat().st_size > 10
    Path("old").write_text("old")
    with room_for(10):
        status = cli.run([*command.split(), "old"])
    assert (status, Path("old").read_text()) == (2, "old")
    assert "Error: Cannot write old: File too large" in capsys.readouterr().err


def test_ctrl_c_in_mid_write_keeps_the_old_file():
    command = [sys.executable, "-c", PAUSING, *EXPLAIN.split(), "--report", "old"]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "paused\n"
        assert len(list(Path().glob(".rankwise-*"))) == 1
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, Path("old").read_text()) == (130, "old")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [EXPLAIN, "demo --report old", ""])
def test_a_full_disk_under_standard_output_is_one_error(command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "rankwise", *command.split()],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
        )
    [error] = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert (done.returncode, "No space left on device" in error) == (2, True)


def test_writing_keeps_the_mode():
    Path("old").chmod(0o600)
    write_whole("old", b"new")
    assert (Path("old").read_text(), Path("old").stat().st_mode & 0o777) == ("new", 0o600)
