"""Show the progress of a long call on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from typing import Any

Progress = Callable[[str, float], None]  # Takes a description of the step, and the share done.

_QUIET_SECONDS = 0.5  # A call that is shorter than this shows no bar.
_WORK, _COMPILING = 0, 1  # The two bars.

_display: ContextVar["_Display | None"] = ContextVar("display", default=None)
_steps = count(1)  # Of compiling, in this process.


def no_progress(doing: str, share: float) -> None:
    """Show nothing."""


@contextmanager
def show_progress(enabled: bool) -> Iterator[Progress]:
    """Yield a `Progress`, which draws a bar on a terminal if the call runs for a while.

    Compiling takes the bar's place while it lasts. Without a terminal, it is announced in one line.
    """
    if not enabled or sys.stderr is None:
        yield no_progress
    elif outer := _display.get():
        yield outer.show_work
    else:
        from rankwise.core.kernels import on_compiling  # Reading a file needs no numba.

        with closing(_Display()) as display, on_compiling(display.show_compiling):
            token = _display.set(display)
            try:
                yield display.show_work
            finally:
                _display.reset(token)


class _Display:
    """One line, with the bar that was last asked for. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: float | None = None
        self._bars: Any = None

    def show_work(self, doing: str, share: float) -> None:
        self._due = self._due or time.monotonic() + _QUIET_SECONDS
        if time.monotonic() >= self._due:
            self._show(_WORK, description=doing, completed=share)

    def show_compiling(self, part: str | None) -> None:
        """The data decides which kernels are needed, so the steps have no known total."""
        if part is None:
            self.close()
            return
        step = next(_steps)
        self._show(_COMPILING, description=f"Compiling once for this machine: {part} (step {step})")
        if step == 1 and self._bars.disable:
            with suppress(OSError):
                sys.stderr.write("Compiling for this machine. Later runs reuse the code.\n")

    def close(self) -> None:
        with self._lock:
            if self._bars is not None and not self._bars.disable:
                self._bars.stop()

    def _show(self, bar: int, **changes: Any) -> None:
        with self._lock:
            if self._bars is None:
                self._bars = _hidden_bars()
            self._bars.update(1 - bar, visible=False)
            self._bars.update(bar, visible=True, **changes)
            self._bars.start()


def _hidden_bars() -> Any:
    from rich import console, progress

    stderr = console.Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not (stderr.is_interactive or stderr.is_jupyter),
    )
    for total in 1, None:
        bars.add_task("", total=total, visible=False)
    return bars
