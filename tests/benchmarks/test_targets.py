import subprocess
import sys

import pytest

from benchmarks.harness import ROOT


@pytest.mark.parametrize(
    ("target", "missed"),
    [("at_least=2", False), ("at_least=3", True), ("at_most=1", False), ("at_most=0.4", True)],
)
def test_a_benchmark_fails_exactly_if_it_misses_a_target(target, missed):
    program = (
        "from benchmarks.harness import Row, main; "
        f"main({{'one': lambda: [Row('Speed', 1, 2, {target})]}}, [])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert "| Speed | 1.00 s | 2.00 s |" in done.stdout
    assert (done.returncode, "Missed: Speed" in done.stderr) == (missed, missed)
