"""Show the progress of a long call on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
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

        with ExitStack() as stack:
            display = _Display(stack)
            stack.callback(_display.reset, _display.set(display))
            with on_compiling(display.show_compiling):
                yield display.show_work


class _Display:
    """One line, with the bar that was last asked for. Any thread may call it."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._lock = threading.Lock()
        self._due: float | None = None

    def show_work(self, doing: str, share: float) -> None:
        self._due = self._due or time.monotonic() + _QUIET_SECONDS
        if time.monotonic() >= self._due:
            with self._lock:
                self._show(_WORK, description=doing, completed=share)

    def show_compiling(self, part: str | None) -> None:
        """The data decides which kernels are needed, so the steps have no known total."""
        with self._lock:
            if not self._bars.console.is_interactive:
                if part and next(_steps) == 1:
                    with suppress(OSError):
                        sys.stderr.write("Compiling for this machine. Later runs reuse the code.\n")
            elif part:
                doing = f"Compiling once for this machine: {part} (step {next(_steps)})"
                self._show(_COMPILING, description=doing)
            else:
                self._bars.stop()

    def _show(self, bar: int, **changes: Any) -> None:
        self._bars.update(1 - bar, visible=False)
        self._bars.update(bar, visible=True, **changes)
        self._bars.start()

    @cached_property
    def _bars(self) -> Any:
        bars = _hidden_bars()
        if not bars.disable:
            self._stack.callback(bars.stop)
        return bars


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
