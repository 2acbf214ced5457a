"""A library that aborts under a memory limit ends the command with a message and status 2."""

import subprocess
import sys

import pytest

PROGRAM = """
import resource
from rankwise import cli

def run(argv):
    import polars as pl
    return {ending}

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_AS, (2**36, 2**36))
cli.run = run
cli.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
@pytest.mark.parametrize(
    ("ending", "status"), [("len(pl.int_range(2**35, eager=True))", 2), ("0", 0), ("130", 130)]
)
def test_an_abort_becomes_status_2_and_other_statuses_stay(ending, status):
    command = [sys.executable, "-c", PROGRAM.format(ending=ending)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "Error: Out of memory" in done.stderr) == (status, status == 2)
