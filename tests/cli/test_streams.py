"""Standard streams that are full, closed or redirected, and outputs that are read-only."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rankwise
from rankwise.core.writing import write_whole

CONSENSUS = "consensus rows.csv --ranking order --format csv"
EXPLAIN = "explain rows.csv --score x --exclude order"
TRAINING = "rows.csv --ranking order --method pairwise"
EVALUATE = f"evaluate {TRAINING} --repeats 1 --folds 2 --n-jobs 1"
OUTPUTS = [
    *(f"{EXPLAIN} --{flag}" for flag in ("out", "report", "save", "ends", "histograms")),
    *(f"{EVALUATE} --{flag}" for flag in ("out", "curves")),
    f"fit {TRAINING} --out",
    f"{CONSENSUS} --out",
]


@pytest.fixture(autouse=True)
def rows(run):
    lines = (f"{i / 7},{'uv'[i < 40]},{'a>b>c' if i < 60 else 'c>b>a'}" for i in range(120))
    Path("rows.csv").write_text("\n".join(["x,kind,order", *lines]))
    Path("log").write_text("old\n")


def shell(command, before="", unbuffered=""):
    line = f'{before} "{sys.executable}" -m rankwise {command}'
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    return subprocess.run(line, shell=True, env=env, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_an_error(unbuffered):
    done = shell("explain --help > out", "ulimit -f 1;", unbuffered)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Cannot write the result: File too large.\n",
    )


@pytest.mark.parametrize("command", ["--version", CONSENSUS])
def test_a_closed_standard_output_is_an_error(command):
    done = shell(f"{command} >&-")
    assert done.returncode == 2
    assert done.stderr.endswith("Error: Cannot write the result: standard output is closed.\n")


def test_a_command_that_writes_a_file_needs_no_standard_stream(run):
    assert shell(f"{CONSENSUS} --out log <&- >&- 2>&-").returncode == 0
    assert Path("log").read_text() == run(*CONSENSUS.split()).out


def test_notes_never_join_the_result_when_standard_error_is_closed(run):
    command = CONSENSUS
    Path("rows.csv").write_bytes("order\ncafé>thé\nthé>café\ncafé>thé\n".encode("cp1252"))
    expected, done = run(*command.split()), shell(f"{command} 2>&-")
    assert "Note:" in expected.err
    assert (done.returncode, done.stdout) == (0, expected.out)


@pytest.mark.parametrize("redirect", ["2>&-", "2</dev/null"])
def test_an_error_keeps_its_status_when_it_cannot_be_printed(redirect):
    done = shell(f"--no-such-flag {redirect}")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_model_on_standard_output_is_added_to_it_alone(run):
    assert shell(f"fit {TRAINING} --out /dev/stdout >> log").returncode == 0
    run(*f"fit {TRAINING} --out model".split())
    assert Path("log").read_bytes() == b"old\n" + Path("model").read_bytes()


@pytest.mark.parametrize("command", OUTPUTS)
def test_an_output_that_names_an_open_stream_adds_to_it(run, command):
    with Path("log").open("ab") as log:
        assert run(*command.split(), f"/dev/fd/{log.fileno()}").status == 0
        log.write(b"later")
    content = Path("log").read_bytes()
    assert (content[:4], len(content) > 20, content[-5:]) == (b"old\n", True, b"later")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_every_name_of_a_stream_writes_at_its_position():
    with Path("log").open("wb", buffering=0) as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        folders = ["/proc/self", "/proc/thread-self", f"/proc/{os.getpid()}"]
        for name in ["link", *(f"{folder}/fd/{log.fileno()}" for folder in folders)]:
            write_whole(name, b"a")
            log.write(b"b")
    assert Path("log").read_text() == "ab" * 4


def test_a_pipe_that_does_not_block_gets_everything():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with os.fdopen(reading, "rb") as reader, ThreadPoolExecutor() as pool:
        received = pool.submit(reader.read)
        with os.fdopen(writing, "wb"):
            write_whole(f"/dev/fd/{writing}", bytes(10**6))
        assert received.result() == bytes(10**6)


@pytest.mark.parametrize("command", [*OUTPUTS, "demo --report", "predict model rows.csv --out"])
def test_a_read_only_output_is_refused_before_the_input_is_read(run, command):
    Path("log").chmod(0o444)
    Path("rows.csv").write_text("")
    done = run(*command.split(), "log")
    assert (done.status, Path("log").read_text()) == (2, "old\n")
    assert done.err.startswith("Error: Cannot write log: it is read-only.")


def test_the_library_keeps_a_read_only_file():
    ex = rankwise.explain("rows.csv", score="x")
    Path("log").chmod(0o444)
    for write in (ex.to_html, lambda path: rankwise.save(ex, path)):
        with pytest.raises(rankwise.InputError, match="read-only"):
            write("log")
    assert Path("log").read_text() == "old\n"
