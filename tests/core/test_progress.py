import re

import numba

from rankwise.core.progress import show_progress


def test_a_terminal_shows_each_kernel_that_is_compiled_once_and_only_if_asked(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "100"}.items():
        monkeypatch.setenv(name, value)

    def compile_a_new_kernel():
        @numba.njit
        def smaller(a: int, b: int) -> int:
            return min(a, b)

        smaller(1, 2)

    with show_progress(False):
        compile_a_new_kernel()
    assert capsys.readouterr().err == ""

    with show_progress(True), show_progress(True):
        compile_a_new_kernel()
        compile_a_new_kernel()
    out, screen = capsys.readouterr()
    first, second = sorted(map(int, set(re.findall(r"machine: core \(step (\d+)\)", screen))))
    assert (out, second) == ("", first + 1)
    assert screen.count("\x1b[?25l") == screen.count("\x1b[?25h")  # The cursor is shown again.
